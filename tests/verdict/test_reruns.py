"""How many trials each case gets. The default threshold is 5 points, and reruns end at 10."""

from fractions import Fraction

import pytest

from tests.verdict.scenes import bare_run, numbered, opening, reruns, reruns_of_base

ALWAYS, COIN, NEVER = (5, 5), (2, 4), (0, 5)


def steady(size):
    return [numbered(a=[ALWAYS] * size)]


def noisy(size):
    """As `steady`, and with a last case that varies."""
    return [numbered(a=[ALWAYS] * (size - 1) + [(999, 1000)])]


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
    for trials, most, wanted in ((9, 10, 10), (10, 10, None), (4, 4, None)):
        now = numbered(a=[(trials - 2, trials)] * 2)
        assert reruns(steady(2), now, confirm_trials=most) == (every(now, wanted) if wanted else {})
    assert reruns([], tried(10, 10, broken=1), floor=Fraction(1)) == {}


# Cases that always passed


@pytest.mark.parametrize("has_cases", [True, False])
@pytest.mark.parametrize(("trials", "size"), [(1, 40), (2, 20)])
def test_a_drop_passes_within_half_the_threshold_at_first_and_within_all_of_it_later(
    has_cases, trials, size
):
    def wanted(size):
        history = noisy(size) if has_cases else [bare_run(a=1.0)]
        return reruns(history, tried(size, trials, broken=1))

    assert wanted(size).keys() <= {"a0"}
    assert wanted(size - 1) | {"a0": trials + 1} == every(tried(size - 1, trials, 1), trials + 1)


def test_a_repeated_drop_of_over_twenty_points_gets_five_trials_of_the_cases_that_moved():
    now = tried(100, 2, broken=20)
    flips = every([*now][:20], 5)
    assert reruns(noisy(100), now) == every(now, 3) | flips
    assert reruns(noisy(99), tried(99, 2, broken=20)) == flips | {"a98": 5}


def test_such_a_drop_gets_all_its_trials_at_once_if_that_did_not_prove_it():
    now = numbered(a=[(2, 5), (2, 2)])
    assert reruns(steady(2), now) == every(now, 10)
    assert reruns([bare_run(a=1.0)], now) == every(now, 10)


def test_steady_cases_that_fail_now_and_then_are_rerun_while_any_drop_remains():
    def wanted(patchy, gained):
        before = numbered(a=[ALWAYS] * 19 + [(20 - gained, 20)] * 2)
        return reruns([before], numbered(a=[(1, 2)] * patchy + [(2, 2)] * (21 - patchy)))

    assert len(wanted(patchy=3, gained=14)) == 21
    assert wanted(patchy=3, gained=15) == wanted(patchy=2, gained=1) == {}


def test_a_case_that_never_passed_is_rerun_only_for_the_test():
    def wanted(result, trials):
        before = numbered(a=[ALWAYS] * 9 + [NEVER])
        now = numbered(a=[result] * 2 + [(trials, trials)] * 7 + [(0, 1)])
        return reruns([before], now).get("a9")

    assert wanted((1, 3), 3) is None
    assert wanted((1, 4), 4) == 5
    assert wanted((2, 4), 4) is None
    assert wanted((6, 9), 9) == 10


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
    before = numbered(a=[ALWAYS] * (size - fixed - 1) + [(999, 1000)] + [NEVER] * fixed)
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


def test_broken_cases_are_rerun_if_they_and_the_drop_are_over_half_the_threshold():
    assert masked(79, broken=3, fixed=1)
    assert not masked(80, broken=3, fixed=1)


# Targets that never vary


def after_reruns(size, broken, trials):
    return numbered(a=[(0, trials)] * broken + [(1, 1)] * (size - broken))


@pytest.mark.parametrize(("trials", "wanted"), [(1, 2), (2, 5), (5, None)])
def test_only_the_cases_that_flipped_are_rerun_and_five_trials_prove_two(trials, wanted):
    found = reruns(steady(25), after_reruns(25, 2, trials))
    assert found == ({"a0": wanted, "a1": wanted} if wanted else {})


def test_one_case_needs_all_its_trials():
    assert reruns(steady(10), after_reruns(10, 1, 5)) == {"a0": 10}
    assert reruns(steady(10), after_reruns(10, 1, 10)) == {}


def test_a_flip_that_does_not_repeat_brings_in_the_other_cases():
    now = numbered(a=[(1, 2)] + [(1, 1)] * 24)
    assert reruns(steady(25), now).keys() == now.keys() - {"a0"}


def test_one_trial_in_the_baseline_does_not_show_that_a_target_never_varies():
    now = after_reruns(25, 2, 1)
    assert reruns([every(now, (1, 1))], now) == every(now, 2)


def test_an_acceptance_measures_every_case_of_the_drop():
    now = after_reruns(25, 2, 10)
    assert len(reruns(steady(25), now, mode="record", accepting=True)) == 23


