"""One odd reply is graded like any other: it never ends a run or loses a report."""

import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.model.reply_json import MAX_REPLY_DEPTH, decode_reply
from harness.model_server import Raw, completion, error, tool_call
from harness.workbench import MODEL, numbered

SECRET = "sk-test-0123456789abcdef"
KINDS = ["openai", "python", "command", "http", "replay"]
AGENT = """
import json, sys

def run(text):
    if text != "general-0":
        return "ok"
    sys.setrecursionlimit(6000)
    try:
        return json.load(open("odd.json"))
    finally:
        sys.setrecursionlimit(1000)

if __name__ == "__main__":
    odd = json.load(sys.stdin)["input"] == "general-0"
    print(open("odd.json").read() if odd else '"ok"')
"""


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)


def nested(depth, core="x"):
    return '{"a":' * depth + json.dumps(core) + "}" * depth


def fields(text_key, text, arguments):
    """Part of an object in JSON, spelled out because `json` cannot write the deepest ones."""
    calls = f'[{{"name": "look", "arguments": {arguments}}}]' if arguments else "[]"
    return f'"{text_key}": {json.dumps(text)}, "tool_calls": {calls}'


def chat(text, arguments=None):
    return Raw(200, '{"choices": [{"message": {' + fields("content", text, arguments) + "}}]}")


def set_up(bench, server, kind, text, arguments=None):
    """Two cases, of which the first gets the odd reply."""
    odd = "{" + fields("text", text, arguments) + "}"
    recorded = '{"id": "general-0", ' + fields("output", text, arguments) + "}"
    bench.write("odd.json", odd)
    bench.write("agent.py", AGENT)
    bench.write("replies.jsonl", recorded + '\n{"id": "general-1", "output": "ok"}')
    server.answer = {
        "openai": lambda seen: chat(text, arguments) if seen.question == "general-0" else "ok",
        "http": lambda seen: Raw(200, odd if seen.body["input"] == "general-0" else {"text": "ok"}),
    }.get(kind)
    options = {
        "openai": MODEL,
        "python": {"entry": "agent.py:run"},
        "command": {"command": [sys.executable, "agent.py"], "format": "json"},
        "http": {"url": server.url, "reply": "text", "tool_calls": "tool_calls"},
        "replay": {"path": "replies.jsonl"},
    }
    bench.setup(numbered(2), {"type": kind, **options[kind]})


def graded(bench, status="pass"):
    """The first case's trial, once it is sure that all was graded and written."""
    ran = bench.gate("run", "--cache")
    assert ran.code == 0, ran.err
    assert ran.report and ran.category()["errors"] == 0
    [trial] = (trial for trial in ran.trials if trial["case"] == "general-0")
    assert trial["status"] == status
    for form in ("html", "xlsx", "md"):
        assert bench.gate("report", "--output", f".gate/report.{form}").code == 0
    [cache] = bench.folder.glob(".gate/cache/*.jsonl")
    assert cache.read_text()
    again = bench.gate("run", "--cache").result
    assert again["cached_trials"] and again["pass_rate"] == ran.result["pass_rate"]
    for file in bench.folder.glob(".gate/**/*.*"):
        assert SECRET.encode() not in file.read_bytes()
    return trial


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("depth", [600, 5000])
@pytest.mark.parametrize("spelled", [str, json.dumps], ids=["object", "string"])
@pytest.mark.parametrize(("text", "status"), [("ok", "pass"), (SECRET, "fail")])
def test_deep_tool_arguments(bench, server, kind, depth, spelled, text, status):
    set_up(bench, server, kind, text, spelled(nested(depth, text)))
    [call] = graded(bench, status)["rounds"][0]["reply"]["tool_calls"]
    assert (call["name"], list(call["arguments"])) == ("look", ["a"])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("text", "status"), [("ok", "pass"), (SECRET, "fail")])
def test_half_a_surrogate_pair(bench, server, kind, text, status):
    set_up(bench, server, kind, f"{text} 😀\ud83d", json.dumps(json.dumps({"a": "\ude00"})))
    reply = graded(bench, status)["rounds"][0]["reply"]
    assert reply["text"][-2:] in ("😀\ufffd", "😀?")
    assert reply["tool_calls"][0]["arguments"] == {"a": "\ufffd"}


@pytest.mark.parametrize(
    "verdict",
    [
        chat('{"pass": false} \ud83d'),
        chat(json.dumps({"pass": False, "reason": f"{SECRET} \ud83d"})),
        *(chat('{"pass": false}', nested(depth, SECRET)) for depth in (600, 5000)),
        *(chat(f'{{"pass": false, "reason": {nested(depth, SECRET)}}}') for depth in (600, 5000)),
    ],
)
def test_an_odd_verdict(bench, server, verdict):
    first, second = numbered(2)
    bench.setup([first | {"match": "judge"}, second], judge=MODEL | {"model": "judge"})
    server.answer = lambda seen: verdict if seen.body["model"] == "judge" else "ok"
    assert graded(bench, "fail")["reason"].startswith("the judge says")


@pytest.mark.parametrize("depth", [600, 5000])
def test_a_tool_loop_goes_on_after_deep_arguments(bench, server, depth):
    bench.write("tools.py", "def look(a):\n    return a")
    bench.setup(numbered(1), {"tools": [{"name": "look", "entry": "tools.py:look"}]})
    steps = [chat("", nested(depth, SECRET)), tool_call("look", a="\ud83d"), "ok"]
    server.answer = lambda seen: steps[len(seen.body["messages"]) // 2]
    assert graded(bench)["rounds"][0]["reply"]["steps"] == 3


def test_an_odd_error_is_still_understood(bench, server):
    bench.setup(numbered(1))
    server.script(error(400, "blocked: \ud83d", code="content_filter"))
    assert graded(bench, "fail")["rounds"][0]["reply"]["refused"]


def test_arguments_that_are_never_closed_stay_text(bench, server):
    bench.setup(numbered(1))
    server.script(completion("ok", tool_calls=[{"name": "look", "arguments": "[" * 5000}]))
    assert graded(bench)["rounds"][0]["reply"]["tool_calls"][0]["arguments"] == "[" * 5000


@pytest.mark.parametrize("charset", ["utf-7", "unheard-of"])
def test_a_services_odd_character_set(bench, server, charset):
    bench.setup(numbered(1), {"type": "http", "url": server.url})
    server.script(Raw(200, "ok +2D0-", {"Content-Type": f"text/plain; charset={charset}"}))
    graded(bench)


@given(st.lists(st.sampled_from(["[", "}", '"', "\\", "\\ud83d", "😀", "\n"])).map("".join))
def test_json_within_the_limit_is_left_as_it_is(text):
    value = [text, "[" * 100]
    for _ in range(MAX_REPLY_DEPTH - 1):
        value = {text: value}
    assert decode_reply(json.dumps(value)) == value


def test_what_lies_past_the_limit_is_kept_as_text():
    value = decode_reply(nested(MAX_REPLY_DEPTH + 2))
    for _ in range(MAX_REPLY_DEPTH):
        value = value["a"]
    assert value == nested(2)
