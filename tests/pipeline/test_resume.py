"""Interrupted runs, and runs in shards."""

import signal
import threading
from collections import Counter

import pytest

from harness.workbench import MODEL, failing, numbered, wait_until


def stall_after(server, calls, answer):
    """Answers that many calls and holds all later ones. Returns the answered ones."""
    answered, lock = [], threading.Lock()
    server.release = threading.Event()

    def respond(seen):
        with lock:
            if allowed := len(answered) < calls or server.release.is_set():
                answered.append(seen)
        if not allowed:
            server.release.wait(60)
        return answer(seen)

    server.answer = respond
    return answered


def counts(ran):
    return (
        ran.verdict,
        ran.result["calls"],
        [(c["id"], c["passes"], c["trials"]) for c in ran.result["cases"]],
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_trials_done_so_far(bench, server, number):
    bench.setup(numbered(20), concurrency=2)
    stall_after(server, 7, failing())
    process = bench.start("record")
    wait_until(lambda: len(server.seen) == 9)
    process.send_signal(number)
    assert process.wait(30) == 3
    server.release.set()
    ran = bench.read()
    assert (ran.verdict, len(ran.trials), bench.records()) == ("inconclusive", 7, [])
    assert "--resume" in ran.report


def test_a_killed_run_resumes_without_repeating_a_finished_call(bench, server):
    def answer(seen):
        if seen.body["model"] == "judge":
            return "0.9" if "\nok\n" in seen.question else "0.1"
        return failing(*broken)(seen)

    cases = [case | {"match": "semantic", "expected": "okay"} for case in numbered(10)]
    bench.setup(cases, judge={"type": "openai", "model": "judge"}, concurrency=4)
    broken, server.answer = [], answer
    bench.gate("record")
    broken = ["general-4"]
    whole = bench.gate("check")
    server.seen.clear()

    answered = stall_after(server, 9, answer)  # between a reply and its judgement
    process = bench.start("check")
    wait_until(lambda: len(server.seen) == 13)
    process.kill()
    process.wait()
    server.release.set()
    with (bench.folder / ".gate/last/trials.jsonl").open("a") as log:
        log.write('{"case":"general-9","numb')
    assert counts(bench.gate("check", "--resume")) == counts(whole)
    assert Counter(seen.body["model"] for seen in answered) == {"m": 19, "judge": 19}


def test_resume_refuses_another_target(bench):
    bench.setup(numbered(2))
    bench.gate("run")
    assert "another prompt or model" in bench.refusal(
        "run", "--resume", "--set", "target.model=other"
    )
    assert len(bench.read().trials) == 2


@pytest.fixture
def shards(bench, server):
    bench.setup(numbered(10, "math") + numbered(11, "chat"))
    bench.gate("record")
    server.answer = failing("math-2", "math-7")
    assert [bench.gate("run", "--shard", f"{n}/3", "--out", f"s{n}").code for n in (1, 2, 3)] == [
        0
    ] * 3
    return bench


def test_three_shards_merged_give_the_verdict_and_counts_of_one_run(shards, server):
    server.seen.clear()
    merged = shards.gate("merge", "s3", "s1", "s2")
    assert len(server.seen) == 8  # only the confirmation
    assert (merged.code, len(merged.trials)) == (1, 29)
    assert counts(merged) == counts(shards.gate("check"))


def test_merge_refuses_what_is_not_one_whole_run(shards):
    assert "shard 2/3 is missing" in shards.refusal("merge", "s1", "s3")
    assert "same shard" in shards.refusal("merge", "s1", "s1", "s2", "s3")
    assert "not a shard" in shards.refusal("merge", ".gate/last")
    assert "holds no result.json" in shards.refusal("merge", "nowhere")
    assert "another prompt or model" in shards.refusal(
        "merge", "s1", "s2", "s3", "--set", "target.model=x"
    )
    shards.gate("run", "--shard", "1/2", "--out", "half")
    assert "different sizes" in shards.refusal("merge", "half", "s2", "s3")
    (shards.folder / "s2/trials.jsonl").unlink()
    assert "cut short" in shards.refusal("merge", "s1", "s2", "s3")
    shards.write("cases.jsonl", numbered(10, "math"))
    assert "another suite" in shards.refusal("merge", "s1", "s2", "s3")
    assert "counting from 1" in shards.refusal("run", "--shard", "0/3")


IMPORTING = "from logic import REPLY\ndef run(text):\n    return REPLY"


@pytest.mark.parametrize("in_git", [False, True])
def test_saved_replies_do_not_outlive_a_module_that_the_agent_imports(bench, in_git):
    bench.write("agent.py", IMPORTING)
    bench.write("logic.py", "REPLY = 'ok'")
    bench.setup(numbered(2), {"type": "python", "entry": "agent.py:run"}, concurrency=1)
    bench.gate("record")
    if in_git:
        bench.commit()
    bench.gate("check", "--cache")
    bench.write("debug.log", "Not a source.")
    bench.write("cases.jsonl", numbered(3))
    assert bench.gate("check", "--cache").result["cached_trials"] == 2
    bench.write("logic.py", "REPLY = 'wrong'")
    assert "its address or code has changed" in bench.refusal("check", "--resume")
    if in_git:
        assert bench.gate("explain", "--base", "main").verdict == "regression"
    assert bench.gate("check", "--cache").result["pass_rate"] == 0


@pytest.mark.parametrize("key", ["target", "judge"])
def test_resume_refuses_another_address(bench, server, key):
    bench.setup(numbered(2), judge=MODEL)
    bench.gate("run")
    assert "its address" in bench.refusal(
        "run", "--resume", "--set", f"{key}.base_url={server.url}/other"
    )


def test_a_second_run_in_the_same_folder_is_refused(bench, server):
    bench.setup(numbered(2))
    released = threading.Event()
    server.answer = lambda seen: released.wait() and "ok"
    first = bench.start("run")
    wait_until(lambda: server.seen)
    assert "is in use by another run" in bench.refusal("run")
    released.set()
    assert (first.wait(), len(bench.read().trials)) == (0, 2)
