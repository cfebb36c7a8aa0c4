"""Runs batches of trials side by side, retries the errors and logs every trial as it ends."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle, islice
from typing import Protocol, TypeVar

from msgspec import structs

from gate.model.cases import Case
from gate.model.counts import Counts
from gate.model.errors import GateError, Halt
from gate.model.snapshots import tally
from gate.model.text import clip
from gate.model.trials import Trial, abridged
from gate.output import redacted_trial
from gate.session.caller import Caller

T = TypeVar("T")
TrialKey = tuple[str, int]
MAX_REASON_CHARS = 2000
# With this many outages in a row, and at least three for each worker, the provider is down.
OUTAGES_IN_A_ROW = 30
# The calls that may be made to see whether a target that crashed still answers at all.
LIFE_PROBES = 5
# A target that never waits must not keep a signal waiting.
_ITEMS_BETWEEN_PAUSES = 16


class Progress(Protocol):
    def tell(self, text: str) -> None: ...

    def begin(self, purpose: str, trials: int) -> None: ...

    def advance(self, trial: Trial) -> None: ...


class Silent:
    def tell(self, text: str) -> None:
        pass

    def begin(self, purpose: str, trials: int) -> None:
        pass

    def advance(self, trial: Trial) -> None:
        pass


async def side_by_side(
    items: Collection[T], work: Callable[[T], Awaitable[None]], concurrency: int
) -> None:
    """Does the work on several items at once. After a Halt, calls that are under way may finish,
    since they are paid for."""
    queue = enumerate(items)
    halts: list[Halt] = []

    async def worker() -> None:
        for number, item in queue:
            if halts:
                return
            try:
                await work(item)
            except Halt as halt:
                halts.append(halt)
            if number % _ITEMS_BETWEEN_PAUSES == 0:
                await asyncio.sleep(0)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(concurrency, len(items))):
                group.create_task(worker())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    if halts:
        raise halts[0]


class TrialSource(Protocol):
    """Gives trials of one version: by putting a suite's cases to it, or by running its tests."""

    @property
    def caller(self) -> Caller: ...

    @property
    def concurrency(self) -> int:
        """How many batches may run at once."""

    @property
    def can_crash(self) -> bool:
        """Whether a trial that crashed may be the target's own failure."""

    def key(self, case: Case) -> str:
        """Returns what a saved trial must have, to be one of this version and case."""

    def batches(self, keys: list[TrialKey]) -> list[list[TrialKey]]:
        """Groups the trials into those that are made in one go."""

    async def trials(self, batch: Sequence[tuple[Case, int]], fresh: bool) -> list[Trial]:
        """Makes the trial of each case that has this number."""


