"""Sets each case's samples beside its mark, and so makes the measures of a run.

A case's mark is its own result in the history. Where it has none, the base's trials of today stand
in. A base can fail for the change's own reasons, so it lowers an old mark only on proof.
"""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

from gate.model.cases import ids_by_category
from gate.model.counts import Counts, Pair, S
from gate.model.metrics import Scores
from gate.model.result import StandIn
from gate.verdict.evidence import Evidence
from gate.verdict.marks import Marks
from gate.verdict.measure import NO_LIMIT, Measure, alpha_for
from gate.verdict.plan import Plan
from gate.verdict.series import PASS_RATES, MetricScores, Series


def category_measures(plan: Plan, evidence: Evidence) -> dict[str, Measure[Counts]]:
    groups = ids_by_category(plan.suite)
    rates = plan.baseline.rates if plan.baseline and plan.scope != "cases" else {}
    return {
        name: _measure(
            plan,
            evidence,
            PASS_RATES,
            plan.marks,
            _gating(plan, evidence.counts, ids),
            evidence.on_base,
            threshold=plan.limits(name).threshold or Fraction(0),
            floor=plan.limits(name).floor,
            alpha=alpha_for(len(groups), plan.policy),
            rivals=len(groups),
            critical=sorted(filter(plan.is_critical, ids)),
            bare_mean=rates.get(name),
            peak=plan.marks.peaks.get(name),
        )
        for name, ids in groups.items()
    }


def metric_measures(plan: Plan, evidence: Evidence) -> dict[str, Measure[Scores]]:
    """Returns the measures of the metrics that this run has cases of, and those that are gated but
    have none left."""
    measures = {}
    for name, metric in plan.metrics.items():
        is_run = any(i in plan.suite for i in (*metric.cases, *metric.lost))
        if not (is_run or (plan.gating and not metric.cases)):
            continue
        limits, series = plan.metric_limits(name), MetricScores(name)
        scores, on_base = evidence.scores[name], evidence.base_scores.get(name, {})
        # Some of a metric's cases say nothing about the mean of all.
        is_whole = metric.cases.keys() <= plan.suite.keys() and plan.scope != "base"
        # The drop and the creep are both tested.
        tests = 2 * max(1, len(plan.policy.metrics))
        measures[name] = _measure(
            plan,
            evidence,
            series,
            metric.marks,
            _gating(plan, scores, (i for i in metric.cases if i in plan.suite)),
            _working(series, metric.marks, on_base) if plan.runs_code else on_base,
            threshold=NO_LIMIT if not limits or limits.max_drop is None else limits.max_drop,
            floor=limits.floor if limits and is_whole else None,
            alpha=alpha_for(tests, plan.policy),
            rivals=tests // 2,
            peak=metric.marks.peaks.get(name),
        )
    return measures


def intended_answers(plan: Plan, evidence: Evidence) -> dict[str, str]:
    """Returns the cases whose answer is meant to change, each with the id of its old version. One
    that the base still passes has only been loosened."""
    return {
        i: old
        for i, old in plan.new_answers.items()
        if not evidence.on_base.get(i, Counts()).mostly_passes
    }


def _gating(plan: Plan, samples: Mapping[str, S], ids: Iterable[str]) -> dict[str, S]:
    return {i: samples[i] for i in ids if not plan.is_quarantined(i)}


