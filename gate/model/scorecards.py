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
# What `complete` is for a reply that hands back the code that it was given.
IDLE = Part(True, "changes nothing")
# Of a ranked scorecard: the range of a failed attempt's points, and where a first try's starts.
_LEAST_FAILED, _MOST_FAILED, _LEAST_UNAIDED = 1, 80, 90
# For code that passes no test.
_MOST_USELESS = 30
# Code that does nothing has full marks in these.
_MANNERS = ("efficiency", "style", "reuse", "unrelated", "instructions")

CRITERIA = (
    "Mergeable",
    "Reuses utilities",
    "Consistent style",
    "Edges and errors",
    "No unrelated changes",
)
MAX_POINTS = 20
REVIEWERS = ("Reviewer 1", "Reviewer 2")


class Scorecard(Options):
    """A measure that a case does not have is left out, and the other weights are scaled up."""

    weights: dict[str, NonNegative]
    """How much each measure counts, like `{contract: 3, reuse: 1}`. A measure is `passed`, `repair`
    or a part of a check's result."""
    cumulative: bool = False
    """Each measure is all or nothing, and counts only if those before it in `weights` pass."""
    requires: tuple[str, ...] = ()
    """The measures that must pass for a trial to get any points. With `ranked`, a failed trial that
    misses one keeps half."""
    stability: bool = False
    """Multiply the score by the share of solved cases that were solved every time. With `ranked`,
    halve each case that was not."""
    ranked: bool = False
    """Let the outcome come first: a pass at the first try beats a repaired one, then a failed
    attempt, then no attempt. The weights only order the trials of one outcome."""

    def __post_init__(self) -> None:
        if not any(self.weights.values()):
            raise ValueError("no weight is above 0. Give it one, like `{weights: {passed: 1}}`")

    def points(self, measures: Mapping[str, Part]) -> float | None:
        if not any(weight for name, weight in self.weights.items() if name in measures):
            return None
        obeys = all(measures[name].passed for name in self.requires if name in measures)
        if not self.ranked:
            return self._weighed(measures) * obeys
        if measures[PASSED].passed:
            return _passed(self._weighed(measures) / 100, measures.get(REPAIR))
        if not _is_attempt(measures):
            return 0.0
        earned = self._weighed(_by_what_works(measures)) * (1 if obeys else 0.5)
        most = _MOST_FAILED if _working(measures) else _MOST_USELESS
        return float(min(max(earned, _LEAST_FAILED), most))

    def _weighed(self, measures: Mapping[str, Part]) -> float:
        weights = {name: weight for name, weight in self.weights.items() if name in measures}
        earned, unbroken = 0.0, True
        for name, weight in weights.items():
            unbroken &= measures[name].passed
            earned += weight * (unbroken if self.cumulative else _share(measures[name]))
        return 100 * earned / sum(weights.values())


def _passed(share: float, repair: Part | None) -> float:
    """Returns the score for passing. The points between a failure's and a first try's are shared
    out among the repair rounds."""
    if repair is None or _share(repair) == 1:
        return _LEAST_UNAIDED + (100 - _LEAST_UNAIDED) * share
    return _MOST_FAILED + (_LEAST_UNAIDED - _MOST_FAILED) * (
        _share(repair) + _LOSS_A_REPAIR * share
    )


def _is_attempt(measures: Mapping[str, Part]) -> bool:
    compiles = measures.get("compiles", Part(False)).passed
    return compiles and measures.get("complete") != IDLE


def _working(measures: Mapping[str, Part]) -> float:
    return _share(measures["contract"]) if "contract" in measures else 1


def _by_what_works(measures: Mapping[str, Part]) -> dict[str, Part]:
    works = _working(measures)
    return {
        name: Part(part.passed, score=_share(part) * works) if name in _MANNERS else part
        for name, part in measures.items()
    }


PRESETS = {
    "screen": Scorecard(
        weights={"compiles": 30, "basic": 50, "contract": 20},
        cumulative=True,
        requires=("instructions",),
        ranked=True,
    ),
    "quality": Scorecard(
        weights={"contract": 50, "efficiency": 20, "style": 20, REPAIR: 10}, ranked=True
    ),
    "repository": Scorecard(
        weights=dict.fromkeys([PASSED, "reuse", "style", "edge", "unrelated"], 20), ranked=True
    ),
    "selection": Scorecard(
        weights=dict.fromkeys(["contract", "instructions", "reuse"], 1), stability=True, ranked=True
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
    """Returns the measures of the last round, which is the one that decides."""
    passed = trial.status == "pass"
    measures = trial.rounds[-1].parts if trial.rounds else {}
    if trial.repairable:
        measures[REPAIR] = Part(passed, score=passed * max(0, 1 - _LOSS_A_REPAIR * trial.repairs))
    return measures | {PASSED: Part(passed)}


def score(card: Scorecard, cases: Collection[Sequence[Trial]]) -> Score | None:
    """Returns the mean over cases of the mean over their trials. Errors are left out."""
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
    kept = [1.0] * len(counts)
    if card.stability:
        means["stability"] = steadiness(counts)
        # By one factor for all, solving a hard case now and then would lower the score.
        kept = [
            (1 if each.clean else 0.5) if card.ranked else means["stability"] for each in counts
        ]
    points = fmean(
        share * fmean(points for points, _ in scored)
        for share, scored in zip(kept, by_case, strict=True)
    )
    spread = pstdev(points for points, _ in every)
    return Score(round(points, 6), means, round(spread, 6))


def band(points: float) -> str:
    return (
        "strong" if points >= 90 else "fair" if points >= 70 else "weak" if points >= 50 else "poor"
    )


class Review(Record):
    case: str
    # By the scorecard `repository`, from the checks alone.
    automatic: float
    # Each reviewer's total, for those that are in.
    totals: dict[str, float]

    @property
    def score(self) -> float:
        return fmean(self.totals.values()) if self.totals else self.automatic

    @property
    def provisional(self) -> bool:
        return len(self.totals) < len(REVIEWERS)

    @property
    def gap(self) -> float | None:
        return None if self.provisional else max(self.totals.values()) - min(self.totals.values())
