"""Sets out the ruling on a category or a metric, with its figures, as a result."""

from typing import Any

from msgspec import structs

from gate.model.counts import Counts, S, as_float
from gate.model.metrics import Scores
from gate.model.result import (
    CategoryResult,
    Finding,
    MetricResult,
    ScoreChange,
)
from gate.model.snapshots import Summary
from gate.verdict.evidence import Evidence
from gate.verdict.measure import Measure
from gate.verdict.plan import Plan
from gate.verdict.ruling import Ruled, Ruling
from gate.verdict.series import error_of_drop, error_of_mean
from gate.verdict.statistics import Z_95, margin_of_change


def category_result(
    plan: Plan, evidence: Evidence, name: str, ruled: Ruled[Counts], today: Measure[Counts] | None
) -> CategoryResult:
    measure, ruling, on_base_cases = ruled
    summary = evidence.summaries.get(name) or Summary(None, total=0)
    earlier = [run.results[name].pass_rate for run in plan.recent if name in run.results]
    recorded = plan.baseline.latest.results.get(name) if plan.baseline else None
    has_trend = plan.gating and plan.scope != "cases" and not evidence.halted
    is_tested = measure.can_test or bool(measure.stand_ins) or not plan.policy.confirm
    return CategoryResult(
        **structs.asdict(summary),
        **_shared_fields(measure, ruling),
        compared=len(today.pairs) if today else 0,
        base_cases=len(measure.pairs) if on_base_cases else 0,
        baseline_pass_rate=as_float(measure.baseline_mean),
        compared_pass_rate=_compared_mean(measure),
        whole_baseline_pass_rate=recorded.pass_rate if recorded else None,
        base_pass_rate=as_float(measure.base_mean),
        margin=margin_of_change(measure.pairs.values()) if measure.pairs else None,
        untested=measure.is_compared and not is_tested,
        excuse=measure.excuse if any(each.kind == "churn" for each in ruling.findings) else "",
        trend=(*earlier, summary.pass_rate) if has_trend else (),
    )


def metric_result(plan: Plan, evidence: Evidence, name: str, ruled: Ruled[Scores]) -> MetricResult:
    (measure, ruling, _), limits = ruled, plan.metric_limits(name)
    pairs, error = measure.pairs, error_of_drop(measure.pairs.values())
    # Of today's cases, whichever the ruling went by.
    scores = evidence.scores[name].items()
    todays = [each for i, each in scores if i in plan.suite and not plan.is_quarantined(i)]
    mean_error = error_of_mean([each for each in todays if each.trials])
    fallen = [ScoreChange(i, p.before.mean, p.now.mean) for i, p in pairs.items() if p.worse]
    widened = plan.metrics[name].widened if name in plan.metrics else ()
    return MetricResult(
        **_shared_fields(measure, ruling),
        compared=len(pairs),
        gated=limits is not None,
        max_drop=as_float(limits.max_drop if limits else None),
        floor=as_float(measure.floor),
        mean=as_float(measure.series.mean(todays)),
        mean_margin=None if mean_error is None else Z_95 * mean_error,
        total=len(measure.samples),
        errors=measure.errors,
        held=sum(kind == "old_rate" for kind in measure.stand_ins.values()),
        widened=tuple(i for i in widened if i in measure.samples),
        baseline_mean=as_float(measure.baseline_mean),
        compared_mean=_compared_mean(measure),
        base_mean=as_float(measure.base_mean),
        margin=None if error is None else Z_95 * error,
        excused=ruling.excused,
        fallen=tuple(sorted(fallen, key=lambda each: (each.now - each.before, each.id))),
    )


def _shared_fields(measure: Measure[S], ruling: Ruling) -> dict[str, Any]:
    """Returns the fields that the results of a category and of a metric both have."""
    has_drop = any(each.kind == "drop" for each in ruling.findings)
    return {
        "status": ruling.status,
        "findings": tuple(ruling.findings),
        "change": float(-measure.drop) if measure.is_compared else None,
        "p_value": measure.p_value if has_drop else None,
        "improved": measure.rose,
        "drifted": ruling.drifted,
        "base_fails_too": ruling.base_fails_too,
    }


def _compared_mean(measure: Measure[S]) -> float | None:
    return float((measure.baseline_mean or 0) - measure.drop) if measure.is_compared else None


def vanished_results(plan: Plan) -> dict[str, CategoryResult]:
    if not (plan.baseline and plan.scope == "suite"):
        return {}
    gone = Finding("vanished", "regression", rule="category")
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
