"""What the history keeps of a verdict: the metrics' scores, and what an acceptance covers."""

from collections.abc import Mapping

from gate.model.cases import ids_by_category
from gate.model.counts import Counts
from gate.model.metrics import STORED_DIGITS, MetricSummary, StoredScores
from gate.model.result import MetricResult
from gate.verdict.decide import Verdict
from gate.verdict.evidence import ScoreTable
from gate.verdict.marks import pending_resets
from gate.verdict.plan import Plan
from gate.verdict.series import PASS_RATES
from gate.verdict.statistics import drop


def stored_scores(plan: Plan, scores: ScoreTable) -> dict[str, dict[str, StoredScores]]:
    return {
        name: {
            i: StoredScores(
                each.trials,
                round(each.mean, STORED_DIGITS),
                round(each.variance, STORED_DIGITS),
                plan.metrics[name].cases[i],
            )
            for i, each in sorted(cases.items())
            if i in plan.suite
        }
        for name, cases in scores.items()
        if cases.keys() & plan.suite.keys()
    }


def metric_summaries(
    plan: Plan, scores: ScoreTable, results: Mapping[str, MetricResult]
) -> dict[str, MetricSummary]:
    summaries = {}
    for name, result in results.items():
        todays = {i: each for i, each in scores[name].items() if i in plan.suite}
        trials = [each.trials for i, each in todays.items() if not plan.is_quarantined(i)]
        waives = plan.accepting and (bool(result.findings) or (result.change or 0) < 0)
        summaries[name] = MetricSummary(
            mean=_rounded(result.mean),
            cases=len(todays),
            trials=min(filter(None, trials), default=0),
            margin=_rounded(result.mean_margin),
            improved=result.improved,
            reset=plan.metrics[name].reset or (plan.accepting and bool(result.findings)),
            waived=tuple(sorted(c.id for c in result.fallen if waives and c.id in plan.suite)),
        )
    return summaries


def _rounded(figure: float | None) -> float | None:
    return None if figure is None else round(figure, STORED_DIGITS)


def waived_cases(plan: Plan, verdict: Verdict, counts: Mapping[str, Counts]) -> set[str]:
    """Returns the cases that an acceptance of this run covers."""
    lost = plan.baseline.lost_critical.values() if plan.baseline else ()
    # An old version of a case is let go under the id that it had.
    waived = {plan.originals.get(i, i) for i in verdict.fallen}
    # A new case may have been compared with another base than the one that it will meet.
    new = [i for i in plan.suite if i not in plan.marks.former_ids and not counts[i].clean]
    imprecise = (i for each in verdict.findings if each.kind == "precision" for i in each.cases)
    waived.update(plan.originals.get(i, i) for i in imprecise)
    return waived.union(new, plan.edited_critical, *lost, *plan.unexamined.values())


def reset_categories(plan: Plan, verdict: Verdict) -> set[str]:
    """Returns the categories whose best earlier level no longer counts after this run."""
    if plan.baseline is None:
        return set()
    return {plan.suite[case_id].category for case_id in verdict.regraded}.union(
        (name for name, each in verdict.categories.items() if plan.accepting and each.findings),
        _traded_with_edits(plan, verdict),
        pending_resets(PASS_RATES, plan.baseline.lineage),
    )


def _traded_with_edits(plan: Plan, verdict: Verdict) -> set[str]:
    """Returns the categories that pass only by what the cases gained that are edited or removed
    now. The history will not have that gain, so the fall of their other cases would look like
    creep."""
    kept = {i: entry for i, entry in plan.suite.items() if i in plan.marks.before}
    found = set()
    for name, ids in ids_by_category(kept if plan.exam else {}).items():
        fall = drop([verdict.pairs[i] for i in ids if i in verdict.pairs])
        is_clear = not verdict.categories[name].findings
        if is_clear and fall > (plan.limits(name).threshold or 0):
            found.add(name)
    return found
