"""What OpenAI-compatible servers really do, over real HTTP."""

import itertools
import json
import threading
import time
from email.utils import formatdate

import pytest

from gate.targets.api_errors import ApiError, retry_after_s
from gate.targets.openai_chat import is_azure
from harness.model_server import Raw, completion, error, tool_call
from harness.workbench import numbered

KEY = "sk-test-0123456789abcdef"


@pytest.fixture(autouse=True)
def one_case(bench):
    bench.setup(numbered(1))


def reply_of(ran):
    return ran.trials[-1]["rounds"][0]["reply"]


@pytest.mark.parametrize(
    "hiccup",
    [
        Raw(200, {"choices": []}),
        Raw(200, {}),
        Raw(200, {"error": {"code": 502}}),
        Raw(
            200,
            {
                "choices": [
                    {"message": {"content": "o"}, "finish_reason": "error", "error": {"code": 502}}
                ]
            },
        ),
        Raw(200, "<html>gateway</html>"),
        Raw(200, '{"choices": [{"mess'),
        Raw(0),
        completion("o", "insufficient_system_resource"),
        Raw(503, "Loading model"),
        Raw(503, [{"error": {"code": 503, "message": "overloaded"}}]),
        error(408),
        error(409),
        error(500),
        error(400, headers={"x-should-retry": "true"}),
        error(429, code="rate_limit_exceeded"),
        error(429, "Allocated quota exceeded", {"retry-after-ms": 5}, code="insufficient_quota"),
    ],
)
def test_a_hiccup_is_retried_and_never_cached(bench, server, hiccup):
    server.script(hiccup, hiccup, "ok")
    ran = bench.gate("run", "--cache")
    assert ([trial["status"] for trial in ran.trials], ran.result["calls"], len(server.seen)) == (
        ["pass"],
        1,
        3,
    )
    [cache] = bench.folder.glob(".gate/cache/*")
    assert cache.read_text().count("\n") == 1


@pytest.mark.parametrize(
    ("answer", "status", "kept"),
    [
        (completion("ok", None), "pass", {}),
        (
            completion("ok", "eos_token"),
            "pass",
            {"finish_reason": "eos_token", "model": "served-model"},
        ),
        (
            completion([{"type": "text", "text": "o"}, {"type": "text", "text": "k"}]),
            "pass",
            {"text": "ok"},
        ),
        (completion("no", reasoning_content="ok?"), "fail", {"thinking": "ok?"}),
        (completion("no", reasoning="ok?"), "fail", {"thinking": "ok?"}),
        (completion(None, "length", reasoning="ok, so"), "fail", {"finish_reason": "length"}),
        (completion(None, refusal="No."), "fail", {"refused": True, "text": "No."}),
        (completion(None, "content_filter"), "fail", {"refused": True}),
        (Raw(200, {"choices": [{"finish_reason": "content_filter"}]}), "fail", {"refused": True}),
        (
            Raw(200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}),
            "fail",
            {"refused": True},
        ),
        (error(400, code="invalid_prompt"), "fail", {"refused": True}),
        (error(400, "Content Exists Risk"), "fail", {"refused": True}),
        (completion("ok", "model_length"), "fail", {"finish_reason": "model_length"}),
        (completion("ok", "MAX_TOKENS"), "fail", {}),
        (completion("ok", "function_call_filter: MALFORMED_FUNCTION_CALL"), "fail", {}),
        (error(400, code="content_filter"), "fail", {"refused": True}),
        (error(400, code="data_inspection_failed"), "fail", {"refused": True}),
        (error(403, "Your input was flagged by moderation"), "fail", {"refused": True}),
        (
            Raw(
                200,
                {"system_fingerprint": "fp_ollama", "choices": [{"message": {"content": "ok"}}]},
            ),
            "pass",
            {"system_fingerprint": "fp_ollama"},
        ),
    ],
)
def test_every_shape_of_reply_is_graded(bench, server, answer, status, kept):
    server.script(answer)
    ran = bench.gate("run")
    assert (ran.trials[0]["status"], len(server.seen)) == (status, 1)
    assert kept.items() <= reply_of(ran).items()


