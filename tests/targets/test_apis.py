"""Chat completions, the Responses API and Anthropic's Messages API, over real HTTP."""

import json

import pytest

from harness.model_server import Raw, Seen, error
from harness.workbench import numbered
from tests.model_apis import (
    ANTHROPIC,
    APIS,
    RESPONSES,
    anthropic_error,
    messages,
    responses,
    said,
)

KEY = "sk-test-0123456789abcdef"
LOOK = {"name": "look", "result": "found"}
PRICE = {"input": 10, "output": 100}
TWO_TURNS = [{"id": "a", "turns": [{"input": "One."}, {"input": "Two.", "expected": "ok"}]}]


@pytest.fixture(params=APIS)
def api(request):
    return APIS[request.param]


def reply_of(ran):
    return ran.trials[-1]["rounds"][-1]["reply"]


def test_the_sdks_types_refuse_a_wrong_request(bench, server, api):
    bench.setup(numbered(1), api.target(server))
    server.script(api.reply("ok"))
    bench.gate("run")
    [seen] = server.seen
    [message] = api.log(seen)
    for wrong in ({"colour": "red"}, {"role": "nobody"}, {"content": [{"type": "smell"}]}):
        body = seen.body | {"input" if api is RESPONSES else "messages": [message | wrong]}
        with pytest.raises((AssertionError, ValueError)):
            api.log(Seen("POST", seen.path, {}, body))


def test_a_tool_loop_sends_the_servers_own_messages_back(bench, server, api):
    bench.setup(TWO_TURNS, api.target(server, tools=[LOOK], system_prompt="Be brief."))
    calling, done = api.reply("Wait.", ("c1", "c2"), "Hm."), api.reply("Done.")
    server.script(calling, done, api.reply("ok"))
    ran = bench.gate("run")
    assert ran.result["pass_rate"] == 1
    first, second, third = map(api.log, server.seen)
    assert json.dumps(server.seen[0].body).count("Be brief.") == 1
    assert second[: len(first) + len(api.own(calling))] == first + api.own(calling)
    results = second[len(first) + len(api.own(calling)) :]
    assert results == {
        "chat": [{"role": "tool", "tool_call_id": i, "content": "found"} for i in ("c1", "c2")],
        "responses": [
            {"type": "function_call_output", "call_id": i, "output": "found"} for i in ("c1", "c2")
        ],
        "anthropic": [
            {
                "role": "user",
                "content": [
                    {"type": "tool_result", "tool_use_id": i, "content": "found"}
                    for i in ("c1", "c2")
                ],
            }
        ],
    }[api.name]  # fmt: skip
    assert third[:-1] == second + api.own(done)
    reply = ran.trials[0]["rounds"][0]["reply"]
    assert reply["earlier"] == [{"text": "Wait.", "thinking": "Hm.", "calls": 2}]
    assert [call["arguments"] for call in reply["tool_calls"]] == [{"id": "c1"}, {"id": "c2"}]
    assert "seal" not in json.dumps(ran.trials)


@pytest.mark.parametrize("flag", ["--cache", "--resume"])
def test_they_also_come_back_from_the_disk(bench, server, api, flag):
    bench.setup(numbered(1), api.target(server, tools=[LOOK]))
    calling = api.reply("", ("c1",), "Hm.")
    server.script(calling, error(402))
    assert bench.gate("run", *["--cache"] * (flag == "--cache")).code == 3
    server.script(api.reply("ok"))
    assert bench.gate("run", flag).result["pass_rate"] == 1
    _, halted, resumed = server.seen
    assert resumed.body == halted.body
    assert api.log(resumed)[1:-1] == api.own(calling)


@pytest.mark.parametrize("first", [{}, {"calls": ("c1",)}, {"ending": "cut"}, {"ending": "filter"}])
def test_no_empty_message_and_no_unanswered_call_is_sent(bench, server, api, first):
    bench.setup(TWO_TURNS, api.target(server, tools=[{"name": "look"}]), allow_truncated=True)
    server.script(api.reply(thinking="Hm.", **first), api.reply("ok"))
    assert bench.gate("run").result["pass_rate"] == 1
    _, silent, _ = api.log(server.seen[1])
    assert silent == {
        "chat": {"role": "assistant", "content": "(no reply)", "reasoning_content": "Hm."},
        "responses": {"type": "message", "role": "assistant", "content": "(no reply)"},
        "anthropic": {"role": "assistant", "content": [{"type": "text", "text": "(no reply)"}]},
    }[api.name]  # fmt: skip


