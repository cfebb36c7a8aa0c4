"""A run's trials, reduced to each case's scores."""

from collections.abc import Collection, Mapping

from gate.model.metrics import Scores, scores_from, trial_score
from gate.model.trials import Trial
from gate.verdict.metrics.baseline import MetricPlan

# By metric, and then by case.
ScoreTable = Mapping[str, Mapping[str, Scores]]


def score_trials(
    metrics: Mapping[str, MetricPlan],
    trials: Mapping[str, Collection[Trial]],
    allowed_repairs: Mapping[str, int],
) -> ScoreTable:
    return {
        name: {
            i: scores_from(
                [trial_score(t, name, len(checks), allowed_repairs.get(i)) for t in trials[i]]
            )
            for i, checks in metric.cases.items()
            if i in trials
        }
        for name, metric in metrics.items()
    }
