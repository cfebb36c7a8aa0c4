"""The verdict: a pure function of the plan and the evidence. Nothing changes it afterwards."""

from collections.abc import Collection
from fractions import Fraction
from typing import Any

from msgspec import structs

from gate.model.counts import Counts, Pair, S
from gate.model.metrics import Scores
from gate.model.records import Record
from gate.model.result import (
    CaseChange,
    CategoryResult,
    Finding,
    MetricResult,
    Outcome,
    ScoreChange,
    StandIn,
)
from gate.model.snapshots import ControlState
from gate.verdict.churn import known_wordings, weigh
from gate.verdict.evidence import Evidence
from gate.verdict.findings import (
    broken_cases,
    broken_limits,
    hidden_by_repairs,
    losses,
    metric_losses,
    unrepaired,
)
from gate.verdict.measure import Measure, metric_measures
from gate.verdict.plan import Plan
from gate.verdict.probes import probe_wordings
from gate.verdict.ruling import Ruling, rule_on, rule_on_fall, worst
from gate.verdict.score_statistics import error_of_drop, error_of_mean
from gate.verdict.statistics import Z_95, broke, margin_of_change
from gate.verdict.whole_suite import suite_drop, whole_suite
from gate.verdict.wordings import Wording


class Verdict(Record, kw_only=True):
    outcome: Outcome
    exit_code: int
    categories: dict[str, CategoryResult]
    # By case: what it was compared with, whether that is a stand-in, and what is news about it.
    pairs: dict[str, Pair[Counts]]
    edited: dict[str, StandIn]
    changes: dict[str, CaseChange]
    # What became of the base as a control.
    control_state: ControlState
    # The respellings of this run that count, and the cases that any wording has flipped.
    probes: list[Wording]
    fragile: Collection[str]
    # Whether enough was measured in every category, and whether the run goes into the history.
    complete: bool
    recordable: bool
    metrics: dict[str, MetricResult] = {}
    # The cases whose old counts were set aside, since today's grades are another release's.
    regraded: Collection[str] = ()

    def having(self, status: Outcome) -> list[str]:
        return [name for name, each in self.categories.items() if each.status == status]

    @property
    def measured(self) -> Outcome:
        """The outcome, had nothing been accepted."""
        return worst(each.status for each in _gated(self.categories, self.metrics))


def decide(plan: Plan, evidence: Evidence) -> Verdict:
    measures, pessimistic = weigh(plan, evidence), evidence.errors_as_failures
    at_worst = measures if pessimistic is evidence else weigh(plan, pessimistic)
    judged = {
        name: _rule_on_category(plan, evidence, name, measure, at_worst[name])
        for name, measure in measures.items()
    }
    judged = _with_whole_suite(plan, evidence, measures, judged)
    results = {
        name: _result(plan, name, measure, judged[name], evidence)
        for name, measure in measures.items()
    }
    categories = dict(sorted((results | _vanished(plan)).items()))
    feared = metric_measures(plan, pessimistic)
    metrics = {
        name: _metric_result(plan, evidence, name, measure, feared[name])
        for name, measure in metric_measures(plan, evidence).items()
    }
    gated = _gated(categories, metrics)
    findings = (finding for each in gated for finding in each.findings)
    complete = not evidence.halted and all(each.outcome != "inconclusive" for each in findings)
    outcome = _outcome(plan, worst(each.status for each in gated), evidence.halted, complete)
    failed = outcome == "regression" or plan.fails_on(outcome)
    # Drift that was excused must not become the baseline, or no schedule or deploy would see it.
    excused = any(j.excused for j in judged.values()) or any(m.excused for m in metrics.values())
    sound = plan.accepting or not (failed or excused)
    pairs = {i: pair for measure in measures.values() for i, pair in measure.pairs.items()}
    return Verdict(
        outcome=outcome,
        exit_code=3 if outcome == "inconclusive" else int(failed),
        categories=categories,
        metrics=metrics,
        pairs=pairs,
        edited={
            i: source for measure in measures.values() for i, source in measure.stand_ins.items()
        },
        control_state=evidence.control_state,
        regraded=[i for each in measures.values() for i in each.regraded],
        changes=_changes(plan, evidence, pairs),
        probes=probe_wordings(plan, evidence),
        fragile={i for each in known_wordings(plan, evidence)() for i in each.flipped},
        complete=complete,
        recordable=plan.mode == "record"
        and complete
        and (sound or (plan.scheduled and outcome == "regression")),
    )


def _gated(
    categories: dict[str, CategoryResult], metrics: dict[str, MetricResult]
) -> list[CategoryResult | MetricResult]:
    return [*categories.values(), *(each for each in metrics.values() if each.gated)]


def _outcome(plan: Plan, measured: Outcome, halted: bool, complete: bool) -> Outcome:
    if halted:
        return "inconclusive"
    if plan.accepting:
        return "pass" if complete else "inconclusive"
    return measured


def _rule_on_category(
    plan: Plan, evidence: Evidence, name: str, measure: Measure[Counts], at_worst: Measure[Counts]
) -> Ruling:
    broken = [
        *broken_limits(plan.limits(name), evidence.summaries[name]),
        *broken_cases(plan, measure, evidence.control_state),
        *hidden_by_repairs(measure, unrepaired(plan, evidence, name, measure)),
    ]
    return rule_on(plan, evidence, measure, at_worst, [*losses(plan, name, measure)], broken)