def _measure(
    plan: Plan,
    evidence: Evidence,
    series: Series[S],
    marks: Marks[S],
    samples: dict[str, S],
    on_base: Mapping[str, S],
    **limits: Any,
) -> Measure[S]:
    is_same = evidence.base_state == "same"
    base = {i: each for i in samples if (each := on_base.get(i)) and each.trials}
    proven = {i for i in (samples if is_same else base) if _is_drift_proven(plan, evidence, i)}
    pairs = {i: Pair(marks.before[i], now) for i, now in samples.items() if i in marks.before}
    regraded = [i for i in plan.regraded if i in pairs and pairs[i].worse]
    stand_ins = {} if plan.only_suite else _stand_ins(plan, marks, samples, base, proven)
    for case_id, kind in stand_ins.items():
        mark = base[case_id] if kind == "base" else marks.before_edit[case_id]
        pairs[case_id] = Pair(mark, samples[case_id])
    for case_id in regraded if plan.only_suite else ():
        del pairs[case_id]
    # An intended answer counts neither way. That it must pass is a rule of its own.
    for new, old in intended_answers(plan, evidence).items():
        if new in samples:
            pairs[new], stand_ins[new] = Pair(samples[new], samples[new]), "new_answer"
        if old in pairs:
            pairs[old], stand_ins[old] = Pair(pairs[old].before, pairs[old].before), "new_answer"
    pairs = {i: pairs[i] for i, now in samples.items() if i in pairs and now.trials}
    if _hides_a_drop(series, pairs, marks.accepted, limits["threshold"]):
        pairs |= {i: Pair(pairs[i].now, pairs[i].now) for i in marks.accepted & pairs.keys()}
    # The base is the change itself, or a sample of its own.
    base = {i: pair.now for i, pair in pairs.items()} if is_same else base
    base = {i: base[i] for i in pairs if i in base and i not in stand_ins and i not in marks.waived}
    is_edited = bool(regraded) or not marks.before_edit.keys().isdisjoint(samples)
    return Measure(
        series=series,
        policy=plan.policy,
        changed=not (plan.same_target or is_same),
        samples=samples,
        pairs=pairs,
        stand_ins={i: kind for i, kind in stand_ins.items() if i in pairs},
        regraded=[i for i in regraded if plan.only_suite or i in stand_ins],
        only_edited=plan.only_suite and (is_edited or (plan.judges_change and not marks.before)),
        on_base={} if is_same else base,
        drift={i: each for i, each in base.items() if i in proven},
        inexcusable={i for i in evidence.inexcusable if i in pairs},
        **limits,
    )


def _is_drift_proven(plan: Plan, evidence: Evidence, case_id: str) -> bool:
    """Whether it is known that the change is not why the base fails the case, if it does."""
    return evidence.base_is_apart or plan.originals.get(case_id, case_id) in (
        plan.failing_on_main or ()
    )


def _stand_ins(
    plan: Plan, marks: Marks[S], samples: Mapping[str, S], base: Mapping[str, S], proven: set[str]
) -> dict[str, StandIn]:
    """Says what stands in for the mark of each case that has none of its own."""
    found: dict[str, StandIn] = {}
    for case_id in samples:
        if case_id in marks.before:
            if case_id in plan.regraded and case_id in base and case_id in proven:
                found[case_id] = "base"
            continue
        old = None if case_id in plan.examined else marks.before_edit.get(case_id)
        # A case of the history can only be new to a metric, and the base is not run for that.
        is_new_metric = case_id not in marks.before_edit and case_id in plan.marks.before
        if case_id in base and not is_new_metric:
            lowers = old is not None and base[case_id].is_below(old)
            found[case_id] = "old_rate" if lowers and case_id not in proven else "base"
        elif old and old.trials:
            found[case_id] = "old_rate"
    return found


def _hides_a_drop(
    series: Series[S], pairs: Mapping[str, Pair[S]], accepted: frozenset[str], threshold: Fraction
) -> bool:
    """Whether accepted cases have recovered, and would so pay for the loss of others."""
    if not accepted or series.lost([pairs[i] for i in accepted & pairs.keys()]) >= 0:
        return False
    others = [pair for i, pair in pairs.items() if i not in accepted]
    return series.lost(others) > threshold * len(pairs)


def _working(series: Series[S], marks: Marks[S], base: Mapping[str, S]) -> Mapping[str, S]:
    """Returns the base's samples, where it works. A base that lacks a built or ignored file may
    still pass every case, since a float does. So code that scores under half of what it did is
    taken to be broken."""
    then = marks.before | marks.before_edit
    known = [i for i, each in base.items() if each.trials and i in then]
    is_broken = 2 * series.total(base[i] for i in known) < series.total(then[i] for i in known)
    return {} if is_broken else base
