"""Plain functions as checks, and the score that `metric` keeps."""

import json

import jsonschema
import pytest

from harness.model_server import completion
from harness.workbench import MODEL

GRADERS = """
import gate

def value(exchange):
    return eval(exchange.text)

async def later(exchange):
    return value(exchange)

def greedy(exchange, more):
    return True

class Released(gate.Check):
    metric: str
    min: int = 0

    def evaluate(self, exchange):
        return self.holds(self.metric == "bleu" and self.min == 30, "wrong fields", 42)

class Rated(gate.Check):
    least: float = 0

    def evaluate(self, exchange):
        return self.holds(Rated(0.1).least == 0.1, "not positional", value(exchange))
"""
VALUE = {"type": "graders.py:value", "metric": "m"}


def case(*checks, **more):
    return {"id": "c", "input": "q", "checks": list(checks), **more}


@pytest.fixture
def graded(bench):
    bench.write("graders.py", GRADERS)

    def run(check, reply):
        [trial] = bench.answer(case(check), reply)
        return trial["status"], bench.read().result["metrics"]["m"]["mean"]

    return run


@pytest.mark.parametrize(
    ("options", "reply", "expected"),
    [
        ({}, "True", ("pass", 1)),
        ({}, "False", ("fail", 0)),
        ({}, "0.0", ("pass", 0)),
        ({}, "1", ("pass", 1)),
        ({"min": 0.3}, "0.7 - 0.4", ("pass", pytest.approx(0.3))),
        ({"min": 0.3}, "0.29", ("fail", 0.29)),
        ({}, "gate.CheckResult('fail', 'no', 0.25)", ("fail", 0.25)),
        ({}, "gate.CheckResult('pass')", ("pass", 1)),
        ({"type": "graders.py:later"}, "0.5", ("pass", 0.5)),
        ({"type": "not-graders.py:value"}, "True", ("fail", 0)),
        ({"type": "not-graders.py:value"}, "0.25", ("pass", 0.75)),
        ({"type": "not-graders.py:value", "min": 0.8}, "0.25", ("fail", 0.75)),
        ({"type": "not-graders.py:value"}, "gate.CheckResult('pass')", ("fail", 0)),
        ({"type": "graders.py:Rated", "min": 0.5}, "0.25", ("fail", 0.25)),
        ({"type": "graders.py:Rated"}, "7", ("error", None)),
        ({"type": "contains", "expected": "a"}, "a", ("pass", 1)),
        ({"type": "not-contains", "expected": "a"}, "a", ("fail", 0)),
        ({"type": "length", "min": 3}, "abc", ("pass", 1)),
        ({"type": "length", "min": 3}, "ab", ("fail", 0)),
    ],
)
def test_a_check_gives_its_status_and_its_score(graded, options, reply, expected):
    assert graded(VALUE | options, reply) == expected


@pytest.mark.parametrize("name", ["graders.py:value", "not-graders.py:value"])
@pytest.mark.parametrize(
    "reply", ["None", "float('nan')", "1.5", "-0.1", "'yes'", "gate.CheckResult('ok')", "1 / 0"]
)
def test_anything_else_that_a_function_returns_is_an_error(bench, name, reply):
    bench.write("graders.py", GRADERS)
    [trial] = bench.answer(case(name), reply)
    assert (trial["status"], bench.read().verdict) == ("error", "inconclusive")
    assert "graders.py:value" in trial["reason"]


def test_a_metric_inside_weighted_is_kept_beside_that_of_the_whole(graded, bench):
    inner = [VALUE, {"type": "contains", "expected": "x"}]
    weighted = {"type": "weighted", "checks": inner, "at_least": 0.5, "metric": "whole"}
    assert graded(weighted, "0.25") == ("pass", 0.25)
    assert bench.read().result["metrics"]["whole"]["mean"] == 0.5


def test_a_class_keeps_its_own_fields_named_metric_and_min(bench):
    bench.write("graders.py", GRADERS)
    [trial] = bench.answer(case({"type": "graders.py:Released", "metric": "bleu", "min": 30}), "a")
    assert (trial["status"], bench.read().result["metrics"]) == ("pass", {})


