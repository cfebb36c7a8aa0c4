"""Rates, margins and measures of stability, against worked examples and SciPy."""

from fractions import Fraction
from math import comb, sqrt

import pytest
from scipy import stats

from tests.verdict.scenes import Counts, counting, pairs, statistics


def counts(*results):
    return [Counts(*each) for each in results]


@pytest.mark.parametrize(
    ("result", "clean", "mixed"),
    [((0, 0), False, False), ((0, 2), False, False), ((1, 2), False, True), ((1, 1), True, False)],
)
def test_a_case_is_clean_if_it_always_passed_and_mixed_if_it_sometimes_did(result, clean, mixed):
    assert (Counts(*result).clean, Counts(*result).mixed) == (clean, mixed)


def test_counts_add_up_with_their_errors():
    assert counting.added_up(counts((1, 2, 3), (10, 20, 40))) == (11, 22, 43)
    assert counting.added_up([]) == (0, 0, 0)
    assert Counts(1, 2, 3).attempts == 5


def test_a_case_is_worse_by_its_rate_and_not_by_its_passes():
    found = pairs(((2, 4), (4, 10)), ((2, 4), (1, 2)), ((2, 4), (1, 1)))
    assert [pair.worse for pair in found] == [True, False, False]


def test_each_measured_case_weighs_the_same_in_a_pass_rate():
    assert counting.pass_rate(counts((1, 1), (1, 10), (4, 10), (0, 0, 3))) == Fraction(1, 2)
    assert counting.pass_rate(counts((0, 0, 3))) is None
    assert counting.rate_sum(counts((1, 3), (0, 0, 3))) == Fraction(1, 3)


def test_a_drop_is_the_exact_mean_of_the_cases_drops():
    found = pairs(((5, 5), (1, 3)), ((1, 2), (2, 3)))
    assert statistics.cases_lost(found) == Fraction(1, 2)
    assert statistics.drop(found) == Fraction(1, 4)
    assert statistics.drop([]) == 0


def test_the_margin_of_a_change_pools_both_sides_of_each_case():
    # With half an imagined pass and failure each, 3 of 6 is 3.5 of 7 and 5 of 5 is 5.5 of 6.
    coin = 1 / 2 * 1 / 2 * 6 / 5 * (1 / 2 + 1 / 4)
    steady = 11 / 12 * 1 / 12 * 5 / 4 * (1 / 3 + 1 / 2)
    found = statistics.margin_of_change(pairs(((2, 2), (1, 4)), ((3, 3), (2, 2))))
    assert found == pytest.approx(1.96 * sqrt(coin + steady) / 2)


def test_cases_with_the_same_results_each_add_to_the_margin_of_a_change():
    found = statistics.margin_of_change(pairs(*[((1, 1), (0, 1))] * 4))
    assert found == pytest.approx(1.96 * sqrt(4 * 0.5 * 2) / 4)


def test_a_case_tried_once_is_taken_for_a_coin():
    assert statistics.margin_of_rate(counts(*[(1, 1)] * 25)) == pytest.approx(1.96 * 0.5 / 5)


def test_a_few_identical_results_do_not_look_certain():
    found = statistics.margin_of_rate(counts((3, 3)))
    assert found == pytest.approx(1.96 * sqrt(4 / 5 * 1 / 5 / 2))


def test_a_longer_record_says_how_much_a_case_varies():
    found = statistics.margin_of_rate(counts((2, 2)), counts((18, 18)))
    assert found == pytest.approx(1.96 * sqrt(19 / 20 * 1 / 20 * 18 / 17 / 2))


def test_the_observed_noise_is_the_standard_error_of_the_cases_that_varied():
    errors = [stats.sem([1, 0, 0, 0]), stats.sem([1, 1, 1, 0, 0])]
    found = statistics.observed_noise(counts((1, 4), (3, 5), (1, 1), (0, 1)))
    assert found == pytest.approx(sqrt(sum(each**2 for each in errors)) / 4)


def test_steadiness_is_the_share_of_solved_cases_that_were_always_solved():
    assert counting.steadiness(counts((3, 3), (2, 2), (1, 3), (0, 3))) == 2 / 3
    assert counting.steadiness(counts((0, 3))) == 0


def test_pass_at_k_and_pass_all_k_are_means_over_the_cases():
    # Of the 6 ways to draw two of four trials, 5 hold one of two passes and 1 holds both.
    cases = counts((2, 4), (3, 3))
    assert statistics.pass_at(2, cases) == pytest.approx((5 / 6 + 1) / 2)
    assert statistics.pass_all(2, cases) == pytest.approx((1 / 6 + 1) / 2)


def test_a_percentile_between_two_ranks_is_the_higher():
    assert counting.percentile([30, 10, 20], Fraction(1, 2)) == 20


def test_kappa_corrects_for_raters_who_mostly_agree_by_chance():
    # They agree on 7 of 10, and by chance on 0.7 * 0.6 + 0.3 * 0.4 = 0.54.
    ratings = [(True, True)] * 5 + [(True, False)] * 2 + [(False, True)] + [(False, False)] * 2
    assert statistics.cohens_kappa(ratings) == pytest.approx(0.16 / 0.46)


def test_the_chance_of_a_drop_is_one_where_nothing_varied_or_all_got_better():
    assert statistics.p_value_of_drop(pairs(((5, 5), (3, 3)), ((0, 5), (0, 3)))) == 1
    for size in range(1, 20):
        # The rounded shares can add up to more than 1.
        assert 0.999999 < statistics.p_value_of_drop(pairs(*[((0, 5), (3, 7))] * size)) <= 1


def test_a_tiny_chance_is_exact_and_a_negligible_one_is_zero():
    broken = pairs(((5, 5), (0, 10)))
    assert statistics.p_value_of_drop(broken * 4) * comb(15, 5) ** 4 == pytest.approx(1)
    assert 0 <= statistics.p_value_of_drop(broken * 8) < 1e-18


def flips(lost, gained):
    return pairs(*[((1, 1), (0, 1))] * lost, *[((0, 1), (1, 1))] * gained)


def test_up_to_a_thousand_cases_tried_once_are_the_exact_sign_test():
    found = statistics.p_value_of_drop(flips(550, 450))
    assert found == pytest.approx(stats.binom.cdf(450, 1000, 0.5))


def test_more_cases_than_that_go_by_the_normal_curve():
    mean, variance = stats.hypergeom.stats(7, 3, 4)
    found = statistics.p_value_of_drop(pairs(*[((2, 3), (1, 4))] * 320, *[((1, 3), (2, 4))] * 681))
    expected = stats.norm.cdf(320 + 2 * 681 + 0.5, 1001 * mean, sqrt(1001 * variance))
    assert found == pytest.approx(expected)
