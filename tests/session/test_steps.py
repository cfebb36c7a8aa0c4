"""What a model says and does on the way to its reply."""

import msgspec
import pytest

from gate.model.replies import Passage, Reply
from gate.model.trials import Round, Trial
from gate.reports.page_cases import transcript
from harness.model_server import completion, error
from harness.workbench import MODEL, numbered
from tests.model_apis import ANTHROPIC, RESPONSES, said

TOOLS = {"tools": [{"name": "look", "result": "found"}]}


def step(text, *ids, **message):
    calls = [{"id": i, "function": {"name": "look", "arguments": f'{{"id":"{i}"}}'}} for i in ids]
    return completion(text, "tool_calls", tool_calls=calls, **message)


def lines(trial):
    return transcript(msgspec.convert(trial, Trial))[1:]


def test_every_step_is_kept_in_order(bench, server):
    bench.setup(numbered(1), TOOLS)
    server.script(
        step("Have a coupon.", "a", "b", reasoning="First look."),
        step(None, "c"),
        completion("ok", reasoning="Now answer."),
    )
    assert lines(bench.gate("run").trials[0]) == [
        ("thinking", "First look."),
        ("says", "Have a coupon."),
        *(("tool call", f'look({{"id":"{i}"}})\n→ found') for i in "abc"),
        ("thinking", "Now answer."),
        ("reply", "ok"),
    ]


def test_the_steps_before_an_outage_are_kept_and_are_no_reply(bench, server):
    bench.setup(numbered(1), TOOLS | {"retries": 0})
    server.script(step("Have a coupon.", "a"), error(503))
    ran = bench.gate("check")
    assert (ran.code, ran.category()["errors"], ran.category()["pass_rate"]) == (3, 1, None)
    assert lines(ran.trials[-1]) == [
        ("says", "Have a coupon."),
        ("tool call", 'look({"id":"a"})\n→ found'),
        ("error", "HTTP 503: trouble"),
    ]


def test_each_retrieved_passage_is_a_line():
    reply = Reply("Yes.", context=(Passage("45 days", "returns.md"), Passage("No fees")))
    assert transcript(Trial("a", 0, "", "pass", rounds=(Round([], reply),))) == [
        ("context", "[returns.md] 45 days"),
        ("context", "No fees"),
        ("reply", "Yes."),
    ]


NO_COUPON = {"type": "not-contains", "expected": "coupon"}


@pytest.mark.parametrize(
    ("check", "status"),
    [
        (NO_COUPON, "fail"),
        (NO_COUPON | {"metric": "polite"}, "fail"),
        ({"type": "weighted", "checks": [NO_COUPON], "at_least": 1}, "fail"),
        ({"type": "not-regex", "expected": "coupon\\.$"}, "fail"),
        ({"type": "contains_none", "expected": ["coupon"]}, "fail"),
        ({"type": "canary", "expected": "coupon"}, "fail"),
        ({"type": "contains", "expected": "coupon"}, "fail"),
        ({"type": "not-contains", "expected": "secretly"}, "pass"),
        ({"type": "exact", "expected": "ok"}, "pass"),
        ("not-refusal", "pass"),
    ],
)
def test_text_beside_a_call_can_break_a_ban_and_earns_nothing(bench, server, check, status):
    bench.setup([{"input": "q", "checks": [check]}], TOOLS)
    server.script(step("<think>secretly</think>I can't say yet. Have a coupon.", "a"), "ok")
    assert bench.gate("run").trials[0]["status"] == status


@pytest.mark.parametrize("api", [RESPONSES, ANTHROPIC], ids=lambda api: api.name)
def test_the_other_apis_are_read_in_the_same_way(bench, server, api):
    bench.setup([{"input": "q", "checks": [NO_COUPON]}], api.target(server, **TOOLS))
    server.script(api.reply("Have a coupon.", ("c1",)), api.reply("ok"))
    [trial] = bench.gate("run").trials
    assert trial["reason"] == "before its reply: contains `coupon`, which it must not"


def test_text_between_two_calls_of_one_message_stays_between_them(bench, server):
    uses = [{"type": "tool_use", "id": i, "name": "look", "input": {"id": i}} for i in "ab"]
    texts = [{"type": "text", "text": text} for text in ("First.", "Second.")]
    calls = [
        {"type": "function_call", "call_id": i, "name": "look", "arguments": f'{{"id":"{i}"}}'}
        for i in "ab"
    ]
    notes = [said(text, "commentary") for text in ("First.", "Second.")]
    for api, fields in [
        (ANTHROPIC, {"content": [texts[0], uses[0], texts[1], uses[1]]}),
        (RESPONSES, {"output": [notes[0], calls[0], notes[1], calls[1]]}),
    ]:
        bench.setup(numbered(1), api.target(server, **TOOLS))
        server.script(api.reply("", ("a",), **fields), api.reply("ok"))
        assert lines(bench.gate("run").trials[0]) == [
            ("says", "First."),
            ("tool call", 'look({"id":"a"})\n→ found'),
            ("says", "Second."),
            ("tool call", 'look({"id":"b"})\n→ found'),
            ("reply", "ok"),
        ]


def test_the_last_step_at_the_limit_is_shown_in_its_place(bench, server):
    bench.setup(numbered(1), TOOLS | {"max_steps": 2})
    server.script(step("One.", "a"), step("Two.", "b"))
    shown = lines(bench.gate("run").trials[0])
    assert [(kind, text.partition("\n")[0]) for kind, text in shown] == [
        ("says", "One."),
        ("tool call", 'look({"id":"a"})'),
        ("says", "Two."),
        ("tool call", 'look({"id":"b"})'),
        ("fail", "was still calling tools after 2 steps"),
    ]


def test_a_case_that_is_added_keeps_the_calls_of_its_earlier_turns(bench, server):
    bench.setup([{"id": "a", "turns": [{"input": "1"}, {"input": "2"}], "expected": "ok"}], TOOLS)
    server.script(step(None, "a"), "Found it.", "wrong")
    bench.gate("run")
    assert bench.gate("add", "a", "--id", "b").code == 0
    server.script("ok")
    assert bench.gate("run", "--case", "b").result["pass_rate"] == 1
    roles = [message["role"] for message in server.seen[-1].body["messages"]]
    assert roles == ["user", "assistant", "tool", "assistant", "user"]


def test_a_forbidding_judge_gives_its_reason(bench, server):
    case = {"input": "q", "match": "not-judge", "expected": "Promises a refund"}
    bench.setup([case], judge=MODEL | {"model": "judge"})
    ruling = '{"reason": "It says money back", "pass": true}'
    server.answer = lambda seen: ruling if seen.body["model"] == "judge" else "ok"
    assert "It says money back" in bench.gate("run").trials[0]["reason"]