@pytest.mark.parametrize(("name", "mean"), [("criteria", 0.75), ("not-criteria", 0.25)])
def test_a_judged_score_is_scaled_and_taken_after_a_failure_too(bench, server, name, mean):
    server.answer = lambda _: json.dumps({"reason": "r", "scores": [4]})
    judged = {"type": name, "expected": ["kind"], "metric": "m"}
    [trial] = bench.answer(case(judged, expected="right"), "wrong", judge=MODEL)
    assert (trial["status"], bench.read().result["metrics"]["m"]["mean"]) == ("fail", mean)


def test_a_judge_that_fails_is_an_error_for_the_metric_though_the_trial_failed(bench, server):
    server.answer = lambda _: "no verdict"
    judged = {"type": "judge", "expected": "Kind.", "metric": "m"}
    [trial] = bench.answer(case(judged, expected="right"), "wrong", judge=MODEL)
    metric = bench.read().result["metrics"]["m"]
    assert (trial["status"], metric["mean"], metric["errors"]) == ("fail", None, 1)


def test_a_reply_that_was_cut_off_and_a_turn_that_was_not_reached_score_0(bench, server):
    bench.write("graders.py", GRADERS)
    bench.setup([case(VALUE)])
    server.script(completion("1", finish_reason="length"))
    assert bench.gate("run").result["metrics"]["m"]["mean"] == 0
    turns = [{"input": "a", "expected": "never"}, {"input": "b"}]
    bench.setup([{"id": "c", "turns": turns, "constraints": [VALUE]}])
    server.script("0.8")
    assert bench.gate("run").result["metrics"]["m"]["mean"] == 0.4


def test_a_metric_is_no_edit_but_a_min_or_the_functions_file_is(bench):
    def digest(check):
        return bench.answer(case(check), "1")[0]["key"].partition(":")[2]

    bench.write("graders.py", GRADERS)
    plain = digest("graders.py:value")
    assert digest(VALUE) == plain != digest(VALUE | {"min": 0.5})
    assert digest("not-refusal") == digest({"type": "not-refusal", "metric": "m"})
    assert plain not in (digest("graders.py:later"), digest("not-graders.py:value"))
    bench.write("graders.py", GRADERS + "# edited")
    assert digest(VALUE) != plain


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("graders.py:greedy", "cannot be called with the exchange alone"),
        (VALUE | {"mni": 0.5}, "Did you mean `min`?"),
        (VALUE | {"min": 4}, "is not a share from 0 to 1"),
        ({"type": "refusal", "expected": "a"}, "takes no `expected`"),
        (VALUE | {"metric": "m" * 201}, "longer than 200"),
        ({"type": "refusal", "min": 1}, "unknown key"),
    ],
)
def test_a_check_that_cannot_work_is_refused(bench, check, message):
    bench.write("graders.py", GRADERS)
    bench.setup([case(check)])
    assert message in bench.refusal()


def test_the_schemas_take_the_new_keys(bench):
    suite = jsonschema.Draft7Validator(json.loads(bench.gate("schema", "suite").out))
    judged = {"type": "semantic", "expected": "a", "metric": "m", "min": 0.9}
    assert suite.is_valid([case(VALUE, judged, {"type": "length", "min": 3, "metric": "m"})])
    assert not suite.is_valid([case(judged | {"min": 3})])
    config = jsonschema.Draft7Validator(json.loads(bench.gate("schema", "config").out))
    usual = {"suite": "a", "target": MODEL}
    assert config.is_valid(usual | {"metrics": {"m": {"max_drop": 0.05, "floor": 0.8}}})
    assert not config.is_valid(usual | {"metrics": {"m": {"drop": 0.05}}})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cases.yaml", "- {id: a, input: q, expected: %s}"),
        ("cases.csv", "id,input,expected\na,q,%s"),
    ],
)
def test_a_function_gets_the_cases_expected_and_a_new_one_is_an_edit(bench, server, name, text):
    bench.write("same.py", "def same(exchange):\n    return exchange.text == exchange.expected\n")
    bench.write(name, text % "1.10")
    bench.setup(suite=name, defaults={"match": "same.py:same"})
    server.script("1.10")
    assert bench.gate("record").case("a")["passes"] == 5

    bench.write(name, text % "1.2")
    ran = bench.gate("check")
    assert (ran.case("a")["passes"], ran.result["edits"]["edited"]) == (0, ["a"])
