"""What a run is to measure and what it is held to: all that is known before the first call."""

from collections.abc import Mapping, Sequence
from typing import Literal

from gate.model.counts import Counts
from gate.model.policy import Limits, MetricLimits, Policy, Warned
from gate.model.records import Record
from gate.model.result import Mode, Outcome
from gate.model.snapshots import Snapshot
from gate.model.suite import Suite
from gate.verdict.baseline import Baseline, MetricPlan
from gate.verdict.marks import Marks

_NO_MARKS: Marks[Counts] = Marks()


class Plan(Record, kw_only=True):
    suite: Suite
    policy: Policy
    # The trials of each case that are needed whatever the results.
    opening: dict[str, int]
    baseline: Baseline | None = None
    metrics: dict[str, MetricPlan] = {}
    # A `run`, or a shard, is only reported: it has no baseline, limits or reruns.
    mode: Mode = "check"
    # A part of the suite says nothing about the rest, nor some cases about their category's rate.
    scope: Literal["suite", "categories", "cases"] = "suite"
    accepting: bool = False
    # A scheduled run is stored even if it regressed, though then never as a baseline.
    scheduled: bool = False
    # Verdicts that fail this run besides those that the policy names.
    also_fail_on: tuple[Warned, ...] = ()
    # A change under review, or a push of one, is not to blame for drift. A deploy still stops.
    judges_change: bool = False
    # The options say all about the target, and they are those of the baseline.
    same_target: bool = False
    # The target runs the user's code, which may not work in a checkout of the base.
    runs_code: bool = False
    # Critical cases whose own input or checks were edited.
    edited_critical: frozenset[str] = frozenset()
    # For cases that may now be repaired more often than in the baseline: how often they might then.
    allowed_repairs: dict[str, int] = {}
    # The cases that this release may grade unlike the one that recorded the baseline.
    regraded: frozenset[str] = frozenset()
    # The runs before this one, for its trend.
    recent: Sequence[Snapshot] = ()

    @property
    def gating(self) -> bool:
        return self.mode != "run"

    @property
    def marks(self) -> Marks[Counts]:
        return self.baseline.marks if self.baseline else _NO_MARKS

    @property
    def forgives_drift(self) -> bool:
        return self.judges_change and not self.policy.drift_blocks

    def is_quarantined(self, case_id: str) -> bool:
        """A new name does not take a case into quarantine."""
        if not self.policy.quarantine:
            return False
        former = self.marks.former_ids.get(case_id, case_id)
        return self.policy.is_quarantined(case_id) and self.policy.is_quarantined(former)

    def is_critical(self, case_id: str) -> bool:
        if not (self.gating and self.policy.critical):
            return False
        return self.policy.is_critical(case_id) and not self.is_quarantined(case_id)

    def fails_on(self, outcome: Outcome | Literal["broken"]) -> bool:
        """Whether a verdict that would only warn was told to fail the build."""
        if not self.gating or (outcome, self.mode) == ("no_baseline", "record"):
            return False
        return outcome in self.policy.fail_on + self.also_fail_on

    def limits(self, category: str) -> Limits:
        names = Limits.__struct_fields__ if self.gating else ()
        unmeasurable = ("floor", "min_score") if self.scope == "cases" else ()
        return Limits(
            **{
                name: self.policy.limit(category, name)
                for name in names
                if name not in unmeasurable
            }
        )

    def metric_limits(self, name: str) -> MetricLimits | None:
        """None for a metric that is only shown."""
        return self.policy.metrics.get(name) if self.gating else None


def opening_trials(
    suite: Suite, least: int, recording: bool, policy: Policy, pooled: Mapping[str, Counts]
) -> dict[str, int]:
    """A record makes up a full baseline, together with the `pooled` trials that it adds to."""
    wanted = policy.baseline_trials if recording and policy.confirm else 1
    return {i: max(least, wanted - pooled.get(i, Counts()).trials) for i in suite}