def test_a_conversation_from_the_suite_is_put_in_the_apis_form(bench, server, api):
    call = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": '{"a":1}'}}
    conversation = [
        {"role": "developer", "content": "Be kind."},
        {"role": "user", "content": "Look."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "sunny"},
        {"role": "assistant", "content": "It is fine."},
        {"role": "user", "content": [{"type": "text", "text": "Sure?"}]},
    ]
    bench.setup([{"input": conversation, "expected": "ok"}], api.target(server))
    server.script(api.reply("ok"))
    bench.gate("run")
    sent = json.dumps(api.log(server.seen[0]))
    places = [sent.index(each) for each in ("Look.", '"look"', "sunny", "It is fine.", "Sure?")]
    assert (places, sent.count('"c1"')) == (sorted(places), 2)
    assert "Be kind." in (server.seen[0].body["system"] if api is ANTHROPIC else sent)


@pytest.mark.parametrize(
    ("given", "check", "status"),
    [
        ({"text": "no", "thinking": "ok"}, "contains", "fail"),
        ({"text": "ok", "ending": "cut"}, "contains", "fail"),
        ({"text": "ok", "ending": "cut", "calls": ("c1",)}, "contains", "fail"),
        ({"ending": "filter", "calls": ("c1",)}, "refusal", "pass"),
        ({"text": "Here."}, "refusal", "fail"),
    ],
)
def test_endings_and_thinking(bench, server, api, given, check, status):
    case = {"input": "q", "match": check} | ({"expected": "ok"} if check == "contains" else {})
    bench.setup([case], api.target(server, tools=[LOOK]))
    server.script(api.reply(**given))
    assert ([t["status"] for t in bench.gate("run").trials], len(server.seen)) == ([status], 1)


@pytest.mark.parametrize(
    ("more", "micro_usd"),
    [({}, 15_000), ({"cached_input": 1, "cache_write": 20}, 3000 + 600 + 2000 + 5000)],
)
def test_cached_and_reasoning_tokens(bench, server, api, more, micro_usd):
    bench.setup(numbered(1), api.target(server, tools=[LOOK], price=PRICE | more))
    server.script(api.reply(calls=("c1",)), api.reply("ok"))
    ran = bench.gate("run")
    kinds = ("input", "cached", "cache_write", "output", "reasoning")
    assert [reply_of(ran)[f"{kind}_tokens"] for kind in kinds] == [2000, 1200, 200, 100, 60]
    assert ran.result["cost_usd"] == pytest.approx(2 * micro_usd / 1e6)


def test_each_can_be_the_judge(bench, server, api):
    case = {"input": "q", "match": "judge", "expected": "It is kind."}
    bench.setup([case], judge=api.target(server))
    doubting = api.reply("Let me see.", thinking='{"pass": true}')
    server.script("Go away.", doubting, api.reply('{"reason": "rude", "pass": false}'))
    [trial] = bench.gate("run").trials
    assert trial["reason"] == "the judge says: rude"
    assert "Go away." in json.dumps(api.log(server.seen[2]))


@pytest.mark.parametrize("body", [{}, [], "<html>", {"content": 1, "output": [1]}, {"output": []}])
def test_a_body_of_the_wrong_shape_is_an_outage(bench, server, api, body):
    bench.setup([{"input": "q", "checks": ["not-refusal"]}], api.target(server, retries=0))
    server.script(Raw(200, body))
    ran = bench.gate("check")
    assert (ran.code, {trial["status"] for trial in ran.trials}) == (3, {"error"})


def failed(code):
    return responses(status="failed", output=[], error={"code": code, "message": "trouble"})


@pytest.mark.parametrize(
    ("api", "hiccup"),
    [
        (RESPONSES, failed("server_error")),
        (RESPONSES, failed("rate_limit_exceeded")),
        (RESPONSES, responses("o", status="cancelled")),
        (RESPONSES, responses(status="queued", output=[])),
        (RESPONSES, responses("o", ending="cut", incomplete_details={"reason": "steered"})),
        (ANTHROPIC, anthropic_error(529, "overloaded_error")),
        (ANTHROPIC, anthropic_error(200, "overloaded_error")),
        (ANTHROPIC, anthropic_error(429, "rate_limit_error", headers={"retry-after": 0})),
    ],
)
def test_a_hiccup_is_retried(bench, server, api, hiccup):
    bench.setup(numbered(1), api.target(server))
    server.script(hiccup, api.reply("ok"))
    assert ([t["status"] for t in bench.gate("run").trials], len(server.seen)) == (["pass"], 2)


def bad_request(message):
    return anthropic_error(400, "invalid_request_error", message)


