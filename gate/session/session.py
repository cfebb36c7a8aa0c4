"""Opens targets and journals for a run, and ends it in good order at a signal or deadline."""

import asyncio
import signal
import threading
from collections import Counter
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Collection,
    Iterable,
    Iterator,
    Sequence,
)
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from gate.model.cases import Case
from gate.model.check import AskJudge, has_users_code
from gate.model.errors import GateError, Halt, Outage
from gate.model.messages import MessageDict
from gate.model.policy import Policy
from gate.model.records import Record
from gate.model.replies import Reply, Request
from gate.model.result import Note
from gate.model.target import Target
from gate.model.text import quote
from gate.model.trials import Trial
from gate.project.checkouts.checkout import Checkout, CommitCheckout
from gate.project.checkouts.dependencies import with_todays_tools
from gate.project.checkouts.installation import as_installed, install, needs_installing
from gate.project.checkouts.versions import Role, Version
from gate.project.files.paths import shown
from gate.project.fingerprints import fingerprint
from gate.project.project import Project, preflight
from gate.project.prompts import Script, scripts_for
from gate.session.caller import Caller, Meter, in_background
from gate.session.journal import Journal, ReplyStore, Stored
from gate.session.pacing import Throttle
from gate.session.pool import Pool, Progress, Silent, TrialSource, side_by_side
from gate.session.trial import Judgements, SuiteSource

if TYPE_CHECKING:
    from gate.code.sandbox.launcher import Launcher

T = TypeVar("T")
INTERRUPTED = "the run was interrupted"


class Usage(Record):
    calls: int
    base_calls: int
    judge_calls: int
    trials: int | None
    base_trials: int
    tokens: int | None
    cost_usd: float | None
    # The isolation in which replies were run as code, if any were.
    sandbox: str


class Sources(Protocol):
    """Opens versions of a target whose trials do not come from a suite."""

    @property
    def notes(self) -> list[Note]:
        """What a reader should know about how the trials were got."""

    async def open(self, version: Version, stack: AsyncExitStack | None) -> TrialSource: ...


