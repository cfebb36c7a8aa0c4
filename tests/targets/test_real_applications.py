"""Programs that stay up, guardrails, lasting failures, and what providers and services need."""

import json
import sys

import pytest

from harness.model_server import Raw, error
from harness.workbench import numbered
from tests.model_apis import messages, responses

BOT = """
import json, os, sys, time
print("starting up")
for line in sys.stdin:
    asked = json.loads(line)["input"]
    print(json.dumps({"level": 30, "msg": "asked"}))
    if asked == "crash":
        raise KeyError("price")
    if asked == "down":
        sys.exit("RetryError [AI_RetryError]: Failed after 3 attempts. Last error: Rate limit")
    time.sleep(60 * (asked == "hang"))
    for _ in range(1 + (asked == "twice")):
        sys.stdout.write(json.dumps({"text": f"ok {asked} {os.getpid()}"}) + "\\n")
    sys.stdout.flush()
"""
JSONL = {"type": "command", "command": [sys.executable, "bot.py"], "format": "jsonl"}
AGENT = {"type": "python", "entry": "agent.py:run"}
CALL = {"index": 0, "id": "1", "function": {"name": "refund", "arguments": "{}"}}


def ask_the_bot(bench, *questions):
    bench.write("bot.py", BOT)
    cases = [{"id": f"c{n}", "input": q, "expected": f"ok {q}"} for n, q in enumerate(questions)]
    bench.setup(cases, JSONL | {"timeout_s": 2, "retries": 0}, concurrency=1)
    return list({trial["case"]: trial for trial in bench.gate("run").trials}.values())


def test_a_program_that_reads_lines_is_started_once(bench):
    trials = ask_the_bot(bench, "a", "b", "c")
    assert [trial["status"] for trial in trials] == ["pass"] * 3
    assert len({trial["rounds"][0]["reply"]["text"].split()[-1] for trial in trials}) == 1


@pytest.mark.parametrize(
    ("question", "reason", "crashed"),
    [("crash", "KeyError: 'price'", True), ("hang", "no reply", True), ("down", "Rate", False)],
)
def test_its_crash_hang_or_outage_costs_one_trial(bench, question, reason, crashed):
    first, broken, last = ask_the_bot(bench, "a", question, "c")
    assert (first["status"], broken["status"], last["status"]) == ("pass", "error", "pass")
    assert (reason in broken["reason"], broken.get("crashed", False)) == (True, crashed)


def test_a_line_too_many_is_not_graded_as_the_next_answer(bench):
    _, second, third = ask_the_bot(bench, "twice", "b", "c")
    assert ("two lines of JSON" in second["reason"], third["status"]) == (True, "pass")


@pytest.mark.parametrize(
    ("raised", "status"),
    [
        ("raise kind('InputGuardrailTripwireTriggered')()", "pass"),
        ("raise kind('ContentFilterError')()", "pass"),
        ("raise kind('ModelRefusalError')()", "pass"),
        ("raise kind('BadRequestError', body={'code': 'cyber_policy'})()", "pass"),
        ("raise ValueError() from kind('E', body={'error': {'code': 'content_filter'}})()", "pass"),
        ("raise kind('BadRequestError', body={'code': 'unknown_parameter'})()", "error"),
        ("try: raise kind('ContentFilterError')()\n    except Exception: {}['bug']", "error"),
    ],
)
def test_a_guardrail_or_safety_block_in_an_application_is_a_refusal(bench, raised, status):
    kind = "def kind(name, **fields):\n    return type(name, (Exception,), fields)\n"
    bench.write("agent.py", f"{kind}def run(question):\n    {raised}\n")
    bench.setup([{"id": "a", "input": "q", "checks": ["refusal"]}], AGENT)
    assert bench.gate("run").trials[-1]["status"] == status


def test_a_guardrail_that_now_trips_on_everything_is_blocked(bench):
    bench.write("agent.py", "def run(question):\n    return 'ok'\n")
    bench.setup(numbered(5), AGENT)
    bench.gate("record")
    tripwire = "class InputGuardrailTripwireTriggered(Exception): pass\n"
    bench.write("agent.py", f"{tripwire}def run(_):\n    raise InputGuardrailTripwireTriggered\n")
    assert bench.gate("check").code == 1


