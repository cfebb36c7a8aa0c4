"""How many trials each case gets. The default threshold is 5 points, and reruns end at 10."""

from fractions import Fraction

import pytest

from tests.verdict.scenes import bare_run, numbered, opening, reruns, reruns_of_base

ALWAYS, COIN, NEVER = (5, 5), (2, 4), (0, 5)


def steady(size):
    return [numbered(a=[ALWAYS] * size)]


def tried(size, trials, broken):
    return numbered(a=[(0, trials)] * broken + [(trials, trials)] * (size - broken))


def every(cases, trials):
    return dict.fromkeys(cases, trials)


# Opening trials


@pytest.mark.parametrize(
    ("options", "trials"),
    [
        ({}, 1),
        ({"least": 3}, 3),
        ({"recording": True}, 5),
        ({"recording": True, "baseline_trials": 7}, 7),
        ({"recording": True, "least": 8}, 8),
        ({"recording": True, "confirm": False}, 1),
    ],
)
def test_a_check_opens_with_one_trial_and_a_record_with_five(options, trials):
    assert opening(["a0", "b0"], **options) == {"a0": trials, "b0": trials}


def test_a_record_only_tops_up_the_trials_that_it_adds_to():
    wanted = opening(["a0", "a1", "a2"], recording=True, pooled={"a0": ALWAYS, "a1": (1, 2)})
    assert wanted == {"a0": 1, "a1": 3, "a2": 5}


# When nothing is rerun


def test_nothing_is_rerun_without_a_baseline():
    assert reruns([], tried(2, 1, broken=2)) == {}


@pytest.mark.parametrize("options", [{"confirm": False}, {"mode": "run"}, {"quarantine": ("a*",)}])
def test_nothing_is_rerun_that_is_not_to_be_confirmed(options):
    assert reruns(steady(2), tried(2, 1, broken=2), **options) == {}


def test_nothing_is_rerun_in_an_outage():
    assert reruns(steady(2), numbered(a=[(0, 1), (0, 0, 1)])) == {}


def test_reruns_end_at_the_full_number_of_trials():
    assert reruns(steady(10), tried(10, 9, broken=1)) == every(tried(10, 9, 1), 10)
    assert reruns(steady(10), tried(10, 10, broken=1)) == {}
    assert reruns(steady(10), tried(10, 4, broken=1), confirm_trials=4) == {}
    assert reruns([], tried(10, 10, broken=1), floor=Fraction(1)) == {}


# Cases that always passed


@pytest.mark.parametrize("history", [steady(40), [bare_run(a=1.0)]], ids=["cases", "bare rate"])
@pytest.mark.parametrize(("trials", "size"), [(1, 40), (2, 20)])
def test_a_drop_passes_within_half_the_threshold_at_first_and_within_all_of_it_later(
    history, trials, size
):
    assert reruns(history, tried(size, trials, broken=1)).keys() <= {"a0"}
    now = tried(size - 1, trials, broken=1)
    assert reruns(history, now) | {"a0": trials + 1} == every(now, trials + 1)


@pytest.mark.parametrize(("trials", "size", "wanted"), [(2, 100, 3), (2, 99, 10), (1, 20, 2)])
def test_a_repeated_drop_of_over_twenty_points_gets_all_its_trials_at_once(trials, size, wanted):
    now = tried(size, trials, broken=20)
    flips = every([*now][:20], 5 if wanted == 3 else wanted)
    assert reruns(steady(size), now) == every(now, wanted) | flips


def test_each_category_that_dropped_is_rerun_and_no_other():
    before = numbered(a=[ALWAYS], b=[ALWAYS], c=[ALWAYS])
    assert reruns([before], numbered(a=[(0, 1)], b=[(1, 1)], c=[(0, 1)])) == {"a0": 2, "c0": 2}


def test_a_case_that_has_had_its_trials_is_not_asked_for_and_errors_count_as_trials():
    now = numbered(a=[(0, 1), (1, 1, 1), (1, 1)])
    assert reruns(steady(3), now, max_error_rate=Fraction(1, 2)) == {"a0": 2, "a2": 2}


def test_a_category_under_its_floor_is_rerun_even_with_no_baseline():
    now = tried(4, 1, broken=1)
    assert reruns([], now, floor=Fraction(3, 4)) == {}
    assert reruns([], now, floor=Fraction(4, 5)) == every(now, 2)


def test_creep_is_rerun_like_a_drop():
    history = [*steady(10), numbered(a=[NEVER] + [ALWAYS] * 9)]
    assert reruns(history, tried(10, 1, broken=1)) == {"a0": 2}


def masked(size, broken, fixed, trials=1):
    """Whether all are rerun when some steady cases broke while some that never passed now do."""
    before = numbered(a=[ALWAYS] * (size - fixed) + [NEVER] * fixed)
    wanted = reruns([before], tried(size, trials, broken))
    assert len(wanted) in (size, broken + fixed)
    return len(wanted) == size


