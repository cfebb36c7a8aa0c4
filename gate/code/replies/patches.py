"""Lays a reply's whole files and edits over a repository, in memory."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from gate.code.analysis.syntax import Unusable
from gate.code.replies.blocks import Block, blocks_in
from gate.code.replies.edits import REMOVED, FileEdit, Mismatch, edits_in, patched
from gate.code.replies.paths import completed, is_path, is_writable, paths_in, safe_path
from gate.model.text import quote

_PRESENTING = re.compile(
    r"^(#|\*\*|\d+\.|<\w)|\b(updated?|new|full|complete|entire|whole|revised|modified|fixed|corrected"
    r"|final|rewr\w+|replace|create|add|save|becomes|contents?|here.s|here is|file)\b",
    re.IGNORECASE,
)
_MAX_INTRO_LINES = 8

MAX_FILES = 100
MAX_EDITS = 500


class Scope(NamedTuple):
    """The files that a reply is laid over, and the patterns of those that it may write."""

    files: Mapping[str, str]
    writable: Collection[str]

    def may_write(self, path: str) -> bool:
        return is_writable(path, self.writable)

    def mentions(self, block: Block) -> Iterator[tuple[str, str]]:
        """Yields the paths in the prose before a block, the nearest line first, each with its
        line."""
        for line in reversed(block.intro[-_MAX_INTRO_LINES:]):
            for word in paths_in(line, self.files):
                with suppress(Unusable):
                    yield completed(safe_path(word), {*self.files, *self.writable}), line

    def likeness(self, block: Block, path: str) -> float:
        """Returns the share of the file's lines that the block has too."""
        old = _lines(self.files.get(path, ""))
        return len(old & _lines(block.text)) / len(old) if old else 0

    def resembles(self, block: Block, path: str) -> bool:
        return self.likeness(block, path) >= 0.5 and not self.quotes(block, path)

    def quotes(self, block: Block, path: str) -> bool:
        """Whether it is only an excerpt of the file, or all of it as it stands."""
        return path in self.files and _lines(block.text) <= _lines(self.files[path])


def _lines(text: str) -> set[str]:
    return set(map(str.strip, text.split("\n"))) - {""}


def whole_files(
    blocks: list[Block], scope: Scope, patched: Collection[str], sole_path: str | None
) -> dict[int, str]:
    """Returns, by a block's position, the file that it is. The reply's edits go to the `patched`
    files."""
    whole = {at: block for at, block in enumerate(blocks) if not block.is_edit}
    sure, guessed = dict[int, str](), dict[int, str]()
    for at, block in whole.items():
        if block.path:
            sure[at] = _named(block, scope)
        elif path := _introduced(block, scope):
            if scope.resembles(block, path):
                sure[at] = path
            elif scope.may_write(path) and path not in patched:
                guessed[at] = path
    paths = sure | {at: path for at, path in guessed.items() if path not in sure.values()}
    answers = {at: p for at, p in paths.items() if not _is_aside(blocks[at], p, scope, blocks)}
    if not answers and not patched:
        unnamed = {at: block for at, block in whole.items() if not block.path}
        answers = dict(_recognised(unnamed, scope, sole_path)) or paths

    def merit(at: int) -> tuple[bool, bool, int]:
        block, path = blocks[at], answers[at]
        is_whole = at in sure or scope.resembles(block, path)
        is_meant = not block.is_disowned and block.text != scope.files.get(path)
        # A draft comes before the final version, and an excerpt is shorter than the file.
        return is_meant, is_whole, at if is_whole else len(block.text)

    best = {answers[at]: at for at in sorted(answers, key=merit)}
    return {at: path for path, at in best.items()}


def _named(block: Block, scope: Scope) -> str:
    path = safe_path(block.path or "")
    longer = completed(path, {*scope.files, *scope.writable})
    return longer if not scope.may_write(path) or scope.resembles(block, longer) else path


def _introduced(block: Block, scope: Scope) -> str | None:
    """Returns, of the files that the prose names, the one that the block is most like or is offered
    as."""
    mentions = [(path, line) for path, line in scope.mentions(block) if block.could_be(path)]
    if alike := [path for path, _ in mentions if scope.resembles(block, path)]:
        return max(alike, key=lambda path: scope.likeness(block, path))
    if any(scope.quotes(block, path) for path, _ in mentions):
        return None
    offered = [
        (path, line)
        for path, line in mentions
        if _PRESENTING.search(line) or (line.endswith(":") and path not in scope.files)
    ]
    # A heading names its block, whatever the paragraph under it speaks of.
    offered.sort(key=lambda each: (not scope.may_write(each[0]), not each[1].startswith("#")))
    return offered[0][0] if offered else None


def _is_aside(block: Block, path: str, scope: Scope, blocks: list[Block]) -> bool:
    """Whether the block only shows how to use the code, or what not to do."""
    if block.is_disowned:
        return True
    if path in scope.files:
        return not block.path and block.shows_use and not scope.resembles(block, path)
    if not block.shows_use or path in scope.writable or ("/" in path and scope.may_write(path)):
        return False
    stem = re.escape(PurePosixPath(path).stem)
    importing = re.compile(rf"\b(import|from|require)\b.{{0,80}}\b{stem}\b")
    return not any(importing.search(other.text) for other in blocks if other is not block)


def _recognised(
    blocks: dict[int, Block], scope: Scope, sole_path: str | None
) -> Iterator[tuple[int, str]]:
    """Yields the unnamed blocks that are files, each with its path. With no name, a block is the
    only file that may be written, or the one that it is like."""
    known = [sole_path] if sole_path else list(filter(scope.may_write, scope.files))
    for at, block in blocks.items():
        alike = (path for path in known if sole_path or scope.resembles(block, path))
        if len(fitting := list(filter(block.could_be, alike))) == 1:
            yield at, fitting[0]


def lay_over(
    files: Mapping[str, str],
    reply: str,
    sole_path: str | None = None,
    writable: Collection[str] = ("*",),
) -> dict[str, str]:
    """Returns the repository after the reply. A block with no name is `sole_path`, if none has
    one."""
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
    """Returns, by a block's position, its edits with their paths. A diff with no header, or one
    that the reply disowns, is a sketch, which counts only if there is nothing else."""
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
    """Returns the path of the file that an edit is for. An edit with no name goes to a file that
    the prose names, or that has its lines."""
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
