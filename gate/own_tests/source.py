"""The source of trials for a team's own tests: runs of a test tool, each of which tries many."""

import logging
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from functools import cached_property
from secrets import token_hex

from gate.model.cases import Case
from gate.model.errors import GateError
from gate.model.messages import MessageDict
from gate.model.result import Note
from gate.model.target import OwnTestsTarget
from gate.model.text import counted, listing, quote
from gate.model.trials import CheckResult, Round, Status, Trial
from gate.own_tests.tool import EvalTool, NoResults
from gate.project.checkouts.versions import Version
from gate.project.fingerprints import fingerprint
from gate.session.caller import Caller
from gate.session.pool import TrialKey
from gate.session.session import Session
from gate.session.trial import trial_key
from gate.tool_reports.results import Attempt

log = logging.getLogger(__name__)


class ToolRuns:
    """Attempts that a run makes unasked are kept, and later handed out in the order they came."""

    def __init__(
        self,
        tool: EvalTool,
        caller: Caller,
        tests: Mapping[str, Attempt],
        former_ids: Mapping[str, str],
    ) -> None:
        """Sets up the runs of one checkout. `tests` are today's, which this checkout may know under
        their `former_ids`."""
        self.tool, self.caller, self._tests, self._former_ids = tool, caller, tests, former_ids
        self._kept: defaultdict[str, deque[Attempt]] = defaultdict(deque)
        self._size = 0
        self.may_rerun = True
        # The tests that `rerun` did not give when it was asked to, and why if it gave none.
        self.out_of_reach: set[str] = set()
        self.rerun_failure = ""

    @property
    def unknown(self) -> list[str]:
        """The tests that have run here, but are none of today's."""
        ran = (i for i, kept in self._kept.items() if any(a.status != "skip" for a in kept))
        return [i for i in ran if i not in self._tests]

    async def take(self, ids: Collection[str]) -> dict[str, Attempt | None]:
        """Returns one attempt at each test, or None for one that the tool did not report."""
        if wanted := self._lacking(ids):
            await self._rerun(wanted)
            if self._lacking(wanted):
                await self.run_all()
        return {i: kept.popleft() if (kept := self._kept_for(i)) else None for i in ids}

    async def run_all(self) -> list[Attempt]:
        attempts = await self._run((), self._size or len(self._tests) or 1)
        self._size = sum(each.status != "skip" for each in attempts)
        for each in attempts:
            self._kept[each.id].append(each)
        return attempts

    async def _rerun(self, ids: list[str]) -> None:
        chosen = [self._tests[i] for i in ids]
        is_partial = len(ids) < len(self._tests)
        by_name = not any(i in self.out_of_reach or i in self._former_ids for i in ids)
        if not (self.may_rerun and is_partial and by_name and self.tool.can_choose(chosen)):
            return
        try:
            attempts = await self._run(chosen, len(ids))
        except NoResults as failure:
            self.may_rerun, self.rerun_failure = False, failure.cause
            return
        # Some runners list the tests that were not chosen as skipped.
        for each in attempts:
            if each.status != "skip":
                self._kept[each.id].append(each)
        self.out_of_reach.update(self._lacking(ids))

    async def _run(self, chosen: Sequence[Attempt], expected: int) -> list[Attempt]:
        """Runs the tool, within the budget. Each run of a test counts as a call."""
        meter = self.caller.meter
        for _ in range(expected):
            meter.reserve()
        log.debug("Running %s", counted(len(chosen), "test") if chosen else "all the tests")
        try:
            attempts = await self.tool.run(chosen)
        finally:
            for _ in range(expected):
                meter.release()
        for each in attempts:
            if each.status in ("pass", "fail"):
                meter.reserve()
                self.caller.count(each.reply)
                self.caller.trials += 1
        return attempts

    def _lacking(self, ids: Collection[str]) -> list[str]:
        return [i for i in ids if not self._kept_for(i)]

    def _kept_for(self, case_id: str) -> deque[Attempt]:
        former = self._former_ids.get(case_id, case_id)
        return self._kept[former if former in self._kept else case_id]


