"""What the reports say about metrics. Foreign text is always quoted."""

from collections.abc import Callable, Iterator

from gate.model.metrics import figure
from gate.model.result import PRECEDENCE, MetricResult, Note, Result
from gate.model.text import counted, listing, quote
from gate.reports.findings import DASH, chance, compared_of, drift_label, drift_sentence

MAX_ROWS = 12
MAX_IN_HEADLINE = 3
MAX_FALLEN = 5
_TELLING_FALL = 0.3
# Its headers, its rows, and how many of its columns are aligned left.
Grid = tuple[list[str], list[list[str]], int]


def shown(result: Result) -> list[tuple[str, MetricResult]]:
    """Returns the metrics to show, the most pressing first."""
    return sorted(
        result.metrics.items(),
        key=lambda item: (not item[1].gated, PRECEDENCE.index(item[1].status), item[1].change or 0),
    )[:MAX_ROWS]


def metric_means(result: Result) -> str:
    """Returns the metrics' means, for the end of a headline that has nothing to complain of."""
    means = [
        f"{quote(name, 60)} {now(each)}"
        + (" with no baseline" if _lacks_baseline(each, result) else "")
        for name, each in shown(result)[:MAX_IN_HEADLINE]
        if each.mean is not None
    ]
    return f"; {', '.join(means)}" if means else ""


def metric_finding(result: Result) -> str:
    """Words the first finding of the metrics that have the run's own verdict, if any do."""
    if not (names := result.metrics_having(result.verdict)):
        return ""
    first = min(names, key=lambda name: result.metrics[name].change or 0)
    more = f", and {counted(len(names) - 1, 'more metric')}" if len(names) > 1 else ""
    return f"the metric {quote(first)} {result.metrics[first].findings[0].text}{more}"


def metric_headline(result: Result) -> str:
    """Returns the headline for a verdict that no category has."""
    finding = metric_finding(result)
    label = drift_label(result) if finding and all_drifted(result) else result.verdict.capitalize()
    return f"{label}: {finding or 'too little was measured'}"


def all_drifted(result: Result) -> bool:
    return all(result.metrics[name].drifted for name in result.metrics_having(result.verdict))


def metric_explanations(result: Result) -> list[str]:
    return [" ".join(_explain(name, each, result)) for name, each in shown(result) if each.findings]


def _explain(name: str, metric: MetricResult, result: Result) -> Iterator[str]:
    kinds = {finding.kind for finding in metric.findings}
    yield f"The metric {quote(name)} {' and '.join(each.text for each in metric.findings)}."
    if "errors" in kinds and metric.errors:
        yield "An error says nothing about the change, so it is never taken for a pass."
    if "drop" in kinds:
        yield f"The score fell in {len(metric.fallen):,} of {counted(metric.compared, 'case')}."
    if metric.p_value is not None:
        yield chance(metric.p_value, metric.findings)
    if metric.drifted:
        yield f"The score is as low without this change{drift_sentence(result)}"
    elif metric.base_mean is not None and kinds & {"drop", "creep", "floor"}:
        yield f"Run beside it just now, the old version scores {figure(metric.base_mean)}."


def metric_notes(result: Result) -> Iterator[Note]:
    if new := [name for name, each in shown(result) if _lacks_baseline(each, result)]:
        text = f"There is no baseline for the metric {listing(new)}, so no drop can show there."
        yield Note(f"{text} `gate record` on the default branch sets one.", True)
    for name, each in shown(result):
        if each.gated and each.widened:
            text = (
                f"More checks than before have the metric {quote(name)} in {listing(each.widened)}"
            )
            yield Note(f"{text}, so there it counts as edited.", True)
        if each.gated and each.held:
            edited = counted(each.held, "edited case")
            text = f"On {quote(name)}, the old version gave no scores for {edited}"
            yield Note(f"{text}, so the mean from before the edit stands in.", True)


def _lacks_baseline(metric: MetricResult, result: Result) -> bool:
    return metric.gated and metric.status == "no_baseline" and result.is_compared


def metric_grids(
    result: Result, label: Callable[[str, MetricResult], str], as_name: Callable[[str], str]
) -> list[Grid]:
    """Returns the metrics, and the cases whose score fell most where a metric has a finding."""
    if not (metrics := shown(result)):
        return []
    columns = {
        "Metric": [label(name, each) for name, each in metrics],
        "Cases": [compared_of(each.compared, each.total) for _, each in metrics],
        "Before": [_figure(each.baseline_mean) for _, each in metrics],
        "Now" if result.is_compared else "Mean": [now(each) for _, each in metrics],
        "Change": [_change(each.change) for _, each in metrics],
        "Limits": [_limits(each) for _, each in metrics],
    }
    if not result.is_compared:
        del columns["Before"], columns["Change"]
    if result.mode == "run":
        del columns["Limits"]
    grids = [(list(columns), [list(row) for row in zip(*columns.values(), strict=True)], 1)]
    fallen = [
        [as_name(c.id), as_name(name), figure(c.before), figure(c.now), _change(c.now - c.before)]
        for name, each in metrics
        if each.findings
        for c in each.fallen[:MAX_FALLEN]
    ]
    headers = ["Fell most", "Metric", "Before", "Now", "Change"]
    return [*grids, (headers, fallen, 2)] if fallen else grids


def lower_scores(metric: MetricResult) -> list[str]:
    """Returns the cases that fell on the metric. Unless it has a finding, only those that fell by
    more than a judge's usual wavering."""
    return [c.id for c in metric.fallen if metric.findings or c.before - c.now >= _TELLING_FALL]


def with_status(name: str, metric: MetricResult) -> str:
    """Returns a metric's label, where there are no icons."""
    return f"{name} ({metric.status})" if metric.findings else name


def now(metric: MetricResult) -> str:
    """Returns the metric's mean, on the compared cases where there are any, so that the row adds
    up."""
    return _figure(metric.mean if metric.compared_mean is None else metric.compared_mean)


def _figure(score: float | None) -> str:
    return DASH if score is None else figure(score)


def _change(difference: float | None) -> str:
    if difference is None:
        return DASH
    number = figure(abs(difference))
    sign = "" if number == figure(0) else "+" if difference > 0 else "-"
    return sign + number


def _limits(metric: MetricResult) -> str:
    limits = {"max drop": metric.max_drop, "floor": metric.floor}
    named = [f"{name} {figure(limit)}" for name, limit in limits.items() if limit is not None]
    return ", ".join(named) or "not gated"