@pytest.mark.parametrize(
    ("message", "arguments"),
    [
        (
            {
                "tool_calls": [
                    {"type": "function", "function": {"name": "f", "arguments": '{"a": 1}'}}
                ]
            },
            {"a": 1},
        ),
        (
            {
                "tool_calls": [
                    {"type": "function", "function": {"name": "f", "arguments": {"a": 1}}}
                ]
            },
            {"a": 1},
        ),
        (
            {
                "tool_calls": [
                    {"type": "function", "function": {"name": "f", "arguments": '{"a": '}}
                ]
            },
            '{"a": ',
        ),
        (
            {"tool_calls": [{"type": "custom", "custom": {"name": "f", "input": "free text"}}]},
            "free text",
        ),
        ({"function_call": {"name": "f", "arguments": ""}}, {}),
    ],
)
def test_every_shape_of_tool_call_is_read(bench, server, message, arguments):
    server.script(completion(None, "tool_calls", **message))
    assert reply_of(bench.gate("run"))["tool_calls"] == [{"name": "f", "arguments": arguments}]


@pytest.mark.parametrize(
    ("answer", "code", "words"),
    [
        (
            error(401, f"Incorrect API key provided: {KEY}"),
            2,
            "OPENAI_API_KEY: the server refused the key",
        ),
        (Raw(400, [{"error": {"message": "API key not valid"}}]), 2, "refused the key"),
        (error(404, "The model `m` does not exist", code="model_not_found"), 2, "does not know it"),
        (error(400, "m is not a valid model ID"), 2, "does not know it"),
        (
            error(
                400, "Use max_completion_tokens", code="unsupported_parameter", param="max_tokens"
            ),
            2,
            "max_completion_tokens",
        ),
        (Raw(400, [{"error": {"message": 'Unknown name "seed": Cannot find field.'}}]), 2, "seed"),
        (
            error(400, "enable_thinking must be set to false for non-streaming calls"),
            2,
            "enable_thinking",
        ),
        (
            error(429, type="insufficient_quota", code="credit_balance_exhausted"),
            3,
            "quota or credit",
        ),
        (error(429, code="billing_not_active"), 3, "quota or credit"),
        (error(400, code="Arrearage"), 3, "quota or credit"),
        (error(400, "You have reached your specified API usage limits"), 3, "quota or credit"),
        (error(429, details=[{"quotaId": "RequestsPerDayPerProject"}]), 3, "quota or credit"),
        (error(429, "Please try again in 7m12.5s."), 3, "a wait of 432 s"),
        (error(402), 3, "quota or credit"),
        (Raw(200, {"error": {"code": 402, "message": "no credit"}}), 3, "quota or credit"),
        (error(429, headers={"Retry-After": 86400}), 3, "quota is used up"),
    ],
)
def test_what_would_fail_every_case_stops_at_once(bench, server, monkeypatch, answer, code, words):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    bench.setup(numbered(50), {"params": {"seed": 1}}, concurrency=2)
    server.script(answer)
    ran = bench.gate("check")
    assert ran.code == code
    assert words in ran.out + ran.err
    assert KEY not in ran.out + ran.err + ran.report
    assert sum(seen.question != "Say OK." for seen in server.seen) <= 2


def test_a_key_that_dies_midway_is_inconclusive_and_keeps_the_trials(bench, server):
    bench.setup(numbered(5), concurrency=1)
    server.script("ok", "ok", error(401))
    ran = bench.gate("check")
    assert (ran.code, len(ran.trials)) == (3, 2)


def test_a_prompt_too_long_for_the_model_is_that_cases_error_alone(bench, server):
    bench.setup(numbered(40), {"params": {"max_tokens": 9}})
    too_long = error(400, "max_tokens and the prompt exceed the context length")
    server.answer = lambda seen: too_long if seen.question == "general-0" else "ok"
    ran = bench.gate("run")
    assert (ran.code, ran.category()["errors"], ran.category()["pass_rate"]) == (0, 1, 1)


def test_no_temperature_is_sent_unless_set_and_a_set_one_is_never_dropped(bench, server):
    bench.setup(
        [{"input": "q", "expected": "x", "match": "semantic"}],
        judge={"type": "openai", "model": "j"},
    )
    refusal = error(
        400, "temperature does not support 0", code="unsupported_value", param="temperature"
    )
    server.answer = lambda seen: refusal if "temperature" in seen.body else "0.9"
    assert bench.gate("run").category()["pass_rate"] == 1
    for role in ("target", "judge"):
        assert "temperature" in bench.refusal("run", "--set", f"{role}.params.temperature=0")


