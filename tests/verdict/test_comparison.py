"""Several runs ranked on the cases that they share."""

from math import sqrt

import pytest
from scipy import stats

from tests.verdict import scenes
from tests.verdict.scenes import candidate, duels, shared_cases, standings, suite_of, trial


def test_a_case_is_shared_only_if_every_run_answered_it_in_the_same_form():
    cases = dict.fromkeys(["a0", "a1", "a2", "a3", "a4", "a5"], "p")
    other = {"a0": "ef", "a1": "e", "a2": "", "a3": "p", "a4": "p", "a9": "p"}
    odd = candidate("odd", other, suite=suite_of(other, a3="reworded", a4=("b", "a4")))
    found = shared_cases(candidate("x", cases), candidate("y", cases), odd)
    assert found == suite_of(["a0"])


def test_a_single_run_shares_all_that_it_answered():
    assert shared_cases(candidate("x", {"a0": "f", "a1": "e"})) == suite_of(["a0"])


def test_rates_are_over_the_shared_cases_and_errors_over_all():
    first = candidate("x", {"a0": "p", "a1": "fe", "b0": "f", "b1": "f", "c0": "pee"})
    own, _ = standings(first, candidate("y", dict.fromkeys(["a0", "a1", "b0", "b1"], "p")))
    assert (own.name, own.pass_rate, own.errors) == ("x", 0.25, 3)
    assert own.categories == {"a": 0.5, "b": 0}
    assert own.margin == pytest.approx(1.96 * 0.5 / sqrt(4))


def test_a_run_with_no_passes_and_no_replies_stands_at_zero():
    [own] = standings(candidate("x", {"a0": "f"}))
    assert (own.pass_rate, own.reply_chars) == (0, 0)
    assert (own.avg_latency, own.cost_usd, own.score) == (None, None, None)


def test_usage_is_of_the_answered_trials_and_length_of_their_last_replies():
    trials = [
        trial("pass", "a long first try", "no", "four", latency_s=1, cost_usd=0.25, repaired=True),
        trial("pass", "ab", latency_s=1, cost_usd=0.75),
        trial("error", "cut off half way", latency_s=60, cost_usd=9),
    ]
    [own] = standings(candidate("x", {"a0": trials}))
    assert (own.avg_latency, own.p95_latency, own.cost_usd) == (2, 3, 0.75)
    assert (own.reply_chars, own.first_try_pass_rate) == (3, 0.5)


def test_every_run_is_scored_by_the_first_ones_scorecard():
    first = candidate("x", {"a0": "p"}, scenes.scorecard())
    assert [each.score for each in standings(first, candidate("y", {"a0": "pf"}))] == [100, 50]


def test_the_first_run_is_not_compared_with_itself():
    [own] = standings(candidate("x", {"a0": "p"}), by_judge=duels(1, 0, 0))
    assert (own.difference, own.p_value, own.by_checks, own.by_judge) == (None,) * 4


def lettered(name, results):
    return candidate(name, {f"a{n}": each for n, each in enumerate(results)})


def test_the_others_are_compared_with_the_first_case_by_case():
    first, second = lettered("x", "ffffffppp"), lettered("y", "ppppppfpp")
    _, own = standings(first, second, by_judge=duels(3, 2, 4))
    assert (own.name, own.difference) == ("y", 5 / 9)
    assert (own.by_checks, own.by_judge) == (duels(6, 2, 1), duels(3, 2, 4))
    # Two passes of two are 19/9 of 20/9, with the imagined pass and failure.
    variance = (7 * 0.25 + 2 * 0.95 * 0.05) * 2 * 2
    assert own.difference_margin == pytest.approx(1.96 * sqrt(variance) / 9)


@pytest.mark.parametrize(("wins", "losses"), [(6, 1), (1, 6), (2, 2)])
def test_with_one_trial_a_case_the_p_value_is_the_two_sided_sign_test(wins, losses):
    first, second = (
        lettered("x", "f" * wins + "p" * losses),
        lettered("y", "p" * wins + "f" * losses),
    )
    expected = stats.binomtest(wins, wins + losses).pvalue
    assert standings(first, second)[1].p_value == pytest.approx(expected)
