"""The verdict: a pure function of the plan and the evidence. Nothing changes it afterwards."""

from collections.abc import Collection

from msgspec import structs

from gate.model.counts import Pair, added_up, pass_rate
from gate.model.records import Record
from gate.model.result import (
    PRECEDENCE,
    CaseChange,
    CategoryResult,
    Finding,
    MetricResult,
    Outcome,
    StandIn,
)
from gate.model.snapshots import ControlState
from gate.model.text import counted
from gate.verdict.categories import CategoryEvidence
from gate.verdict.churn import known_wordings, weigh
from gate.verdict.drift import blame
from gate.verdict.evidence import Evidence
from gate.verdict.findings import (
    broken_cases,
    broken_limits,
    falls,
    gaps,
    hidden_by_repairs,
    losses,
)
from gate.verdict.metrics.decide import decide_metrics
from gate.verdict.plan import Plan
from gate.verdict.probes import probe_wordings
from gate.verdict.ruling import Ruling, without_base, worst
from gate.verdict.statistics import broke, margin_of_change
from gate.verdict.whole_suite import suite_drop, whole_suite
from gate.verdict.wordings import Wording


class Verdict(Record, kw_only=True):
    outcome: Outcome
    exit_code: int
    categories: dict[str, CategoryResult]
    # By case: what it was compared with, whether that is a stand-in, and what is news about it.
    pairs: dict[str, Pair]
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
    gathered, pessimistic = weigh(plan, evidence), evidence.errors_as_failures
    at_worst = gathered if pessimistic is evidence else weigh(plan, pessimistic)
    judged = {
        name: _judge(plan, name, own, at_worst[name], evidence) for name, own in gathered.items()
    }
    judged = _with_whole_suite(plan, evidence, gathered, judged)
    results = {
        name: _result(plan, name, own, judged[name], evidence) for name, own in gathered.items()
    }
    categories = dict(sorted((results | _vanished(plan)).items()))
    metrics = decide_metrics(plan, evidence)
    gated = _gated(categories, metrics)
    findings = (finding for each in gated for finding in each.findings)
    complete = not evidence.halted and all(each.outcome != "inconclusive" for each in findings)
    outcome = _outcome(plan, worst(each.status for each in gated), evidence.halted, complete)
    failed = outcome == "regression" or plan.fails_on(outcome)
    # Drift that was excused must not become the baseline, or no schedule or deploy would see it.
    excused = any(j.excused for j in judged.values()) or any(m.excused for m in metrics.values())
    sound = plan.accepting or not (failed or excused)
    pairs = {i: pair for own in gathered.values() for i, pair in own.pairs.items()}
    return Verdict(
        outcome=outcome,
        exit_code=3 if outcome == "inconclusive" else int(failed),
        categories=categories,
        metrics=metrics,
        pairs=pairs,
        edited={i: source for own in gathered.values() for i, source in own.edited.items()},
        control_state=evidence.control_state,
        regraded=[i for each in gathered.values() for i in each.regraded],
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


def _judge(
    plan: Plan, name: str, own: CategoryEvidence, at_worst: CategoryEvidence, evidence: Evidence
) -> Ruling:
    """`at_worst` is the same category, had every trial that met an error failed."""
    lost, unmeasured = list(losses(plan, name, own)), list(gaps(own))
    if unmeasured or evidence.halted:
        return Ruling("regression" if lost else "inconclusive", lost + unmeasured)
    rates = _judge_rates(plan, own, list(falls(own)), evidence.control_state)
    others = [
        *lost,
        *broken_limits(own.limits, evidence.summaries[name]),
        *broken_cases(plan, own, evidence.control_state),
        *hidden_by_repairs(own),
    ]
    status = worst([rates.status, *(each.outcome for each in others)])
    if at_worst is not own:
        feared = _judge_rates(plan, at_worst, list(falls(at_worst)), evidence.control_state)
        if feared.findings and worst([status, feared.status]) != status:
            status = "suspect" if feared.status == "suspect" else "inconclusive"
            errors = counted(added_up(own.counts.values()).errors, "trial")
            text = (
                f"had errors in {errors}, and if those were failures it {feared.findings[0].text}"
            )
            others.insert(0, Finding("errors", status, text))
    findings = sorted(
        rates.findings + others,
        key=lambda each: (each.outcome != status, PRECEDENCE.index(each.outcome)),
    )
    is_own_fault = any(each.outcome == "regression" for each in others)
    return Ruling(status, findings, rates.drifted and not is_own_fault, rates.excused)


def _with_whole_suite(
    plan: Plan,
    evidence: Evidence,
    gathered: dict[str, CategoryEvidence],
    judged: dict[str, Ruling],
) -> dict[str, Ruling]:
    """A drop of the whole suite is laid to each category that is past its own threshold."""
    if evidence.halted or any(each.status == "regression" for each in judged.values()):
        return judged
    whole = whole_suite(plan, evidence, gathered)
    if not (whole and (finding := suite_drop(whole))):
        return judged
    shared = _judge_rates(plan, whole, [finding], evidence.control_state)
    return judged | {
        name: shared._replace(
            status=worst([shared.status, judged[name].status]),
            findings=shared.findings + judged[name].findings,
        )
        for name, own in gathered.items()
        if own.pairs and (own.drop or 0) > own.threshold
    }


def _judge_rates(
    plan: Plan, own: CategoryEvidence, findings: list[Finding], control: ControlState
) -> Ruling:
    usual: Outcome = "no_baseline" if own.drop is None and not own.only_edited else "pass"
    status = worst([usual, *(each.outcome for each in findings)])
    if not findings:
        return Ruling(status, findings)
    is_critical = any(each.kind == "critical" for each in findings)
    if control == "down" and not is_critical and (plan.forgives_drift or own.edited):
        return without_base()
    cause = (
        "drift" if control == "same" and plan.policy.confirm and (own.drop or 0) > 0 else blame(own)
    )
    excused = cause != "change" and plan.forgives_drift and not is_critical
    return Ruling("suspect" if excused else status, findings, cause == "drift", excused)


def _result(
    plan: Plan, name: str, own: CategoryEvidence, judged: Ruling, evidence: Evidence
) -> CategoryResult:
    summary, before, fall = evidence.summaries[name], own.baseline_rate, own.drop
    base = pass_rate(pair.before for pair in own.pairs_with_base) if own.control else None
    earlier = [run.results[name].pass_rate for run in plan.recent if name in run.results]
    has_trend = plan.gating and plan.scope != "cases" and not evidence.halted
    return CategoryResult(
        **structs.asdict(summary),
        status=judged.status,
        findings=tuple(judged.findings),
        compared=len(own.pairs.keys() - own.moved_out),
        baseline_pass_rate=None if before is None else float(before),
        compared_pass_rate=None if before is None or fall is None else float(before - fall),
        change=None if fall is None else float(-fall),
        margin=margin_of_change(own.pairs.values()) if own.pairs else None,
        p_value=own.p_value if any(each.kind == "drop" for each in judged.findings) else None,
        untested=plan.policy.confirm and fall is not None and not own.can_test and not own.edited,
        improved=own.rose,
        drifted=judged.drifted,
        excuse="" if any(each.kind == "suite" for each in judged.findings) else own.excuse,
        base_pass_rate=None if base is None else float(base),
        trend=(*earlier, summary.pass_rate) if has_trend else (),
    )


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


def _changes(plan: Plan, evidence: Evidence, pairs: dict[str, Pair]) -> dict[str, CaseChange]:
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
