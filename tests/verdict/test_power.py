"""The smallest drop that a category can show, against the normal curve solved directly."""

from fractions import Fraction
from math import floor, sqrt
from statistics import fmean, variance

import pytest
from scipy import stats

from gate.verdict.statistics import real_drop
from tests.verdict.scenes import detectable_drop


def spread(passes, trials):
    return variance([1] * passes + [0] * (trials - passes))


def solved(cases, noise, before, now, alpha):
    """The root of `b - z90 * sd(0) = z * sd(b)`, where b broken cases add to the variance."""
    scale, z = 1 / before + 1 / now, stats.norm.isf(alpha)
    usual, each = cases * noise * scale, spread(before, before + now) * scale
    shift = stats.norm.ppf(0.9) * sqrt(usual)
    half = z * z * each / 2
    broken = shift + half + sqrt(half * half + z * z * (usual + each * shift))
    return (floor(broken) + 1) / cases


@pytest.mark.parametrize("alpha", [0.02, 0.0004, 1e-12])
@pytest.mark.parametrize(("before", "now"), [(5, 10), (1, 2), (2, 1)])
def test_with_no_history_a_trial_is_taken_to_have_a_variance_of_a_twentieth(alpha, before, now):
    rules = {"threshold": Fraction(0), "baseline_trials": before, "confirm_trials": now}
    sizes = [100, 150, 1000, 5000]
    assert [detectable_drop(size, alpha=alpha, **rules) for size in sizes] == [
        solved(size, 0.05, before, now, alpha) for size in sizes
    ]


def test_cases_that_were_tried_more_than_once_give_the_variance_and_the_trials():
    repeated = [(1, 2), (2, 3), (8, 8), (3, 9)]
    noise = fmean(spread(*each) for each in repeated)
    found = detectable_drop(5000, [*repeated, (1, 1), (0, 1)], threshold=Fraction(0))
    assert found == solved(5000, noise, 3, 10, 0.02)


def test_an_alpha_of_zero_is_taken_as_a_very_strict_one():
    assert detectable_drop(100, alpha=0) == solved(100, 0.05, 5, 10, 1e-12)


def test_with_no_noise_the_first_case_past_the_threshold_shows():
    assert detectable_drop(100, [(5, 5)]) == 0.06
    assert detectable_drop(10, [(5, 5)]) == 0.1


def test_in_a_large_category_only_the_threshold_and_the_noise_matter():
    # 50 cases, and 1.28 * sqrt(1000 * 0.05 * (1/5 + 1/10)) = 4.96 more.
    assert detectable_drop(1000) == 0.055


def test_without_confirmation_there_is_one_trial_a_side_and_no_test():
    # 1.28 * sqrt(1000 * 0.05 * 2) = 12.8 cases.
    assert detectable_drop(1000, confirm=False, threshold=Fraction(0)) == 0.013
    assert detectable_drop(10, [(5, 5)], confirm=False, threshold=Fraction(0)) == 0.1


def test_a_single_case_shows_its_loss_only_if_it_is_steady():
    assert detectable_drop(1, [(5, 5)]) == 1
    assert detectable_drop(1, [(2, 5)]) is None


@pytest.mark.parametrize(
    ("cases", "threshold", "drop"),
    [(25, "0.05", 0.25), (100, "0.05", 0.15), (4, "0.5", 1), (1, "0", 1), (1, "0.05", None)],
)
def test_a_real_change_must_pass_the_threshold_by_what_the_choice_of_cases_hides(
    cases, threshold, drop
):
    assert real_drop(cases, Fraction(threshold)) == (drop and pytest.approx(drop))
