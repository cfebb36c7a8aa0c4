"""A scratch copy of the workspace, in which some files are replaced."""

import shutil
from collections.abc import Collection
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from gate.explain.files import Files
from gate.pipeline.checkout import Checkout, write_as_mode
from gate.pipeline.load import Setup


def copy_workspace(
    setup: Setup, names: Collection[str], files: Files, stack: ExitStack | AsyncExitStack
) -> Checkout:
    """The files that are named, with `files` in place of theirs. It lasts as long as the stack."""
    workspace, scratch = setup.project.workspace, setup.repository.scratch
    folder = stack.enter_context(TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True))
    copy = Checkout(Path(folder).resolve(), workspace.env)
    # The config may be all that its folder has, and the folder is where a command starts.
    for name in sorted({workspace.name_of(setup.project.file), *names} - files.keys()):
        _copy(workspace.root / name, copy, name)
    for name, file in files.items():
        if file:
            write_as_mode(_place_for(name, copy), file.content, file.mode)
    return copy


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
