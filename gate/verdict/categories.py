"""Each category's counts set beside its baseline: what both the reruns and the verdict go by."""

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from math import comb
from statistics import median_low

from gate.model.counts import Counts, Pair, pass_rate
from gate.model.policy import Limits, Policy
from gate.model.records import Record
from gate.model.result import StandIn
from gate.model.suite import ids_by_category
from gate.verdict.evidence import Evidence
from gate.verdict.peaks import Peak
from gate.verdict.plan import Plan
from gate.verdict.statistics import drop, drop_without_flips, p_value_of_drop

# However many categories share the alpha, 5 of 5 turning into 0 of 10 (1 in 3,003) is proof.
STRICTEST_ALPHA = 0.0004


class CategoryEvidence(Record, kw_only=True, dict=True):
    policy: Policy
    limits: Limits
    # The significance level of this category's tests.
    alpha: float
    # Every case that gates, which leaves quarantined ones out.
    counts: dict[str, Counts]
    # Those of them that have moved to another category, and are compared in both.
    moved_out: Collection[str] = ()
    critical: Sequence[str] = ()
    # The cases that are measured on both sides.
    pairs: dict[str, Pair]
    # Those of them that were edited, and what stands in for their baseline.
    edited: dict[str, StandIn]
    # The cases that look worse, of those whose baseline another release graded.
    regraded: Collection[str] = ()
    # Whether it has edited cases that need no comparing, since only the suite changed.
    only_edited: bool = False
    # The base's counts of the others, where it was run.
    control: dict[str, Counts]
    # How many trials needed no repair to end as they did, in the baseline and now.
    unrepaired: Pair | None = None
    # The baseline's pass rate, where it has no cases.
    bare_rate: Fraction | None = None
    peak: Peak | None = None
    # Why its drop is put down to the wording, and whether its distance from the peak is.
    excuse: str = ""
    creep_is_churn: bool = False

    @property
    def threshold(self) -> Fraction:
        return self.limits.threshold or Fraction(0)

    @property
    def baseline_rate(self) -> Fraction | None:
        return pass_rate(p.before for p in self.pairs.values()) if self.pairs else self.bare_rate

    @cached_property
    def drop(self) -> Fraction | None:
        if self.pairs:
            return drop(self.pairs.values())
        rate = pass_rate(self.counts.values())
        return None if self.bare_rate is None or rate is None else self.bare_rate - rate

    @cached_property
    def is_deterministic(self) -> bool:
        """Whether each case has been repeated in the baseline, and none has varied on any side."""
        return all(
            before.trials > 1 and not (before.mixed or now.mixed)
            for before, now in self.pairs.values()
        ) and not any(each.mixed for each in self.control.values())

    @cached_property
    def can_test(self) -> bool:
        """Whether the exact test could prove it if a case broke outright."""
        if not (self.pairs and self.policy.confirm):
            return False
        trials = median_low(pair.before.trials for pair in self.pairs.values())
        return comb(trials + self.policy.confirm_trials, trials) * self.alpha >= 1

    @cached_property
    def p_value(self) -> float | None:
        """Of a drop that is over the threshold, where it can be tested."""
        tested = (self.drop or 0) > self.threshold and self.can_test
        if not tested:
            return None
        with_base = p_value_of_drop(self.pairs_with_base) if self.worse_than_base else 1
        return min(with_base, p_value_of_drop(self.pairs.values()))

    @cached_property
    def pairs_with_base(self) -> list[Pair]:
        """Today's counts beside the base's, or beside the baseline's where the base was not run."""
        return [Pair(self.control.get(i, pair.before), pair.now) for i, pair in self.pairs.items()]

    @cached_property
    def worse_than_base(self) -> bool:
        """By more than the threshold, and provably."""
        pairs = self.pairs_with_base
        return (
            bool(self.control)
            and drop(pairs) > self.threshold
            and p_value_of_drop(pairs) <= self.alpha
        )

    @property
    def rose(self) -> bool:
        """Whether it did provably better than its baseline."""
        swapped = [pair.swapped for pair in self.pairs.values()]
        return drop(swapped) > 0 and p_value_of_drop(swapped) <= self.alpha

    @cached_property
    def peak_pairs(self) -> list[Pair]:
        then = self.peak.counts if self.peak else {}
        return [Pair(then[i], pair.now) for i, pair in self.pairs.items() if i in then]

    @cached_property
    def creep(self) -> Fraction:
        """The drop from the best earlier level, less what luck and trades account for."""
        if self.peak is None:
            return Fraction(0)
        fall = drop(self.peak_pairs)
        if self.creep_is_churn:
            return (
                min(fall - self.peak.traded, drop_without_flips(self.peak_pairs)) - self.peak.luck
            )
        return fall - self.peak.traded - self.peak.luck

    @cached_property
    def unexcused_drop(self) -> Fraction:
        return drop_without_flips(self.pairs_with_base) if self.excuse else self.drop or Fraction(0)

    @property
    def rate(self) -> Fraction | None:
        return pass_rate(each for i, each in self.counts.items() if i not in self.moved_out)

    @property
    def under_floor(self) -> bool:
        floor = self.limits.floor
        return floor is not None and (rate := self.rate) is not None and rate < floor

    @property
    def too_many_errors(self) -> bool:
        """Each case weighs the same, however often it was rerun."""
        shares = [Fraction(c.errors, c.attempts) for c in self.counts.values() if c.errors]
        tried = sum(each.attempts > 0 for each in self.counts.values())
        return sum(shares) > self.policy.max_error_rate * tried


