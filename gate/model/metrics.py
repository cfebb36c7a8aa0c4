"""Graded scores: how a case scored on a metric, and what the history keeps of that."""

from collections.abc import Collection, Iterable, Iterator
from fractions import Fraction
from statistics import fmean
from typing import Annotated, NamedTuple

from msgspec import Meta

from gate.model.options import AtLeastZero
from gate.model.records import Record
from gate.model.trials import Round, Trial

# Scores are floats and are stored rounded, so figures this close together are the same.
TOLERANCE = 1e-6
STORED_DIGITS = 6
Share = Annotated[float, Meta(ge=0, le=1)]
# Which of a case's checks have a metric. Its digest does not say, so that adding one is no edit.
Positions = tuple[int, ...]


class Scores(NamedTuple):
    """How a case scored. `trials` leaves errors out."""

    trials: int = 0
    mean: float = 0.0
    # The mean squared distance of its trials from their mean.
    variance: float = 0.0
    errors: int = 0

    def plus(self, other: "Scores") -> "Scores":
        errors = self.errors + other.errors
        if not (trials := self.trials + other.trials):
            return Scores(errors=errors)
        share, gap = other.trials / trials, other.mean - self.mean
        within = (1 - share) * self.variance + share * other.variance
        return Scores(
            trials, self.mean + share * gap, within + share * (1 - share) * gap**2, errors
        )

    @property
    def attempts(self) -> int:
        return self.trials + self.errors

    def is_below(self, other: "Scores") -> bool:
        return self.mean < other.mean - TOLERANCE

    @property
    def errors_as_failures(self) -> "Scores":
        return self._replace(errors=0).plus(Scores(self.errors)) if self.errors else self


class StoredScores(NamedTuple):
    trials: AtLeastZero
    mean: Share
    variance: Share
    checks: Positions


class MetricSummary(Record):
    """One metric of one run: all that a trend needs."""

    mean: Share | None
    cases: int
    # The fewest trials that a case had, and half the width of the mean's 95% interval.
    trials: int = 0
    margin: float | None = None
    # It did provably better than its baseline, which then is no longer pooled with it.
    improved: bool = False
    # Its best earlier level no longer counts.
    reset: bool = False
    # Of an accepted run: the cases whose score had fallen.
    waived: tuple[str, ...] = ()


def figure(score: float | Fraction) -> str:
    return f"{float(score):.3f}".removesuffix("0")


def score_sum(cases: Iterable[Scores]) -> Fraction:
    """Returns the exact sum of the cases' means, each rounded as the history keeps it."""
    unit = 10**STORED_DIGITS
    return Fraction(sum(round(each.mean * unit) for each in cases), unit)


def scores_from(values: Collection[float | None]) -> Scores:
    """Returns the scores of a case's trials. None is a trial that met an error."""
    if not (known := [value for value in values if value is not None]):
        return Scores(errors=len(values))
    mean = fmean(known)
    variance = fmean([(value - mean) ** 2 for value in known])
    return Scores(len(known), mean, variance, len(values) - len(known))


def trial_score(trial: Trial, metric: str, checks: int, repairs: int | None = None) -> float | None:
    """Returns the mean over the case's `checks` that have the metric. None where an error is in the
    way.

    A check that the trial never got to scores 0: leaving it out would reward a crash.
    """
    if trial.status == "error":
        return None
    rounds = list(_last_rounds(trial, repairs))
    scores = [score for each in rounds for name, score in each.scores if name == metric]
    erred = any(check.status == "error" for each in rounds for check in each.checks)
    return None if erred and len(scores) < checks else sum(scores) / max(checks, len(scores))


def _last_rounds(trial: Trial, repairs: int | None) -> Iterator[Round]:
    """Yields the last round of each turn, had it been allowed that many repairs."""
    turns: list[list[Round]] = []
    for each in trial.rounds:
        if not each.repair:
            turns.append([])
        turns[-1].append(each)
    for rounds in turns:
        if repairs is not None and len(rounds) > repairs + 1:
            yield rounds[repairs]
            return
        yield rounds[-1]
