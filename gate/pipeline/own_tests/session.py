"""The source of trials for a team's own tests: runs of a test tool, each of which tries many."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import AsyncExitStack, suppress
from functools import cached_property
from secrets import token_hex

from gate.inputs.fingerprints import fingerprint
from gate.model.cases import Case
from gate.model.errors import GateError
from gate.model.messages import MessageDict
from gate.model.own_tests import OwnTestsTarget
from gate.model.result import Note
from gate.model.text import listing, quote
from gate.model.trials import CheckResult, Round, Status, Trial
from gate.pipeline.own_tests.supply import ToolRuns
from gate.pipeline.session import Session
from gate.pipeline.versions import Version
from gate.runner.pool import TrialKey
from gate.runner.trial import trial_key
from gate.targets.own_tests.tool import EvalTool, NoResults
from gate.tool_reports.results import Attempt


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
        if ending := today.tool.unexplained_exit:
            texts.append(f"The tool {ending}, but its report has no failure that says why.")
        return [Note(text, True) for text in texts]


class ToolSource:
    """Gives the trials of one version, a run of the tool at a time."""

    concurrency = 1
    # Here a trial is marked as crashed only if the version lacks the test.
    can_crash = False

    def __init__(
        self, runs: ToolRuns, is_today: bool, foreign: Collection[str], elsewhere: ToolRuns | None
    ) -> None:
        """The `foreign` tests are not in this version's files, and are run `elsewhere`."""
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
        asked: list[MessageDict] = [{"role": "user", "content": attempt.input}] * attempt.is_data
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
