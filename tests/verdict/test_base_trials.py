"""When the base is run, on which cases and how often, and what newly needed repairs set off."""

from fractions import Fraction

import pytest

from tests.verdict.scenes import (
    decide,
    first_reruns_of_base,
    measured,
    numbered,
    reruns,
    reruns_of_base,
    run,
    suite_of,
)

ALWAYS = (5, 5)
HISTORY = [numbered(a=[ALWAYS] * 4, b=[ALWAYS] * 3)]
EDITED = suite_of(HISTORY[0], b0="edited")


def test_the_base_starts_with_the_edited_cases_that_gate():
    assert first_reruns_of_base(HISTORY, EDITED) == {"b0": 1}
    assert first_reruns_of_base(HISTORY, EDITED, quarantine=("b0",)) == {}
    assert first_reruns_of_base(HISTORY, suite_of(HISTORY[0]), runs_code=True) == {}
    assert first_reruns_of_base([], EDITED) == {}


def test_a_base_that_runs_code_also_gets_three_steady_cases_from_the_doubted_category_first():
    wanted = first_reruns_of_base(HISTORY, EDITED, runs_code=True)
    assert wanted == {"b0": 1, "b1": 1, "b2": 1, "a0": 1}


def test_the_base_catches_up_with_a_drop_and_no_witness_is_run_twice():
    now = numbered(a=[(1, 1)] * 4, b=[(0, 10), (10, 10), (10, 10)])
    assert reruns_of_base(HISTORY, now, base={"b0": (3, 4)}) == {"b0": 10}
    wanted = reruns_of_base(HISTORY, now, base={"b0": (3, 4), "b1": (1, 1)}, runs_code=True)
    assert wanted == {"b0": 10, "b2": 1, "a0": 1}


@pytest.mark.parametrize(("fail_on", "wanted"), [((), {}), (("broken",), {"a0": 10})])
def test_a_broken_case_within_the_threshold_meets_the_base_only_if_it_blocks(fail_on, wanted):
    history = [numbered(a=[ALWAYS, (1, 5)] + [ALWAYS] * 38)]
    now = numbered(a=[(0, 10), (0, 10)] + [(10, 10)] * 38)
    assert reruns_of_base(history, now, also_fail_on=fail_on) == wanted


def test_errors_that_could_hide_a_drop_are_rerun():
    now = numbered(a=[(0, 0, 1)] + [(1, 1)] * 9)
    wanted = reruns([numbered(a=[ALWAYS] * 10)], now, max_error_rate=Fraction(1, 5))
    assert wanted == {"a0": 2}


@pytest.mark.parametrize(
    ("cases", "trials", "repaired", "most", "wanted"),
    [
        (2, 1, 1, 10, 2),
        (4, 1, 1, 10, None),
        (1, 2, 1, 10, 3),
        (1, 2, 1, 2, None),
        # Already proven.
        (1, 9, 9, 10, None),
    ],
)
def test_repairs_are_rerun_once_half_the_trials_newly_need_one(
    cases, trials, repaired, most, wanted
):
    history = [measured(run(numbered(a=[ALWAYS] * cases)), trials=5 * cases)]
    now = numbered(a=[(trials, trials)] * cases)
    found = reruns(history, now, repaired={"a0": repaired}, confirm_trials=most)
    assert found == (dict.fromkeys(now, wanted) if wanted else {})


def test_repairs_that_were_needed_before_are_no_news():
    def wanted(first_try_pass_rate):
        before = run(numbered(a=[ALWAYS] * 2))
        history = [measured(before, trials=10, first_try_pass_rate=first_try_pass_rate)]
        return reruns(history, numbered(a=[(1, 1)] * 2), repaired={"a0": 1, "a1": 1})

    assert (wanted(0.5), wanted(0.4)) == ({"a0": 2, "a1": 2}, {})


def test_a_pass_rate_that_only_repairs_hold_up_is_suspect():
    history = [measured(run(numbered(a=[ALWAYS] * 2)), trials=10)]
    verdict = decide(history, numbered(a=[(5, 5)] * 2), repaired={"a0": 5, "a1": 3})
    assert [(each.kind, each.outcome, each.text) for each in verdict.categories["a"].findings] == [
        (
            "repairs",
            "suspect",
            "fails more first tries: 80% of its trials pass only after a repair, up from 0%",
        )
    ]
