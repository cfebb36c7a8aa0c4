"""The source files that differ between the base and the workspace, committed or not."""

import os
from collections.abc import Collection
from pathlib import Path

from gate.explain.files import REGULAR, File, Files
from gate.model.errors import GateError
from gate.model.revision import EXECUTABLE, LINK, SUBMODULE, Blob, blob_id
from gate.pipeline.checkout import CommitCheckout
from gate.pipeline.sources import source_files, without_output

MAX_FILES = 300
MAX_BYTES = 64 * 2**20
_LFS_POINTER = b"version https://git-lfs"


def workspace_files(base: CommitCheckout, others: Collection[Path]) -> list[str]:
    """With the names that the base has: without git, hidden folders are not searched."""
    return sorted({*source_files(base.workspace.root, others), *base.revision.files(".")})


def changed_files(base: CommitCheckout, others: Collection[Path]) -> tuple[Files, Files]:
    """As the base has them, and as the workspace has. `others` are left out."""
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
            raise GateError("the change", f"more than {MAX_FILES} files differ from the base's")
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
    """A checkout with Windows line ends is the same checkout."""
    if file is None or blob is None:
        return file is None and blob is None
    spellings = (file.content, file.content.replace(b"\r\n", b"\n"))
    return file.mode == blob.mode and any(blob_id(each) == blob.id for each in spellings)


def _with_ends_of(new: File | None, old: File | None) -> File | None:
    """Where git turned the line ends on checkout, every line would count as edited."""
    if not (old and new) or old.is_binary or b"\r" in old.content:
        return old
    if 0 < new.content.count(b"\r\n") == new.content.count(b"\n"):
        return File(old.content.replace(b"\n", b"\r\n"), old.mode)
    return old
