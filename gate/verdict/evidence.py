"""A run's counts set beside its baseline: what both the reruns and the verdict go by."""

from collections.abc import Mapping
from fractions import Fraction
from math import comb
from statistics import median_low

from gate.model.counts import Counts, Pair, added_up, pass_rate
from gate.model.policy import Limits, Policy
from gate.model.records import Record
from gate.model.snapshots import Summary
from gate.model.suite import ids_by_category
from gate.verdict.baseline import Peak
from gate.verdict.plan import Plan
from gate.verdict.statistics import drop, p_value_of_drop

# However many categories share the alpha, 5 of 5 turning into 0 of 10 (1 in 3,003) is proof.
STRICTEST_ALPHA = 0.0004


class Evidence(Record, kw_only=True):
    """All that was measured."""

    counts: Mapping[str, Counts]
    summaries: Mapping[str, Summary] = {}
    # The base's own target, run now on today's cases.
    control: Mapping[str, Counts] = {}
    halted: bool = False


class CategoryEvidence(Record, kw_only=True):
    policy: Policy
    limits: Limits
    # The significance level of this category's tests.
    alpha: float
    # Every case that gates, which leaves quarantined ones out.
    counts: dict[str, Counts]
    critical: list[str]
    # The cases that are unchanged and measured on both sides.
    pairs: dict[str, Pair]
    control: Mapping[str, Counts]
    # The baseline's pass rate, where it has no cases.
    bare_rate: Fraction | None
    peak: Peak | None

    @property
    def threshold(self) -> Fraction:
        return self.limits.threshold or Fraction(0)

    @property
    def baseline_rate(self) -> Fraction | None:
        return pass_rate(p.before for p in self.pairs.values()) if self.pairs else self.bare_rate

    @property
    def drop(self) -> Fraction | None:
        if self.pairs:
            return drop(self.pairs.values())
        rate = pass_rate(self.counts.values())
        return None if self.bare_rate is None or rate is None else self.bare_rate - rate

    @property
    def can_test(self) -> bool:
        """Whether the exact test could prove it if a case broke outright."""
        if not (self.pairs and self.policy.confirm):
            return False
        trials = median_low(pair.before.trials for pair in self.pairs.values())
        return comb(trials + self.policy.confirm_trials, trials) * self.alpha >= 1

    @property
    def p_value(self) -> float | None:
        """Of a drop that is over the threshold, where it can be tested."""
        tested = (self.drop or 0) > self.threshold and self.can_test
        return p_value_of_drop(self.pairs.values()) if tested else None

    @property
    def rose(self) -> bool:
        """Whether it did provably better than its baseline."""
        swapped = [pair.swapped for pair in self.pairs.values()]
        return drop(swapped) > 0 and p_value_of_drop(swapped) <= self.alpha

    @property
    def peak_pairs(self) -> list[Pair]:
        then = self.peak.counts if self.peak else {}
        return [Pair(then[i], pair.now) for i, pair in self.pairs.items() if i in then]

    @property
    def creep(self) -> Fraction:
        """The drop from the best earlier level, less what luck may have added to that level."""
        return drop(self.peak_pairs) - self.peak.luck if self.peak else Fraction(0)

    @property
    def under_floor(self) -> bool:
        if self.limits.floor is None:
            return False
        rate = pass_rate(self.counts.values())
        return rate is not None and rate < self.limits.floor

    @property
    def too_many_errors(self) -> bool:
        total = added_up(self.counts.values())
        return total.errors > self.policy.max_error_rate * total.attempts


def by_category(plan: Plan, evidence: Evidence) -> dict[str, CategoryEvidence]:
    policy, baseline, groups = plan.policy, plan.baseline, ids_by_category(plan.suite)
    before = baseline.counts if baseline else {}
    rates = baseline.rates if baseline and plan.scope != "cases" else {}
    gathered = {}
    for category, ids in groups.items():
        counts = {i: evidence.counts[i] for i in ids if not policy.is_quarantined(i)}
        gathered[category] = CategoryEvidence(
            policy=policy,
            limits=plan.limits(category),
            alpha=alpha_for(len(groups), policy),
            counts=counts,
            critical=sorted(filter(policy.is_critical, counts)) if plan.gating else [],
            pairs={
                i: Pair(before[i], now) for i, now in counts.items() if i in before and now.trials
            },
            control=evidence.control,
            bare_rate=rates.get(category),
            peak=baseline.peaks.get(category) if baseline else None,
        )
    return gathered


def alpha_for(categories: int, policy: Policy) -> float:
    """The significance level of one category."""
    overall = float(policy.significance)
    return min(overall, max(overall / categories, STRICTEST_ALPHA))
