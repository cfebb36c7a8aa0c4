"""The rules that a run is held to. A pull request is held to those of its base branch."""

from fnmatch import fnmatchcase
from fractions import Fraction
from typing import Annotated, Any, Literal

from msgspec import Meta

from gate.model.options import AtLeastOne, Options, Positive
from gate.model.scorecards import Scorecard

Trials = Annotated[int, Meta(ge=1, le=1000)]
# What can be told to count as a regression: three verdicts, and any case that broke outright.
Warned = Literal["no_baseline", "suspect", "skipped", "broken"]


class Limits(Options):
    """What one category must keep to."""

    threshold: Fraction | None = None
    """How far this category's pass rate may fall below its baseline, in place of the general
    `threshold`."""
    floor: Fraction | None = None
    """The lowest pass rate that a category may have, whatever its baseline."""
    max_p95_latency_s: Positive | None = None
    """A category fails if the 95th percentile of its trials' latency is over this many seconds."""
    max_mean_tokens: Positive | None = None
    """A category fails if its trials average more tokens than this, input and output together."""
    max_mean_cost_usd: Positive | None = None
    """A category fails if its trials average more US dollars than this. The target needs a `price`,
    unless it is a well-known model or reports its own cost."""
    min_score: Annotated[float, Meta(gt=0, le=100)] | None = None
    """The fewest points out of 100 that a category may get on the `scorecard`."""


class MetricLimits(Options):
    """What the mean of one metric must keep to."""

    max_drop: Fraction | None = None
    """How far the mean score may fall below its baseline. Scores run from 0 to 1, so `0.05` lets
    0.90 fall to 0.85."""
    floor: Fraction | None = None
    """The lowest that the mean score may be, whatever its baseline."""

    def __post_init__(self) -> None:
        if self.max_drop is None and self.floor is None:
            raise ValueError("has no limit. Give `max_drop`, `floor` or both")


class Policy(Limits, kw_only=True):
    threshold: Fraction = Fraction(1, 20)
    """How far a category's pass rate may fall below its baseline. `5%` lets 90% fall to 85%, but no
    further."""
    categories: dict[str, Limits] = {}
    """Limits for single categories, which take the place of the general ones, like `{safety:
    {threshold: 0}}`."""
    metrics: dict[str, MetricLimits] = {}
    """Limits on the mean scores that checks keep under a `metric`, like `{tone: {max_drop: 0.05}}`.
    A metric that is not named here is shown, but not gated."""
    critical: tuple[str, ...] = ()
    """The cases that must pass every trial, by id or by a glob such as `safety-*`."""
    quarantine: tuple[str, ...] = ()
    """The cases that are run and shown but not gated, by id or by a glob such as `flaky-*`."""
    confirm: bool = True
    """Rerun a drop, and block only if chance cannot explain it. With `false`, one trial a case is
    compared with the last record by the threshold alone."""
    baseline_trials: Trials = 5
    """How many trials of each case `gate record` gathers for a baseline."""
    confirm_trials: Trials = 10
    """Up to how many trials a case is rerun to confirm a drop."""
    significance: Fraction = Fraction(1, 50)
    """The chance of a false alarm that the test of a drop accepts, divided among the categories. A
    lower value asks for stronger proof."""
    max_error_rate: Fraction = Fraction(1, 20)
    """The share of a category's trials that may end in an error, such as an outage. With more, the
    run is `inconclusive`."""
    fail_on: tuple[Warned, ...] = ()
    """What counts as a regression besides, with exit code 1: any of the verdicts `suspect`,
    `no_baseline` and `skipped`, or `broken`, a case that always passed and now always fails."""
    drift_blocks: bool = False
    """Fail a pull request or push even where it is proven that the version before it now does as
    badly for another cause. A schedule, a deploy and a plain `gate check` fail either way."""
    allow_churn: bool = True
    """Let a small drop be only `suspect`, where your own suite shows that a change which is no
    worse flips as many cases. With `false`, every proven drop past the threshold blocks."""
    skip_unchanged: bool | None = None
    """Pass a pull request with no call if its config, prompts, cases, history and workflows are all
    as on main. By default this is on for a model at a public address. Say `true` for a local or
    private one that is not built from this repository. It never applies to an `http` target, or
    where a target, tool or check is your own code."""
    allow_truncated: bool = False
    """Grade a reply that the token limit cut off like any other. By default such a reply fails."""
    scorecard: Scorecard | None = None
    """How trials earn points out of 100: `screen`, `quality`, `repository`, `selection` or weights
    of your own. Points gate only through `min_score`."""

    def limit(self, category: str, name: str) -> Any:
        """Returns the category's own value of one of the `Limits`, or else the general one."""
        of_category = getattr(self.categories.get(category), name, None)
        return getattr(self, name) if of_category is None else of_category

    def is_critical(self, case_id: str) -> bool:
        return _named(case_id, self.critical)

    def is_quarantined(self, case_id: str) -> bool:
        return _named(case_id, self.quarantine)


def _named(case_id: str, patterns: tuple[str, ...]) -> bool:
    return any(case_id == pattern or fnmatchcase(case_id, pattern) for pattern in patterns)


class Budget(Options):
    """A run that reaches a cap ends as inconclusive. Calls and cost include the judge's."""

    calls: AtLeastOne | None = None
    """The most calls that one run may make."""
    cost_usd: Positive | None = None
    """The US dollars after which a run starts no more calls. The target and the judge each need a
    `price`, unless they are well-known models or report their own cost."""
    time_s: Positive | None = None
    """The most seconds that a run's trials may take in all."""
