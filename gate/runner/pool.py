"""Runs batches of trials side by side, retries the errors and logs every trial as it ends."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from typing import TypeVar

from msgspec import structs

from gate.model.cases import Case
from gate.model.counts import Counts
from gate.model.errors import Halt
from gate.model.secrets import Redactor
from gate.model.snapshots import tally
from gate.model.text import clip
from gate.model.trials import Trial
from gate.runner.progress import Progress
from gate.runner.trial import TrialRunner

T = TypeVar("T")
TrialKey = tuple[str, int]
MAX_REASON_CHARS = 2000
# With this many outages in a row, and at least three for each worker, the provider is down.
OUTAGES_IN_A_ROW = 30


async def side_by_side(
    items: Collection[T], work: Callable[[T], Awaitable[None]], concurrency: int
) -> None:
    """After a Halt, calls that are under way may finish, since they are paid for."""
    queue = iter(items)
    halts: list[Halt] = []

    async def worker() -> None:
        for item in queue:
            if halts:
                return
            try:
                await work(item)
            except Halt as halt:
                halts.append(halt)
            await asyncio.sleep(0)  # a target that never waits must not keep a signal waiting

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(concurrency, len(items))):
                group.create_task(worker())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    if halts:
        raise halts[0]


class Pool:
    def __init__(
        self,
        runner: TrialRunner,
        cases: list[Case],
        concurrency: int,
        redactor: Redactor,
        log: Callable[[Trial], None],
        progress: Progress,
    ) -> None:
        self._runner, self._concurrency, self._redactor = runner, concurrency, redactor
        self._log, self._progress = log, progress
        self._cases = {case.id: case for case in cases}
        self._trials: dict[str, dict[int, Trial]] = {case.id: {} for case in cases}
        self._outages_in_a_row = self._probes = 0

    @property
    def trials(self) -> dict[str, list[Trial]]:
        return {case: [done[n] for n in sorted(done)] for case, done in self._trials.items()}

    def counts(self) -> dict[str, Counts]:
        return {case: tally(done.values()) for case, done in self._trials.items()}

    def adopt(self, saved: Iterable[Trial]) -> list[Trial]:
        """Take over the finished trials of an earlier run of the same target and cases."""
        latest = {(trial.case, trial.number): trial for trial in saved}
        adopted = [
            trial
            for trial in latest.values()
            if trial.status != "error"
            and trial.case in self._cases
            and trial.key == self._runner.key(self._cases[trial.case])
        ]
        for trial in adopted:
            self._trials[trial.case][trial.number] = trial
            for reply in trial.replies if not trial.cached else ():
                self._runner.caller.count(reply)
        return adopted

    async def fill(
        self, wanted: Mapping[str, int], purpose: str, answered_before: Collection[str], fresh: bool
    ) -> None:
        """Bring each case up to its number of trials. `fresh` does cached trials again."""
        keys = [
            (case, number)
            for case, trials in wanted.items()
            for number in range(trials)
            if (done := self._trials[case].get(number)) is None or (fresh and done.cached)
        ]
        # Every case once before any twice, so that a run that is cut short has still seen them all.
        keys.sort(key=lambda key: key[1])
        await self._run(keys, purpose, fresh, watch_outages=True)
        errored = [(case, n) for case, n in keys if self._trials[case][n].status == "error"]
        await self._run(errored, "Retrying errors", fresh, watch_outages=False)
        await self._fail_crashes({case for case, _ in errored if case in answered_before})

    async def _run(
        self, keys: list[TrialKey], purpose: str, fresh: bool, watch_outages: bool
    ) -> None:
        async def work(key: TrialKey) -> None:
            trial = self._keep(await self._runner.trial(self._cases[key[0]], key[1], fresh))
            self._progress.advance(trial)
            outage = trial.status == "error" and not trial.crashed and watch_outages
            self._outages_in_a_row = self._outages_in_a_row + 1 if outage else 0
            if self._outages_in_a_row >= max(OUTAGES_IN_A_ROW, 3 * self._concurrency):
                raise Halt(f"{self._outages_in_a_row} trials in a row met errors ({trial.reason})")

        if keys:
            self._progress.begin(purpose, len(keys))
            await side_by_side(keys, work, self._concurrency)

    def _keep(self, trial: Trial) -> Trial:
        trial = self._redactor.trial(trial)
        if len(trial.reason) > MAX_REASON_CHARS:
            trial = structs.replace(trial, reason=clip(trial.reason, MAX_REASON_CHARS))
        self._trials[trial.case][trial.number] = trial
        self._log(trial)
        return trial

    async def _fail_crashes(self, suspects: Collection[str]) -> None:
        """A case that used to get an answer and now crashes the target every time has failed,
        provided that the target still answers another case. If it does not, this is an outage."""
        crashing = [c for c in sorted(suspects) if all(t.crashed for t in self._trials[c].values())]
        if not crashing or not await self._still_answers():
            return
        for case in crashing:
            for trial in list(self._trials[case].values()):
                if trial.status == "error":
                    self._keep(
                        structs.replace(
                            trial, status="fail", reason=f"crashes every time: {trial.reason}"
                        )
                    )

    async def _still_answers(self) -> bool:
        for case, done in self._trials.items():
            if done and all(trial.replies and not trial.crashed for trial in done.values()):
                self._probes += 1
                probe = await self._runner.trial(self._cases[case], -self._probes, fresh=True)
                return probe.status != "error"
        return False
