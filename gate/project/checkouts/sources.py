"""The project's own files, and those of them that differ from the base's, committed or not."""

import hashlib
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from gate.git import git_files
from gate.model.errors import GateError
from gate.model.revision import EXECUTABLE, LINK, SUBMODULE, Blob, blob_id
from gate.model.text import digest
from gate.project.checkouts.checkout import REGULAR, Checkout, CommitCheckout, File, Files
from gate.project.files.folders import folders_with

# What a run itself leaves behind, or installs.
_OUTPUT_ENDINGS = (".log", ".out", ".pyc", ".tmp", ".pid", ".sqlite", ".sqlite3", ".db")
_INSTALLED = ("node_modules", "__pycache__")
# A folder with one of these is a run's, or a virtual environment.
_MARKS = (".gate-folder", "trials.jsonl", "pyvenv.cfg")

MAX_FILES = 300
MAX_BYTES = 64 * 2**20
_LFS_POINTER = b"version https://git-lfs"


def source_files(root: Path, others: Collection[Path]) -> list[str]:
    """Returns the project's files, by name from the root. `others` are the gate's own files and
    folders, such as the suite."""
    names = git_files(root, "--cached", "--others", "--exclude-standard")
    return without_output(root, _walk(root) if names is None else names, others)


def without_output(root: Path, names: Iterable[str], others: Collection[Path]) -> list[str]:
    listed = sorted(set(names))
    left_out = [os.path.relpath(path.resolve(), root.resolve()) for path in others]
    made = [folder for mark in _MARKS for folder in folders_with(mark, listed)]
    skipped = tuple(f"{name}/" for name in [*left_out, *made, ".gate"])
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


# The source files that differ between the base and the workspace, committed or not.


def workspace_files(base: CommitCheckout, others: Collection[Path]) -> list[str]:
    """Returns the workspace's source files. With the names that the base has: without git, hidden
    folders are not searched."""
    return sorted({*source_files(base.workspace.root, others), *base.revision.files(".")})


def changed_files(base: CommitCheckout, others: Collection[Path]) -> tuple[Files, Files]:
    """Returns the files that differ, as the base has them, and as the workspace has. `others` are
    left out."""
    root, blobs = base.workspace.root, base.revision.files(".")
    submodules = [root / name for name, blob in blobs.items() if blob.mode == SUBMODULE]
    new: Files = {}
    size = 0
    for name in without_output(root, workspace_files(base, others), [*others, *submodules]):
        blob = blobs.get(name)
        # Every checkout shares the workspace's own.
        if blob is None and Path(name).name == ".env":
            continue
        file = read_file(root / name)
        if _is_same(file, blob):
            continue
        new[name] = file
        size += len(file.content) if file else 0
        if len(new) > MAX_FILES:
            raise GateError("the change", f"more than {MAX_FILES} files were changed")
        if size > MAX_BYTES:
            raise GateError("the change", f"the changed files hold over {MAX_BYTES // 2**20} MiB")
    kept = [name for name in new if name in blobs]
    contents = dict(zip(kept, base.revision.contents(blobs[n].id for n in kept), strict=True))
    old: Files = {
        name: File(contents[name], blobs[name].mode) if name in contents else None
        for name in new
        if not contents.get(name, b"").startswith(_LFS_POINTER)
    }
    new = {name: new[name] for name in old}
    return {name: _with_ends_of(new[name], file) for name, file in old.items()}, new


def read_file(path: Path) -> File | None:
    if path.is_symlink():
        return File(os.fsencode(path.readlink()), LINK)
    if not path.is_file():
        return None
    return File(path.read_bytes(), EXECUTABLE if path.stat().st_mode & 0o100 else REGULAR)


def _is_same(file: File | None, blob: Blob | None) -> bool:
    """Whether the file is the one that git has. A checkout with Windows line ends is the same
    checkout."""
    if file is None or blob is None:
        return file is None and blob is None
    spellings = (file.content, file.content.replace(b"\r\n", b"\n"))
    return file.mode == blob.mode and any(blob_id(each) == blob.id for each in spellings)


def _with_ends_of(new: File | None, old: File | None) -> File | None:
    """Returns the old file with the new one's line ends. Where git turned the line ends on
    checkout, every line would count as edited."""
    if not (old and new) or old.is_binary or b"\r" in old.content:
        return old
    if 0 < new.content.count(b"\r\n") == new.content.count(b"\n"):
        return File(old.content.replace(b"\n", b"\r\n"), old.mode)
    return old
