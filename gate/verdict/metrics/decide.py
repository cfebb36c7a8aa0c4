"""The verdict on each metric, which the run's verdict takes in beside those on the categories."""

from gate.model.metrics import TOLERANCE, mean_score
from gate.model.result import PRECEDENCE, Finding, MetricResult, Outcome, ScoreChange
from gate.model.snapshots import ControlState
from gate.model.text import counted
from gate.verdict.evidence import Evidence
from gate.verdict.metrics.evidence import MetricEvidence, gather
from gate.verdict.metrics.findings import blame, falls, gaps, losses, p_value_of_drop
from gate.verdict.metrics.statistics import error_of_drop, error_of_mean
from gate.verdict.plan import Plan
from gate.verdict.ruling import Ruling, without_base, worst
from gate.verdict.statistics import Z_95


def decide_metrics(plan: Plan, evidence: Evidence) -> dict[str, MetricResult]:
    results = {}
    for name, metric in plan.metrics.items():
        is_run = any(i in plan.suite for i in (*metric.cases, *metric.lost))
        if is_run or (plan.gating and not metric.cases):
            own = gather(plan, evidence, name)
            results[name] = _result(own, _judge(plan, evidence, name, own))
    return results


def _judge(plan: Plan, evidence: Evidence, name: str, own: MetricEvidence) -> Ruling:
    if not own.gated:
        return _judge_means(plan, own, evidence.control_state)
    if lost := list(losses(plan, own)):
        others = [*gaps(own)] if own.scores else []
        return Ruling("regression", lost + (others or list(falls(own))))
    if (unmeasured := list(gaps(own))) or evidence.halted:
        return Ruling("inconclusive", unmeasured)
    judged = _judge_means(plan, own, evidence.control_state)
    if not (errors := sum(each.errors for each in own.scores.values())):
        return judged
    feared = _judge_means(plan, gather(plan, evidence, name, at_worst=True), evidence.control_state)
    if not feared.findings or worst([judged.status, feared.status]) == judged.status:
        return judged
    status: Outcome = "suspect" if feared.status == "suspect" else "inconclusive"
    text = f"had errors in {counted(errors, 'trial')}, and if those scored 0 it"
    doubt = Finding("errors", status, f"{text} {feared.findings[0].text}")
    return judged._replace(status=status, findings=[doubt, *judged.findings])


def _judge_means(plan: Plan, own: MetricEvidence, control: ControlState) -> Ruling:
    findings = sorted(falls(own), key=lambda each: PRECEDENCE.index(each.outcome))
    if not findings:
        return Ruling("pass" if own.pairs or own.only_edited else "no_baseline", [])
    if control == "down" and (plan.forgives_drift or own.edited):
        return without_base()
    is_drift = control == "same" and plan.policy.confirm and own.drop() > TOLERANCE
    cause = "drift" if is_drift else blame(own)
    excused = cause != "change" and plan.forgives_drift
    status = "suspect" if excused else findings[0].outcome
    return Ruling(status, findings, cause == "drift", excused)


def _result(own: MetricEvidence, judged: Ruling) -> MetricResult:
    pairs, error = own.pairs, error_of_drop(own.pairs.values())
    fallen = sorted((-pair.drop, i) for i, pair in pairs.items() if pair.drop > TOLERANCE)
    own_error = error_of_mean([each for each in own.scores.values() if each.trials])
    has_drop = any(each.kind == "drop" for each in judged.findings)
    return MetricResult(
        status=judged.status,
        findings=tuple(judged.findings),
        gated=own.gated,
        max_drop=None if own.max_drop is None else float(own.max_drop),
        floor=None if own.floor is None else float(own.floor),
        mean=own.mean(),
        mean_margin=None if own_error is None else Z_95 * own_error,
        total=len(own.scores),
        errors=sum(each.errors for each in own.scores.values()),
        compared=len(pairs),
        held=sum(stand_in == "old_rate" for stand_in in own.edited.values()),
        widened=tuple(i for i in own.metric.widened if i in own.scores),
        baseline_mean=mean_score(pair.before for pair in pairs.values()),
        compared_mean=mean_score(pair.now for pair in pairs.values()),
        change=-own.drop() if pairs else None,
        margin=None if error is None else Z_95 * error,
        p_value=p_value_of_drop(own) if has_drop else None,
        improved=own.rose(),
        drifted=judged.drifted,
        excused=judged.excused,
        base_mean=mean_score(pair.before for pair in own.pairs_with_base())
        if own.control
        else None,
        fallen=tuple(ScoreChange(i, pairs[i].before.mean, pairs[i].now.mean) for _, i in fallen),
    )
