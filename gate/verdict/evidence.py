"""One category's counts set beside its baseline: what both reruns and the verdict go by."""

from collections.abc import Mapping
from fractions import Fraction

from gate.model.counts import Counts, Pair, pass_rate
from gate.model.policy import Policy
from gate.model.records import Record
from gate.model.suite import Suite, ids_by_category
from gate.verdict.baseline import Baseline, Peak
from gate.verdict.statistics import drop


class Evidence(Record):
    policy: Policy
    # Every case that gates, which leaves quarantined ones out.
    counts: dict[str, Counts]
    # Those of them that are unchanged and measured on both sides.
    pairs: dict[str, Pair]
    # The baseline's pass rate, where it has no cases.
    bare_rate: Fraction | None
    peak: Peak | None

    @property
    def drop(self) -> Fraction | None:
        if self.pairs:
            return drop(self.pairs.values())
        rate = pass_rate(self.counts.values())
        return None if self.bare_rate is None or rate is None else self.bare_rate - rate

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
        if self.policy.floor is None:
            return False
        rate = pass_rate(self.counts.values())
        return rate is not None and rate < self.policy.floor

    @property
    def too_many_errors(self) -> bool:
        errors = sum(each.errors for each in self.counts.values())
        attempts = sum(each.attempts for each in self.counts.values())
        return errors > self.policy.max_error_rate * attempts


def gather(
    suite: Suite, counts: Mapping[str, Counts], baseline: Baseline | None, policy: Policy
) -> dict[str, Evidence]:
    before = baseline.counts if baseline else {}
    gathered = {}
    for category, ids in ids_by_category(suite).items():
        gating = {i: counts[i] for i in ids if not policy.is_quarantined(i)}
        gathered[category] = Evidence(
            policy.for_category(category),
            gating,
            {i: Pair(before[i], now) for i, now in gating.items() if i in before and now.trials},
            baseline.rates.get(category) if baseline else None,
            baseline.peaks.get(category) if baseline else None,
        )
    return gathered