# Stopping early with noise


def early(results, base=None, size=25):
    """Whether reruns stop, with these results for the first cases and no failure in the rest."""
    now = numbered(a=results + [(5, 5)] * (size - len(results)))
    return not reruns(noisy(size), now, base=base and numbered(a=base))


def test_strong_proof_stops_the_reruns_at_five_trials():
    assert early([(0, 5)] * 2)
    assert not early([(0, 4)] * 2)
    assert not early([(0, 5)], size=10)


def test_a_drop_within_its_noise_of_the_threshold_goes_on():
    assert early([(0, 5)] * 3 + [(3, 5)], size=50)
    assert not early([(0, 5)] * 3 + [(3, 5)], size=66)


def test_so_does_one_that_a_rewording_might_yet_excuse():
    assert early([(0, 5)] * 3 + [(3, 5)] * 3)
    assert not early([(0, 5)] * 3 + [(3, 5)] * 4)


def test_and_one_that_the_base_may_share():
    assert early([(0, 5)] * 2, base=[(5, 5)] * 2)
    assert not early([(0, 5)] * 2, base=[(1, 5)] * 2)


# Cases that vary anyway


def coin(size, result, others):
    """Reruns when one case that passed half the time has this result."""
    before = numbered(a=[COIN] + [ALWAYS] * (size - 1))
    return reruns([before], numbered(a=[result] + [(others, others)] * (size - 1)))


def test_a_drop_in_a_flaky_case_reruns_that_case_alone():
    assert coin(14, (0, 1), others=1) == {}
    assert coin(13, (0, 1), others=1) == {"a0": 2}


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


def test_an_unchanged_target_that_did_better_has_to_keep_it_up_for_ten_trials():
    history, now = [numbered(a=[NEVER] * 3, b=[ALWAYS])], numbered(a=[(1, 1)] * 3, b=[(1, 1)])
    wanted = reruns(history, now, mode="record", same_target=True)
    assert wanted == {"a0": 10, "a1": 10, "a2": 10, "b0": 5}


def test_a_drop_is_settled_before_a_better_record_takes_its_trials():
    history, now = [numbered(a=[NEVER] * 3, b=[ALWAYS])], numbered(a=[(1, 1)] * 3, b=[(0, 1)])
    assert reruns(history, now, mode="record") == every(now, 2)


# Trials on the base


def test_the_base_keeps_step_on_the_doubtful_cases_of_a_category_that_fell():
    before = numbered(a=[ALWAYS, ALWAYS, ALWAYS, COIN], b=[ALWAYS])
    now = numbered(a=[(0, 3), (0, 3), (2, 2), (1, 2)], b=[(1, 1)])
    assert reruns_of_base([before], now) == {"a0": 5, "a1": 5, "a3": 5}


def test_the_base_gets_every_case_where_steady_ones_fail_at_times():
    assert reruns_of_base(steady(2), numbered(a=[(1, 10), (10, 10)])) == {"a0": 10, "a1": 10}


@pytest.mark.parametrize(
    ("result", "wanted"), [((0, 3), None), ((0, 4), 5), ((1, 4), None), ((4, 9), 3)]
)
def test_the_base_joins_the_fifth_trial_of_a_likely_drop_and_the_last_of_any(result, wanted):
    history = [numbered(a=[(9, 10)] + [ALWAYS] * 8)]
    found = reruns_of_base(history, numbered(a=[result] + [(result[1],) * 2] * 8))
    assert found == ({"a0": wanted} if wanted else {})


@pytest.mark.parametrize(("base", "wanted"), [((2, 3), {}), ((3, 3), {"a0": 10})])
def test_the_base_goes_on_with_an_unproven_drop_only_while_it_does_better(base, wanted):
    history, now = [numbered(a=[(4, 5)] + [ALWAYS] * 7)], numbered(a=[(3, 10)] + [(10, 10)] * 7)
    assert reruns_of_base(history, now, base={"a0": base}) == wanted


@pytest.mark.parametrize(
    ("base", "wanted"), [(None, 1), ((1, 1), 2), ((2, 2), None), ((0, 2), 3), ((0, 5), None)]
)
def test_a_base_that_never_varies_is_run_until_it_is_provably_better(base, wanted):
    flips = ["a0", "a1"]
    found = reruns_of_base(steady(25), after_reruns(25, 2, 5), base=base and every(flips, base))
    assert found == (every(flips, wanted) if wanted else {})


@pytest.mark.parametrize(
    "options", [{"state": "absent"}, {"state": "same"}, {"mode": "run"}, {"confirm": False}]
)
def test_the_base_is_tried_only_by_a_check_that_confirms(options):
    assert reruns_of_base(steady(2), tried(2, 10, broken=2), **options) == {}


def test_the_base_is_not_tried_in_an_outage():
    assert reruns_of_base(steady(2), numbered(a=[(0, 10), (0, 0, 10)])) == {}
