"""What a run is to measure and what it is held to: all that is known before the first call."""

from collections.abc import Mapping, Sequence
from typing import Literal

from gate.model.cases import Suite
from gate.model.counts import Counts
from gate.model.policy import Limits, MetricLimits, Policy, Warned
from gate.model.records import Record
from gate.model.result import Mode, Outcome
from gate.model.snapshots import Snapshot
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
    # For each case with a `label` check, its class.
    classes: dict[str, str] = {}
    # A `run`, or a shard, is only reported: it has no baseline, limits or reruns.
    mode: Mode = "check"
    # A part of the suite says nothing about the rest, nor some cases about their category's rate.
    # The base's cases are only compared: floors and the like are for today's.
    scope: Literal["suite", "categories", "cases", "base"] = "suite"
    accepting: bool = False
    # Whether it is stored even if it regressed, though then never as a baseline. Of pushes, only
    # those are that show something new.
    scheduled: bool = False
    pushed: bool = False
    # Verdicts that fail this run besides those that the policy names.
    also_fail_on: tuple[Warned, ...] = ()
    # The runs before this one, for its trend.
    recent: Sequence[Snapshot] = ()

    # The change

    # A change under review, or a push of one, is not to blame for drift. A deploy still stops.
    judges_change: bool = False
    # It adds the config, so that there can be nothing to compare with.
    adds_gate: bool = False
    # The options say all about the target, and they are those of the baseline.
    same_target: bool = False
    # Nothing that the replies depend on has changed, so new and edited cases need no comparing.
    only_suite: bool = False
    # There is a base to give a mark to the cases that have none in the history.
    has_base: bool = False
    # The target runs the user's code, which may not work in a checkout of the base.
    runs_code: bool = False
    # It changes packages that the base borrows, where no history says how the base did without.
    lends_packages: bool = False
    # The cases that a run of main has seen fail since the baseline. None if none has regressed.
    failing_on_main: frozenset[str] | None = None

    # Its edits to the suite

    # The base's cases, to which it is held as well. Those that it edited or removed have other ids.
    exam: "Plan | None" = None
    # For each of those other ids, the id that the case had.
    originals: dict[str, str] = {}
    # The edited cases whose old version is in the exam, so that the base may lower their mark.
    examined: frozenset[str] = frozenset()
    # For each case whose `expected` has a new value, the id of its old version.
    new_answers: dict[str, str] = {}
    # By category, the base's cases that the exam should have, but that cannot be run.
    unexamined: dict[str, list[str]] = {}
    # Critical cases whose own input or checks were edited.
    edited_critical: frozenset[str] = frozenset()
    # For cases that may now be repaired more often than in the baseline: how often they might then.
    allowed_repairs: dict[str, int] = {}
    # The cases that this release may grade unlike the one that recorded the baseline.
    regraded: frozenset[str] = frozenset()

    @property
    def gating(self) -> bool:
        return self.mode != "run"

    @property
    def exams(self) -> list["Plan"]:
        """Today's cases, and then the base's if they are others."""
        return [self, self.exam] if self.exam else [self]

    @property
    def marks(self) -> Marks[Counts]:
        return self.baseline.marks if self.baseline else _NO_MARKS

    @property
    def forgives_drift(self) -> bool:
        return self.judges_change and not self.policy.drift_blocks

    def category_of(self, case_id: str) -> str:
        return next(each.suite[case_id].category for each in self.exams if case_id in each.suite)

    def is_quarantined(self, case_id: str) -> bool:
        """Whether the case is run but not gated. A new name does not take a case into
        quarantine."""
        if not self.policy.quarantine:
            return False
        former = self.marks.former_ids.get(case_id, case_id)
        return self.policy.is_quarantined(case_id) and self.policy.is_quarantined(former)

    def is_critical(self, case_id: str) -> bool:
        if not (self.gating and self.policy.critical) or self.scope == "base":
            return False
        return self.policy.is_critical(case_id) and not self.is_quarantined(case_id)

    def fails_on(self, outcome: Outcome | Literal["broken"]) -> bool:
        """Whether a verdict was told to count as a regression."""
        if not self.gating or (outcome, self.mode) == ("no_baseline", "record"):
            return False
        return outcome in self.policy.fail_on + self.also_fail_on

    def limits(self, category: str) -> Limits:
        if self.scope == "base":
            return Limits(threshold=self.policy.limit(category, "threshold"))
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
        """Returns the metric's limits, or None if it is only shown."""
        return self.policy.metrics.get(name) if self.gating else None


def opening_trials(
    suite: Suite, least: int, recording: bool, policy: Policy, pooled: Mapping[str, Counts]
) -> dict[str, int]:
    """Returns how many trials each case gets at first. A record makes up a full baseline, together
    with the `pooled` trials that it adds to."""
    wanted = policy.baseline_trials if recording and policy.confirm else 1
    return {i: max(least, wanted - pooled.get(i, Counts()).trials) for i in suite}
