"""Runs batches of trials side by side, retries the errors and logs every trial as it ends."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from typing import Protocol, TypeVar

from msgspec import structs

from gate.core.cases import Case
from gate.core.errors import GateError, Halt
from gate.core.records import Trial
from gate.core.secrets import Redactor
from gate.core.snapshot import tally
from gate.core.statistics import Counts
from gate.core.text import clip
from gate.runner.confirmation import Plan
from gate.runner.trial import Examiner

T = TypeVar("T")
Job = tuple[str, int]
MAX_REASON_CHARS = 2000
# With this many outages in a row, and at least three for each worker, the provider is down.
OUTAGES_IN_A_ROW = 30


class Progress(Protocol):
    def begin(self, purpose: str, trials: int) -> None: ...

    def advance(self, trial: Trial) -> None: ...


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
        examiner: Examiner,
        cases: list[Case],
        concurrency: int,
        redactor: Redactor,
        log: Callable[[Trial], None],
        progress: Progress,
    ) -> None:
        self._examiner, self._concurrency, self._redactor = examiner, concurrency, redactor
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
            and trial.key == self._examiner.key(self._cases[trial.case])
        ]
        for trial in adopted:
            self._trials[trial.case][trial.number] = trial
            for reply in trial.replies if not trial.cached else ():
                self._examiner.caller.count(reply)
        return adopted

    async def follow(self, plan: Plan) -> None:
        """Run what the plan asks for, until it asks for no more. Raises Halt."""
        answered_before = plan.baseline.counts if plan.baseline else {}
        try:
            await self.fill(plan.opening(), "Running", answered_before, fresh=False)
            while wanted := plan.further(self.counts()):
                doubted = {plan.roster[case].category for case in wanted}
                cached = {
                    case: len(done)
                    for case, done in self._trials.items()
                    if plan.roster[case].category in doubted
                    and any(t.cached for t in done.values())
                }
                await self.fill(cached | wanted, "Confirming", answered_before, fresh=True)
        except GateError as error:
            if not any(counts.trials for counts in self.counts().values()):
                raise
            raise Halt(str(error)) from None

    async def fill(
        self, wanted: Mapping[str, int], purpose: str, answered_before: Collection[str], fresh: bool
    ) -> None:
        """Bring each case up to its number of trials. `fresh` does cached trials again."""
        jobs = [
            (case, number)
            for case, trials in wanted.items()
            for number in range(trials)
            if (done := self._trials[case].get(number)) is None or (fresh and done.cached)
        ]
        # Every case once before any twice, so that a run that is cut short has still seen them all.
        jobs.sort(key=lambda job: job[1])
        await self._run(jobs, purpose, fresh, watch_outages=True)
        errored = [(case, n) for case, n in jobs if self._trials[case][n].status == "error"]
        await self._run(errored, "Retrying errors", fresh, watch_outages=False)
        await self._fail_crashes({case for case, _ in errored if case in answered_before})

    async def _run(self, jobs: list[Job], purpose: str, fresh: bool, watch_outages: bool) -> None:
        async def work(job: Job) -> None:
            trial = self._keep(await self._examiner.trial(self._cases[job[0]], job[1], fresh))
            self._progress.advance(trial)
            outage = trial.status == "error" and not trial.crashed and watch_outages
            self._outages_in_a_row = self._outages_in_a_row + 1 if outage else 0
            if self._outages_in_a_row >= max(OUTAGES_IN_A_ROW, 3 * self._concurrency):
                raise Halt(f"{self._outages_in_a_row} trials in a row met errors ({trial.reason})")

        if jobs:
            self._progress.begin(purpose, len(jobs))
            await side_by_side(jobs, work, self._concurrency)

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
                probe = await self._examiner.trial(self._cases[case], -self._probes, fresh=True)
                return probe.status != "error"
        return False