class OwnTests:
    """Opens each version of a project as runs of its test tool."""

    today: ToolRuns

    def __init__(self, session: Session) -> None:
        self._session = session
        # Filled in once the first runs have shown them.
        self.tests: dict[str, Attempt] = {}
        self.former_ids: dict[str, str] = {}
        # The tests that are the base's versions, and those that the base lacks.
        self.old_tests: set[str] = set()
        self.new_tests: set[str] = set()
        # The change's code with the base's tests, and the other way round.
        self.with_base_tests: ToolRuns | None = None
        self.base_with_todays_tests: Callable[[], Version] | None = None

    async def runs_of(self, version: Version, stack: AsyncExitStack | None = None) -> ToolRuns:
        version = await self._session.installed(version)
        target, checkout = version.target, version.checkout
        assert isinstance(target, OwnTestsTarget)
        is_today = version.role == "change"
        # uv would install the checkout's sources into the environment that it shares with ours.
        env = checkout.env if is_today else {**checkout.env, "UV_NO_SYNC": "1"}
        tool = EvalTool(target, checkout.root, env)
        caller = await self._session.connect(version, stack)
        runs = ToolRuns(tool, caller, self.tests, {} if is_today else self.former_ids)
        if not is_today:
            runs.may_rerun = self.today.may_rerun
        return runs

    async def open(self, version: Version, stack: AsyncExitStack | None) -> "ToolSource":
        if version.role == "change":
            return ToolSource(self.today, True, self.old_tests, self.with_base_tests)
        runs, elsewhere = await self.runs_of(version, stack), None
        if version.role == "base" and self.new_tests and self.base_with_todays_tests:
            with suppress(GateError):
                elsewhere = await self.runs_of(self.base_with_todays_tests())
        return ToolSource(runs, False, self.new_tests, elsewhere)

    @property
    def notes(self) -> list[Note]:
        today, texts = self.today, []
        instead = "so the whole command was run instead"
        if today.rerun_failure:
            texts.append(f"The rerun failed, {instead}: {quote(today.rerun_failure, 400)}.")
        if today.out_of_reach:
            ids = listing(sorted(today.out_of_reach))
            texts.append(f"`tests.rerun` did not run {ids}, {instead}.")
        if today.unknown:
            texts.append(
                f"The first run lacked {listing(today.unknown)}, which later ones had. "
                "A test is gated only if it runs every time, under the same id."
            )
        return [Note(text, True) for text in texts]


class ToolSource:
    """Gives the trials of one version, a run of the tool at a time."""

    concurrency = 1
    # Here a trial is marked as crashed only if the version lacks the test.
    can_crash = False

    def __init__(
        self, runs: ToolRuns, is_today: bool, foreign: Collection[str], elsewhere: ToolRuns | None
    ) -> None:
        """Sets up the trials of one version. The `foreign` tests are not in this version's files,
        and are run `elsewhere`."""
        self.caller, self._runs, self._is_today = runs.caller, runs, is_today
        self._foreign, self._elsewhere = (foreign, elsewhere) if elsewhere else ((), runs)

    @cached_property
    def _fingerprint(self) -> str:
        return fingerprint(self.caller.target)

    def key(self, case: Case) -> str:
        return trial_key(self._fingerprint, case)

    def batches(self, keys: list[TrialKey]) -> list[list[TrialKey]]:
        """Returns batches that each have at most one trial of a test."""
        batches: list[list[TrialKey]] = []
        taken = Counter[str]()
        for case, number in keys:
            if taken[case] == len(batches):
                batches.append([])
            batches[taken[case]].append((case, number))
            taken[case] += 1
        return batches

    async def trials(self, batch: Sequence[tuple[Case, int]], fresh: bool) -> list[Trial]:
        attempts = await self._take([case for case, _ in batch])
        return [self._trial_of(case, number, attempts[case.id]) for case, number in batch]

    async def _take(self, cases: list[Case]) -> dict[str, Attempt | None]:
        here = [case for case in cases if case.id not in self._foreign]
        # A test and its old version may draw on the same attempts, so they take turns.
        attempts = await self._runs.take([case.id for case in here if not case.original])
        attempts |= await self._runs.take([case.id for case in here if case.original])
        foreign = [case.id for case in cases if case.id in self._foreign]
        try:
            return attempts | await self._elsewhere.take(foreign)
        except NoResults:
            if self._is_today:
                raise
            # New tests may need what only the change has.
            return dict.fromkeys(foreign) | attempts

    def _trial_of(self, case: Case, number: int, attempt: Attempt | None) -> Trial:
        if attempt is None or attempt.status == "skip":
            reason = f"it was skipped: {attempt.reason}" if attempt else "the tool did not run it"
            # A version that lacks the test has met no outage, and another try would not help.
            return Trial(
                case.id,
                number,
                self.key(case),
                "error",
                reason,
                (Round([]),),
                crashed=not self._is_today,
                of_base=bool(case.original),
                id=token_hex(8),
            )
        status: Status = attempt.status
        scores = {name: n for name, n in attempt.numbers.items() if name in case.metrics}
        result = CheckResult(status, attempt.reason)
        if stray := next((name for name, score in scores.items() if not 0 <= score <= 1), None):
            scores = {name: score for name, score in scores.items() if 0 <= score <= 1}
            # That leaves the score unknown, and the test's own result as it is.
            checks = (result, CheckResult("error", f"its {stray} is not from 0 to 1"))
        asked: list[MessageDict] = (
            [{"role": "user", "content": attempt.input}] if attempt.is_data else []
        )
        round_ = Round(
            asked,
            None if status == "error" else attempt.reply,
            checks if stray else (result,),
            scores=tuple(scores.items()),
        )
        key = self.key(case)
        return Trial(
            case.id,
            number,
            key,
            status,
            attempt.reason,
            (round_,),
            id=token_hex(8),
            of_base=bool(case.original),
        )