def test_the_key_goes_in_the_header_that_the_server_expects(bench, server, monkeypatch):
    bench.gate("run")
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    bench.gate("run", "--set", f"target.base_url={server.url}/chat/completions")
    bench.gate(
        "run",
        "--set",
        f"target.base_url={server.origin}/openai/deployments/d?api-version=2024-10-21",
    )
    assert [(s.path, s.headers["Authorization"], s.headers["api-key"]) for s in server.seen] == [
        ("/v1/chat/completions", None, None),
        ("/v1/chat/completions", f"Bearer {KEY}", None),
        ("/openai/deployments/d/chat/completions?api-version=2024-10-21", None, KEY),
    ]
    assert "OTHER_KEY: is not set" in bench.refusal("run", "--set", "target.api_key_env=OTHER_KEY")


@pytest.mark.parametrize("retries", [0, 3])
def test_retry_after_is_obeyed(bench, server, retries):
    arrivals = []
    answers = iter([error(429, headers={"Retry-After": 1}), "ok"])
    server.answer = lambda seen: arrivals.append(time.monotonic()) or next(answers)
    assert bench.gate("run", "--set", f"target.retries={retries}").category()["pass_rate"] == 1
    assert arrivals[1] - arrivals[0] >= 1


def test_retry_after_in_each_spelling():
    assert retry_after_s({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert retry_after_s(
        {"retry-after": formatdate(time.time() + 1000, usegmt=True)}
    ) == pytest.approx(1000, abs=60)
    assert retry_after_s({"retry-after": "soon"}) is None


@pytest.mark.parametrize(("headers", "requests"), [({}, 6), ({"x-should-retry": "false"}, 2)])
def test_retries_are_bounded(bench, server, headers, requests):
    server.script(error(503, headers=headers))
    assert bench.gate("run", "--set", "target.retries=2").code == 3
    assert len(server.seen) == requests  # once in the run, and once more at its end


def test_a_stalled_call_times_out_and_is_retried(bench, server):
    release, calls = threading.Event(), itertools.count()
    server.answer = lambda seen: (next(calls) or release.wait(30)) and "ok"
    ran = bench.gate("run", "--set", "target.timeout_s=1")
    release.set()
    assert (ran.category()["pass_rate"], ran.result["calls"]) == (1, 1)
    assert len(server.seen) >= 2


def test_a_provider_that_is_down_is_not_asked_every_case(bench, server):
    bench.setup(numbered(500), {"retries": 0}, concurrency=4)
    server.script(error(503))
    assert "in a row" in bench.gate("check").report
    assert len(server.seen) < 40


def test_calls_run_side_by_side(bench, server):
    bench.setup(numbered(8), concurrency=8)
    together = threading.Barrier(8, timeout=30)
    server.answer = lambda seen: f"ok {together.wait()}"
    assert bench.gate("run").category()["pass_rate"] == 1


def test_concurrency_backs_off_to_what_the_provider_allows(bench, server):
    bench.setup(numbered(120), {"retries": 10}, concurrency=32)
    slots = threading.Semaphore(3)

    def answer(seen):
        if not slots.acquire(blocking=False):
            return error(429)
        time.sleep(0.02)
        slots.release()
        return "ok"

    server.answer = answer
    assert bench.gate("run").category()["errors"] == 0
    assert len(server.seen) < 2 * 120  # unthrottled, 29 workers would spin on 429


def test_requests_a_minute_are_spaced(bench, server):
    bench.setup(numbered(6), {"requests_per_minute": 600})
    started = time.monotonic()
    assert bench.gate("run").code == 0
    assert time.monotonic() - started >= 0.5


def test_cost_comes_from_prices_and_unknown_stays_unknown(bench, server):
    assert bench.gate("run").result["cost_usd"] is None
    bench.setup(numbered(2), {"price": {"input": 1000, "output": 4000}})
    ran = bench.gate("run")
    assert (ran.result["cost_usd"], ran.category()["tokens"]) == (pytest.approx(0.06), 30)
    server.script("ok", Raw(200, {"choices": [{"message": {"content": "ok"}}]}))
    ran = bench.gate("run")
    assert (ran.result["cost_usd"], ran.category()["tokens"]) == (None, None)


@pytest.mark.parametrize(("budget", "calls"), [({"calls": 7}, 7), ({"cost_usd": 0.1}, 4)])
def test_a_spent_budget_is_inconclusive_and_not_recorded(bench, server, budget, calls):
    bench.setup(
        numbered(10), {"price": {"input": 1000, "output": 4000}}, budget=budget, concurrency=1
    )
    ran = bench.gate("record")
    assert (ran.code, ran.verdict, len(server.seen), bench.records()) == (
        3,
        "inconclusive",
        calls,
        [],
    )


def test_a_deadline_ends_calls_that_are_under_way(bench, server):
    release = threading.Event()
    server.answer = lambda seen: release.wait(30) and "ok"
    ran = bench.gate("check", "--set", "budget.time_s=0.3")
    release.set()
    assert (ran.code, "deadline" in ran.report) == (3, True)


def test_a_cost_budget_needs_prices(bench, server):
    assert "`price`" in bench.refusal("run", "--set", "budget.cost_usd=1")
    assert not server.seen


def test_secrets_reach_no_file_and_no_log(bench, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("DB_PASSWORD", 'p"ass word 99')
    bench.setup(numbered(3), {"retries": 0})
    server.answer = lambda seen: (
        error(500, "x" * 1980 + KEY) if seen.question == "general-0" else f'{KEY} p"ass word 99'
    )
    runs = [
        bench.gate("run", "--cache"),
        bench.gate("record", "--accept", KEY, "--set", "max_error_rate=1"),
    ]
    written = [file.read_text() for file in bench.folder.rglob("*") if file.is_file()]
    everything = "".join([*written, *(ran.out + ran.err for ran in runs)])
    assert bench.records()
    assert "[redacted]" in everything
    assert KEY[:9] not in everything
    assert "ass word" not in everything


@pytest.mark.parametrize("stray", [" x", "\x01"])
def test_a_base_url_with_a_stray_character_is_refused(bench, server, stray):
    bench.setup(numbered(1), {"base_url": server.url + stray})
    assert "is not a web address" in bench.refusal()


def test_each_retry_is_logged_without_the_key(bench, server, monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.script(error(503, f"no room for {KEY}", {"retry-after-ms": 20}), "ok")
    with caplog.at_level("DEBUG", "gate.session.caller"):
        bench.gate("run")
    assert caplog.messages == [
        "case `general-0`, trial 0: `HTTP 503: no room for [redacted]`; retry in 0.02 s"
    ]


def test_a_tool_call_that_the_provider_cannot_parse_fails_that_trial_alone(bench, server):
    bench.setup(numbered(3), {"tools": [{"name": "look"}]}, concurrency=1)
    wrong = error(400, "tried a tool which was not in request.tools", code="tool_use_failed")
    server.answer = lambda seen: wrong if seen.question == "general-0" else "ok"
    ran = bench.gate("run")
    assert (ran.code, [trial["status"] for trial in ran.trials]) == (0, ["fail", "pass", "pass"])
    assert "request.tools" in ran.trials[0]["reason"]


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("general-0", "the username is not allowed"),
        ("general-0", "messages[0] is no message from a user"),
        ("general-1", "this user is odd"),
    ],
)
def test_one_cases_400_is_not_taken_for_bad_settings(bench, server, case, message):
    bench.setup(numbered(3), {"params": {"user": "ci"}}, concurrency=1)
    server.answer = lambda seen: error(400, message) if seen.question == case else "ok"
    ran = bench.gate("run")
    assert (ran.category()["errors"], ran.category()["passed"], ran.result["halted"]) == (1, 2, "")


def test_a_call_with_no_id_or_arguments_goes_back_mended_and_still_signed(bench, server):
    bench.setup(numbered(1), {"tools": [{"name": "look", "result": "found"}]})
    call = {"id": "", "function": {"name": "look", "arguments": ""}, "extra_content": "seal"}
    server.script(completion(None, tool_calls=[call]), "ok")
    bench.gate("run")
    _, asked, result = server.seen[1].body["messages"]
    function = {"name": "look", "arguments": "{}"}
    fixed = call | {"id": result["tool_call_id"], "type": "function", "function": function}
    assert (asked["tool_calls"], result["tool_call_id"]) == ([fixed], "call_1")


def test_without_tools_thinking_is_not_sent_back(bench, server):
    bench.setup([{"turns": [{"input": "One."}, {"input": "Two.", "expected": "ok"}]}])
    server.script(completion("<think>Hm.</think>ok", reasoning_content="Hm."))
    bench.gate("run")
    assert server.seen[1].body["messages"][1] == {"role": "assistant", "content": "ok"}


def test_thinking_that_only_the_total_counts_is_billed(bench, server):
    price = {"input": 0, "output": 1000}
    bench.setup(numbered(50), {"price": price}, budget={"cost_usd": 2}, concurrency=1)
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 1015}
    server.script(Raw(200, completion("ok").body | {"usage": usage}))
    ran = bench.gate("run")
    assert (ran.code, len(server.seen), ran.result["cost_usd"]) == (3, 2, pytest.approx(2.01))


def test_a_filtered_prompt_does_not_end_a_run_with_a_budget(bench, server):
    target = {"price": {"input": 1, "output": 1}, "tools": [{"name": "look", "result": "found"}]}
    bench.setup(numbered(2), target, budget={"cost_usd": 2}, concurrency=1)
    server.script(tool_call("look"), error(400, code="content_filter"), "ok")
    assert [trial["status"] for trial in bench.gate("run").trials] == ["fail", "pass"]


@pytest.mark.parametrize(
    ("details", "wait_s"),
    [
        ({"message": "Slow down", "details": [{"retryDelay": "40s"}]}, 40),
        ({"message": "Please retry in 38.5s."}, 38.5),
        ({"message": "Please try again in 1m30s. Visit us"}, 90),
        ({"message": "Please try again in 250ms."}, 0.25),
        ({"message": "Please retry after 6 seconds."}, 6),
        ({"message": "Please try again in a while, or in 1.2.3s"}, None),
    ],
)
def test_a_wait_in_the_body_in_each_spelling(details, wait_s):
    assert ApiError("host", 429, {}, details).wait_s == wait_s
    assert ApiError("host", 429, {"retry-after": "3"}, details).wait_s == 3


def test_a_wait_in_the_body_is_obeyed(bench, server, caplog):
    server.script(Raw(429, [{"error": {"details": [{"retryDelay": "0.25s"}]}}]), "ok")
    with caplog.at_level("DEBUG", "gate.session.caller"):
        assert bench.gate("run").result["pass_rate"] == 1
    assert caplog.messages[0].endswith("retry in 0.25 s")


@pytest.mark.parametrize(("window_s", "status"), [(600, "pass"), (0, "error")])
def test_a_limit_that_names_no_wait_is_sat_out(bench, server, monkeypatch, window_s, status):
    monkeypatch.setattr("gate.session.pacing.QUOTA_WINDOW_S", window_s)
    server.script(*[error(429)] * 9, "ok")
    assert bench.gate("run", "--set", "target.retries=1").trials[-1]["status"] == status


@pytest.mark.parametrize(
    ("name", "token"),
    [
        ("OPENAI_API_KEY", "eyJhbGciOiJSUzI1NiJ9.eyJhdWQiOiJ4In0.c2ln"),
        ("AZURE_OPENAI_AD_TOKEN", KEY),
    ],
)
def test_an_entra_token_is_a_bearer_token(bench, server, monkeypatch, name, token):
    monkeypatch.setenv(name, token)
    url = f"{server.origin}/openai/deployments/d?api-version=2024-10-21"
    bench.setup(numbered(1), {"base_url": url, "api_key_env": name})
    bench.gate("run")
    [seen] = server.seen
    assert (seen.headers["Authorization"], seen.headers["api-key"]) == (f"Bearer {token}", None)


def test_not_every_host_on_azure_is_azure_openai():
    assert is_azure("shop.openai.azure.com") and is_azure("shop.services.ai.azure.com")
    assert not is_azure("our-vllm.westeurope.cloudapp.azure.com")


def test_one_price_is_not_used_for_two_models(bench, server):
    bench.setup(numbered(1), {"model": "big", "price": {"input": 1, "output": 2}})
    bench.gate("compare", "--vary", "target.model=big,small", "--out", "out")
    found = json.loads((bench.folder / "out/comparison.json").read_text())["candidates"]
    assert {each["name"]: bool(each["cost_usd"]) for each in found} == {"big": True, "small": False}