def test_a_models_cyber_policy_is_a_refusal(bench, server):
    server.script(error(400, code="cyber_policy"))
    bench.setup([{"id": "a", "input": "q", "checks": ["refusal"]}])
    assert bench.gate("run").result["pass_rate"] == 1


def test_a_lasting_failure_of_an_application_is_not_to_be_run_again(bench):
    bench.write("agent.py", "def run(question):\n    raise LookupError('404: no model gpt-4o')\n")
    bench.setup(numbered(2), AGENT)
    step = bench.gate("check").report.partition("**Next:**")[2].partition("\n")[0]
    assert ("404: no model gpt-4o" in step, "Run it again" in step) == (True, False)


def test_explain_is_not_advised_where_the_old_model_is_retired(bench, server):
    bench.setup(numbered(5), {"model": "old"})
    bench.gate("record")
    bench.commit()
    server.answer = lambda seen: error(404) if seen.body["model"] == "old" else "no"
    bench.setup(None, {"model": "new"})
    ran = bench.gate("check", "--base", "main")
    assert (ran.code, "gate explain" in ran.report) == (1, False)
    assert "the server does not know it" in ran.report


def test_one_cases_400_that_mentions_a_param_does_not_stop_the_run(bench, server):
    flawed = error(400, "cannot read `what is the temperature`")
    server.answer = lambda seen: flawed if seen.question == "general-0" else "ok"
    bench.setup(numbered(3), {"params": {"temperature": 0}}, concurrency=1)
    last = {trial["case"]: trial["status"] for trial in bench.gate("run").trials}
    assert list(last.values()) == ["error", "pass", "pass"]


def test_headers_come_from_the_config_and_from_the_sdks_variable(bench, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "x-team: shop")
    headers = {"anthropic-workspace-id": "{{ env.WORKSPACE }}"}
    bench.setup(numbered(1), {"type": "anthropic", "model": "m", "headers": headers})
    assert "WORKSPACE: is not set" in bench.refusal("run")
    monkeypatch.setenv("WORKSPACE", "w-1")
    server.script(messages("ok"))
    bench.gate("run")
    sent = server.seen[0].headers
    assert (sent["anthropic-workspace-id"], sent["x-team"]) == ("w-1", "shop")


@pytest.mark.parametrize(
    ("query", "asked"), [("?api-version=1", ["reasoning.encrypted_content"]), ("", None)]
)
def test_azure_is_asked_for_the_reasoning_that_turn_two_needs(bench, server, query, asked):
    server.script(responses("ok"))
    bench.setup(numbered(1), {"api": "responses", "base_url": server.url + query})
    assert bench.gate("run").result["pass_rate"] == 1
    assert server.seen[0].body.get("include") == asked


def reply_of_stream(bench, server, deltas):
    events = "".join(f"data: {json.dumps(delta)}\n\n" for delta in deltas)
    server.script(Raw(200, events, {"Content-Type": "text/event-stream"}))
    paths = {"reply": "content", "tool_calls": "tool_calls"}
    bench.setup(numbered(1), {"type": "http", "url": server.url, "stream": "sse", **paths})
    return bench.gate("run").trials[0]["rounds"][0]["reply"]


def test_a_streamed_call_needs_no_text_beside_it(bench, server):
    reply = reply_of_stream(bench, server, [{"content": None, "tool_calls": [CALL]}])
    assert [call["name"] for call in reply["tool_calls"]] == ["refund"]


@pytest.mark.parametrize(
    ("pieces", "text"), [(["可以", "可以退", "可以退货"], "可以退货"), (["谢", "谢"], "谢谢")]
)
def test_chinese_that_is_sent_whole_each_time_is_taken_once(bench, server, pieces, text):
    assert reply_of_stream(bench, server, [{"content": each} for each in pieces])["text"] == text


def test_a_services_tool_calls_are_read_without_a_path_to_its_reply(bench, server):
    server.script(Raw(200, {"calls": [{"name": "refund"}]}))
    checks = [{"type": "not-tool_called", "expected": "refund"}]
    service = {"type": "http", "url": server.url, "tool_calls": "calls"}
    bench.setup([{"id": "a", "input": "q", "checks": checks}], service)
    assert bench.gate("run").result["pass_rate"] == 0
