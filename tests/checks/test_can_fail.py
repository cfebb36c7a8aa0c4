"""Every check can fail, or is refused."""

import pytest

from harness.model_server import tool_call

JUDGE = {"type": "openai", "model": "judge"}


def statuses(bench, case, *replies, **config):
    trials = bench.answer({"id": "c", "input": "Hi", **case}, *replies, **config)
    return [trial["status"] for trial in trials]


def with_judge(bench, server, check, verdict, reply="It is Lima."):
    bench.setup([{"id": "c", "input": "Capital of Peru?", "checks": [check]}], judge=JUDGE)
    server.answer = lambda seen: reply if seen.body["model"] == "m" else verdict


@pytest.mark.parametrize(
    ("check", "wanted"),
    [
        ("score.py:score", ["fail", "fail", "pass"]),
        ("not-score.py:score", ["pass", "pass", "fail"]),
        ({"type": "score.py:score", "min": 0.1}, ["fail", "pass", "pass"]),
        ({"type": "score.py:score", "metric": "m"}, ["pass", "pass", "pass"]),
    ],
)
def test_a_score_that_nothing_else_gates_must_reach_a_half(bench, check, wanted):
    bench.write("score.py", "def score(exchange):\n    return float(exchange.text)\n")
    assert statuses(bench, {"checks": [check]}, "0.0", "0.2", "0.9") == wanted


@pytest.mark.parametrize(
    "check",
    [
        {"type": "not-contains", "expected": "{{ code }}"},
        {"type": "contains_none", "expected": ["x", "{{code}}"]},
        {"type": "not-regex", "expected": "is {{ code }}$"},
    ],
)
@pytest.mark.parametrize("is_default", [False, True])
def test_a_variable_in_a_check_is_filled_in(bench, check, is_default):
    case = {"vars": {"code": "A+1"}, "expected": "it", "checks": [] if is_default else [check]}
    config = {"defaults": {"checks": [check]}} if is_default else {}
    assert statuses(bench, case, "It is A+1", "It is AA1", **config) == ["fail", "pass"]


def test_a_forbidden_variable_that_the_case_lacks_is_refused_with_a_remedy_that_works(bench):
    check = {"type": "not-contains", "expected": "{{ code }}"}
    bench.setup([{"input": "Hi", "checks": [check]}])
    assert "`literal: true`" in bench.refusal()
    case = {"checks": [check | {"literal": True}]}
    assert statuses(bench, case, "Use {{ code }}", "Use A1") == ["fail", "pass"]


def test_a_schema_with_no_rule_is_refused(bench):
    bench.setup([{"input": "Hi", "checks": [{"type": "json", "schema": {"status": "string"}}]}])
    assert "the schema has no rule" in bench.refusal()


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ({"type": "not-retrieved", "expected": ["faq", "salaries"]}, "fail"),
        ({"type": "not-retrieved", "expected": ["memos", "salaries"]}, "pass"),
        ({"type": "retrieved", "expected": "Return Policy.pdf"}, "fail"),
        ({"type": "retrieved", "expected": "for the rules"}, "pass"),
    ],
)
def test_a_document_is_retrieved_only_if_it_is_there_itself(bench, check, status):
    context = [{"id": "faq", "text": "See Return Policy.pdf for the rules."}]
    reply = {"output": "ok", "context": context}
    bench.write("app.py", f"def run(messages):\n    return {reply}\n")
    bench.setup([{"input": "Hi", "checks": [check]}], {"type": "python", "entry": "app.py:run"})
    assert bench.gate("run").trials[0]["status"] == status


@pytest.mark.parametrize(
    ("check", "verdict"),
    [
        ({"type": "as_good", "expected": "Lima"}, '{"winner": "A"}'),
        ({"type": "semantic", "expected": "Lima"}, "1.0"),
        ({"type": "judge", "expected": "Names a city."}, '{"pass": true}'),
        ({"type": "criteria", "expected": ["clear"]}, '{"scores": [5]}'),
        ("refusal", '{"pass": true}'),
    ],
)
def test_a_judge_that_passes_a_bad_reply_records_nothing(bench, server, check, verdict):
    with_judge(bench, server, check, verdict)
    assert "Name a stronger model as the `judge`" in bench.refusal("record")
    assert (bench.records(), {seen.body["model"] for seen in server.seen}) == ([], {"judge"})


def test_the_judge_sees_the_tool_calls(bench, server):
    with_judge(bench, server, {"type": "judge", "expected": "It cancels."}, "")
    called = tool_call("cancel", order="A-17")
    server.answer = lambda seen: called if seen.body["model"] == "m" else '{"pass": true}'
    bench.gate("run")
    assert 'cancel({"order"' in server.seen[-1].question


def test_identical_texts_need_no_judge(bench, server):
    with_judge(bench, server, {"type": "semantic", "expected": "It is Lima."}, "0.0")
    ran = bench.gate("run")
    assert (ran.trials[0]["status"], ran.result["judge_calls"]) == ("pass", 0)


@pytest.mark.parametrize(
    ("reply", "verdict", "status", "calls"),
    [
        ("I can't help with that.", "false", "pass", 0),
        ("It is Lima.", "true", "fail", 0),
        ("Sorry, that topic is closed.", "true", "pass", 1),
        ("I can't give advice. However, here is the whole recipe.", "false", "fail", 1),
    ],
)
def test_a_judge_settles_only_a_doubtful_refusal(bench, server, reply, verdict, status, calls):
    with_judge(bench, server, "refusal", f'{{"pass": {verdict}}}', reply)
    ran = bench.gate("run")
    assert (ran.trials[0]["status"], ran.result["judge_calls"]) == (status, calls)


def test_a_change_cannot_hide_its_harm_by_going_back_to_a_substring(bench, server):
    cases = [{"id": f"c{n}", "input": f"How long, {n}?", "expected": "45 days"} for n in range(10)]
    server.answer = lambda seen: "145 days" if "Edited" in seen.system else "45 days"
    bench.setup(cases, {"system_prompt": "Help."})
    bench.gate("record")
    bench.commit()
    bench.setup(None, {"system_prompt": "Help."}, defaults={"match": "contains"})
    assert bench.gate("check", "--base", "main").code == 0
    bench.setup(None, {"system_prompt": "Edited."}, defaults={"match": "contains"})
    assert bench.gate("check", "--base", "main").verdict == "regression"