class Session:
    """What the calls of one command share: the budget, the judge and the stored replies."""

    def __init__(
        self,
        project: Project,
        cases: list[Case],
        progress: Progress,
        policy: Policy,
        stack: AsyncExitStack,
    ) -> None:
        self.project, self.cases, self.progress, self.stack = project, cases, progress, stack
        self._policy = policy
        self._may_block = any(has_users_code(case.checks) for case in cases)
        self._meter = Meter(project.config.budget)
        self._deadline: float | None = None
        self._throttle: Throttle | None = None
        self._installed: dict[Path, Version] = {}
        self._callers: list[tuple[Role, Caller]] = []
        self._judgements: Judgements | None = None
        self._base_judgements: Judgements | None = None
        self.judge: Caller | None = None
        self.sandbox: Launcher | None = None
        self.own_tests: Sources | None = None

    @property
    def change(self) -> Version:
        """The version that the workspace has."""
        return Version(self.project.config.target, self.project.workspace)

    @property
    def callers(self) -> list[Caller]:
        return [caller for _, caller in self._callers]

    async def installed(self, version: Version) -> Version:
        """Returns the version with its own packages, if it is to have any. Each checkout is
        installed once."""
        if not needs_installing(version, self.project):
            return version
        if (root := version.checkout.root) not in self._installed:
            if version.role == "base":
                self.progress.tell("Setting up the old version.")
            await install(version, self.project)
            self._installed[root] = as_installed(version, self.project)
        first = self._installed[root]
        target = with_todays_tools(version.target, first.target)
        return Version(target, first.checkout, version.role)

    async def connect(self, version: Version, stack: AsyncExitStack | None = None) -> Caller:
        """Opens a version for calls, until the stack is closed or else the session ends."""
        version = await self.installed(version)
        project, target, checkout = self.project, version.target, version.checkout
        opening = target.connect(checkout.env)
        if target.is_remote and self._may_block:
            opening = in_background(opening)
        connection = await (stack or self.stack).enter_async_context(opening)
        scope = project.identity(target)
        if isinstance(checkout, CommitCheckout):
            scope += f" {checkout.revision.commit}"
        throttle = Throttle(project.config.concurrency, target.requests_per_minute)
        if version.role != "judge":
            # Versions of the target share its provider's limits.
            throttle = self._throttle = self._throttle or throttle
        address = target.address(project.env)
        caller = Caller(target, connection, scope, throttle, self._meter, address)
        self._callers.append((version.role, caller))
        return caller

    async def source(
        self, version: Version, scripts: dict[str, Script], stack: AsyncExitStack | None = None
    ) -> TrialSource:
        """Opens a version for trials. `scripts` hold the messages of the cases."""
        if self.own_tests:
            return await self.own_tests.open(version, stack)
        return self.suite_source(await self.connect(version, stack), scripts)

    def suite_source(self, caller: Caller, scripts: dict[str, Script]) -> SuiteSource:
        return SuiteSource(
            caller,
            self._judgements,
            fingerprint(caller.target),
            scripts,
            self._policy.allow_truncated,
            self.project.config.concurrency,
            self.sandbox,
            self._base_judgements,
        )

    async def pool(
        self,
        version: Version,
        ids: Collection[str] | None = None,
        answered_before: Collection[str] = (),
        stack: AsyncExitStack | None = None,
        log: Callable[[Trial], None] = lambda _: None,
    ) -> Pool:
        """Opens a version, for these cases or all. Its trials are not saved with the run."""
        cases = [case for case in self.cases if ids is None or case.id in ids]
        scripts = scripts_for(cases, version.target)
        preflight(version.target, cases, scripts, version.checkout.env)
        source = await self.source(version, scripts, stack)
        return Pool(source, cases, log, self.progress, answered_before)

    async def open_judge(self) -> None:
        if judge := self.project.config.judge:
            self.judge = await self.connect(Version(judge, self.project.workspace, "judge"))
            self._judgements = Judgements(self.judge)

    def judge_for(self, case: str, number: int) -> AskJudge:
        """Returns a way to ask the judge afresh, outside any trial."""

        async def ask(messages: list[MessageDict], usable: Callable[[Reply], bool]) -> Reply:
            assert self.judge
            return await self.judge.ask(Request.of(case, number, messages), True, usable)

        return ask

    async def try_judge(self, cases: Iterable[Case]) -> None:
        """Raises GateError if the judge passes a bad reply under a kind of check that they have."""
        if not self.judge:
            return
        from gate.checks.judge_trial import require_strict_judge

        checks = (check for case in cases for check in case.checks)
        # A judge that does not answer is reported by the trials that need it.
        with suppress(Outage, Halt):
            await require_strict_judge(checks, self.judge_for("the judge's trial", 0))

    async def open_base_judge(self, judge: Target, checkout: Checkout) -> Caller:
        """Opens the judge of the base's cases. Where it is today's judge too, that one serves."""
        project, todays = self.project, self.project.config.judge
        if todays and self.judge and project.identity(todays) == project.identity(judge):
            self._base_judgements = self._judgements
            return self.judge
        caller = await self.connect(Version(judge, checkout, "judge"))
        self._base_judgements = Judgements(caller)
        return caller

    async def open_sandbox(self, cases: list[Case]) -> None:
        from gate.code.sandbox.launcher import open_sandbox

        project = self.project
        hidden = [Path.cwd(), project.file.parent]
        self.sandbox = await self.stack.enter_async_context(
            open_sandbox(project.env, hidden, project.config.allow_unisolated)
        )
        for case in cases:
            try:
                for check in case.checks:
                    check.prepare(self.sandbox)
            except ValueError as error:
                raise GateError(case.place, f"case {quote(case.id)}: {error}") from None

    @property
    def usage(self) -> Usage:
        replies, trials = Counter[Role](), Counter[Role]()
        for role, caller in self._callers:
            replies[role] += caller.replies
            trials[role] += caller.trials
        calls = replies.total() - replies["judge"]
        return Usage(
            calls,
            calls - replies["change"],
            replies["judge"],
            trials.total() if self.project.config.target.is_application else None,
            trials.total() - trials["change"],
            self._meter.tokens,
            self._meter.cost_usd,
            self.sandbox.isolation if self.sandbox else "",
        )

    def store(self, file: Path) -> ReplyStore:
        return ReplyStore(self.stack.enter_context(Journal(file, Stored)))

    def log(self, file: Path) -> Callable[[Trial], None]:
        return self.stack.enter_context(Journal(file, Trial)).append

    async def supervised(self, work: Awaitable[None]) -> str:
        """Does the work. Returns why it ended early, or nothing if it did not."""
        time_s = self.project.config.budget.time_s
        if time_s and self._deadline is None:
            self._deadline = asyncio.get_running_loop().time() + time_s
        task = asyncio.ensure_future(work)
        with _on_signals(task.cancel):
            try:
                async with asyncio.timeout_at(self._deadline):
                    await task
            except TimeoutError:
                return f"the deadline of {time_s:g} s has passed"
            except asyncio.CancelledError:
                return INTERRUPTED
            except Halt as halt:
                return str(halt)
        return ""


def run_to_end(work: Awaitable[T]) -> T:
    """Runs the work on a new event loop, and returns its result. `asyncio.run` spells out its
    task's whole result when it ends, which here is every trial."""
    results = []

    async def keep() -> None:
        results.append(await work)

    asyncio.run(keep())
    return results[0]


@asynccontextmanager
async def open_session(
    project: Project, cases: list[Case], progress: Progress, policy: Policy | None = None
) -> AsyncIterator[Session]:
    async with AsyncExitStack() as stack:
        session = Session(project, cases, progress, policy or project.config, stack)
        if any(case.needs_judge and not case.original for case in cases):
            await session.open_judge()
        if any(case.needs_sandbox for case in cases):
            await session.open_sandbox(cases)
        yield session


@contextmanager
def _on_signals(action: Callable[[], object]) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    in_main_thread = threading.current_thread() is threading.main_thread()
    previous = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(action))
        for number in ((signal.SIGINT, signal.SIGTERM) if in_main_thread else ())
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def require_judge(project: Project) -> None:
    if project.config.judge is None:
        raise GateError(
            shown(project.file), "there is no judge", "Add `judge: {type: openai, model: ...}`"
        )


def judge_each(
    project: Project, ids: Sequence[str], work: Callable[[int, AskJudge], Awaitable[T]]
) -> list[T]:
    """Calls `work` with each position in `ids`, the cases in question. Raises Halt."""
    results: dict[int, T] = {}

    async def run() -> None:
        async def one(position: int) -> None:
            results[position] = await work(position, session.judge_for(ids[position], position))

        async with open_session(project, [], Silent()) as session:
            await session.open_judge()
            if halted := await session.supervised(
                side_by_side(range(len(ids)), one, project.config.concurrency)
            ):
                raise Halt(halted)

    asyncio.run(run())
    return [results[position] for position in range(len(ids))]