def _with_whole_suite(
    plan: Plan,
    evidence: Evidence,
    measures: dict[str, Measure[Counts]],
    judged: dict[str, Ruling],
) -> dict[str, Ruling]:
    """A drop of the whole suite is laid to each category that is past its own threshold."""
    if evidence.halted or any(each.status == "regression" for each in judged.values()):
        return judged
    whole = whole_suite(plan, evidence, measures)
    if not (whole and (finding := suite_drop(whole))):
        return judged
    shared = rule_on_fall(plan, evidence, whole, [finding])
    return judged | {
        name: shared._replace(
            status=worst([shared.status, judged[name].status]),
            findings=shared.findings + judged[name].findings,
        )
        for name, measure in measures.items()
        if measure.pairs and measure.drop > measure.threshold
    }


def _result(
    plan: Plan, name: str, measure: Measure[Counts], judged: Ruling, evidence: Evidence
) -> CategoryResult:
    summary = evidence.summaries[name]
    earlier = [run.results[name].pass_rate for run in plan.recent if name in run.results]
    has_trend = plan.gating and plan.scope != "cases" and not evidence.halted
    is_tested = measure.can_test or bool(measure.stand_ins) or not plan.policy.confirm
    return CategoryResult(
        **structs.asdict(summary),
        **_shared_fields(measure, judged),
        baseline_pass_rate=_figure(measure.baseline_mean),
        compared_pass_rate=_compared_mean(measure),
        base_pass_rate=_figure(measure.base_mean),
        margin=margin_of_change(measure.pairs.values()) if measure.pairs else None,
        untested=measure.is_compared and not is_tested,
        excuse="" if any(each.kind == "suite" for each in judged.findings) else measure.excuse,
        trend=(*earlier, summary.pass_rate) if has_trend else (),
    )


def _metric_result(
    plan: Plan, evidence: Evidence, name: str, measure: Measure[Scores], at_worst: Measure[Scores]
) -> MetricResult:
    if limits := plan.metric_limits(name):
        ruling = rule_on(plan, evidence, measure, at_worst, [*metric_losses(plan, name, measure)])
    else:
        ruling = rule_on_fall(plan, evidence, measure, [])
    pairs, error = measure.pairs, error_of_drop(measure.pairs.values())
    mean_error = error_of_mean([each for each in measure.samples.values() if each.trials])
    fallen = [
        ScoreChange(i, pair.before.mean, pair.now.mean) for i, pair in pairs.items() if pair.worse
    ]
    return MetricResult(
        **_shared_fields(measure, ruling),
        gated=limits is not None,
        max_drop=_figure(limits.max_drop if limits else None),
        floor=_figure(measure.floor),
        mean=_figure(measure.mean),
        mean_margin=None if mean_error is None else Z_95 * mean_error,
        total=len(measure.samples),
        errors=measure.errors,
        held=sum(kind == "old_rate" for kind in measure.stand_ins.values()),
        widened=tuple(i for i in plan.metrics[name].widened if i in measure.samples),
        baseline_mean=_figure(measure.baseline_mean),
        compared_mean=_compared_mean(measure),
        base_mean=_figure(measure.base_mean),
        margin=None if error is None else Z_95 * error,
        excused=ruling.excused,
        fallen=tuple(sorted(fallen, key=lambda each: (each.now - each.before, each.id))),
    )


def _shared_fields(measure: Measure[S], ruling: Ruling) -> dict[str, Any]:
    """Those that the results of a category and of a metric both have."""
    has_drop = any(each.kind == "drop" for each in ruling.findings)
    return {
        "status": ruling.status,
        "findings": tuple(ruling.findings),
        "compared": len(measure.pairs.keys() - measure.moved_out),
        "change": float(-measure.drop) if measure.is_compared else None,
        "p_value": measure.p_value if has_drop else None,
        "improved": measure.rose,
        "drifted": ruling.drifted,
    }


def _compared_mean(measure: Measure[S]) -> float | None:
    return float((measure.baseline_mean or 0) - measure.drop) if measure.is_compared else None


def _figure(number: Fraction | None) -> float | None:
    return None if number is None else float(number)


def _vanished(plan: Plan) -> dict[str, CategoryResult]:
    if not (plan.baseline and plan.scope == "suite"):
        return {}
    gone = Finding("vanished", "regression", "is in the baseline but no longer in the suite")
    return {
        name: CategoryResult(
            None,
            total=0,
            status="regression",
            findings=(gone,),
            baseline_pass_rate=plan.baseline.latest.results[name].pass_rate,
            trend=tuple(run.results[name].pass_rate for run in plan.recent if name in run.results),
        )
        for name in plan.baseline.vanished
    }


def _changes(
    plan: Plan, evidence: Evidence, pairs: dict[str, Pair[Counts]]
) -> dict[str, CaseChange]:
    changes: dict[str, CaseChange] = {}
    for case_id in plan.suite:
        pair = pairs.get(case_id)
        if plan.is_quarantined(case_id):
            changes[case_id] = "quarantined"
        elif pair and broke(pair):
            changes[case_id] = "broken"
        elif pair and broke(pair.swapped):
            changes[case_id] = "fixed"
        elif (pair.before.plus(pair.now) if pair else evidence.counts[case_id]).mixed:
            changes[case_id] = "flaky"
    return changes