class Pool:
    """The trials of one version so far."""

    def __init__(
        self,
        source: TrialSource,
        cases: list[Case],
        log: Callable[[Trial], None],
        progress: Progress,
        answered_before: Collection[str] = (),
    ) -> None:
        self._answered_before = answered_before
        # Why it was given up, if it was being run beside another pool.
        self.failure: GateError | Halt | None = None
        self._never_answers: set[str] = set()
        self._source, self._concurrency = source, source.concurrency
        self._log, self._progress = log, progress
        self._cases = {case.id: case for case in cases}
        self._trials: dict[str, dict[int, Trial]] = {case.id: {} for case in cases}
        self._probes = 0
        # The trials and the batches in a row that met nothing but outages.
        self._lost_trials = self._lost_batches = 0

    @property
    def trials(self) -> dict[str, list[Trial]]:
        return {case: [done[n] for n in sorted(done)] for case, done in self._trials.items()}

    @property
    def caller(self) -> Caller:
        return self._source.caller

    def counts(self) -> dict[str, Counts]:
        return {case: tally(done.values()) for case, done in self._trials.items()}

    def adopt(self, trial: Trial) -> bool:
        """Takes over a trial of an earlier run, if it is finished and of this target and case."""
        case = self._cases.get(trial.case)
        if trial.status == "error" or case is None or trial.key != self._source.key(case):
            return False
        self._trials[trial.case][trial.number] = abridged(trial)
        self.caller.trials += 1
        for reply in trial.replies if not trial.cached else ():
            self.caller.count(reply)
        self.caller.meter.charge_checks(sum(each.checks_cost_usd for each in trial.rounds))
        return True

    async def fill(
        self,
        wanted: Mapping[str, int],
        purpose: str,
        fresh: bool,
        beside: "tuple[Pool, Mapping[str, int]] | None" = None,
    ) -> None:
        """Brings each case up to its number of trials. `fresh` does cached trials again.

        The trials of a pool `beside` it are interleaved with its own, so that both meet the
        provider in the same state. If that one cannot go on, this one still does.
        """
        orders = [(self, wanted), *filter(None, [beside])]
        missing = [(pool, pool._missing(asked, fresh)) for pool, asked in orders]
        await self._run(missing, purpose, fresh, is_retry=False)
        # A crash is the target's own doing, and a second try would wash it out.
        outages = [(pool, list(filter(pool._met_outage, keys))) for pool, keys in missing]
        await self._run(outages, "Retrying errors", fresh, is_retry=True)
        for pool, _ in orders:
            if pool._source.can_crash:
                with self._sparing(pool):
                    await pool._fail_crashes()

    def _missing(self, wanted: Mapping[str, int], fresh: bool) -> list[TrialKey]:
        return [
            (case, number)
            for case, trials in wanted.items()
            for number in range(trials)
            if (done := self._trials[case].get(number)) is None or (fresh and done.cached)
        ]

    def _met_outage(self, key: TrialKey) -> bool:
        trial = self._trials[key[0]].get(key[1])
        return trial is not None and trial.status == "error" and not trial.crashed

    @contextmanager
    def _sparing(self, pool: "Pool") -> Iterator[None]:
        try:
            yield
        except (GateError, Halt) as error:
            if pool is self:
                raise
            pool.failure = error

    async def _run(
        self, orders: list[tuple["Pool", list[TrialKey]]], purpose: str, fresh: bool, is_retry: bool
    ) -> None:
        work = [(pool, batch) for pool, keys in orders for batch in pool._source.batches(keys)]
        if len(orders) > 1:
            work.sort(key=lambda item: (item[1][0], item[0] is not self))
        # Every case once before any twice, so that a run that is cut short has still seen them all.
        work.sort(key=lambda item: item[1][0][1])

        async def run_one(item: tuple[Pool, list[TrialKey]]) -> None:
            pool, batch = item
            if pool is self or not pool.failure:
                with self._sparing(pool):
                    await pool._run_batch(batch, fresh, is_retry)

        if work:
            self._progress.begin(purpose, sum(len(batch) for _, batch in work))
            await side_by_side(work, run_one, self._concurrency)

    async def _run_batch(self, batch: list[TrialKey], fresh: bool, is_retry: bool) -> None:
        wanted = [(self._cases[case], number) for case, number in batch]
        trials = [self._keep(trial) for trial in await self._source.trials(wanted, fresh)]
        for trial in trials:
            self._progress.advance(trial)
        # Single trials that are retried all follow each other, however rare their errors were.
        if all(map(self._met_outage, batch)) and (len(batch) > 1 or not is_retry):
            self._lost_trials += len(batch)
            self._lost_batches += 1
        else:
            self._lost_trials = self._lost_batches = 0
        most = max(OUTAGES_IN_A_ROW, 3 * self._concurrency)
        if self._lost_batches > 1 and self._lost_trials >= most:
            raise Halt(f"{self._lost_trials:,} trials in a row met errors ({trials[-1].reason})")

    def _keep(self, trial: Trial) -> Trial:
        trial = redacted_trial(trial)
        if len(trial.reason) > MAX_REASON_CHARS:
            trial = structs.replace(trial, reason=clip(trial.reason, MAX_REASON_CHARS))
        self._log(trial)
        kept = self._trials[trial.case][trial.number] = abridged(trial)
        return kept

    async def _fail_crashes(self) -> None:
        """Turns crashes into failures, where they are the target's own. A crash is a failure if its
        case can be answered, and the target still answers at all. A case that never got an answer
        may be at fault itself, and a dead target is an outage."""
        crashed = self.crashes
        unknown = [
            case
            for case in dict.fromkeys(trial.case for trial in crashed)
            if not (
                case in self._answered_before or case in self._never_answers or self._answered(case)
            )
        ]

        async def try_again(case: str) -> None:
            if not await self._probe(case):
                self._never_answers.add(case)

        await side_by_side(unknown, try_again, self._concurrency)
        failed = [t for t in crashed if t.case not in self._never_answers or self._answered(t.case)]
        just_answered = any(case not in self._never_answers for case in unknown)
        if failed and (just_answered or await self._still_answers()):
            self._fail(failed)

    def _fail(self, crashed: Iterable[Trial]) -> None:
        for trial in crashed:
            self._keep(structs.replace(trial, status="fail", reason=f"crashed: {trial.reason}"))

    @property
    def crashes(self) -> list[Trial]:
        """The crashes that are still errors, since they may not be the target's own doing."""
        trials = (trial for done in self._trials.values() for trial in done.values())
        return [trial for trial in trials if trial.crashed and trial.status == "error"]

    async def fail_crashes_unlike(self, other: "Pool") -> None:
        """Counts a crash as a failure where another version answers that case at this moment."""
        cases = dict.fromkeys((trial.case for trial in self.crashes), 1)
        with self._sparing(other):
            await other.fill(cases, "Trying the old version", fresh=True)
            if await other._still_answers():
                self._fail(trial for trial in self.crashes if other._answered(trial.case))

    def _answered(self, case: str) -> bool:
        return any(trial.replies and not trial.crashed for trial in self._trials[case].values())

    async def _still_answers(self) -> bool:
        answered = sorted(
            filter(self._answered, self._trials),
            key=lambda case: sum(t.crashed for t in self._trials[case].values()),
        )
        for case in islice(cycle(answered), LIFE_PROBES):
            if await self._probe(case):
                return True
        return False

    async def _probe(self, case: str) -> bool:
        """Whether the target answers the case now. A trial that does not count."""
        self._probes += 1
        [trial] = await self._source.trials([(self._cases[case], -self._probes)], fresh=True)
        return trial.status != "error"
