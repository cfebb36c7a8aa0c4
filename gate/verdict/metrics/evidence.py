"""Each metric's scores set beside its baseline: what both the reruns and the verdict go by."""

from collections.abc import Collection, Mapping
from fractions import Fraction

from gate.model.metrics import TOLERANCE, Scores, mean_score
from gate.model.policy import MetricLimits, Policy
from gate.model.records import Record
from gate.model.result import StandIn
from gate.verdict.categories import alpha_for
from gate.verdict.evidence import Evidence
from gate.verdict.metrics.baseline import MetricPlan
from gate.verdict.metrics.statistics import (
    ScorePair,
    mean_drop,
    p_value_of_churn,
    p_value_of_sampling,
)
from gate.verdict.plan import Plan


class MetricEvidence(Record, kw_only=True):
    metric: MetricPlan
    policy: Policy
    gated: bool
    max_drop: Fraction | None
    floor: Fraction | None
    # The significance level of this metric's tests.
    alpha: float
    # Whether the target may differ from the baseline's.
    changed: bool
    # Every case that gates, which leaves quarantined ones out.
    scores: dict[str, Scores]
    # The cases that are scored on both sides.
    pairs: dict[str, ScorePair]
    # Those of them that were edited, and what stands in for their baseline.
    edited: dict[str, StandIn]
    # Whether it has edited cases that need no comparing, since only the suite changed.
    only_edited: bool
    # The base's scores of the others, where it was run.
    control: dict[str, Scores]

    def mean(self) -> float | None:
        return mean_score(self.scores.values())

    def drop(self) -> float:
        return mean_drop(self.pairs.values())

    def exceeds(self, drop: float) -> bool:
        return self.max_drop is not None and drop > self.max_drop + TOLERANCE

    def under_floor(self) -> bool:
        mean = self.mean()
        return self.floor is not None and mean is not None and mean < self.floor - TOLERANCE

    def peak_pairs(self) -> list[ScorePair]:
        then = self.metric.peak.scores if self.metric.peak else {}
        return [ScorePair(then[i], pair.now) for i, pair in self.pairs.items() if i in then]

    def creep(self) -> float:
        """The drop from the best earlier level, less what luck and trades account for."""
        peak = self.metric.peak
        return mean_drop(self.peak_pairs()) - peak.luck - peak.traded if peak else 0.0

    def pairs_with_base(self) -> list[ScorePair]:
        """Today's scores beside the base's, or beside the baseline's where the base was not run."""
        return [ScorePair(self.control.get(i, p.before), p.now) for i, p in self.pairs.items()]

    def p_value(self, pairs: Collection[ScorePair], changed: bool) -> float:
        """Another wording moves scores both ways, which more trials of a case cannot even out."""
        churns = changed and self.policy.allow_churn and self.max_drop != 0 and len(pairs) > 1
        return max(p_value_of_sampling(pairs), p_value_of_churn(pairs) if churns else 0)

    def worse_than_base(self) -> bool:
        """By more than `max_drop`, and provably."""
        pairs = self.pairs_with_base()
        return (
            bool(self.control)
            and self.exceeds(mean_drop(pairs))
            and self.p_value(pairs, self.changed) <= self.alpha
        )

    def rose(self) -> bool:
        swapped = [ScorePair(now, before) for before, now in self.pairs.values()]
        return p_value_of_sampling(swapped) <= self.alpha

    def too_many_errors(self) -> bool:
        """Each case weighs the same, however often it was rerun."""
        tried = [each for each in self.scores.values() if each.trials or each.errors]
        shares = [Fraction(each.errors, each.trials + each.errors) for each in tried if each.errors]
        return sum(shares) > self.policy.max_error_rate * len(tried)


def gather(plan: Plan, evidence: Evidence, name: str, at_worst: bool = False) -> MetricEvidence:
    """`at_worst`, every trial that met an error scores 0."""
    metric, state = plan.metrics[name], evidence.control_state
    limits: MetricLimits | None = plan.policy.metrics.get(name) if plan.gating else None
    scores = {
        i: each.errors_as_zeros if at_worst else each
        for i, each in evidence.scores[name].items()
        if not plan.is_quarantined(i)
    }
    base = _control(plan, evidence, name)
    unchanged = state == "same" or (plan.same_target and state == "absent")
    stand_ins = {} if unchanged else _stand_ins(metric.before_edit, base)
    before = metric.before | {i: each for i, (_, each) in stand_ins.items()}
    pairs = {
        i: ScorePair(before[i], now) for i, now in scores.items() if i in before and now.trials
    }
    is_whole = metric.cases.keys() <= plan.suite.keys()
    return MetricEvidence(
        metric=metric,
        policy=plan.policy,
        gated=limits is not None,
        max_drop=limits.max_drop if limits else None,
        # Some of a metric's cases say nothing about the mean of all.
        floor=limits.floor if limits and is_whole else None,
        # Halved, since the drop and the creep are both tested.
        alpha=alpha_for(2 * max(1, len(plan.policy.metrics)), plan.policy),
        changed=not (plan.same_target or state == "same"),
        scores=scores,
        pairs=pairs,
        edited={i: stand_ins[i][0] for i in pairs if i in stand_ins},
        only_edited=unchanged and any(i in metric.before_edit for i in scores),
        control={
            i: base[i] for i in pairs if i in base and not (i in stand_ins or i in metric.waived)
        },
    )


def _control(plan: Plan, evidence: Evidence, name: str) -> dict[str, Scores]:
    """A base that lacks a built or ignored file may still pass every case, since a float does.
    So code that scores under half of what it did is taken to be broken."""
    base = {i: each for i, each in evidence.control_scores.get(name, {}).items() if each.trials}
    if not plan.runs_code:
        return base
    then = plan.metrics[name].before | plan.metrics[name].before_edit
    known = [i for i in base if i in then]
    is_broken = 2 * sum(base[i].mean for i in known) < sum(then[i].mean for i in known)
    return {} if is_broken else base


def _stand_ins(
    before_edit: Mapping[str, Scores], base: Mapping[str, Scores]
) -> dict[str, tuple[StandIn, Scores]]:
    """What edited cases are compared with."""
    return {
        i: ("base", base[i]) if i in base else ("old_rate", old)
        for i, old in before_edit.items()
        if i in base or old.trials
    }
