"""All that `gate report` has to go on: a saved run, the history, or both."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from gate.model.cases import Suite, SuiteEntry
from gate.model.counts import Counts, as_float, pass_rate
from gate.model.policy import Policy
from gate.model.result import PRECEDENCE, CategoryResult, MetricResult, Note, Outcome, Result
from gate.model.snapshots import Snapshot, Summary, snapshot_of
from gate.model.text import counted, digest, quote
from gate.reports import sentences as say
from gate.reports.failures import Trials
from gate.reports.sentences import is_outage
from gate.verdict.trends import Timeline, advice_for, target_changes, timeline_of

# Why there is no figure.
ERROR, STOPPED, IN_PART, NOT_RUN = "error", "stopped", "in part", "not run"

# Two years of biweekly runs. More would not be legible.
MAX_RUNS = 52
MAX_ERROR_CAUSES = 3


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
    """Returns the runs to show, oldest first."""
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
    """Returns the mean over a run's categories, by their sizes."""
    known = [(v, s.total or 1) for s in run.results.values() if (v := measure(s)) is not None]
    return sum(v * size for v, size in known) / sum(size for _, size in known) if known else None


def gap_in(each: CategoryResult | MetricResult, result: Result) -> str:
    """Returns the word that stands in for a figure, if there is none. The few trials that got
    through an outage are no measurement."""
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
        rate = as_float(pass_rate(map(run.counts, run.suite)))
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
    """Returns the saved run as the history would have it. A case's digest is in its trials. One
    that has none is taken to be as it was."""
    edited = set(result.edits.edited)
    digests = {i: entry.digest for i, entry in former.items() if i not in edited}
    digests |= {i: case_trials[-1].case_digest for i, case_trials in trials.items()}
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


# By name, a reading for each run that is drawn.
Series = dict[str, list[Reading]]


@dataclass(frozen=True)
class ReportData:
    result: Result | None
    trials: Trials
    # Oldest first. The saved run may be among them.
    history: Sequence[Snapshot]
    # The config's, for where there is no saved run to go by.
    name: str = ""
    policy: Policy = field(default_factory=Policy)

    @cached_property
    def runs(self) -> list[ShownRun]:
        return shown_runs(self.history, self.result, self.trials)

    @property
    def drawn(self) -> list[ShownRun]:
        return self.runs[-MAX_RUNS:]

    @cached_property
    def up_to_subject(self) -> list[ShownRun]:
        """Ends with the run whose cases are reported: the saved one, or else the newest."""
        saved = (at for at, run in enumerate(self.runs, 1) if run.saved)
        return self.runs[: next(saved, len(self.runs))]

    @property
    def newer(self) -> list[ShownRun]:
        return self.runs[len(self.up_to_subject) :]

    @cached_property
    def suite(self) -> Suite:
        """The subject's cases, and any that were added after it."""
        ends = [*self.newer[-1:], *self.up_to_subject[-1:]]
        return {i: entry for run in ends for i, entry in (run.snapshot.suite or {}).items()}

    @cached_property
    def timeline(self) -> Timeline:
        return timeline_of([run.snapshot for run in self.drawn], self.suite)

    @cached_property
    def rates(self) -> Series:
        series = self._series(lambda run: run.categories)
        for name, points in self.timeline.categories.items():
            pairs = zip(series[name], points, strict=True)
            series[name] = [replace(reading, margin=point.margin) for reading, point in pairs]
        return series

    @cached_property
    def means(self) -> Series:
        return self._series(lambda run: run.metrics)

    def _series(self, readings: Callable[[ShownRun], Mapping[str, Reading]]) -> Series:
        """Returns the figures of each category or metric, run by run. The worst verdict first, of
        those that the subject and the newest run gave."""
        names = dict.fromkeys(name for run in reversed(self.drawn) for name in readings(run))
        ends = [readings(run) for run in (*self.up_to_subject[-1:], *self.newer[-1:])]

        def rank(name: str) -> int:
            statuses = (each[name].status or "pass" for each in ends if name in each)
            return min(map(PRECEDENCE.index, statuses), default=len(PRECEDENCE))

        return {
            name: [readings(run).get(name, Reading()) for run in self.drawn]
            for name in sorted(names, key=rank)
        }

    def error_causes(self, category: str | None = None) -> list[str]:
        """Returns the commonest reasons for the saved run's errors, each as a sentence."""
        reasons = Counter(
            trial.reason
            for case in (self.result.cases if self.result else ())
            if case.errors and category in (None, case.category)
            for trial in self.trials.get(case.id, ())
            if trial.status == "error"
        )
        commonest = reasons.most_common(MAX_ERROR_CAUSES)
        causes = [f"Error in {counted(n, 'trial')}: {quote(why, 300)}." for why, n in commonest]
        others = reasons.total() - sum(n for _, n in commonest)
        return causes + ([f"Other errors in {counted(others, 'trial')}."] if others else [])

    @property
    def staleness(self) -> str:
        """A sentence, where the saved run is not the newest."""
        if not self.newer:
            return ""
        newest = self.newer[-1]
        return (
            f"The saved run is of {say.day(self.up_to_subject[-1].snapshot.timestamp)}, and the "
            f"history has {counted(len(self.newer), 'newer run')}. The newest, "
            f"{say.stamp_label(newest.snapshot.stamp)}: {verdict_label(newest)}."
        )

    @cached_property
    def advice(self) -> list[Note]:
        measured = [run.snapshot for run in self.runs if run.overall.value is not None]
        notes = advice_for(measured, measured[-1].suite or {}) if measured else []
        if self.runs and self.runs[-1].overall.value is None:
            # The run that was left out could belie "in each of the last runs".
            notes = [note for note in notes if note.warning]
        if self.staleness:
            notes.insert(0, Note(self.staleness, True))
        if len(self.runs) < 2:
            notes.append(Note("There is no trend yet. Each `gate record` adds a run to it."))
        if self.result is None:
            notes.append(
                Note("No run is saved here, so there are no transcripts. `gate check` saves one.")
            )
        return notes

    @property
    def notes(self) -> list[Note]:
        """The run's own and the advice, each once, with the warnings first."""
        notes = dict.fromkeys([*(say.all_notes(self.result) if self.result else ()), *self.advice])
        return sorted(notes, key=lambda note: not note.warning)


def verdict_label(run: ShownRun) -> str:
    return "accepted" if run.snapshot.accepted else run.verdict.replace("_", " ")
