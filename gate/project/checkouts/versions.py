"""The versions of a target that trials are run on, and the scratch copies that some need."""

import dataclasses
import os
import shutil
from contextlib import AsyncExitStack, ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, TypeVar

from msgspec import Struct, structs

from gate.model.options import Command, EntryPoint, Prompt
from gate.model.target import Target
from gate.project.checkouts.checkout import Checkout, CommitCheckout, Files, write_as_mode
from gate.project.checkouts.dependencies import borrowing, with_installed
from gate.project.checkouts.sources import source_files, workspace_files
from gate.project.setup import Setup

T = TypeVar("T")
Role = Literal[
    "change",  # what the workspace has
    "base",
    "probe",  # the base, with its prompt respelt
    "mixture",  # the base, with some of the change's edits
    "variant",  # the change, without some of its prompt's sentences
    "judge",
]
_NOT_SHARED = (".git", ".gate", "__pycache__")


@dataclass(frozen=True)
class Version:
    """One form of a target, and the place where it runs."""

    target: Target
    checkout: Checkout
    role: Role = "change"
    # In place of the workspace's own. A version that has any runs in a copy: see `Copies`.
    files: Files | None = None


class Copies:
    """Makes scratch copies of the workspace. Each lasts as long as the stack that it is given."""

    def __init__(self, setup: Setup, start: CommitCheckout | None = None) -> None:
        """Sets up the copying. `start` is the commit that the change starts from, which names the
        hidden files too."""
        self._setup, self._start = setup, start

    def lay_out(self, version: Version, stack: ExitStack | AsyncExitStack) -> Version:
        """Returns the version in a copy that has its files, or as it is if it replaces none."""
        if version.files is None:
            return version
        project, root = self._setup.project, self._setup.project.workspace.root.resolve()
        copy = self.with_files(version.files, stack)
        if version.role == "variant":
            copy = borrowing(copy, project.workspace, project.config.target)
            _link_the_rest(root, copy.root)
        else:
            copy = with_installed(copy, project.workspace, project.config.target)
        return Version(moved(version.target, root, copy.root), copy, version.role)

    def with_files(self, files: Files, stack: ExitStack | AsyncExitStack) -> Checkout:
        """Returns a copy of the sources alone, with `files` in place of theirs."""
        project, scratch = self._setup.project, self._setup.repository.scratch
        workspace = project.workspace
        folder = stack.enter_context(TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True))
        copy = Checkout(Path(folder).resolve(), workspace.env)
        # The config may be all that its folder has, and the folder is where a command starts.
        for name in sorted({workspace.name_of(project.file), *self._names} - files.keys()):
            _copy(workspace.root / name, copy, name)
        for name, file in files.items():
            if file:
                write_as_mode(_place_for(name, copy), file.content, file.mode)
        return copy

    @cached_property
    def _names(self) -> list[str]:
        project = self._setup.project
        output = [project.history, self._setup.options.out]
        if self._start:
            return workspace_files(self._start, output)
        return source_files(project.workspace.root, output)


def moved(value: T, source: Path, destination: Path) -> T:
    """Options, with their paths in one checkout turned into absolute ones in another."""

    def move(item: Any) -> Any:
        if isinstance(item, Path):
            path = Path(os.path.realpath(item))
            is_inside = path.is_relative_to(source)
            return destination / path.relative_to(source) if is_inside else path
        if isinstance(item, Struct):
            return structs.replace(item, **{k: move(v) for k, v in structs.asdict(item).items()})
        if isinstance(item, EntryPoint | Command):
            return dataclasses.replace(item, folder=move(item.folder))
        if isinstance(item, Prompt):
            fragments = tuple(each._replace(file=move(each.file)) for each in item.fragments)
            return dataclasses.replace(item, file=move(item.file), fragments=fragments)
        return tuple(map(move, item)) if type(item) is tuple else item

    result: T = move(value)
    return result


def _place_for(name: str, checkout: Checkout) -> Path:
    """Returns the path to write a file to, with its folder made. `name_of` refuses a path that a
    link leads out of the checkout."""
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


def _link_the_rest(workspace: Path, copy: Path) -> None:
    """Links in the files that the copy lacks. What git ignores, such as a search index, is as much
    today's as the sources are."""
    for folder in [Path(name).relative_to(copy) for name, _, _ in os.walk(copy)]:
        for path in (workspace / folder).iterdir():
            if path.name not in _NOT_SHARED and not os.path.lexists(copy / folder / path.name):
                (copy / folder / path.name).symlink_to(path)
