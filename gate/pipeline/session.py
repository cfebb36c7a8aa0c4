"""Opens targets and journals for a run, and ends it in good order at a signal or deadline."""

import asyncio
import signal
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from gate.inputs.fingerprints import fingerprint
from gate.inputs.prompts import Script, scripts_for
from gate.model.cases import Case
from gate.model.errors import GateError, Halt
from gate.model.policy import Policy
from gate.model.records import Record
from gate.model.result import Note
from gate.model.scored import has_users_code
from gate.model.target import Target
from gate.model.text import quote
from gate.model.trials import Trial
from gate.pipeline.checkout import Checkout, CommitCheckout
from gate.pipeline.project import Project, preflight
from gate.runner.background import in_background
from gate.runner.caller import Caller
from gate.runner.journal import Journal, ReplyStore, Stored
from gate.runner.judgements import Judgements
from gate.runner.meter import Meter
from gate.runner.pacing import Throttle
from gate.runner.pool import Pool
from gate.runner.progress import Progress
from gate.runner.trial import TrialRunner

if TYPE_CHECKING:
    from gate.sandbox.launcher import Launcher

T = TypeVar("T")
INTERRUPTED = "the run was interrupted"


class Usage(Record):
    calls: int
    base_calls: int
    judge_calls: int
    tokens: int | None
    cost_usd: float | None
    # The isolation in which replies were run as code, if any were.
    sandbox: str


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
        self._policy = policy
        self._project, self.progress, self._stack = project, progress, stack
        self.cases = cases
        self._may_block = any(has_users_code(case.checks) for case in cases)
        self.meter = Meter(project.config.budget)
        self._deadline: float | None = None
        self._throttle: Throttle | None = None
        self.callers: list[Caller] = []
        self.judge: Caller | None = None
        self.judgements: Judgements | None = None
        self._base_judgements: Judgements | None = None
        self._base_judge: Target | None = None
        self._judges: list[Caller] = []
        self._versions: list[Caller] = []
        self.sandbox: Launcher | None = None

    async def open(
        self, target: Target, checkout: Checkout | None = None, stack: AsyncExitStack | None = None
    ) -> Caller:
        """In the workspace and until the session ends, unless a checkout or a stack is given."""
        project = self._project
        opening = target.connect((checkout or project.workspace).env)
        if target.is_remote and self._may_block:
            opening = in_background(opening)
        connection = await (stack or self._stack).enter_async_context(opening)
        scope = project.identity(target)
        if isinstance(checkout, CommitCheckout):
            scope += f" {checkout.revision.commit}"
        throttle = Throttle(project.config.concurrency, target.requests_per_minute)
        is_judge = target is project.config.judge or target is self._base_judge
        if not is_judge:
            # Versions of the target share its provider's limits.
            throttle = self._throttle = self._throttle or throttle
        caller = Caller(
            target, connection, scope, throttle, self.meter, target.address(project.env)
        )
        self.callers.append(caller)
        (self._judges if is_judge else self._versions).append(caller)
        return caller

    async def open_judge(self) -> None:
        if self._project.config.judge:
            self.judge = await self.open(self._project.config.judge)
            self.judgements = Judgements(self.judge)

    async def open_base_judge(self, judge: Target, checkout: Checkout) -> Caller:
        """For the cases of the base. Where it is today's judge too, that one serves."""
        project, own = self._project, self._project.config.judge
        if own and self.judge and project.identity(own) == project.identity(judge):
            self._base_judgements = self.judgements
            return self.judge
        self._base_judge = judge
        caller = await self.open(judge, checkout)
        self._base_judgements = Judgements(caller)
        return caller

    async def open_sandbox(self, cases: list[Case]) -> None:
        from gate.sandbox.launcher import open_sandbox

        project = self._project
        hidden = [Path.cwd(), project.file.parent]
        self.sandbox = await self._stack.enter_async_context(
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
        return Usage(
            sum(caller.replies for caller in self._versions),
            sum(caller.replies for caller in self._versions[1:]),
            sum(caller.replies for caller in self._judges),
            self.meter.tokens,
            self.meter.cost_usd,
            self.sandbox.isolation if self.sandbox else "",
        )

    @property
    def notes(self) -> list[Note]:
        """What a reader should know about how the trials were got."""
        return []

    def store(self, file: Path) -> ReplyStore:
        return ReplyStore(self._stack.enter_context(Journal(file, Stored)))

    def log(self, file: Path) -> Callable[[Trial], None]:
        return self._stack.enter_context(Journal(file, Trial)).append

    def pool(
        self,
        caller: Caller,
        cases: list[Case],
        scripts: dict[str, Script],
        log: Callable[[Trial], None] = lambda _: None,
        answered_before: Collection[str] = (),
    ) -> Pool:
        config = self._project.config
        runner = TrialRunner(
            caller,
            self.judgements,
            fingerprint(caller.target),
            scripts,
            self._policy.allow_truncated,
            self.sandbox,
            self._base_judgements,
        )
        return Pool(
            runner,
            cases,
            config.concurrency,
            log,
            self.progress,
            answered_before,
        )

    async def pool_for(
        self,
        target: Target,
        checkout: Checkout,
        ids: Collection[str],
        answered_before: Collection[str] = (),
        stack: AsyncExitStack | None = None,
    ) -> Pool:
        """For another target than the project's own. Its trials are not logged."""
        cases = [case for case in self.cases if case.id in ids]
        scripts = scripts_for(cases, target)
        preflight(target, cases, scripts, checkout.env)
        return self.pool(
            await self.open(target, checkout, stack),
            cases,
            scripts,
            answered_before=answered_before,
        )

    async def supervised(self, work: Awaitable[None]) -> str:
        """Does the work. Returns why it ended early, or nothing if it did not."""
        time_s = self._project.config.budget.time_s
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
    """`asyncio.run` spells out its task's whole result when it ends, which here is every trial."""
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
