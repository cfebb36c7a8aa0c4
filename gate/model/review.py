"""Scores that two people give to the same attempts, five criteria of 20 points each."""

from statistics import fmean

from gate.model.records import Record

CRITERIA = (
    "Mergeable",
    "Reuses utilities",
    "Consistent style",
    "Edges and errors",
    "No unrelated changes",
)
MAX_POINTS = 20
REVIEWERS = ("Reviewer 1", "Reviewer 2")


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
