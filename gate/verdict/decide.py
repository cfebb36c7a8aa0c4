"""The verdict: a pure function of the plan and the evidence. Nothing changes it afterwards."""

from collections.abc import Collection

from gate.model.counts import Counts, Pair, S
from gate.model.metrics import Scores
from gate.model.records import Record
from gate.model.result import (
    CaseChange,
    CategoryResult,
    ClassResult,
    Finding,
    MetricResult,
    Outcome,
    StandIn,
)
from gate.model.snapshots import BaseState
from gate.verdict.churn import known_wordings, weigh
from gate.verdict.classes import class_results, precision_falls
from gate.verdict.evidence import Evidence
from gate.verdict.findings import (
    broken_cases,
    broken_limits,
    harms,
    hidden_by_repairs,
    losses,
    metric_losses,
    unrepaired,
)
from gate.verdict.measure import Measure
from gate.verdict.pairing import metric_measures
from gate.verdict.plan import Plan
from gate.verdict.probes import probe_wordings
from gate.verdict.results import category_result, metric_result, vanished_results
from gate.verdict.ruling import Ruled, Ruling, rule_on, rule_on_fall, suite_drop, whole_suite, worst
from gate.verdict.statistics import broke
from gate.verdict.wordings import Wording


class Verdict(Record, kw_only=True):
    outcome: Outcome
    exit_code: int
    categories: dict[str, CategoryResult]
    # By case: what it was compared with, whether that is a stand-in, and what is news about it.
    pairs: dict[str, Pair[Counts]]
    stand_ins: dict[str, StandIn]
    changes: dict[str, CaseChange]
    # The cases that did worse in a category that fell, on today's cases or on the base's. Also the
    # old versions of cases that did so in a metric.
    fallen: Collection[str]
    # What became of the base as a base.
    base_state: BaseState
    # The respellings of this run that count, and the cases that any wording has flipped.
    probes: list[Wording]
    fragile: Collection[str]
    # Whether enough was measured in every category, and whether the run goes into the history.
    complete: bool
    recordable: bool
    metrics: dict[str, MetricResult] = {}
    # The cases whose old counts were set aside, since today's grades are another release's.
    regraded: Collection[str] = ()
    classes: dict[str, ClassResult] = {}

    def having(self, status: Outcome) -> list[str]:
        return [name for name, each in self.categories.items() if each.status == status]

    @property
    def results(self) -> list[CategoryResult | MetricResult]:
        return [*self.categories.values(), *self.metrics.values()]

    @property
    def findings(self) -> list[Finding]:
        return [finding for each in self.results for finding in each.findings]

    @property
    def measured(self) -> Outcome:
        """The outcome, had nothing been accepted."""
        return worst(each.status for each in _gated(self.categories, self.metrics))


