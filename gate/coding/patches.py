"""Lays a reply's whole files and edits over a repository, in memory."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from gate.coding.blocks import Block, blocks_in
from gate.coding.edits import FileEdit, edits_in
from gate.coding.hunks import REMOVED, Mismatch, patched
from gate.coding.paths import completed, is_path, safe_path
from gate.coding.syntax import Unusable
from gate.coding.whole_files import Scope, whole_files
from gate.model.text import quote

MAX_FILES = 100
MAX_EDITS = 500


def lay_over(
    files: Mapping[str, str],
    reply: str,
    sole_path: str | None = None,
    writable: Collection[str] = ("*",),
) -> dict[str, str]:
    """The repository after the reply. A block with no name is `sole_path`, if none has one."""
    scope, blocks = Scope(files, writable), blocks_in(reply, files, bare_edits=True)
    _refuse_many(len(blocks))
    edits = _edits(blocks, scope, sole_path)
    touched = {edit.path or "" for each in edits.values() for edit in each}
    whole = whole_files(blocks, scope, touched, sole_path)
    if not (whole or edits):
        edits = _edits(blocks, scope, sole_path, sketches=True)
    if not (whole or edits):
        raise Unusable("has neither a file under its path nor a unified diff")
    result = dict(files)
    for at in sorted({*whole, *edits}):
        if at in whole:
            result[whole[at]] = blocks[at].text
        elif not _only_explains(edits[at], files, result, {p for n, p in whole.items() if n > at}):
            for edit in edits[at]:
                _apply(edit, result)
        if len(result) > len(files) + MAX_FILES:
            raise Unusable(f"adds more than {MAX_FILES} files")
    return result


def _refuse_many(count: int) -> None:
    if count > MAX_EDITS:
        raise Unusable(f"has more than {MAX_EDITS} blocks or hunks")


def _edits(
    blocks: list[Block], scope: Scope, sole_path: str | None, sketches: bool = False
) -> dict[int, list[FileEdit]]:
    """By a block's position, its edits with their paths. A diff with no header, or one that the
    reply disowns, is a sketch, which counts only if there is nothing else."""
    found, count = dict[int, list[FileEdit]](), 0
    recent = [sole_path] if sole_path else []
    for at, block in enumerate(blocks):
        if not block.is_edit or (block.is_disowned and not sketches):
            continue
        for edit in edits_in(block.text):
            _refuse_many(count := count + len(edit.hunks))
            if edit.path or edit.form != "a diff" or sketches:
                path = _target(edit, block, scope, recent)
                moved_to = edit.moved_to not in (None, edit.path) and _path(edit, scope, True)
                edit = edit._replace(path=path, moved_to=moved_to or None)
                found.setdefault(at, []).append(edit)
                recent = [path]
    return found


def _path(edit: FileEdit, scope: Scope, moved: bool = False) -> str:
    name = ((edit.moved_to if moved else edit.path) or "").strip().strip("`")
    if edit.form == "a diff" and name not in scope.files:
        name = re.sub(r"^[ab]/", "", name)
    is_new = edit.action == "add" or (moved and name not in (edit.path or ""))
    return safe_path(name) if is_new else completed(safe_path(name), scope.files)


def _target(edit: FileEdit, block: Block, scope: Scope, recent: list[str]) -> str:
    """An edit with no name goes to a file that the prose names, or that has its lines."""
    name = edit.path
    if name and (edit.form != "a SEARCH block" or name in scope.files or is_path(name)):
        return _path(edit, scope)
    if block.path:
        return completed(safe_path(block.path), scope.files)
    named = [*(path for path, _ in scope.mentions(block)), *recent]
    if fitting := next(_fitting(edit, named, scope), None):
        return fitting
    elsewhere = list(_fitting(edit, list(filter(scope.may_write, scope.files)), scope))
    if len(elsewhere) != 1 and not named:
        raise Unusable(f"has {edit.form} that does not say which file it is for")
    return elsewhere[0] if len(elsewhere) == 1 else named[0]


def _fitting(edit: FileEdit, paths: list[str], scope: Scope) -> Iterator[str]:
    for path in paths:
        with suppress(Mismatch):
            patched(scope.files.get(path, ""), edit.hunks)
            yield path


def _only_explains(
    edits: list[FileEdit], before: Mapping[str, str], now: Mapping[str, str], later: set[str]
) -> bool:
    """Whether the reply gives the same change once more, as whole files or in another form."""
    paths = {edit.path or "" for edit in edits}
    if paths <= later:
        return True
    alone = {path: before[path] for path in paths if path in before}
    with suppress(Unusable):
        for edit in edits:
            _apply(edit, alone)
        return all(alone.get(path) == now.get(path) for path in {*paths, *alone})
    return False


def _apply(edit: FileEdit, files: dict[str, str]) -> None:
    path = edit.path or ""
    only_adds = bool(edit.hunks) and not any(hunk.side(REMOVED) for hunk in edit.hunks)
    if path not in files and edit.action != "add" and not only_adds:
        raise Unusable(f"has {edit.form} for {quote(path)}, which does not exist")
    text = files.pop(path, "")
    if edit.action == "delete":
        return
    try:
        files[edit.moved_to or path] = patched("" if edit.action == "add" else text, edit.hunks)
    except Mismatch as number:
        lines = "its lines" if edit.form == "a SEARCH block" else f"the lines of hunk {number}"
        cause = f"{lines} for {quote(path)} are not there"
        raise Unusable(f"has {edit.form} that does not apply: {cause}") from None
