"""The project's own files, any of which an agent may import or read."""

import hashlib
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from gate.git import git_files
from gate.inputs.folders import folders_with
from gate.model.text import digest
from gate.pipeline.checkout import Checkout

# What a run itself leaves behind, or installs.
_OUTPUT_ENDINGS = (".log", ".out", ".pyc", ".tmp", ".pid", ".sqlite", ".sqlite3", ".db")
_INSTALLED = ("node_modules", "__pycache__")
# A folder with one of these is a run's, or a virtual environment.
_MARKS = (".gate-folder", "trials.jsonl", "pyvenv.cfg")


def source_files(root: Path, others: Collection[Path]) -> list[str]:
    """By name from the root. `others` are the gate's own files and folders, such as the suite."""
    names = git_files(root, "--cached", "--others", "--exclude-standard")
    return without_output(root, _walk(root) if names is None else names, others)


def without_output(root: Path, names: Iterable[str], others: Collection[Path]) -> list[str]:
    listed = sorted(set(names))
    own = [os.path.relpath(path.resolve(), root.resolve()) for path in others]
    made = [folder for mark in _MARKS for folder in folders_with(mark, listed)]
    skipped = tuple(f"{name}/" for name in [*own, *made, ".gate"])
    return [
        name
        for name in listed
        if not (
            f"{name}/".startswith(skipped)
            or name.endswith(_OUTPUT_ENDINGS)
            or any(f"/{folder}/" in f"/{name}" for folder in _INSTALLED)
        )
    ]


def sources_digest(workspace: Checkout, others: Collection[Path]) -> str:
    """Returns a digest of every file that git does not ignore, but for `others`."""
    root = workspace.root
    names = set(source_files(root, others))
    tracked = git_files(root, "--cached")
    # A file that is committed is a source, whatever it is called.
    names.update(name for name in tracked or () if name.endswith(_OUTPUT_ENDINGS))
    contents = {name: _content(workspace, root / name) for name in names}
    # Without git, that and hidden folders are not seen, but the action knows its commit.
    return digest([contents, workspace.env.get("GITHUB_SHA") if tracked is None else None])


def _walk(root: Path) -> Iterator[str]:
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = [
            name
            for name in subfolders
            if not (
                name.startswith(".")
                or name in _INSTALLED
                or Path(folder, name, "pyvenv.cfg").exists()
            )
        ]
        yield from (os.path.relpath(Path(folder, name), root) for name in files)


def _content(workspace: Checkout, path: Path) -> str:
    try:
        if not path.is_symlink() and (path / ".git").exists():  # a submodule
            return sources_digest(Checkout(path, workspace.env), ())
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""