def decide(plan: Plan, evidence: Evidence) -> Verdict:
    exams = [_rule_on_categories(exam, evidence) for exam in plan.exams]
    metric_exams = [_rule_on_metrics(exam, evidence) for exam in plan.exams]
    ruled, ruled_metrics = _worst_of(exams), _worst_of(metric_exams)
    todays = {name: each.measure for name, each in exams[0].items()}
    results = {
        name: category_result(plan, evidence, name, each, todays.get(name))
        for name, each in ruled.items()
    }
    categories = dict(sorted((results | vanished_results(plan)).items()))
    metrics = {
        name: metric_result(plan, evidence, name, each) for name, each in ruled_metrics.items()
    }
    gated = _gated(categories, metrics)
    findings = (finding for each in gated for finding in each.findings)
    complete = not evidence.halted and all(each.outcome != "inconclusive" for each in findings)
    measured = worst(each.status for each in gated)
    is_blind = measured in ("pass", "suspect") and _could_show_no_drop(plan, evidence, metrics)
    outcome = _outcome(plan, "no_baseline" if is_blind else measured, evidence.halted, complete)
    exit_code = _exit_code(plan, outcome, is_blind)
    rulings = [each.ruling for each in ruled.values()] + [e.ruling for e in ruled_metrics.values()]
    # Drift that was excused must not become the baseline, or no schedule or deploy would see it.
    sound = plan.accepting or not (exit_code or any(each.excused for each in rulings))
    pairs = _compared_cases(plan, exams, ruled)
    changes = _changes(plan, evidence, pairs)
    return Verdict(
        outcome=outcome,
        exit_code=exit_code,
        categories=categories,
        metrics=metrics,
        classes={} if evidence.halted else class_results(plan, evidence),
        pairs=pairs,
        stand_ins={i: kind for each in todays.values() for i, kind in each.stand_ins.items()},
        base_state=evidence.base_state,
        regraded=sorted(i for each in todays.values() for i in each.regraded),
        changes=changes,
        fallen=_fallen(exams) | (_fallen(metric_exams) & plan.originals.keys()),
        probes=probe_wordings(plan, evidence),
        fragile={i for each in known_wordings(plan, evidence)() for i in each.flipped},
        complete=complete,
        recordable=plan.mode == "record"
        and complete
        and (sound or (outcome == "regression" and _is_worth_keeping(plan, changes))),
    )


def _gated(
    categories: dict[str, CategoryResult], metrics: dict[str, MetricResult]
) -> list[CategoryResult | MetricResult]:
    return [*categories.values(), *(each for each in metrics.values() if each.gated)]


def _could_show_no_drop(plan: Plan, evidence: Evidence, metrics: dict[str, MetricResult]) -> bool:
    """Whether what the run was compared with is no yardstick, so that a pass would be empty."""
    if plan.lends_packages and any(not each.clean for each in evidence.on_base.values()):
        return True
    scored = any(plan.limits(name).min_score for name in evidence.summaries)
    if scored or any(each.gated and each.compared for each in metrics.values()):
        return False
    passed_before = any(each.passes for each in plan.marks.before.values())
    return not (passed_before or any(evidence.counts[i].passes for i in plan.suite))


def _outcome(plan: Plan, measured: Outcome, halted: bool, complete: bool) -> Outcome:
    if halted:
        return "inconclusive"
    if plan.accepting:
        return "pass" if complete else "inconclusive"
    return measured


def _exit_code(plan: Plan, outcome: Outcome, is_blind: bool) -> int:
    if outcome == "regression" or plan.fails_on(outcome):
        return 1
    if outcome == "no_baseline" and plan.gating and not plan.adds_gate:
        # A record is how a baseline comes about.
        return 3 if plan.mode == "check" or is_blind else 0
    return 3 if outcome == "inconclusive" else 0


def _is_worth_keeping(plan: Plan, changes: dict[str, CaseChange]) -> bool:
    """Whether a regression goes into the history, as proof of what main fails. A push that shows
    nothing new does not, since its own record may be pushed in turn."""
    broken = {i for i in plan.suite if changes.get(i) == "broken"}
    is_new = plan.failing_on_main is None or not broken <= plan.failing_on_main
    return plan.scheduled or (plan.pushed and is_new)


def _rule_on_categories(plan: Plan, evidence: Evidence) -> dict[str, Ruled[Counts]]:
    measures, pessimistic = weigh(plan, evidence), evidence.errors_as_failures
    at_worst = measures if pessimistic is evidence else weigh(plan, pessimistic)
    rulings, falls = {}, list(precision_falls(plan, evidence))
    for name, measure in measures.items():
        broken = [*harms(plan, evidence, measure), *broken_cases(plan, measure)]
        imprecise = [each.finding for each in falls if each.category == name]
        broken += imprecise
        if plan.scope != "base":
            broken += broken_limits(plan.limits(name), evidence.summaries[name])
            broken += hidden_by_repairs(measure, unrepaired(plan, evidence, name, measure))
        lost = list(losses(plan, name, measure))
        rulings[name] = rule_on(plan, evidence, measure, at_worst[name], lost, broken)
        if any(each.rule == "drift" for each in imprecise):
            rulings[name] = rulings[name]._replace(excused=True)
    rulings |= _whole_suite_rulings(plan, evidence, measures, rulings)
    return {name: Ruled(measures[name], each) for name, each in rulings.items()}


