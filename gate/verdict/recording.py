"""What the history keeps of a verdict: the metrics' scores, and what an acceptance covers."""

from collections.abc import Mapping

from gate.model.metrics import STORED_DIGITS, MetricSummary, StoredScores
from gate.model.result import MetricResult
from gate.model.suite import ids_by_category
from gate.verdict.decide import Verdict
from gate.verdict.evidence import ScoreTable
from gate.verdict.marks import pending_resets
from gate.verdict.plan import Plan
from gate.verdict.series import PASS_RATES
from gate.verdict.statistics import cases_lost, drop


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
        }
        for name, cases in scores.items()
        if cases
    }


def metric_summaries(
    plan: Plan, scores: ScoreTable, results: Mapping[str, MetricResult]
) -> dict[str, MetricSummary]:
    summaries = {}
    for name, result in results.items():
        trials = [s.trials for i, s in scores[name].items() if not plan.is_quarantined(i)]
        waives = plan.accepting and (bool(result.findings) or (result.change or 0) < 0)
        summaries[name] = MetricSummary(
            mean=_rounded(result.mean),
            cases=len(scores[name]),
            trials=min(filter(None, trials), default=0),
            margin=_rounded(result.mean_margin),
            improved=result.improved,
            reset=plan.metrics[name].reset or (plan.accepting and bool(result.findings)),
            waived=tuple(sorted(each.id for each in result.fallen)) if waives else (),
        )
    return summaries


def _rounded(figure: float | None) -> float | None:
    return None if figure is None else round(figure, STORED_DIGITS)


def waived_cases(plan: Plan, verdict: Verdict) -> set[str]:
    """Returns the cases that an acceptance of this run covers."""
    lost = plan.baseline.lost_critical.values() if plan.baseline else ()
    fallen = {
        name for name, each in verdict.categories.items() if each.findings or (each.change or 0) < 0
    }
    worse = {
        i for i, pair in verdict.pairs.items() if pair.worse and plan.suite[i].category in fallen
    }
    return worse.union(plan.edited_critical, *lost)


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
    """The categories that pass only by what edited cases gained on the base. The history keeps no
    counts of the base, so the fall of their other cases would look like creep from then on."""
    found = set()
    for name, ids in ids_by_category({i: plan.suite[i] for i in verdict.pairs}).items():
        gained = -cases_lost([verdict.pairs[i] for i in ids if i in verdict.edited])
        fall = drop([verdict.pairs[i] for i in ids if i not in verdict.edited])
        if gained > 0 and fall > (plan.limits(name).threshold or 0):
            found.add(name)
    return found
