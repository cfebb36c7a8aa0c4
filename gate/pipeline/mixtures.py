"""Runs trials of versions between the base and the workspace, each in a checkout of its own."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack

from gate.explain.bisection import Unrunnable
from gate.explain.crashes import count_mixture, kinds_of_crash
from gate.model.counts import Counts
from gate.model.errors import GateError
from gate.model.trials import Trial
from gate.pipeline.session import Session
from gate.pipeline.setup import Setup
from gate.pipeline.versions import Copies, Version
from gate.runner.pool import Pool

# A proof goes back and forth between this many. The others' processes and files are given up.
_MAX_OPEN = 3
# Makes a version. What it leaves on the stack lasts until the version is closed.
Build = Callable[[ExitStack], Version]


class Mixtures:
    def __init__(self, setup: Setup, session: Session, today: Mapping[str, list[Trial]]) -> None:
        """`today` holds the change's trials of the cases that got worse."""
        self._session, self.copies = session, Copies(setup, setup.base)
        self._cases = list(today)
        self._crashes = kinds_of_crash([trial for own in today.values() for trial in own])
        self._open: dict[Hashable, tuple[Pool, AsyncExitStack]] = {}
        self.trials = 0

    async def sample(
        self, key: Hashable, build: Build, cases: Sequence[str], trials: int, purpose: str
    ) -> dict[str, Counts]:
        """Fresh trials of the version that `key` stands for. Raises Unrunnable."""
        try:
            pool = await self._pool(key, build)
            done = pool.counts()
            self.trials += trials * len(cases)
            await pool.fill({i: done[i].attempts + trials for i in cases}, purpose, fresh=True)
        except GateError as error:
            raise Unrunnable(error.cause) from None
        except OSError as error:
            raise Unrunnable(error.strerror) from None
        return count_mixture({case: pool.trials[case][-trials:] for case in cases}, self._crashes)

    async def aclose(self, keep: int = 0) -> None:
        while len(self._open) > keep:
            _, stack = self._open.pop(next(iter(self._open)))
            await stack.aclose()

    async def _pool(self, key: Hashable, build: Build) -> Pool:
        if key not in self._open:
            await self.aclose(keep=_MAX_OPEN - 1)
            async with AsyncExitStack() as stack:
                version = self.copies.lay_out(build(stack.enter_context(ExitStack())), stack)
                pool = await self._session.pool(version, self._cases, self._cases, stack)
                self._open[key] = pool, stack.pop_all()
        self._open[key] = self._open.pop(key)
        return self._open[key][0]