def _whole_suite_rulings(
    plan: Plan, evidence: Evidence, measures: dict[str, Measure[Counts]], rulings: dict[str, Ruling]
) -> dict[str, Ruling]:
    """Returns the rulings on a drop of the whole suite. A drop of the whole suite is laid to each
    category that is past its own threshold."""
    if evidence.halted or any(each.status == "regression" for each in rulings.values()):
        return {}
    whole = whole_suite(plan, evidence, measures)
    if not (whole and (finding := suite_drop(whole))):
        return {}
    shared = rule_on_fall(plan, evidence, whole, [finding])
    return {
        name: shared._replace(
            status=worst([shared.status, rulings[name].status]),
            findings=shared.findings + [f for f in rulings[name].findings if f.kind != "churn"],
        )
        for name, measure in measures.items()
        if measure.pairs and measure.drop > measure.threshold
    }


def _rule_on_metrics(plan: Plan, evidence: Evidence) -> dict[str, Ruled[Scores]]:
    measures, ruled = metric_measures(plan, evidence), {}
    at_worst = metric_measures(plan, evidence.errors_as_failures)
    for name, measure in measures.items():
        if plan.metric_limits(name):
            lost = list(metric_losses(plan, name, measure)) if plan.scope != "base" else []
            ruling = rule_on(plan, evidence, measure, at_worst[name], lost)
        else:
            ruling = rule_on_fall(plan, evidence, measure, [])
        ruled[name] = Ruled(measure, ruling)
    return ruled


def _worst_of(exams: list[dict[str, Ruled[S]]]) -> dict[str, Ruled[S]]:
    """Returns each measure on today's cases, or on the base's where it did worse on those."""
    ruled = dict(exams[0])
    for name, (measure, ruling, _) in (each for exam in exams[1:] for each in exam.items()):
        today = ruled.get(name)
        if today is None:
            is_worse = bool(ruling.findings)
        elif today.ruling.status == ruling.status:
            is_worse = bool(ruling.findings) and measure.drop > today.measure.drop
        else:
            is_worse = worst([today.ruling.status, ruling.status]) == ruling.status
        if is_worse:
            kinds = {each.kind for each in ruling.findings}
            others = [f for f in (today.ruling.findings if today else ()) if f.kind not in kinds]
            ruled[name] = Ruled(measure, ruling._replace(findings=ruling.findings + others), True)
        if ruling.excused and name in ruled:
            ruled[name] = ruled[name]._replace(ruling=ruled[name].ruling._replace(excused=True))
    return ruled


def _fallen(exams: list[dict[str, Ruled[S]]]) -> set[str]:
    return {
        i
        for exam in exams
        for measure, ruling, _ in exam.values()
        if ruling.findings or measure.drop > 0
        for i, pair in measure.pairs.items()
        if pair.worse
    }


def _compared_cases(
    plan: Plan, exams: list[dict[str, Ruled[Counts]]], ruled: dict[str, Ruled[Counts]]
) -> dict[str, Pair[Counts]]:
    """Returns today's cases, and the old versions of any that did worse where the base's cases
    decided."""
    pairs = {i: pair for each in exams[0].values() for i, pair in each.measure.pairs.items()}
    for each in ruled.values():
        pairs |= {i: p for i, p in each.measure.pairs.items() if i in plan.originals and p.worse}
    return pairs


def _changes(
    plan: Plan, evidence: Evidence, pairs: dict[str, Pair[Counts]]
) -> dict[str, CaseChange]:
    changes: dict[str, CaseChange] = {}
    for case_id in {*plan.suite, *pairs}:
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
