"""The tests that compare mean scores, case by case, and their margins."""

from collections.abc import Collection
from math import atan, cos, erfc, fsum, pi, sin, sqrt
from statistics import fmean

from gate.model.counts import Pair
from gate.model.metrics import TOLERANCE, Scores


def _mean_drop(pairs: Collection[Pair[Scores]]) -> float:
    return fmean([before.mean - now.mean for before, now in pairs]) if pairs else 0.0


def p_value_of_sampling(pairs: Collection[Pair[Scores]]) -> float:
    """The chance of this drop if each case's trials had been dealt to the two sides at random:
    the normal approximation to a permutation test, stratified by case."""
    if (drop := _mean_drop(pairs)) <= TOLERANCE:
        return 1.0
    variance = fsum(
        _sample_variance(before.plus(now)) * (1 / before.trials + 1 / now.trials)
        for before, now in pairs
    )
    return erfc(drop * len(pairs) / sqrt(2 * variance)) / 2


def p_value_of_churn(pairs: Collection[Pair[Scores]]) -> float:
    """The chance of this drop if cases moved up as readily as down: a paired t-test. It takes two
    cases or more."""
    if (drop := _mean_drop(pairs)) <= TOLERANCE:
        return 1.0
    freedom = len(pairs) - 1
    error = sqrt(fsum((a.mean - b.mean - drop) ** 2 for a, b in pairs) / freedom / len(pairs))
    return t_tail(drop / error, freedom) if error else 0.0


def t_tail(t: float, freedom: int) -> float:
    """The upper tail of Student's t, by its finite series for whole degrees of freedom."""
    angle, is_odd = atan(t / sqrt(freedom)), freedom % 2
    term, series = cos(angle) if is_odd else 1.0, 0.0
    for power in range(is_odd, freedom, 2):
        series += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    within = (angle + sin(angle) * series) * 2 / pi if is_odd else sin(angle) * series
    return max(0.0, (1 - within) / 2)


def error_of_drop(pairs: Collection[Pair[Scores]]) -> float | None:
    """The standard error of the drop on these same cases, if any of them was repeated."""
    spreads = [
        (before.variance * before.trials + now.variance * now.trials) / freedom
        for before, now in pairs
        if (freedom := before.trials + now.trials - 2)
    ]
    if not spreads:
        return None
    weight = fsum(1 / before.trials + 1 / now.trials for before, now in pairs)
    return sqrt(fmean(spreads) * weight) / len(pairs)


def error_of_mean(cases: Collection[Scores]) -> float | None:
    """The standard error of the mean on these same cases, if any of them was repeated."""
    if not (spreads := [_sample_variance(each) for each in cases if each.trials > 1]):
        return None
    return sqrt(fmean(spreads) * fsum(1 / each.trials for each in cases)) / len(cases)


def _sample_variance(scores: Scores) -> float:
    return scores.variance * scores.trials / (scores.trials - 1)
