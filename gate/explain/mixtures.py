"""Runs trials of versions between the base and the workspace, each in a checkout of its own."""

import re
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack

from gate.explain.bisection import Unrunnable
from gate.model.counts import Counts
from gate.model.errors import GateError
from gate.model.trials import Trial
from gate.project.checkouts.versions import Copies, Version
from gate.project.setup import Setup
from gate.session.pool import Pool
from gate.session.session import Session

# A proof goes back and forth between this many. The others' processes and files are given up.
_MAX_OPEN = 3
# Makes a version. What it leaves on the stack lasts until the version is closed.
Build = Callable[[ExitStack], Version]

_EXCEPTION = re.compile(r"\b(\w*(?:Error|Exception))\b:?(.*)")
# Half of a change typically fails in these ways, so the missing name must be the same too.
_MISSING_NAME = ("NameError", "UnboundLocalError", "ImportError", "ModuleNotFoundError")


class Mixtures:
    def __init__(self, setup: Setup, session: Session, today: Mapping[str, list[Trial]]) -> None:
        """Sets up the trials of mixtures. `today` holds the change's trials of the cases that got
        worse."""
        self._session, self.copies = session, Copies(setup, setup.base)
        self._cases = list(today)
        self._crashes = kinds_of_crash([trial for trials in today.values() for trial in trials])
        self._open: dict[Hashable, tuple[Pool, AsyncExitStack]] = {}
        self.trials = 0

    async def sample(
        self, key: Hashable, build: Build, cases: Sequence[str], trials: int, purpose: str
    ) -> dict[str, Counts]:
        """Returns the counts of fresh trials of the version that `key` stands for. Raises
        Unrunnable."""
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


def kinds_of_crash(trials: Sequence[Trial]) -> set[str]:
    return {_kind(trial.reason) for trial in trials if trial.crashed}


def count_mixture(
    trials: Mapping[str, Sequence[Trial]], known: Collection[str]
) -> dict[str, Counts]:
    """Returns the counts of a mixture's trials. A crash of a `known` kind is a failure. Any other
    says nothing about the harm."""
    counts, strange = {}, []
    for case, case_trials in trials.items():
        statuses = [
            ("fail" if _kind(trial.reason) in known else "error") if trial.crashed else trial.status
            for trial in case_trials
        ]
        errors = statuses.count("error")
        counts[case] = Counts(statuses.count("pass"), len(case_trials) - errors, errors)
        strange += [t.reason for t in case_trials if t.crashed and _kind(t.reason) not in known]
    if 2 * len(strange) >= sum(map(len, trials.values())):
        raise Unrunnable(strange[0].removeprefix("crashed: "))
    return counts


def _kind(reason: str) -> str:
    """Returns the kind of a crash. Without what differs between two checkouts or two calls: paths,
    numbers and details."""
    reason = re.sub(r"^(?:crashed: |turn \d+: )+", "", reason)
    if not (found := _EXCEPTION.search(reason)):
        return re.sub(r"\d+", "", reason.partition(":")[0])
    name = re.search(r"'[\w.]+'", found[2])
    return found[1] + (name[0] if name and found[1] in _MISSING_NAME else "")
