"""Runs trials of versions between the base and the workspace, each in a checkout of its own."""

import os
import shutil
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from gate.explain.bisection import Unrunnable
from gate.explain.crashes import count_mixture, kinds_of_crash
from gate.explain.files import Files
from gate.model.counts import Counts
from gate.model.errors import GateError
from gate.model.revision import EXECUTABLE, LINK
from gate.model.target import Target
from gate.model.trials import Trial
from gate.pipeline.changed_files import workspace_files
from gate.pipeline.checkout import Checkout, CommitCheckout
from gate.pipeline.dependencies import with_installed
from gate.pipeline.load import Setup
from gate.pipeline.session import Session
from gate.runner.pool import Pool

# A proof goes back and forth between this many. The others' processes and files are given up.
_MAX_OPEN = 3
# Makes a version. What it leaves on the stack lasts until the version is closed.
Build = Callable[[ExitStack], tuple[Target, Checkout]]


class Mixtures:
    def __init__(self, setup: Setup, session: Session, today: Mapping[str, list[Trial]]) -> None:
        """`today` holds the change's trials of the cases that got worse."""
        assert setup.base
        self._setup, self._base, self._session = setup, setup.base, session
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
                target, checkout = build(stack.enter_context(ExitStack()))
                cases = self._cases
                pool = await self._session.pool_for(target, checkout, cases, cases, stack)
                self._open[key] = pool, stack.pop_all()
        self._open[key] = self._open.pop(key)
        return self._open[key][0]

    def check_out(self, files: Files, stack: ExitStack, with_code: bool = True) -> Checkout:
        """A copy of the workspace, in which these files are replaced."""
        workspace, scratch = self._base.workspace, self._setup.repository.scratch
        folder = stack.enter_context(TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True))
        checkout = CommitCheckout(
            Path(folder).resolve(), workspace.env, self._base.revision, workspace
        )
        target = self._setup.project.config.target
        copy_files(workspace, checkout, self._names, files)
        return with_installed(checkout, target) if with_code else checkout

    @cached_property
    def _names(self) -> list[str]:
        project = self._setup.project
        config = project.workspace.name_of(project.file)
        others = [project.history, self._setup.options.out]
        return sorted({config, *workspace_files(self._base, others)})


def copy_files(source: Checkout, checkout: Checkout, names: Sequence[str], files: Files) -> None:
    """Those that are named, with `files` in place of theirs."""
    for name in names:
        if name not in files:
            _copy(source.root / name, checkout, name)
    for name, file in files.items():
        if file is None:
            continue
        path = _place_for(name, checkout)
        if file.mode == LINK:
            path.symlink_to(os.fsdecode(file.content))
        else:
            path.write_bytes(file.content)
            path.chmod(0o755 if file.mode == EXECUTABLE else 0o644)


def _place_for(name: str, checkout: Checkout) -> Path:
    """`name_of` refuses a path that a link leads out of the checkout."""
    path = checkout.root / checkout.name_of(checkout.root / name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path


def _copy(source: Path, checkout: Checkout, name: str) -> None:
    if source.is_symlink() or source.is_file():
        shutil.copy(source, _place_for(name, checkout), follow_symlinks=False)
    elif (source / ".git").exists():
        ignore = shutil.ignore_patterns(".git")
        shutil.copytree(source, checkout.root / name, True, ignore, dirs_exist_ok=True)