def test_outright_flips_get_a_second_trial_and_then_five_once_any_case_broke():
    before = [numbered(a=[ALWAYS] * 39 + [NEVER])]
    assert reruns(before, tried(40, 1, broken=0)) == {}
    for trials, wanted in ((1, 2), (2, 5)):
        assert reruns(before, tried(40, trials, broken=1)) == {"a0": wanted, "a39": wanted}
    assert reruns(before, tried(40, 5, broken=1)) == {}
    assert reruns(before, tried(40, 5, broken=1), fail_on=("broken",)) == {"a0": 10}


def test_broken_cases_over_the_threshold_are_rerun_once_even_if_gains_hide_them():
    assert not masked(20, broken=1, fixed=1)
    assert masked(19, broken=1, fixed=1)
    assert not masked(19, broken=1, fixed=1, trials=2)


def test_broken_cases_over_half_the_threshold_are_rerun_if_any_drop_remains():
    assert masked(79, broken=2, fixed=1)
    assert not masked(80, broken=2, fixed=1)


# Cases that vary anyway


def coin(size, result, others):
    """Reruns when one case that passed half the time has this result."""
    before = numbered(a=[COIN] + [ALWAYS] * (size - 1))
    return reruns([before], numbered(a=[result] + [(others, others)] * (size - 1)))


def test_a_drop_in_a_flaky_case_reruns_that_case_alone():
    assert coin(20, (0, 1), others=1) == {}
    assert coin(19, (0, 1), others=1) == {"a0": 2}


def test_a_flaky_case_is_rerun_until_the_drop_is_within_the_threshold():
    assert coin(10, (0, 2), others=1) == {}
    assert coin(9, (0, 2), others=1) == {"a0": 3}
    assert coin(9, (0, 9), others=1) == {"a0": 10}


def test_a_drop_that_outlasts_the_flaky_cases_reruns_brings_in_the_other_cases():
    assert coin(10, (0, 10), others=1) == {}
    assert coin(9, (0, 10), others=1) == {f"a{n}": 2 for n in range(1, 9)}


def test_a_steady_case_that_failed_is_rerun_with_the_flaky_ones_even_those_that_passed():
    before = numbered(a=[COIN] * 4 + [ALWAYS] * 36)
    now = numbered(a=[(1, 1)] + [(0, 1)] * 4 + [(1, 1)] * 35)
    assert reruns([before], now) == {f"a{n}": 2 for n in range(5)}


# Records that did better


def test_a_record_that_did_provably_better_takes_a_full_baseline_of_its_own():
    # Three cases going from 0 of 5 to 1 of 1 have a chance of 1 in 216, and two of 1 in 36.
    history, now = [numbered(a=[NEVER] * 3, b=[ALWAYS])], numbered(a=[(1, 1)] * 3, b=[(1, 1)])
    assert reruns(history, now, mode="record") == every(now, 5)
    assert reruns(history, now | {"a0": (0, 1)}, mode="record") == {}
    assert reruns(history, now) == {}


def test_a_drop_is_settled_before_a_better_record_takes_its_trials():
    history, now = [numbered(a=[NEVER] * 3, b=[ALWAYS])], numbered(a=[(1, 1)] * 3, b=[(0, 1)])
    assert reruns(history, now, mode="record") == every(now, 2)


# Trials on the base


def test_the_base_keeps_step_on_the_doubtful_cases_of_a_category_that_fell():
    before = numbered(a=[ALWAYS, ALWAYS, NEVER], b=[ALWAYS])
    now = numbered(a=[(0, 2), (2, 2), (0, 2)], b=[(1, 1)])
    assert reruns_of_base([before], now) == {"a0": 10, "a2": 10}


def test_the_base_gets_every_case_where_steady_ones_fail_at_times():
    assert reruns_of_base(steady(2), numbered(a=[(7, 10), (10, 10)])) == {"a0": 10, "a1": 10}


@pytest.mark.parametrize(("trials", "wanted"), [(4, {}), (5, {"a0": 6})])
def test_the_base_joins_only_once_a_drop_has_lasted_five_trials(trials, wanted):
    assert reruns_of_base(steady(10), tried(10, trials, broken=1)) == wanted


@pytest.mark.parametrize(
    "options", [{"state": "absent"}, {"state": "same"}, {"mode": "run"}, {"confirm": False}]
)
def test_the_base_is_tried_only_by_a_check_that_confirms(options):
    assert reruns_of_base(steady(2), tried(2, 10, broken=2), **options) == {}


def test_the_base_is_not_tried_in_an_outage():
    assert reruns_of_base(steady(2), numbered(a=[(0, 10), (0, 0, 10)])) == {}
