"""All that `gate report` has to go on: a saved run, the history, or both."""

from dataclasses import dataclass
from functools import cached_property

from gate.model.result import Note, Result
from gate.model.snapshots import Snapshot
from gate.reports.failures import Trials
from gate.reports.sentences import all_notes
from gate.verdict.trends import Timeline, advice_for, timeline_of

# Two years of biweekly runs. More would not be legible.
MAX_RUNS = 52


@dataclass(frozen=True)
class ReportData:
    result: Result | None
    trials: Trials
    # Oldest first, with the saved run among them. Never empty.
    runs: list[Snapshot]

    @cached_property
    def timeline(self) -> Timeline:
        return timeline_of(self.runs[-MAX_RUNS:])

    @property
    def latest(self) -> Snapshot:
        return self.runs[-1]

    @cached_property
    def advice(self) -> list[Note]:
        notes = advice_for(self.runs, self.latest.suite or {})
        if len(self.runs) < 2:
            notes.append(Note("There is no trend yet. Each `gate record` adds a run to it."))
        if self.result is None:
            notes.append(
                Note("No run is saved here, so there are no transcripts. `gate check` saves one.")
            )
        return notes

    @property
    def notes(self) -> list[Note]:
        """The run's own and the advice, each once."""
        return list(dict.fromkeys([*(all_notes(self.result) if self.result else ()), *self.advice]))
