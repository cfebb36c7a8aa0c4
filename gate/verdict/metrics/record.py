"""What the history keeps of a run's metrics."""

from collections.abc import Mapping

from gate.model.metrics import STORED_DIGITS, MetricSummary, StoredScores, mean_score
from gate.model.result import MetricResult
from gate.verdict.metrics.scoring import ScoreTable
from gate.verdict.metrics.statistics import error_of_mean
from gate.verdict.plan import Plan
from gate.verdict.statistics import Z_95


def stored_scores(plan: Plan, scores: ScoreTable) -> dict[str, dict[str, StoredScores]]:
    return {
        name: {
            i: StoredScores(
                each.trials,
                round(each.mean, STORED_DIGITS),
                round(each.variance, STORED_DIGITS),
                plan.metrics[name].cases[i],
            )
            for i, each in sorted(own.items())
        }
        for name, own in scores.items()
        if own
    }


def metric_summaries(
    plan: Plan, scores: ScoreTable, results: Mapping[str, MetricResult]
) -> dict[str, MetricSummary]:
    summaries = {}
    for name, result in results.items():
        own = [
            each for i, each in scores[name].items() if each.trials and not plan.is_quarantined(i)
        ]
        mean, error = mean_score(own), error_of_mean(own)
        waives = plan.accepting and (bool(result.findings) or (result.change or 0) < 0)
        summaries[name] = MetricSummary(
            mean=None if mean is None else round(mean, STORED_DIGITS),
            cases=len(scores[name]),
            trials=min((each.trials for each in own), default=0),
            margin=None if error is None else round(Z_95 * error, STORED_DIGITS),
            improved=result.improved,
            reset=plan.metrics[name].reset or (plan.accepting and bool(result.findings)),
            waived=tuple(sorted(each.id for each in result.fallen)) if waives else (),
        )
    return summaries
