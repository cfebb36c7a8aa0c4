"""The verdict: a pure function of the plan and the evidence. Nothing changes it afterwards."""

from collections.abc import Iterable

from msgspec import structs

from gate.model.counts import Pair
from gate.model.records import Record
from gate.model.result import PRECEDENCE, CaseChange, CategoryResult, Finding, Outcome
from gate.verdict.drift import drifted
from gate.verdict.evidence import CategoryEvidence, Evidence, by_category
from gate.verdict.findings import broken_limits, falls, gaps, losses
from gate.verdict.plan import Plan
from gate.verdict.statistics import margin_of_change, p_value_of_drop

# The evidence at which one case is called broken or fixed. It words the report; it never gates.
CASE_ALPHA = 0.01


class Verdict(Record, kw_only=True):
    outcome: Outcome
    exit_code: int
    categories: dict[str, CategoryResult]
    # By case, for those that are news.
    changes: dict[str, CaseChange]
    # Whether the run goes into the history.
    recordable: bool

    def having(self, status: Outcome) -> list[str]:
        return [name for name, each in self.categories.items() if each.status == status]


def decide(plan: Plan, evidence: Evidence) -> Verdict:
    gathered = by_category(plan, evidence)
    judged = {name: _judge(plan, name, each, evidence) for name, each in gathered.items()}
    categories = dict(sorted((judged | _vanished(plan)).items()))
    complete = not evidence.halted and all(c.status != "inconclusive" for c in categories.values())
    outcome = _outcome(
        plan, worst(c.status for c in categories.values()), evidence.halted, complete
    )
    failed = outcome == "regression" or plan.fails_on(outcome)
    kept = not failed or (plan.scheduled and outcome == "regression")
    return Verdict(
        outcome=outcome,
        exit_code=3 if outcome == "inconclusive" else int(failed),
        categories=categories,
        changes=_changes(plan, evidence, gathered.values()),
        recordable=plan.mode == "record" and complete and kept,
    )


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=PRECEDENCE.index)


def _outcome(plan: Plan, measured: Outcome, halted: bool, complete: bool) -> Outcome:
    if halted:
        return "inconclusive"
    if plan.accepting:
        return "pass" if complete else "inconclusive"
    return measured


def _judge(plan: Plan, name: str, own: CategoryEvidence, evidence: Evidence) -> CategoryResult:
    summary, before, fall = evidence.summaries[name], own.baseline_rate, own.drop
    findings = list(gaps(own))
    if measured := not (findings or evidence.halted):
        findings = [*falls(own), *broken_limits(own.limits, summary)]
    findings = sorted([*losses(plan, name), *findings], key=lambda f: PRECEDENCE.index(f.outcome))
    usual: Outcome = (
        "inconclusive" if evidence.halted else "no_baseline" if fall is None else "pass"
    )
    blocking = {finding.kind for finding in findings if finding.outcome == "regression"}
    is_drift = bool(blocking) and not blocking & {"vanished", "limit"} and drifted(own)
    excused = is_drift and not plan.policy.drift_blocks and "critical" not in blocking
    earlier = [run.results[name].pass_rate for run in plan.recent if name in run.results]
    has_trend = plan.gating and plan.scope != "cases" and not evidence.halted
    return CategoryResult(
        **structs.asdict(summary),
        status="suspect" if excused else worst([usual, *(each.outcome for each in findings)]),
        findings=tuple(findings),
        compared=len(own.pairs),
        baseline_pass_rate=None if before is None else float(before),
        compared_pass_rate=None if before is None or fall is None else float(before - fall),
        change=None if fall is None else float(-fall),
        margin=margin_of_change(own.pairs.values()) if own.pairs else None,
        p_value=own.p_value if measured else None,
        untested=plan.policy.confirm and fall is not None and not own.can_test,
        improved=own.rose,
        drifted=is_drift,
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


def _changes(
    plan: Plan, evidence: Evidence, gathered: Iterable[CategoryEvidence]
) -> dict[str, CaseChange]:
    pairs = {i: pair for each in gathered for i, pair in each.pairs.items()}
    changes: dict[str, CaseChange] = {}
    for case_id in plan.suite:
        pair = pairs.get(case_id)
        if plan.policy.is_quarantined(case_id):
            changes[case_id] = "quarantined"
        elif pair and _broke(pair):
            changes[case_id] = "broken"
        elif pair and _broke(pair.swapped):
            changes[case_id] = "fixed"
        elif (pair.before.plus(pair.now) if pair else evidence.counts[case_id]).mixed:
            changes[case_id] = "flaky"
    return changes


def _broke(pair: Pair) -> bool:
    if not pair.worse:
        return False
    return (pair.before.clean and not pair.now.passes) or p_value_of_drop([pair]) <= CASE_ALPHA
