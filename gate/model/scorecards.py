"""Scorecards: named weightings over the parts of check results, out of 100."""

from collections.abc import Collection, Mapping, Sequence
from statistics import fmean, pstdev

from gate.model.counts import Counts, steadiness
from gate.model.options import NonNegative, Options
from gate.model.records import Record
from gate.model.trials import Part, Trial

# Measures of the trial as a whole, beside the parts that its checks give.
PASSED, REPAIR = "passed", "repair"
_LOSS_A_REPAIR = 0.2


class Scorecard(Options):
    """A measure that a case does not have is left out, and the other weights are scaled up."""

    weights: dict[str, NonNegative]
    # Each measure is all or nothing, and counts only if those before it do.
    cumulative: bool = False
    # Measures that must pass for any points to be given.
    requires: tuple[str, ...] = ()
    # Multiplies by the share of solved cases that were solved every time.
    stability: bool = False

    def __post_init__(self) -> None:
        if not any(self.weights.values()):
            raise ValueError("no weight is above 0. Give it one, like `{weights: {passed: 1}}`")

    def points(self, measures: Mapping[str, Part]) -> float | None:
        weights = {name: weight for name, weight in self.weights.items() if name in measures}
        if not any(weights.values()):
            return None
        earned, unbroken = 0.0, all(measures[n].passed for n in self.requires if n in measures)
        for name, weight in weights.items() if unbroken else ():
            unbroken &= measures[name].passed
            earned += weight * (unbroken if self.cumulative else _share(measures[name]))
        return 100 * earned / sum(weights.values())


PRESETS = {
    "screen": Scorecard(
        weights={"compiles": 30, "basic": 50, "contract": 20},
        cumulative=True,
        requires=("instructions",),
    ),
    "quality": Scorecard(weights={"contract": 50, "efficiency": 20, "style": 20, REPAIR: 10}),
    "repository": Scorecard(
        weights=dict.fromkeys([PASSED, "reuse", "style", "edge", "unrelated"], 20)
    ),
    "selection": Scorecard(
        weights=dict.fromkeys(["contract", "instructions", "reuse"], 1), stability=True
    ),
}


class Score(Record):
    points: float
    # The mean of each weighed measure, from 0 to 1.
    measures: dict[str, float]
    # The standard deviation of the trials' points.
    spread: float = 0.0


def _share(part: Part) -> float:
    return float(part.passed) if part.score is None else part.score


def measures_of(trial: Trial) -> dict[str, Part]:
    """Of the last round, which is the one that decides."""
    passed = trial.status == "pass"
    measures = trial.rounds[-1].parts if trial.rounds else {}
    if trial.repairable:
        measures[REPAIR] = Part(passed, score=passed * max(0, 1 - _LOSS_A_REPAIR * trial.repairs))
    return measures | {PASSED: Part(passed)}


def score(card: Scorecard, cases: Collection[Sequence[Trial]]) -> Score | None:
    """The mean over cases of the mean over their trials. Errors are left out."""
    by_case, counts = [], []
    for trials in cases:
        answered = [trial for trial in trials if trial.status != "error"]
        measured = [measures_of(trial) for trial in answered]
        if scored := [(p, each) for each in measured if (p := card.points(each)) is not None]:
            by_case.append(scored)
            counts.append(Counts(sum(t.status == "pass" for t in answered), len(answered)))
    if not by_case:
        return None
    every = [pair for scored in by_case for pair in scored]
    means = {
        name: fmean(shares)
        for name in card.weights
        if (shares := [_share(each[name]) for _, each in every if name in each])
    }
    points = fmean(fmean(points for points, _ in scored) for scored in by_case)
    if card.stability:
        means["stability"] = steadiness(counts)
        points *= means["stability"]
    return Score(round(points, 6), means, round(pstdev(points for points, _ in every), 6))


def band(points: float) -> str:
    return (
        "strong" if points >= 90 else "fair" if points >= 70 else "weak" if points >= 50 else "poor"
    )
