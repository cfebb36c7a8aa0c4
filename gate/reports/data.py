"""All that `gate report` has to go on: a saved run, the history, or both."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from gate.model.policy import Policy
from gate.model.result import PRECEDENCE, Note, Result
from gate.model.snapshots import Snapshot
from gate.model.suite import Suite
from gate.model.text import counted, quote
from gate.reports import sentences as say
from gate.reports.failures import Trials
from gate.reports.runs import Reading, ShownRun, shown_runs
from gate.verdict.trends import Timeline, advice_for, timeline_of

# Two years of biweekly runs. More would not be legible.
MAX_RUNS = 52
MAX_ERROR_CAUSES = 3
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
        """The worst verdict first, of those that the subject and the newest run gave."""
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
        """The commonest reasons for the saved run's errors, each as a sentence."""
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
        return causes + [f"Other errors in {counted(others, 'trial')}."] * bool(others)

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
