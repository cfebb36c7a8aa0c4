"""The rules that a run is held to. A pull request is held to those of its base branch."""

from fnmatch import fnmatchcase
from fractions import Fraction
from typing import Annotated, Any, Literal

from msgspec import Meta

from gate.model.options import Options, Positive
from gate.model.scorecards import Scorecard

Trials = Annotated[int, Meta(ge=1, le=1000)]
# What only warns, unless it is told to fail: three verdicts, and any case that broke outright.
Warned = Literal["no_baseline", "suspect", "skipped", "broken"]


class Limits(Options):
    """What one category must keep to."""

    threshold: Fraction | None = None
    floor: Fraction | None = None
    max_p95_latency_s: Positive | None = None
    max_mean_tokens: Positive | None = None
    max_mean_cost_usd: Positive | None = None
    min_score: Annotated[float, Meta(gt=0, le=100)] | None = None


class MetricLimits(Options):
    """What the mean of one metric must keep to."""

    max_drop: Fraction | None = None
    floor: Fraction | None = None

    def __post_init__(self) -> None:
        if self.max_drop is None and self.floor is None:
            raise ValueError("has no limit. Give `max_drop`, `floor` or both")


class Policy(Limits, kw_only=True):
    threshold: Fraction = Fraction(1, 20)
    categories: dict[str, Limits] = {}
    metrics: dict[str, MetricLimits] = {}
    critical: tuple[str, ...] = ()
    quarantine: tuple[str, ...] = ()
    confirm: bool = True
    baseline_trials: Trials = 5
    confirm_trials: Trials = 10
    significance: Fraction = Fraction(1, 50)
    max_error_rate: Fraction = Fraction(1, 20)
    fail_on: tuple[Warned, ...] = ()
    drift_blocks: bool = True
    allow_churn: bool = True
    skip_unchanged: bool = False
    allow_truncated: bool = False
    scorecard: Scorecard | None = None

    def limit(self, category: str, name: str) -> Any:
        """The category's own value of one of the `Limits`, or else the general one."""
        own = getattr(self.categories.get(category), name, None)
        return getattr(self, name) if own is None else own

    def is_critical(self, case_id: str) -> bool:
        return _named(case_id, self.critical)

    def is_quarantined(self, case_id: str) -> bool:
        return _named(case_id, self.quarantine)


def _named(case_id: str, patterns: tuple[str, ...]) -> bool:
    return any(case_id == pattern or fnmatchcase(case_id, pattern) for pattern in patterns)
