"""What differs between pass rates and a metric's scores: where the history keeps them, and the
statistic. Every other rule is written once, for both."""

from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from itertools import groupby
from math import atan, comb, cos, erfc, fsum, pi, sin, sqrt
from statistics import fmean, median_low
from typing import Generic

from gate.model.cases import Suite, SuiteEntry
from gate.model.counts import Counts, Pair, S, rate_sum
from gate.model.metrics import TOLERANCE, MetricSummary, Positions, Scores, score_sum
from gate.model.snapshots import Snapshot
from gate.verdict import statistics
from gate.verdict.lineage import former_ids


class Series(Generic[S]):
    """One kind of sample, `S`, through the recorded runs. Its measures have names: those of the
    categories, or that of the metric."""

    empty: S

    # The history

    def is_in(self, run: Snapshot) -> bool:
        """Whether the run has samples of single cases."""
        raise NotImplementedError

    def cases(self, run: Snapshot) -> Suite:
        """Returns the cases that the run measured."""
        raise NotImplementedError

    def measures(self, run: Snapshot) -> Collection[str]:
        raise NotImplementedError

    def measure_of(self, case: SuiteEntry) -> str:
        raise NotImplementedError

    def sample(self, run: Snapshot, case_id: str) -> S:
        raise NotImplementedError

    def pool(self, runs: Sequence[Snapshot], suite: Suite) -> dict[str, S]:
        """Returns the runs' samples added up, for those of these cases that they measured."""
        raise NotImplementedError

    def stored_mean(self, run: Snapshot, name: str) -> float | None:
        raise NotImplementedError

    def trials(self, run: Snapshot) -> int:
        """Returns how many trials the run had of a usual case."""
        raise NotImplementedError

    def improved(self, run: Snapshot) -> bool:
        return run.improved

    def resets(self, run: Snapshot) -> Collection[str]:
        """Returns the measures whose best earlier level no longer counts."""
        raise NotImplementedError

    def waived(self, run: Snapshot) -> Collection[str]:
        """Returns the cases whose fall the run accepts."""
        raise NotImplementedError

    # The statistic

    def total(self, samples: Iterable[S]) -> Fraction:
        """Returns the sum of the cases' means."""
        raise NotImplementedError

    def p_value(self, pairs: Collection[Pair[S]], churns: bool = False) -> float:
        """Returns the chance of this drop if nothing got worse. With `churns`, cases may also have
        moved for good, up as readily as down."""
        raise NotImplementedError

    def can_prove(self, pairs: Collection[Pair[S]], trials: int, alpha: float) -> bool:
        """Whether that many trials could prove it if a case broke outright."""
        return True

    def noise(self, samples: Collection[S]) -> float:
        """Returns the standard error of the mean that its own trials show."""
        raise NotImplementedError

    def mean(self, samples: Iterable[S]) -> Fraction | None:
        """Returns the mean over the cases that were measured. Each case weighs the same, however
        often it was rerun."""
        measured = [each for each in samples if each.trials]
        return self.total(measured) / len(measured) if measured else None

    def lost(self, pairs: Collection[Pair[S]]) -> Fraction:
        """Returns the drop, in whole cases' worth."""
        return self.total(pair.before for pair in pairs) - self.total(pair.now for pair in pairs)

    def drop(self, pairs: Collection[Pair[S]]) -> Fraction:
        return self.lost(pairs) / len(pairs) if pairs else Fraction(0)


class PassRates(Series[Counts]):
    empty = Counts()

    def is_in(self, run: Snapshot) -> bool:
        return run.suite is not None

    def cases(self, run: Snapshot) -> Suite:
        return run.suite or {}

    def measures(self, run: Snapshot) -> Collection[str]:
        return run.results.keys()

    def measure_of(self, case: SuiteEntry) -> str:
        return case.category

    def sample(self, run: Snapshot, case_id: str) -> Counts:
        return run.counts(case_id)

    def pool(self, runs: Sequence[Snapshot], suite: Suite) -> dict[str, Counts]:
        pooled: dict[str, Counts] = {}
        for _, group in groupby(runs, key=lambda run: id(run.suite)):
            alike = list(group)
            if (then := alike[0].suite) is None:
                continue
            # Most cases are listed in none of the runs, and share their category's counts.
            lists = [run.cases for run in alike]
            listed = set[str]().union(*lists)
            clean = {
                name: [run.results[name].clean_trials for run in alike] for name in alike[0].results
            }
            usual = {name: Counts(sum(trials), sum(trials)) for name, trials in clean.items()}
            for case_id, former in former_ids(then, suite).items():
                counts = usual[category := then[former].category]
                if former in listed:
                    samples = [
                        each.get(former) or (n, n)
                        for each, n in zip(lists, clean[category], strict=True)
                    ]
                    counts = Counts(
                        sum(each[0] for each in samples), sum(each[1] for each in samples)
                    )
                if counts.trials:
                    pooled[case_id] = counts.plus(pooled[case_id]) if case_id in pooled else counts
        return pooled

    def stored_mean(self, run: Snapshot, name: str) -> float | None:
        return run.results[name].pass_rate if name in run.results else None

    def trials(self, run: Snapshot) -> int:
        return min(each.clean_trials for each in run.results.values())

    def resets(self, run: Snapshot) -> Collection[str]:
        return run.resets

    def waived(self, run: Snapshot) -> Collection[str]:
        return run.waived

    def total(self, samples: Iterable[Counts]) -> Fraction:
        return rate_sum(samples)

    def p_value(self, pairs: Collection[Pair[Counts]], churns: bool = False) -> float:
        """Cases that flipped for good are weighed apart, in churn.py."""
        return statistics.p_value_of_drop(pairs)

    def can_prove(self, pairs: Collection[Pair[Counts]], trials: int, alpha: float) -> bool:
        before = median_low(pair.before.trials for pair in pairs)
        return comb(before + trials, before) * alpha >= 1

    def noise(self, samples: Collection[Counts]) -> float:
        return statistics.observed_noise(samples)


