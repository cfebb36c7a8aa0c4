"""A measure is a category's pass rate or a metric's mean: its cases' samples beside their marks,
and its limits. Both the reruns and the verdict go by it."""

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Generic

from gate.model.counts import Pair, S
from gate.model.policy import Policy
from gate.model.records import Record
from gate.model.result import StandIn
from gate.verdict.marks import Peak
from gate.verdict.series import Series

# However many categories share the alpha, 5 of 5 turning into 0 of 10 (1 in 3,003) is proof.
STRICTEST_ALPHA = 0.0004
NO_LIMIT = Fraction(1)
# Churn never excuses more than this share of a measure's cases, or else this many.
_MOST_CHURN, _MOST_CHURN_CASES = Fraction(1, 8), 2


class Measure(Record, Generic[S], kw_only=True, dict=True):
    series: Series[S]
    policy: Policy
    # How far its mean may drop, and how low it may go.
    threshold: Fraction
    floor: Fraction | None = None
    # The significance level of its tests, and how many measures of its kind chance could hit.
    alpha: float
    rivals: int = 1
    # Whether the target may differ from the baseline's.
    changed: bool = True
    # Every case that gates, which leaves quarantined ones out.
    samples: dict[str, S]
    # Those of them that must pass every trial.
    critical: Sequence[str] = ()
    # The cases that are measured on both sides.
    pairs: dict[str, Pair[S]]
    # Those of them whose mark is not their own from the history, and what stands in for it.
    stand_ins: dict[str, StandIn] = {}
    # The cases whose mark was set aside, since another release graded it and they look worse.
    regraded: Collection[str] = ()
    # Whether it has cases that need no comparing, since only the suite or its grading changed.
    only_edited: bool = False
    # The base's samples of the other cases, where it was run.
    on_base: dict[str, S] = {}
    # The same, of the cases on which a fall of the base is proven not to be the change's doing.
    drift: dict[str, S] = {}
    # The cases that crash, leak or have lost their answer. Churn explains none of that.
    inexcusable: Collection[str] = ()
    # The baseline's mean, where it has no cases.
    bare_mean: Fraction | None = None
    peak: Peak[S] | None = None
    # Why its drop is put down to churn, and how much of the drop and of the creep is.
    excuse: str = ""
    excused_drop: Fraction = Fraction(0)
    excused_creep: Fraction = Fraction(0)
    # Whether the change itself broke some of the cases of that creep.
    adds_to_creep: bool = False

    @property
    def is_gated(self) -> bool:
        return self.threshold < NO_LIMIT or self.floor is not None

    @property
    def mean(self) -> Fraction | None:
        return self.series.mean(self.samples.values())

    @property
    def baseline_mean(self) -> Fraction | None:
        if not self.pairs:
            return self.bare_mean
        return self.series.mean(pair.before for pair in self.pairs.values())

    @property
    def base_mean(self) -> Fraction | None:
        """The base's mean. On the compared cases, where the base was run."""
        if not self.on_base:
            return None
        return self.series.mean(pair.before for pair in self.pairs_with_base.values())

    @cached_property
    def drop(self) -> Fraction:
        """The fall of the mean from the baseline's. It is 0 where nothing is compared."""
        if self.pairs:
            return self.series.drop(self.pairs.values())
        before, now = self.bare_mean, self.mean
        return Fraction(0) if before is None or now is None else before - now

    @property
    def is_compared(self) -> bool:
        return self.baseline_mean is not None and bool(self.pairs or self.mean is not None)

    @property
    def unexcused_drop(self) -> Fraction:
        return self.drop - self.excused_drop

    @cached_property
    def can_test(self) -> bool:
        if not (self.pairs and self.policy.confirm):
            return False
        return self.series.can_prove(self.pairs.values(), self.policy.confirm_trials, self.alpha)

    def has_inexcusable(self, pairs: Mapping[str, Pair[S]]) -> bool:
        return any(pairs[i].worse for i in self.inexcusable if i in pairs)

    def may_be_churn(self, pairs: Mapping[str, Pair[S]]) -> bool:
        """Whether this drop lies within what a change that is no worse can be excused."""
        if not (self.policy.allow_churn and self.threshold) or self.has_inexcusable(pairs):
            return False
        return is_within_churn(self.series.lost(pairs.values()), len(pairs))

    def chance(self, pairs: Mapping[str, Pair[S]], changed: bool) -> float:
        """Returns the p-value of a drop between two targets, which may have `changed`."""
        return self.series.p_value(pairs.values(), changed and self.may_be_churn(pairs))

    @cached_property
    def p_value(self) -> float | None:
        """The chance of the drop if nothing got worse. Of a drop that is over the threshold, where
        it can be tested."""
        if not (self.drop > self.threshold and self.can_test):
            return None
        sides = [self.pairs, self.pairs_with_base] if self.worse_than_base else [self.pairs]
        return min(self.chance(pairs, self.changed) for pairs in sides)

    def beside(self, base: Mapping[str, S]) -> dict[str, Pair[S]]:
        """Returns today's samples beside these of the base, and beside their marks where it has
        none."""
        if not base:
            return self.pairs
        return {i: Pair(base.get(i, pair.before), pair.now) for i, pair in self.pairs.items()}

    @cached_property
    def pairs_with_base(self) -> dict[str, Pair[S]]:
        return self.beside(self.on_base)

    @cached_property
    def own_pairs(self) -> dict[str, Pair[S]]:
        """What the change itself has done, once proven drift is taken out."""
        return self.beside(self.drift)

    @property
    def has_drifted(self) -> bool:
        """Whether proven drift alone takes it past the threshold."""
        return self.drop - self.series.drop(self.own_pairs.values()) > self.threshold

    def is_worse_than(self, base: Mapping[str, S]) -> bool:
        """Whether today's samples are worse than these: by more than the threshold, and
        provably."""
        pairs = self.beside(base)
        is_over = self.series.drop(pairs.values()) > self.threshold
        return is_over and self.chance(pairs, self.changed) <= self.alpha

    @cached_property
    def worse_than_base(self) -> bool:
        return bool(self.on_base) and self.is_worse_than(self.on_base)

    @property
    def rose(self) -> bool:
        """Whether it did provably better than its baseline."""
        swapped = [pair.swapped for pair in self.pairs.values()]
        return self.series.drop(swapped) > 0 and self.series.p_value(swapped) <= self.alpha

    @cached_property
    def peak_pairs(self) -> dict[str, Pair[S]]:
        then = self.peak.samples if self.peak else {}
        return {i: Pair(then[i], pair.now) for i, pair in self.pairs.items() if i in then}

    @cached_property
    def creep(self) -> Fraction:
        """The drop from the peak, less what luck, trades and churn account for."""
        if self.peak is None:
            return Fraction(0)
        fall = self.series.drop(self.peak_pairs.values())
        return fall - self.peak.traded - self.peak.luck - self.excused_creep

    @property
    def under_floor(self) -> bool:
        return self.floor is not None and (mean := self.mean) is not None and mean < self.floor

    @property
    def errors(self) -> int:
        return sum(each.errors for each in self.samples.values())

    @property
    def too_many_errors(self) -> bool:
        """Whether errors leave too little to judge by. Each case weighs the same, however often it
        was rerun."""
        tried = [each for each in self.samples.values() if each.attempts]
        shares = [Fraction(each.errors, each.attempts) for each in tried if each.errors]
        return sum(shares) > self.policy.max_error_rate * len(tried)


def alpha_for(measures: int, policy: Policy) -> float:
    """Returns the significance level of one of that many measures."""
    overall = float(policy.significance)
    return min(overall, max(overall / measures, STRICTEST_ALPHA))


def is_within_churn(lost: Fraction | int, cases: int) -> bool:
    """Whether a change that is no worse may be excused for losing so many of so many cases."""
    return lost <= _MOST_CHURN_CASES or lost <= _MOST_CHURN * cases