def by_category(plan: Plan, evidence: Evidence) -> dict[str, CategoryEvidence]:
    policy, baseline, groups = plan.policy, plan.baseline, ids_by_category(plan.suite)
    state, before_edit = evidence.control_state, baseline.before_edit if baseline else {}
    unchanged = state == "same" or (plan.same_target and state == "absent")
    stand_ins = {} if unchanged else _stand_ins(before_edit, evidence.control)
    old = {i: each for i, each in baseline.counts.items() if i in plan.regraded} if baseline else {}
    regraded = {i for i, then in old.items() if Pair(then, evidence.counts[i]).worse}
    stand_ins |= {
        i: each for i, each in _stand_ins(old, evidence.control).items() if each[0] == "base"
    }
    before = (baseline.counts if baseline else {}) | {i: c for i, (_, c) in stand_ins.items()}
    if unchanged or plan.same_target:
        before = {i: each for i, each in before.items() if i not in regraded}
    rates = baseline.rates if baseline and plan.scope != "cases" else {}
    waived, moved_out, gathered = baseline.waived if baseline else (), _moved_out(plan), {}
    for category, own in groups.items():
        ids = [*own, *moved_out.get(category, ())]
        counts = {
            i: evidence.counts[i] for i in ids if not (policy.quarantine and plan.is_quarantined(i))
        }
        pairs = {i: Pair(before[i], now) for i, now in counts.items() if i in before and now.trials}
        gathered[category] = CategoryEvidence(
            policy=policy,
            limits=plan.limits(category),
            alpha=alpha_for(len(groups), policy),
            counts=counts,
            moved_out=set(moved_out.get(category, ())),
            critical=sorted(i for i in own if policy.is_critical(i) and i in counts)
            if plan.gating and policy.critical
            else [],
            pairs=pairs,
            edited={i: stand_ins[i][0] for i in pairs if i in stand_ins},
            only_edited=(unchanged and any(i in before_edit for i in own))
            or not regraded.isdisjoint(own),
            regraded=[i for i in own if i in regraded],
            control={
                i: base
                for i in pairs
                if (base := evidence.control.get(i))
                and base.trials
                and i not in stand_ins
                and i not in waived
            },
            unrepaired=_unrepaired(plan, category, pairs, evidence),
            bare_rate=rates.get(category),
            peak=baseline.peaks.get(category) if baseline else None,
        )
    return gathered


def _stand_ins(
    before_edit: Mapping[str, Counts], control: Mapping[str, Counts]
) -> dict[str, tuple[StandIn, Counts]]:
    """What edited cases are compared with."""
    found: dict[str, tuple[StandIn, Counts]] = {}
    for case_id, old in before_edit.items():
        if (base := control.get(case_id)) and base.trials:
            found[case_id] = "base", base
        elif old.trials:
            found[case_id] = "old_rate", old
    return found


def _moved_out(plan: Plan) -> dict[str, list[str]]:
    """By their former category. A move to a laxer one is no way round the threshold."""
    if not (plan.baseline and (then := plan.baseline.latest.suite)):
        return {}
    former = plan.baseline.former_ids
    moved = {
        i: then[former[i]]
        for i, entry in plan.suite.items()
        if i in former and then[former[i]].category != entry.category
    }
    return ids_by_category(moved)


def _unrepaired(
    plan: Plan, category: str, pairs: dict[str, Pair], evidence: Evidence
) -> Pair | None:
    then = plan.baseline.latest.results.get(category) if plan.baseline else None
    if not (evidence.repaired and pairs and then and then.trials and then.pass_rate is not None):
        return None
    first_tries = then.pass_rate if then.first_try_pass_rate is None else then.first_try_pass_rate
    repaired_then = round((then.pass_rate - first_tries) * then.trials)
    trials = sum(pair.now.trials for pair in pairs.values())
    repaired = sum(evidence.repaired.get(i, 0) for i in pairs)
    return Pair(Counts(then.trials - repaired_then, then.trials), Counts(trials - repaired, trials))


def alpha_for(categories: int, policy: Policy) -> float:
    """The significance level of one category."""
    overall = float(policy.significance)
    return min(overall, max(overall / categories, STRICTEST_ALPHA))
