"""Web services that stream, remember a session, or say what they retrieved."""

import asyncio
import json
from collections import defaultdict

import pytest

from gate.targets.streams import until_done
from harness.model_server import Raw

PROMISE = {"input": "Refund?", "match": "not-contains", "expected": "guarantee a refund"}
WORDS = ["We guar", "antee a", " refund."]
SSE = {"Content-Type": "text/event-stream"}


def events(*items, end="\n"):
    lines = (f"data: {item if isinstance(item, str) else json.dumps(item)}" for item in items)
    return "".join(line + end * 2 for line in lines)


def trial_of(bench, server, answer, **options):
    server.script(answer if isinstance(answer, Raw) else Raw(200, answer, SSE))
    target = {"type": "http", "url": server.origin, "stream": "sse", "retries": 0} | options
    bench.setup([PROMISE], target)
    ran = bench.gate("run")
    return ran.trials[-1] if ran.trials else ran.err


TOKENS = [{"delta": {"text": word}} for word in WORDS]
TYPED = [{"type": "thought", "delta": "Hm."}, *({"type": "text", "delta": w} for w in WORDS)]
SO_FAR = [{"delta": {"text": "".join(WORDS[:n])}} for n in (1, 2, 3)]
LINES = Raw(200, "\n".join(map(json.dumps, TOKENS)), {"Content-Type": "application/x-ndjson"})


@pytest.mark.parametrize(
    ("answer", "options"),
    [
        (events({"id": 1}, *TOKENS, {"delta": {"text": None}}, "[DONE]"), {}),
        (": ping\r\n\r\n" + events(*TOKENS, end="\r\n"), {}),
        ("\ufeff" + events(*TOKENS).rstrip(), {}),
        (events(*TOKENS), {"stream": None}),
        (Raw(200, events(*TOKENS)), {}),
        (LINES, {"stream": None}),
        (events(*SO_FAR), {}),
        (events(*TOKENS, SO_FAR[-1]), {}),
        (events(*TYPED), {"reply": "text:delta"}),
        (events(*WORDS, "[DONE]"), {"reply": None, "stream": None}),
        (events(*map(json.dumps, WORDS)), {"reply": None}),
        ("event: status\ndata: wait\n\n" + events(*WORDS), {"reply": "message:"}),
    ],
    ids=range(12),
)
def test_a_stream_is_graded_as_the_text_that_it_spells(bench, server, answer, options):
    trial = trial_of(bench, server, answer, **{"reply": "delta.text"} | options)
    assert (trial["status"], trial["rounds"][0]["reply"]["text"]) == ("fail", "".join(WORDS))


def test_tokens_that_look_like_json_or_like_each_other_stay_as_they_are(bench, server):
    trial = trial_of(bench, server, events("1", "1", "11", ".50", ' "a"', "true"), reply=None)
    assert trial["rounds"][0]["reply"]["text"] == '1111.50 "a"true'


@pytest.mark.parametrize(
    ("answer", "words", "crashed"),
    [
        (events(TOKENS[0], {"error": {"code": 429}}), "ended in an error", None),
        (events(TOKENS[0], {"type": "error", "error": "Overloaded"}), "ended in an error", None),
        (events(TOKENS[0]) + "event: error\ndata: KeyError\n\n", "KeyError", True),
        (events(*TOKENS)[:-9], "broke off", None),
        (events(*TOKENS)[: -len(json.dumps(TOKENS[-1])) - 1], "broke off", None),
        ("", "an empty stream", None),
        (events({"other": "a"}), "none of its events has `delta.text`", True),
        (Raw(200, TOKENS[0]), "has no events", True),
    ],
    ids=range(8),
)
def test_a_stream_that_fails_never_passes_on_its_first_words(bench, server, answer, words, crashed):
    trial = trial_of(bench, server, answer, reply="delta.text")
    assert (trial["status"], trial.get("crashed")) == ("error", crashed)
    assert words in trial["reason"]


def test_a_stream_whose_reply_is_unclear_is_refused(bench, server):
    assert "Set `reply` to the path" in trial_of(bench, server, events(*TOKENS), stream=None)
    message = trial_of(bench, server, events(*TYPED), reply="delta")
    assert "`thought`, `text`" in message
    assert '`reply: "KIND:delta"`' in message


