"""A measure is a category's pass rate or a metric's mean: its cases' samples beside their marks,
and its limits. Both the reruns and the verdict go by it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, Generic

from gate.model.counts import Counts, Pair, S
from gate.model.metrics import Scores
from gate.model.policy import Policy
from gate.model.records import Record
from gate.model.result import StandIn
from gate.model.suite import ids_by_category
from gate.verdict.evidence import Evidence
from gate.verdict.levels import Peak
from gate.verdict.marks import Marks
from gate.verdict.plan import Plan
from gate.verdict.series import PASS_RATES, MetricScores, Series

# However many categories share the alpha, 5 of 5 turning into 0 of 10 (1 in 3,003) is proof.
STRICTEST_ALPHA = 0.0004
_NO_LIMIT = Fraction(1)


class Measure(Record, Generic[S], kw_only=True, dict=True):
    series: Series[S]
    policy: Policy
    # How far its mean may drop, and how low it may go.
    threshold: Fraction
    floor: Fraction | None = None
    # The significance level of its tests.
    alpha: float
    # Whether the target may differ from the baseline's.
    changed: bool = True
    # Every case that gates, which leaves quarantined ones out.
    samples: dict[str, S]
    # Those of them that have moved to another category, and are compared in both.
    moved_out: Collection[str] = ()
    # Those of them that must pass every trial.
    critical: Sequence[str] = ()
    # The cases that are measured on both sides.
    pairs: dict[str, Pair[S]]
    # Those of them whose mark is not their own from the history, and what stands in for it.
    stand_ins: dict[str, StandIn] = {}
    # The cases that look worse, of those whose mark another release graded.
    regraded: Collection[str] = ()
    # Whether it has cases that need no comparing, since only the suite or its grading changed.
    only_edited: bool = False
    # The base's samples of the other cases, where it was run.
    control: dict[str, S] = {}
    # The baseline's mean, where it has no cases.
    bare_mean: Fraction | None = None
    peak: Peak[S] | None = None
    # Why its drop is put down to churn, and how much of the drop and of the creep is.
    excuse: str = ""
    excused_drop: Fraction = Fraction(0)
    excused_creep: Fraction = Fraction(0)

    @property
    def is_gated(self) -> bool:
        return self.threshold < _NO_LIMIT or self.floor is not None

    @property
    def mean(self) -> Fraction | None:
        return self.series.mean(each for i, each in self.samples.items() if i not in self.moved_out)

    @property
    def baseline_mean(self) -> Fraction | None:
        if not self.pairs:
            return self.bare_mean
        return self.series.mean(pair.before for pair in self.pairs.values())

    @property
    def base_mean(self) -> Fraction | None:
        """On the compared cases, where the base was run."""
        if not self.control:
            return None
        return self.series.mean(pair.before for pair in self.pairs_with_base.values())

    @cached_property
    def drop(self) -> Fraction:
        """It is 0 where nothing is compared."""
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

    def chance(self, pairs: Collection[Pair[S]], changed: bool) -> float:
        """The p-value of a drop between two targets, which may have `changed`."""
        return self.series.p_value(
            pairs, changed and self.policy.allow_churn and self.threshold > 0
        )

    @cached_property
    def p_value(self) -> float | None:
        """Of a drop that is over the threshold, where it can be tested."""
        if not (self.drop > self.threshold and self.can_test):
            return None
        sides = [self.pairs, self.pairs_with_base] if self.worse_than_base else [self.pairs]
        return min(self.chance(pairs.values(), self.changed) for pairs in sides)

    @cached_property
    def pairs_with_base(self) -> dict[str, Pair[S]]:
        """Today's samples beside the base's, or beside their marks where the base was not run."""
        return {i: Pair(self.control.get(i, p.before), p.now) for i, p in self.pairs.items()}

    @cached_property
    def worse_than_base(self) -> bool:
        """By more than the threshold, and provably."""
        pairs = self.pairs_with_base.values()
        return (
            bool(self.control)
            and self.series.drop(pairs) > self.threshold
            and self.chance(pairs, self.changed) <= self.alpha
        )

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
        """Each case weighs the same, however often it was rerun."""
        tried = [each for each in self.samples.values() if each.attempts]
        shares = [Fraction(each.errors, each.attempts) for each in tried if each.errors]
        return sum(shares) > self.policy.max_error_rate * len(tried)


def category_measures(plan: Plan, evidence: Evidence) -> dict[str, Measure[Counts]]:
    groups, moved_out = ids_by_category(plan.suite), _moved_out(plan)
    rates = plan.baseline.rates if plan.baseline and plan.scope != "cases" else {}
    return {
        name: _measure(
            plan,
            evidence,
            PASS_RATES,
            plan.marks,
            _gating(plan, evidence.counts, [*ids, *moved_out.get(name, ())]),
            evidence.control,
            threshold=plan.limits(name).threshold or Fraction(0),
            floor=plan.limits(name).floor,
            alpha=alpha_for(len(groups), plan.policy),
            moved_out=set(moved_out.get(name, ())),
            critical=sorted(filter(plan.is_critical, ids)),
            bare_mean=rates.get(name),
            peak=plan.marks.peaks.get(name),
        )
        for name, ids in groups.items()
    }


def metric_measures(plan: Plan, evidence: Evidence) -> dict[str, Measure[Scores]]:
    """Of the metrics that this run has cases of, and those that are gated but have none left."""
    measures = {}
    for name, metric in plan.metrics.items():
        is_run = any(i in plan.suite for i in (*metric.cases, *metric.lost))
        if not (is_run or (plan.gating and not metric.cases)):
            continue
        limits, scores = plan.metric_limits(name), evidence.scores[name]
        # Some of a metric's cases say nothing about the mean of all.
        is_whole = metric.cases.keys() <= plan.suite.keys()
        measures[name] = _measure(
            plan,
            evidence,
            MetricScores(name),
            metric.marks,
            _gating(plan, scores, scores),
            evidence.control_scores.get(name, {}),
            threshold=_NO_LIMIT if not limits or limits.max_drop is None else limits.max_drop,
            floor=limits.floor if limits and is_whole else None,
            # Halved, since the drop and the creep are both tested.
            alpha=alpha_for(2 * max(1, len(plan.policy.metrics)), plan.policy),
            peak=metric.marks.peaks.get(name),
        )
    return measures


def _gating(plan: Plan, samples: Mapping[str, S], ids: Iterable[str]) -> dict[str, S]:
    return {i: samples[i] for i in ids if not plan.is_quarantined(i)}


def _measure(
    plan: Plan,
    evidence: Evidence,
    series: Series[S],
    marks: Marks[S],
    samples: dict[str, S],
    control: Mapping[str, S],
    **limits: Any,
) -> Measure[S]:
    state = evidence.control_state
    unchanged = state == "same" or (plan.same_target and state == "absent")
    base = {i: each for i in samples if (each := control.get(i)) and each.trials}
    if plan.runs_code and series is not PASS_RATES:
        base = _working(series, marks, base)
    old = {i: marks.before[i] for i in samples if i in marks.before}
    regraded = [i for i in old if i in plan.regraded and Pair(old[i], samples[i]).worse]
    stand_ins: dict[str, StandIn] = {}
    for case_id in samples if not unchanged else ():
        if case_id in base and (case_id in marks.before_edit or case_id in plan.regraded):
            old[case_id], stand_ins[case_id] = base[case_id], "base"
        elif marks.before_edit.get(case_id, series.empty).trials:
            old[case_id], stand_ins[case_id] = marks.before_edit[case_id], "old_rate"
    spared = set(regraded) if unchanged or plan.same_target else ()
    pairs = {
        i: Pair(old[i], now)
        for i, now in samples.items()
        if i in old and now.trials and i not in spared
    }
    return Measure(
        series=series,
        policy=plan.policy,
        changed=not (plan.same_target or state == "same"),
        samples=samples,
        pairs=pairs,
        stand_ins={i: kind for i, kind in stand_ins.items() if i in pairs},
        regraded=regraded,
        only_edited=bool(spared)
        or (unchanged and not marks.before_edit.keys().isdisjoint(samples)),
        control={
            i: base[i] for i in pairs if i in base and i not in stand_ins and i not in marks.waived
        },
        **limits,
    )


def _working(series: Series[S], marks: Marks[S], base: dict[str, S]) -> dict[str, S]:
    """A base that lacks a built or ignored file may still pass every case, since a float does.
    So code that scores under half of what it did is taken to be broken."""
    then = marks.before | marks.before_edit
    known = [i for i in base if i in then]
    is_broken = 2 * series.total(base[i] for i in known) < series.total(then[i] for i in known)
    return {} if is_broken else base


def _moved_out(plan: Plan) -> dict[str, list[str]]:
    """By their former category. A move to a laxer one is no way round the threshold."""
    if not (plan.baseline and (then := plan.baseline.latest.suite)):
        return {}
    former = plan.marks.former_ids
    moved = {
        i: then[former[i]]
        for i, entry in plan.suite.items()
        if i in former and then[former[i]].category != entry.category
    }
    return ids_by_category(moved)


def alpha_for(measures: int, policy: Policy) -> float:
    """The significance level of one of that many measures."""
    overall = float(policy.significance)
    return min(overall, max(overall / measures, STRICTEST_ALPHA))
