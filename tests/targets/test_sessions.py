"""Applications that keep a conversation's state themselves."""

import sys
from collections import defaultdict
from itertools import count

import pytest

from harness.model_server import Raw

# Each replies with all that its session has heard, and dies at the first try of one second turn.
DIES = """
import json, os, sys, time
heard = {}
def hear(session_id, text):
    heard[session_id] = heard.get(session_id, "") + text
    time.sleep(0.02)
    if text in ("<7b>", "<20c>") and not os.path.exists(mark := f".gate/{text[1:-1]}"):
        open(mark, "w").close()
        os.kill(os.getpid(), 9)
    return heard[session_id]
"""
APPLICATIONS = {
    "function": "def bot(message, session_id):\n    return hear(session_id, message)",
    "session first": "async def bot(session_id, message):\n    return hear(session_id, message)",
    "class": """
class bot:
    def __init__(self):
        self.key = os.urandom(8)
    def run(self, message, session_id):
        return hear(self.key, message)
""",
    "jsonl": """
for line in sys.stdin:
    given = json.loads(line)
    print(json.dumps({"text": hear(given["session_id"], given["input"])}), flush=True)
""",
}


def conversations(number):
    """Cases that pass only if each reply is just what that conversation has said so far."""
    said = [[f"<{n}{letter}>" for letter in "abc"] for n in range(number)]
    return [
        {
            "id": f"talk-{n}",
            "turns": [
                {"input": text, "match": "exact", "expected": "".join(texts[: at + 1])}
                for at, text in enumerate(texts)
            ],
        }
        for n, texts in enumerate(said)
    ]


def use(bench, kind, number, **config):
    bench.write("bot.py", DIES + APPLICATIONS[kind])
    command = {"type": "command", "command": [sys.executable, "bot.py"], "format": "jsonl"}
    target = command if kind == "jsonl" else {"type": "python", "entry": "bot.py:bot"}
    bench.setup(conversations(number), target, **config)


@pytest.mark.parametrize("kind", APPLICATIONS)
def test_a_session_holds_its_own_turns_and_no_others(bench, kind):
    use(bench, kind, 3, concurrency=2)
    assert {trial["status"] for trial in bench.gate("run", "--trials", 2).trials} == {"pass"}


@pytest.mark.parametrize("kind", ["function", "jsonl"])
def test_no_state_crosses_when_workers_are_killed_midway(bench, kind):
    use(bench, kind, 32, concurrency=16)
    ran = bench.gate("run", "--trials", 2)
    assert (bench.folder / ".gate/7b").exists() and (bench.folder / ".gate/20c").exists()
    trials = {(trial["case"], trial["number"]): trial for trial in ran.trials}
    broken = [trial for trial in trials.values() if trial["status"] != "pass"]
    assert (len(trials), sorted(t["case"] for t in broken)) == (64, ["talk-20", "talk-7"])
    assert all(trial["crashed"] for trial in broken)


def test_a_session_hears_the_turns_that_the_cache_answered(bench):
    use(bench, "function", 1)
    bench.gate("run", "--cache")
    [cache] = bench.folder.glob(".gate/cache/*.jsonl")
    cache.write_text("".join(cache.read_text().splitlines(keepends=True)[:2]))
    [trial] = bench.gate("run", "--cache").trials
    assert trial["status"] == "pass"
    assert [each["reply"].get("cached", False) for each in trial["rounds"]] == [True, True, False]


def test_a_program_that_starts_anew_gets_one_id_through_a_conversation(bench):
    bench.write(
        "bot.py",
        """
import json, sys
given = json.load(sys.stdin)
with open(".gate/" + given["session_id"], "a+") as file:
    file.write(given["input"])
    file.seek(0)
    print(json.dumps({"text": file.read()}))
""",
    )
    target = {"type": "command", "command": [sys.executable, "bot.py"], "format": "json"}
    bench.setup(conversations(2), target)
    assert bench.gate("run", "--trials", 2).result["pass_rate"] == 1


def issuing(bench, server, number, fails=lambda heard: False, **options):
    threads, ids = defaultdict(str), count(1)

    def answer(seen):
        thread = seen.body["thread"] or next(ids)
        assert isinstance(thread, int)
        threads[thread] += seen.body["text"]
        if fails(threads[thread]):
            return Raw(0)
        return Raw(200, {"thread": {"id": thread}, "answer": threads[thread]})

    server.answer = answer
    body = {"text": "{{ input }}", "thread": "{{ session_id }}"}
    target = {"type": "http", "url": server.origin, "body": body, "reply": "answer"}
    bench.setup(conversations(number), target | {"session": "thread.id"} | options, concurrency=16)
    return threads


def test_a_service_issues_the_threads_id_and_a_retry_gets_a_new_one(bench, server):
    failures = iter([True])
    threads = issuing(
        bench, server, 32, lambda heard: heard == "<7a><7b>" and next(failures, False)
    )
    assert [trial["status"] for trial in bench.gate("run").trials] == ["pass"] * 32
    assert len(threads) == 33 and "<7a><7b>" in threads.values()


def test_an_id_that_is_not_in_the_answer_is_named(bench, server):
    issuing(bench, server, 1, session="thread.key")
    ran = bench.gate("run")
    assert ran.code != 0 and "`thread.key`" in ran.trials[-1]["reason"]


def test_an_id_that_is_never_sent_back_is_refused(bench, server):
    issuing(bench, server, 1, body={"text": "{{ input }}"})
    assert "`session` is never sent back" in bench.refusal()