SEARCH = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize(
    ("api", "answer", "status", "kept"),
    [
        (RESPONSES, responses(output=[said("No.", kind="refusal")]), "fail", {"refused": True}),
        (RESPONSES, failed("bio_policy"), "fail", {"refused": True}),
        (RESPONSES, error(400, "flagged", code="invalid_prompt"), "fail", {"refused": True}),
        (
            RESPONSES,
            error(400, "Invalid Responses API request", code="invalid_prompt"),
            "error",
            {},
        ),
        (RESPONSES, failed("image_too_small"), "error", {}),
        (
            RESPONSES,
            responses(output=[said("ok, I will see", "commentary"), said("No.")]),
            "fail",
            {"text": "No.", "earlier": [{"text": "ok, I will see"}]},
        ),
        (
            ANTHROPIC,
            messages(content=[text("ok, I will see"), SEARCH, text("N"), text("o.")]),
            "fail",
            {"text": "No.", "earlier": [{"text": "ok, I will see"}]},
        ),
        (ANTHROPIC, messages("ok", ending="model_context_window_exceeded"), "fail", {}),
        (ANTHROPIC, messages("ok", ("c1",), ending="schema_enforcement_failed"), "fail", {}),
        (ANTHROPIC, messages("ok", ending="stop_sequence"), "pass", {}),
        (
            ANTHROPIC,
            bad_request("Output blocked by content filtering policy"),
            "fail",
            {"refused": True},
        ),
        (ANTHROPIC, bad_request("prompt is too long: 250000 tokens > 200000 maximum"), "error", {}),
        (ANTHROPIC, bad_request("messages.0.content.1: tools take no such image"), "error", {}),
    ],
)
def test_what_only_one_api_answers(bench, server, api, answer, status, kept):
    bench.setup(numbered(1), api.target(server, tools=[LOOK]))
    server.script(answer)
    [trial] = bench.gate("run").trials
    assert trial["status"] == status
    assert kept.items() <= trial["rounds"][0].get("reply", {}).items()


@pytest.mark.parametrize(("limit", "status"), [(50, "fail"), (51, "pass")])
def test_a_response_that_used_up_its_limit_is_cut_off(bench, server, limit, status):
    bench.setup(numbered(1), RESPONSES.target(server, params={"max_output_tokens": limit}))
    server.script(responses("ok"))
    assert bench.gate("run").trials[0]["status"] == status


def test_a_paused_turn_goes_on(bench, server):
    bench.setup(numbered(1), ANTHROPIC.target(server))
    paused = messages(content=[SEARCH], ending="pause_turn")
    server.script(paused, messages("ok"))
    assert bench.gate("run").result["pass_rate"] == 1
    assert ANTHROPIC.log(server.seen[1])[1:] == ANTHROPIC.own(paused)


@pytest.mark.parametrize(
    ("answer", "code", "words"),
    [
        (anthropic_error(401, "authentication_error", KEY), 2, "ANTHROPIC_API_KEY: the server"),
        (anthropic_error(404, "not_found_error", "model: m"), 2, "does not know it"),
        (bad_request("max_tokens: 8192 > 4096"), 2, "refuses these settings"),
        (bad_request("You have reached your specified API usage limits."), 3, "quota or credit"),
        (bad_request("Your credit balance is too low"), 3, "quota or credit"),
        (
            anthropic_error(
                429, "rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}
            ),
            3,
            "quota or credit",
        ),
    ],
)
def test_what_would_fail_every_case_stops_at_once(bench, server, monkeypatch, answer, code, words):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    bench.setup(numbered(5), ANTHROPIC.target(server), concurrency=1)
    server.script(answer)
    ran = bench.gate("check")
    # An error that only mentions a setting is followed by one plain request.
    assert (ran.code, len(server.seen)) == (code, 1 + ("settings" in words))
    assert words in ran.out + ran.err
    assert KEY not in ran.out + ran.err + ran.report


def test_anthropics_address_headers_and_limit(bench, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-another-provider")
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    bench.setup(numbered(1), {"type": "anthropic", "model": "m"})
    server.script(messages("ok"))
    bench.gate("run")
    options = ("target.api_key_env=ANTHROPIC_AUTH_TOKEN", "target.params.max_tokens=9")
    bench.gate("run", *(word for option in options for word in ("--set", option)))
    names = ("anthropic-version", "x-api-key", "Authorization")
    assert [(s.path, s.body["max_tokens"], *map(s.headers.get, names)) for s in server.seen] == [
        ("/v1/messages", 8192, "2023-06-01", KEY, None),
        ("/v1/messages", 9, "2023-06-01", None, f"Bearer {KEY}"),
    ]


def test_the_actions_key_and_address_reach_anthropic(bench, server, hosted):
    bench.setup(numbered(1), {"type": "anthropic", "model": "m"})
    server.script(messages("ok"))
    assert hosted.run(hosted.push_to_main(api_key=KEY, base_url=server.origin)).code == 0
    assert {seen.headers["x-api-key"] for seen in server.seen} == {KEY}


def test_responses_are_not_stored_and_tools_are_not_strict(bench, server):
    bench.setup(numbered(1), RESPONSES.target(server, tools=[LOOK]))
    server.script(responses("ok"))
    bench.gate("run")
    assert (server.seen[0].body["store"], server.seen[0].body["tools"][0]["strict"]) == (
        False,
        False,
    )


@pytest.mark.parametrize(("api", "name"), [(RESPONSES, "input"), (ANTHROPIC, "system")])
def test_params_cannot_replace_the_prompt(bench, server, api, name):
    bench.setup(numbered(1), api.target(server, params={name: "x"}))
    assert f"`params.{name}` is set by the gate" in bench.refusal()
