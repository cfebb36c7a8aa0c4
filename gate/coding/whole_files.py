"""Tells which blocks of a reply are whole files, and which only explain."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from gate.coding.blocks import Block
from gate.coding.paths import completed, is_writable, paths_in, safe_path
from gate.coding.syntax import Unusable

_PRESENTING = re.compile(
    r"^(#|\*\*|\d+\.|<\w)|\b(updated?|new|full|complete|entire|whole|revised|modified|fixed|corrected"
    r"|final|rewr\w+|replace|create|add|save|becomes|contents?|here.s|here is|file)\b",
    re.IGNORECASE,
)
_MAX_INTRO_LINES = 8


class Scope(NamedTuple):
    """The files that a reply is laid over, and the patterns of those that it may write."""

    files: Mapping[str, str]
    writable: Collection[str]

    def may_write(self, path: str) -> bool:
        return is_writable(path, self.writable)

    def mentions(self, block: Block) -> Iterator[tuple[str, str]]:
        """The paths in the prose before a block, the nearest line first, each with its line."""
        for line in reversed(block.intro[-_MAX_INTRO_LINES:]):
            for word in paths_in(line, self.files):
                with suppress(Unusable):
                    yield completed(safe_path(word), {*self.files, *self.writable}), line

    def likeness(self, block: Block, path: str) -> float:
        """The share of the file's lines that the block has too."""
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
    """By a block's position, the file that it is. The reply's edits go to the `patched` files."""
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
    """Of the files that the prose names, the one that the block is most like or is offered as."""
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
    """An example of use, or of what not to do."""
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
    """With no name, a block is the only file that may be written, or the one that it is like."""
    known = [sole_path] if sole_path else list(filter(scope.may_write, scope.files))
    for at, block in blocks.items():
        alike = (path for path in known if sole_path or scope.resembles(block, path))
        if len(fitting := list(filter(block.could_be, alike))) == 1:
            yield at, fitting[0]
