"""Finds the lines that an edit speaks of in a file, and replaces them."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

KEPT, REMOVED, ADDED = " ", "-", "+"


class Hunk(NamedTuple):
    # Each line with its mark.
    lines: Sequence[tuple[str, str]]
    # Its first line in the old file, counted from 1, where the format says so.
    start: int | None = None
    # Lines that stand above it, such as its class and its function.
    anchors: Sequence[str] = ()
    at_end: bool = False
    # Whether it may start or end in the middle of a line.
    within_lines: bool = False

    def side(self, mark: str) -> list[str]:
        return [text for own, text in self.lines if own in (KEPT, mark)]


class Mismatch(Exception):
    """The lines of the hunk with this number are not in the file."""


def patched(text: str, hunks: Sequence[Hunk]) -> str:
    """The file keeps its kind of line end."""
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = text.removesuffix(newline).split(newline) if text else []
    cursor = shift = 0
    for number, hunk in enumerate(hunks, 1):
        size = len(lines)
        near = None if hunk.start is None else hunk.start + shift
        if (end := _replace(lines, hunk, _below(hunk.anchors, lines, cursor), near)) is None:
            raise Mismatch(number)
        cursor, shift = end, shift + len(lines) - size
    return "".join(line + newline for line in lines)


def _below(anchors: Sequence[str], lines: list[str], cursor: int) -> int:
    """The line of the last anchor, which a hunk may repeat as its own first line."""
    for anchor in anchors:
        places = [at for at, line in enumerate(lines) if line.strip().startswith(anchor)]
        cursor = min(places, key=lambda at: (at < cursor, abs(at - cursor)), default=cursor)
    return cursor


def _replace(lines: list[str], hunk: Hunk, cursor: int, near: int | None) -> int | None:
    """Changes `lines`, and gives the place behind the new ones."""
    old = hunk.side(REMOVED)
    if not old:
        at = min(len(lines), len(lines) if near is None else near)
        at = cursor + 1 if hunk.anchors and near is None and not hunk.at_end else at
        lines[at:at] = hunk.side(ADDED)
        return at + len(hunk.lines)

    def distance(at: int) -> tuple[bool, int]:
        if hunk.at_end:
            return False, -at
        return (at < cursor, at) if near is None else (False, abs(at + 1 - near))

    for trim in (str.rstrip, str.strip):
        for at in sorted(_places(lines, old, trim), key=distance):
            if (new := _rewritten(lines[at : at + len(old)], hunk)) is not None:
                lines[at : at + len(old)] = new
                return at + len(new)
    return _replace_within_lines(lines, hunk)


def _places(lines: list[str], wanted: list[str], trim: Callable[[str], str]) -> Iterator[int]:
    have, want = list(map(trim, lines)), list(map(trim, wanted))
    return (at for at, x in enumerate(have) if x == want[0] and have[at : at + len(want)] == want)


def _rewritten(found: list[str], hunk: Hunk) -> list[str] | None:
    """A hunk may be indented more or less than the file, if that holds for all its lines."""
    pairs = [(a, b) for a, b in zip(found, hunk.side(REMOVED), strict=True) if a.strip()]
    if len({len(_indent(have)) - len(_indent(said)) for have, said in pairs}) > 1:
        return None
    real, given = min(((_indent(a), _indent(b)) for a, b in pairs), default=("", ""))
    extra = len(real) - len(given)
    new, originals = [], iter(found)
    for mark, text in hunk.lines:
        if mark != ADDED:
            original = next(originals)
            new += [original] * (mark == KEPT)
        elif extra >= 0:
            new.append(real[:extra] + text if text else text)
        else:
            new.append(text.removeprefix(given[:-extra]))
    return new


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _replace_within_lines(lines: list[str], hunk: Hunk) -> int | None:
    """Only where it fits in one place, and cuts no word in two."""
    text, old = "\n".join(lines), "\n".join(hunk.side(REMOVED))
    if not hunk.within_lines or text.count(old) != 1:
        return None
    before, _, after = text.partition(old)
    if any(re.fullmatch(r"\w\w", cut) for cut in (before[-1:] + old[:1], old[-1:] + after[:1])):
        return None
    lines[:] = (before + "\n".join(hunk.side(ADDED)) + after).split("\n")
    return before.count("\n")
