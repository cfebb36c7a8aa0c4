"""The runs that a report shows: the history with the saved run in its place, and what each read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from gate.model.counts import Counts, pass_rate
from gate.model.result import CategoryResult, MetricResult, Outcome, Result
from gate.model.snapshots import Snapshot, Summary, snapshot_of
from gate.model.suite import Suite, SuiteEntry
from gate.model.text import digest
from gate.reports.failures import Trials
from gate.reports.sentences import is_outage
from gate.verdict.trends import target_changes

# Why there is no figure.
ERROR, STOPPED, IN_PART, NOT_RUN = "error", "stopped", "in part", "not run"


@dataclass(frozen=True)
class Reading:
    """A pass rate or a mean in one run, or else the reason for a gap."""

    value: float | None = None
    gap: str = ""
    # The verdict on it, where that is known.
    status: Outcome | None = None
    margin: float | None = None

    def spelled(self, spell: Callable[[float], str]) -> str:
        return (self.gap or NOT_RUN) if self.value is None else spell(self.value)


@dataclass(frozen=True)
class ShownRun:
    snapshot: Snapshot
    verdict: str
    overall: Reading
    categories: Mapping[str, Reading]
    metrics: Mapping[str, Reading]
    # What differs from the recorded run before it.
    change: str = ""
    # It is the run in `--out`, it is in the history, and it ran only a part of the suite.
    saved: bool = False
    recorded: bool = True
    partial: bool = False


def shown_runs(
    history: Sequence[Snapshot], result: Result | None, trials: Trials
) -> list[ShownRun]:
    """Oldest first."""
    runs = list(map(_recorded, history, target_changes(history)))
    if not (result and result.cases):
        return runs
    for at, snapshot in enumerate(history):
        if snapshot.stamp == result.stamp:
            saved = replace(_saved(result, snapshot, partial=False), change=runs[at].change)
            return [*runs[:at], saved, *runs[at + 1 :]]
    # Whatever the clocks say, it came after its own baseline.
    before = (
        at
        for at, each in enumerate(history, 1)
        if each.timestamp <= result.stamp.timestamp or each.stamp == result.baseline
    )
    at = max(before, default=0)
    former = next((each.suite for each in reversed(history[:at]) if each.suite), {})
    snapshot = _snapshot(result, trials, former)
    saved = _saved(result, snapshot, _is_partial(result, trials, snapshot, former))
    change = target_changes([*history[:at][-1:], snapshot])[-1]
    return [*runs[:at], replace(saved, change=change), *runs[at:]]


def mean_of(run: Snapshot, measure: Callable[[Summary], float | None]) -> float | None:
    """Over a run's categories, by their sizes."""
    known = [(v, s.total or 1) for s in run.results.values() if (v := measure(s)) is not None]
    return sum(v * size for v, size in known) / sum(size for _, size in known) if known else None


def gap_in(each: CategoryResult | MetricResult, result: Result) -> str:
    """The few trials that got through an outage are no measurement."""
    unjudged = any((f.kind, f.outcome) == ("errors", "inconclusive") for f in each.findings)
    if isinstance(each, CategoryResult):
        unjudged |= is_outage(each)
    elif not each.gated:  # it has no findings of its own to go by
        unjudged |= each.mean is None or any(gap_in(c, result) for c in result.categories.values())
    if each.errors and (unjudged or result.halted):
        return ERROR
    return STOPPED if result.halted else ""


def _recorded(run: Snapshot, change: str) -> ShownRun:
    categories = {
        name: _reading(
            each.pass_rate,
            ERROR if each.errors and each.pass_rate is None else "",
            run.statuses.get(name),
        )
        for name, each in run.results.items()
    }
    metrics = {
        name: Reading(each.mean, "", run.metric_statuses.get(name), each.margin)
        for name, each in run.metrics.items()
    }
    rate = mean_of(run, lambda each: each.pass_rate)
    # A case that met only errors has no weight, as in the run's own result.
    if run.suite and any(each.errors for each in run.results.values()):
        exact = pass_rate(map(run.counts, run.suite))
        rate = None if exact is None else float(exact)
    verdict = "pass" if run.accepted else run.verdict
    return ShownRun(run, verdict, _overall(rate, categories), categories, metrics, change)


def _saved(result: Result, snapshot: Snapshot, partial: bool) -> ShownRun:
    # Only a category that was run whole has a trend.
    categories = {
        name: _reading(
            each.pass_rate,
            gap_in(each, result) or IN_PART * (partial and not each.trend),
            each.status,
        )
        for name, each in result.categories.items()
    }
    metrics = {
        name: _reading(
            each.mean,
            gap_in(each, result) or IN_PART * partial,
            each.status if each.gated else None,
            each.mean_margin,
        )
        for name, each in result.metrics.items()
    }
    overall = Reading(gap=IN_PART) if partial else _overall(result.pass_rate, categories)
    return ShownRun(
        snapshot,
        result.verdict,
        overall,
        categories,
        metrics,
        saved=True,
        recorded=result.recorded,
        partial=partial,
    )


def _reading(
    value: float | None, gap: str, status: Outcome | None = None, margin: float | None = None
) -> Reading:
    return Reading(None, gap, status) if gap else Reading(value, "", status, margin)


def _overall(rate: float | None, categories: Mapping[str, Reading]) -> Reading:
    gaps = {each.gap for each in categories.values()}
    return _reading(rate, next((gap for gap in (ERROR, STOPPED) if gap in gaps), ""))


def _snapshot(result: Result, trials: Trials, former: Suite) -> Snapshot:
    """A case's digest is in its trials. One that has none is taken to be as it was."""
    edited = set(result.edits.edited)
    digests = {i: entry.digest for i, entry in former.items() if i not in edited}
    digests |= {i: own[-1].case_digest for i, own in trials.items()}
    suite = {case.id: SuiteEntry(case.category, digests.get(case.id, "")) for case in result.cases}
    counts = {case.id: Counts(case.passes, case.trials, case.errors) for case in result.cases}
    summaries: dict[str, Summary] = {n: c for n, c in result.categories.items() if c.total}
    return snapshot_of(
        result.stamp, suite, counts, summaries, verdict=result.verdict, accepted=result.accepted
    )


def _is_partial(result: Result, trials: Trials, snapshot: Snapshot, former: Suite) -> bool:
    if digest(snapshot.suite) == result.suite:
        return False
    if result.shard or all(case.id in trials for case in result.cases):
        return True
    # Some digests were guessed, so only the number of cases can tell.
    return len(result.cases) < len(former) + len(result.edits.added) - len(result.edits.removed)