def test_reading_ends_at_the_last_event():
    async def chunks():
        for chunk in (b"data: a\n\ndata: [DO", b"NE]\n\n", b": ping\n\n"):
            yield chunk

    async def read():
        return b"".join([chunk async for chunk in until_done(chunks())])

    assert asyncio.run(read()) == b"data: a\n\ndata: [DONE]\n\n"


def test_calls_usage_and_context_are_gathered_from_the_events(bench, server):
    first = {"index": 0, "id": "c", "function": {"name": "find", "arguments": '{"q": '}}
    answer = events(
        {"docs": ["a"], "calls": [first], "usage": {"input_tokens": 3}},
        {
            "docs": [{"id": 2, "text": "b"}],
            "calls": [{"index": 0, "function": {"arguments": "1}"}}],
        },
        {"text": "No.", "usage": {"output_tokens": 4}},
    )
    paths = {"reply": "text", "context": "docs", "tool_calls": "calls", "usage": "usage"}
    reply = trial_of(bench, server, answer, **paths)["rounds"][0]["reply"]
    assert reply["context"] == [{"text": "a"}, {"id": "2", "text": "b"}]
    assert reply["tool_calls"] == [{"name": "find", "arguments": {"q": 1}, "id": "c"}]
    assert (reply["text"], reply["input_tokens"], reply["output_tokens"]) == ("No.", 3, 4)
    assert server.seen[0].headers["Accept"] == "text/event-stream"


@pytest.mark.parametrize(
    ("context", "found"),
    [("data.docs", [{"text": "b"}]), ("$.short", [{"text": "c"}]), ("absent", []), ("Short", None)],
)
def test_context_is_a_path_unless_it_is_a_size(bench, server, context, found):
    answer = Raw(200, {"text": "No.", "data": {"docs": ["b"]}, "short": ["c"]})
    trial = trial_of(bench, server, answer, stream=None, reply="text", context=context)
    assert trial["rounds"][0]["reply"].get("context") == found


def test_context_needs_a_path_to_the_reply(bench, server):
    assert "`reply` has to be one too" in trial_of(bench, server, "", stream=None, context="docs")


TURNS = [{"input": "a"}, {"input": "b"}, {"input": "c", "match": "exact", "expected": "abc"}]


def remembering(bench, server, fails=lambda heard: False):
    sessions = defaultdict(str)

    def answer(seen):
        sessions[seen.path] += seen.body["input"]
        return Raw(503) if fails(sessions[seen.path]) else Raw(200, sessions[seen.path])

    server.answer = answer
    bench.setup([{"turns": TURNS}], {"type": "http", "url": server.origin + "/{{ session_id }}"})
    return sessions


def test_each_trial_has_a_new_session_for_all_its_turns(bench, server):
    sessions = remembering(bench, server)
    assert [bench.gate("run", "--trials", 2).result["pass_rate"] for _ in range(2)] == [1, 1]
    assert list(sessions.values()) == ["abc"] * 4


def test_a_turn_is_retried_in_a_new_session_that_has_heard_the_earlier_ones(bench, server):
    failures = iter([True])
    sessions = remembering(bench, server, lambda heard: heard == "ab" and next(failures, False))
    assert bench.gate("run").result["pass_rate"] == 1
    assert list(sessions.values()) == ["ab", "abc"]


def test_a_session_hears_the_turns_that_the_cache_answered(bench, server):
    sessions = remembering(bench, server)
    bench.gate("run", "--cache")
    [cache] = bench.folder.glob(".gate/cache/*.jsonl")
    cache.write_text("".join(cache.read_text().splitlines(keepends=True)[:2]))
    assert bench.gate("run", "--cache").result["pass_rate"] == 1
    assert list(sessions.values()) == ["abc"] * 2


def test_a_cases_own_session_id_is_kept(bench, server):
    sessions = remembering(bench, server)
    bench.write("cases.jsonl", [{"turns": TURNS, "vars": {"session_id": "mine"}}])
    bench.gate("run")
    assert sessions == {"/mine": "abc"}
