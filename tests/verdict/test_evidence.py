"""How trials become the counts and scores that the verdict reads."""

import pytest
from msgspec import structs

from gate.model.metrics import Scores
from gate.model.trials import CheckResult, Round, Trial
from gate.verdict.baseline import MetricPlan
from gate.verdict.evidence import count_trials, steady_cases
from tests.verdict import scenes
from tests.verdict.scenes import Counts

BEFORE = {"a0": (5, 5), "a1": (5, 5), "a2": (5, 5), "a3": (2, 5)}
PASS, FAIL, ERROR = map(scenes.trial, ("pass", "fail", "error"))
CRASH = structs.replace(FAIL, crashed=True)


def plan(**options):
    return scenes.plan([BEFORE], scenes.suite_of([*BEFORE, "a4"]), **options)


def counted(trials, on_base=None, state=None, **options):
    state = state or ("ran" if on_base else "unneeded")
    return count_trials(plan(**options), trials, on_base or {}, state)


def repaired(*turns, status="pass", repairable=True):
    """A trial whose turns each took that many repairs, and scored 1 only in the last of them."""
    rounds = tuple(
        Round([], repair=at > 0, scores=(("f1", float(at == repairs)),))
        for repairs in turns
        for at in range(repairs + 1)
    )
    return Trial("", 0, "", status, rounds=rounds, repairable=repairable)


def test_each_side_is_counted_and_a_rerun_case_keeps_its_first_trial_apart():
    found = counted({"a0": [FAIL, PASS], "a1": [PASS], "a2": [PASS, ERROR]}, {"a0": [FAIL]})
    assert found.counts == {"a0": Counts(1, 2), "a1": Counts(1, 1), "a2": Counts(1, 1, 1)}
    assert found.first_trials == {"a0": Counts(0, 1), "a2": Counts(1, 1)}
    assert (found.on_base, found.base_state) == ({"a0": Counts(0, 1)}, "ran")
    assert found.repaired == {}


def test_facts_about_the_run_are_passed_on():
    assert count_trials(plan(), {}, {}, "unneeded", halted=True).halted


def test_only_a_pass_that_needed_a_repair_counts_as_repaired():
    trials = [repaired(1), repaired(2), repaired(0), repaired(1, status="fail")]
    found = counted({"a0": trials, "a1": [repaired(1, repairable=False)]})
    assert found.repaired == {"a0": 2}


@pytest.mark.parametrize(
    ("allowed", "turns", "passes"),
    [(0, (0,), 1), (0, (1,), 0), (1, (1,), 1), (1, (2,), 0), (1, (1, 1), 1), (1, (0, 0, 2), 0)],
)
def test_both_sides_get_as_many_repairs_a_turn_as_the_baseline_had(allowed, turns, passes):
    trials = {"a0": [repaired(*turns)], "a1": [repaired(*turns)]}
    found = counted(trials, trials, allowed_repairs={"a0": allowed})
    assert found.counts == found.on_base == {"a0": Counts(passes, 1), "a1": Counts(1, 1)}


def test_an_error_after_too_many_repairs_stays_an_error():
    found = counted({"a0": [repaired(2, status="error")]}, allowed_repairs={"a0": 0})
    assert found.counts == {"a0": Counts(0, 0, 1)}


def test_a_crash_fails_its_trial():
    assert counted({"a0": [CRASH, PASS]}).counts == {"a0": Counts(1, 2)}


def test_the_cases_that_crash_or_leak_are_noted_on_each_side():
    leak = Trial("", 0, "", "fail", rounds=(Round([], checks=(CheckResult("fail", leak=True),)),))
    trials = {"a0": [CRASH, PASS], "a1": [leak, FAIL, leak], "a2": [FAIL]}
    trials["a3"] = [structs.replace(ERROR, crashed=True)]
    found = counted(trials, {"a1": [leak], "a2": [leak, leak], "a3": [CRASH]})
    assert (found.crashed, found.leaks) == ({"a0": 1}, {"a1": 2})
    assert found.base_leaks == {"a1": 1, "a2": 2}
    assert structs.replace(found, removed_answers=["a4"]).inexcusable == {"a0", "a1", "a4"}


def test_witnesses_passed_every_time_then_and_now():
    now = scenes.counts_of({"a0": (2, 2), "a1": (1, 2), "a3": (2, 2), "a4": (2, 2)})
    assert steady_cases(plan(), now) == ["a0"]
    assert steady_cases(scenes.plan([], scenes.suite_of(now)), now) == []


@pytest.mark.parametrize(
    ("on_base", "works"),
    [
        ({"a0": [PASS], "a2": [FAIL]}, True),
        ({"a0": [PASS, PASS], "a1": [FAIL]}, True),
        ({"a0": [PASS], "a1": [FAIL], "a2": [PASS]}, False),
        ({"a0": [PASS, PASS, FAIL], "a1": [FAIL]}, False),
        ({"a0": [ERROR], "a2": [PASS]}, False),
        ({"a2": [FAIL, PASS], "a3": [FAIL]}, True),
        ({"a2": [FAIL]}, False),
    ],
)
def test_a_base_that_runs_code_counts_only_if_it_passes_most_witnesses(on_base, works):
    trials = {"a0": [PASS], "a1": [PASS], "a2": [FAIL]}
    found = counted(trials, on_base, runs_code=True)
    assert (found.base_state, bool(found.on_base)) == ("ran" if works else "absent", works)
    assert counted(trials, on_base).base_state == "ran"


def test_a_base_that_was_not_needed_is_not_called_absent():
    assert counted({"a0": [PASS]}, runs_code=True).base_state == "unneeded"


def scored(trials, on_base, **options):
    metrics = {"f1": MetricPlan(cases={"a0": ("x", "y"), "a1": ("x",), "a2": ("x",)})}
    return count_trials(structs.replace(plan(**options), metrics=metrics), trials, on_base, "ran")


def test_scores_are_a_mean_over_the_checks_at_the_repairs_that_are_allowed():
    trials = {"a0": [repaired(0), ERROR], "a1": [repaired(1)], "a3": [PASS]}
    found = scored(trials, {"a1": [repaired(1), repaired(0)]}, allowed_repairs={"a1": 0})
    assert found.scores == {"f1": {"a0": Scores(1, 0.5, 0, 1), "a1": Scores(1, 0, 0)}}
    assert found.base_scores == {"f1": {"a1": Scores(2, 0.5, 0.25)}}


def test_a_base_that_does_not_work_has_no_scores():
    found = scored({"a1": [repaired(0)]}, {"a1": [FAIL]}, runs_code=True)
    assert (found.scores, found.base_scores) == ({"f1": {"a1": Scores(1, 1, 0)}}, {})
