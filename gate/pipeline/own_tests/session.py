"""A session in which every pool, the base's and a mixture's too, draws on a test tool."""

from collections.abc import Callable, Collection
from contextlib import AsyncExitStack, suppress

from gate.inputs.fingerprints import fingerprint
from gate.inputs.prompts import Script
from gate.model.cases import Case
from gate.model.errors import GateError
from gate.model.own_tests import OwnTestsTarget
from gate.model.policy import Policy
from gate.model.result import Note
from gate.model.target import Target
from gate.model.text import listing, quote
from gate.model.trials import Trial
from gate.pipeline.checkout import Checkout, CommitCheckout
from gate.pipeline.commit_target import Control
from gate.pipeline.own_tests.pool import ToolPool
from gate.pipeline.own_tests.supply import Supply
from gate.pipeline.project import Project
from gate.pipeline.session import Session
from gate.runner.caller import Caller
from gate.runner.pool import Pool
from gate.runner.progress import Progress
from gate.runner.trial import TrialRunner
from gate.targets.own_tests.tool import EvalTool
from gate.tool_reports.results import Attempt


class ToolSession(Session):
    def __init__(
        self, project: Project, progress: Progress, policy: Policy, stack: AsyncExitStack
    ) -> None:
        super().__init__(project, [], progress, policy, stack)
        # Filled in once the first runs have shown them.
        self.tests: dict[str, Attempt] = {}
        self.former_ids: dict[str, str] = {}
        # The tests that are the base's versions, and those that the base lacks.
        self.old_tests: set[str] = set()
        self.new_tests: set[str] = set()
        self.base_with_todays_tests: Callable[[], Control] | None = None
        self._base_tests: Supply | None = None
        self._supplies: dict[int, Supply] = {}

    @property
    def today(self) -> Supply:
        return self._supplies[id(self.callers[0])]

    async def open(
        self, target: Target, checkout: Checkout | None = None, stack: AsyncExitStack | None = None
    ) -> Caller:
        """The workspace is opened first, and only once."""
        if self.callers and checkout is None:
            return self.callers[0]
        assert isinstance(target, OwnTestsTarget)
        project = self._project
        where = checkout or project.workspace
        # uv would install the checkout's sources into the environment that it shares with ours.
        env = {**where.env, "UV_NO_SYNC": "1"} if checkout else where.env
        tool = EvalTool(target, where.root, env)
        caller = await super().open(target, checkout, stack)
        supply = Supply(tool, caller, self.tests, self.former_ids if checkout else {})
        if checkout:
            supply.may_rerun = self.today.may_rerun
        self._supplies[id(caller)] = supply
        return caller

    async def open_base_tests(self, target: Target, checkout: Checkout) -> Supply:
        """Opens the change's code with the base's tests, which `old_tests` are run on."""
        self._base_tests = self._supplies[id(await self.open(target, checkout))]
        return self._base_tests

    async def pool_for(
        self,
        target: Target,
        checkout: Checkout,
        ids: Collection[str],
        answered_before: Collection[str] = (),
        stack: AsyncExitStack | None = None,
    ) -> Pool:
        pool = await super().pool_for(target, checkout, ids, answered_before, stack)
        assert isinstance(pool, ToolPool)
        if isinstance(checkout, CommitCheckout) and self.new_tests and self.base_with_todays_tests:
            with suppress(GateError):
                other = self.base_with_todays_tests()
                caller = await self.open(other.target, other.checkout)
                pool.detour = self.new_tests, self._supplies[id(caller)]
        return pool

    def pool(
        self,
        caller: Caller,
        cases: list[Case],
        scripts: dict[str, Script],
        log: Callable[[Trial], None] = lambda _: None,
        answered_before: Collection[str] = (),
    ) -> Pool:
        supply = self._supplies[id(caller)]
        runner = TrialRunner(caller, None, fingerprint(caller.target), {}, allow_truncated=False)
        is_today = supply is self.today
        pool = ToolPool(supply, is_today, runner, cases, 1, log, self.progress)
        pool.detour = (self.old_tests, self._base_tests) if is_today and self._base_tests else None
        return pool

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