PASS_RATES = PassRates()


class MetricScores(Series[Scores]):
    empty = Scores()

    def __init__(self, name: str) -> None:
        self.name = name

    def is_in(self, run: Snapshot) -> bool:
        return self.name in run.metrics

    def cases(self, run: Snapshot) -> Suite:
        stored = run.scores.get(self.name, {})
        listed = (run.suite or {}).items()
        return {i: scored_by(entry, stored[i].checks) for i, entry in listed if i in stored}

    def measures(self, run: Snapshot) -> Collection[str]:
        return (self.name,)

    def measure_of(self, case: SuiteEntry) -> str:
        return self.name

    def sample(self, run: Snapshot, case_id: str) -> Scores:
        stored = run.scores[self.name][case_id]
        return Scores(stored.trials, stored.mean, stored.variance)

    def pool(self, runs: Sequence[Snapshot], suite: Suite) -> dict[str, Scores]:
        pooled: dict[str, Scores] = {}
        for run in runs:
            for case_id, former in former_ids(self.cases(run), suite).items():
                if (scores := self.sample(run, former)).trials:
                    pooled[case_id] = pooled[case_id].plus(scores) if case_id in pooled else scores
        return pooled

    def stored_mean(self, run: Snapshot, name: str) -> float | None:
        return self._summary(run).mean

    def trials(self, run: Snapshot) -> int:
        return self._summary(run).trials

    def improved(self, run: Snapshot) -> bool:
        return run.improved or self._summary(run).improved

    def resets(self, run: Snapshot) -> Collection[str]:
        return (self.name,) if self._summary(run).reset else ()

    def waived(self, run: Snapshot) -> Collection[str]:
        return self._summary(run).waived

    def _summary(self, run: Snapshot) -> MetricSummary:
        return run.metrics.get(self.name) or MetricSummary(None, 0)

    def total(self, samples: Iterable[Scores]) -> Fraction:
        return score_sum(samples)

    def p_value(self, pairs: Collection[Pair[Scores]], churns: bool = False) -> float:
        by_churn = p_value_of_churn(pairs) if churns and len(pairs) > 1 else 0
        return max(p_value_of_sampling(pairs), by_churn)

    def noise(self, samples: Collection[Scores]) -> float:
        return error_of_mean(samples) or 0


def scored_by(case: SuiteEntry, checks: Positions) -> SuiteEntry:
    """Returns a case as a metric knows it: with the metric on other checks, it has been edited."""
    return SuiteEntry(case.category, f"{case.digest}{list(checks)}")


# The tests that compare mean scores, case by case, and their margins.


def _mean_drop(pairs: Collection[Pair[Scores]]) -> float:
    return fmean([before.mean - now.mean for before, now in pairs]) if pairs else 0.0


def p_value_of_sampling(pairs: Collection[Pair[Scores]]) -> float:
    """Returns the chance of this drop if each case's trials had been dealt to the two sides at
    random: the normal approximation to a permutation test, stratified by case."""
    if (drop := _mean_drop(pairs)) <= TOLERANCE:
        return 1.0
    variance = fsum(
        _sample_variance(before.plus(now)) * (1 / before.trials + 1 / now.trials)
        for before, now in pairs
    )
    return erfc(drop * len(pairs) / sqrt(2 * variance)) / 2


def p_value_of_churn(pairs: Collection[Pair[Scores]]) -> float:
    """Returns the chance of this drop if cases moved up as readily as down: a paired t-test. It
    takes two cases or more."""
    if (drop := _mean_drop(pairs)) <= TOLERANCE:
        return 1.0
    freedom = len(pairs) - 1
    error = sqrt(fsum((a.mean - b.mean - drop) ** 2 for a, b in pairs) / freedom / len(pairs))
    return t_tail(drop / error, freedom) if error else 0.0


def t_tail(t: float, freedom: int) -> float:
    """Returns the upper tail of Student's t, by its finite series for whole degrees of freedom."""
    angle, is_odd = atan(t / sqrt(freedom)), freedom % 2
    term, series = cos(angle) if is_odd else 1.0, 0.0
    for power in range(is_odd, freedom, 2):
        series += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    within = (angle + sin(angle) * series) * 2 / pi if is_odd else sin(angle) * series
    return max(0.0, (1 - within) / 2)


def error_of_drop(pairs: Collection[Pair[Scores]]) -> float | None:
    """Returns the standard error of the drop on these same cases, if any of them was repeated."""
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
    """Returns the standard error of the mean on these same cases, if any of them was repeated."""
    if not (spreads := [_sample_variance(each) for each in cases if each.trials > 1]):
        return None
    return sqrt(fmean(spreads) * fsum(1 / each.trials for each in cases)) / len(cases)


def _sample_variance(scores: Scores) -> float:
    return scores.variance * scores.trials / (scores.trials - 1)
