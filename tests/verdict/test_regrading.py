"""Which cases keep the first release's graders, and what the step to today's does not mean."""

from msgspec import structs

from gate.model.counts import Counts
from gate.model.policy import Policy
from gate.verdict.baseline import build_baseline
from gate.verdict.hindsight import last_cases
from gate.verdict.lineage import trace_lineage
from tests.verdict import scenes

BEFORE = {"a0": (5, 5), "a1": (0, 5)}


def formerly_graded(*history):
    plan = scenes.plan(list(history), scenes.suite_of(["a0", "a1", "a2"]))
    return plan.baseline.formerly_graded(plan.suite)


def test_only_cases_with_counts_by_the_old_graders_keep_them():
    assert formerly_graded(scenes.run(BEFORE)) == {"a0": Counts(5, 5), "a1": Counts(0, 5)}
    assert formerly_graded(scenes.run(BEFORE, grading=2)) == {}
    edited = scenes.run({"a0": (5, 5)}, suite=scenes.suite_of(["a0"], a0="other"))
    assert formerly_graded(edited) == {}


def test_a_baseline_of_rates_alone_is_an_old_one():
    assert formerly_graded(scenes.bare_run(a=0.5)).keys() == {"a0", "a1", "a2"}


def test_the_step_to_new_grades_is_no_decline():
    runs = [scenes.run({"a0": (passes, 10)}) for passes in (10, 10, 10, 0, 0, 0)]
    assert any(warning for _, warning in scenes.advice(runs))
    runs[3] = structs.replace(runs[3], regraded=True)
    assert not any(warning for _, warning in scenes.advice(runs))


def test_the_step_to_new_grades_breaks_and_fixes_no_case():
    def changes(**facts):
        history = [scenes.run(BEFORE), scenes.run({"a0": (0, 5), "a1": (5, 5)}, **facts)]
        return [case.change for case in last_cases(history, Policy())]

    assert (changes(), changes(regraded=True)) == (["broken", "fixed"], [None, None])


def test_a_case_that_was_accepted_under_todays_graders_is_left_to_them():
    def still_old(grading):
        accepted = scenes.run(
            BEFORE, accepted="why", parents=("p",), waived=("a0",), grading=grading
        )
        lineage = trace_lineage([scenes.run(BEFORE)], "new", proposed=[accepted])
        suite = scenes.suite_of(BEFORE)
        return build_baseline(lineage, suite, Policy()).formerly_graded(suite).keys()

    assert (still_old(1), still_old(2)) == ({"a0", "a1"}, {"a1"})
