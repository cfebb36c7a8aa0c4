"""Reads the three ways of writing an edit: a unified diff, SEARCH/REPLACE and `*** Begin Patch`."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from gate.code.analysis.syntax import Unusable
from gate.code.replies.paths import word_alone

KEPT, REMOVED, ADDED = " ", "-", "+"

_SEARCH = re.compile(r"[<-]{5,9} ?SEARCH>?\s*")
_DIVIDER = re.compile(r"={5,9}\s*")
_REPLACE = re.compile(r"[>+]{5,9} ?REPLACE\s*")
_BEGIN, _END = "*** Begin Patch", "*** End Patch"
_OPERATION = re.compile(r"^\*\*\* (Add|Update|Delete) File: *(.*)\n", re.MULTILINE)
_ABSENT = "/dev/null"
# Two lines of SQL can look like a header, so a hunk must follow, unless the file is deleted.
_HEADER = re.compile(
    rf"^--- ([^\t\n]*).*\n\+\+\+ ({_ABSENT}|[^\t\n]*(?=.*\n+@@)).*\n", re.MULTILINE
)
_GIT_HEADER = re.compile(r"^diff --git .* (\S+)\n", re.MULTILINE)
_GIT_LINE = re.compile(r"(diff|index|similarity|rename|(new|deleted|old)( file)? mode) ")
BARE_START = re.compile(rf"{re.escape(_BEGIN)}|{_SEARCH.pattern}\n|diff --git |--- .*\n\+\+\+ ")
_ANY_START = re.compile(rf"^(?:{BARE_START.pattern}|\*\*\* \w+ File:|@@ -\d)", re.MULTILINE)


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
        return [text for sign, text in self.lines if sign in (KEPT, mark)]


class Mismatch(Exception):
    """The lines of the hunk with this number are not in the file."""


def patched(text: str, hunks: Sequence[Hunk]) -> str:
    """Returns the file with these hunks applied. The file keeps its kind of line end."""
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
    """Returns the line of the last anchor, which a hunk may repeat as its own first line."""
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
    """Returns the lines that replace those found. A hunk may be indented more or less than the
    file, if that holds for all its lines."""
    pairs = [(a, b) for a, b in zip(found, hunk.side(REMOVED), strict=True) if a.strip()]
    if len({len(_indent(have)) - len(_indent(said)) for have, said in pairs}) > 1:
        return None
    real, given = min(((_indent(a), _indent(b)) for a, b in pairs), default=("", ""))
    extra = len(real) - len(given)
    new, originals = [], iter(found)
    for mark, text in hunk.lines:
        if mark != ADDED:
            original = next(originals)
            new += [original] if mark == KEPT else []
        elif extra >= 0:
            new.append(real[:extra] + text if text else text)
        else:
            new.append(text.removeprefix(given[:-extra]))
    return new


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _replace_within_lines(lines: list[str], hunk: Hunk) -> int | None:
    """Replaces a text inside lines, and returns its place. Only where it fits in one place, and
    cuts no word in two."""
    text, old = "\n".join(lines), "\n".join(hunk.side(REMOVED))
    if not hunk.within_lines or text.count(old) != 1:
        return None
    before, _, after = text.partition(old)
    if any(re.fullmatch(r"\w\w", cut) for cut in (before[-1:] + old[:1], old[-1:] + after[:1])):
        return None
    lines[:] = (before + "\n".join(hunk.side(ADDED)) + after).split("\n")
    return before.count("\n")


class FileEdit(NamedTuple):
    action: Literal["add", "update", "delete"]
    # None where the edit itself names no file.
    path: str | None
    hunks: Sequence[Hunk] = ()
    moved_to: str | None = None
    form: Literal["a diff", "a SEARCH block", "a patch"] = "a diff"


def holds_edits(text: str) -> bool:
    return _ANY_START.search(text) is not None


def replacement_end(lines: Sequence[str], at: int) -> int:
    """Returns the last line of the SEARCH/REPLACE that starts here, or this line if none does."""
    for end in range(at + 1, len(lines)) if _SEARCH.fullmatch(lines[at]) else ():
        if _REPLACE.fullmatch(lines[end]):
            return end
        if _SEARCH.fullmatch(lines[end]):
            break
    return at


def bare_end(lines: Sequence[str], at: int) -> int:
    """Returns the line behind the edit that starts here, outside any fence."""
    if _SEARCH.fullmatch(lines[at]):
        return replacement_end(lines, at) + 1
    is_patch = lines[at].startswith(_BEGIN)
    for end in range(at + 1, len(lines)):
        line = lines[end]
        is_prose = line[:1] not in " +-@\\" and not _GIT_LINE.match(line)
        if line.startswith(_END) if is_patch else is_prose:
            return end
    return len(lines)


def edits_in(text: str) -> list[FileEdit]:
    if any(map(_SEARCH.fullmatch, lines := text.split("\n"))):
        return list(_replacements(lines))
    if _OPERATION.search(text):
        return list(_operations(text))
    first, *sections = _GIT_HEADER.split(text)
    edits = _diffs(first)
    for path, section in zip(sections[::2], sections[1::2], strict=True):
        edits += _git_diffs(path, section)
    if not edits and (hunks := _hunks(text)):
        return [FileEdit("update", None, hunks)]
    return edits


def _replacements(lines: list[str]) -> Iterator[FileEdit]:
    path, at = None, 0
    while at < len(lines):
        if _SEARCH.fullmatch(lines[at]):
            inner = lines[at + 1 : (end := replacement_end(lines, at))]
            dividers = [n for n, line in enumerate(inner) if _DIVIDER.fullmatch(line)]
            if not dividers:
                raise Unusable("has a SEARCH block that lacks its `=======` or its REPLACE line")
            # A heading's underline can look like the divider, which is as wide as the marker.
            width = len(lines[at]) - len(lines[at].lstrip("<-"))
            middle = min(dividers, key=lambda n: len(inner[n].strip()) != width)
            old = inner[:middle] if any(map(str.strip, inner[:middle])) else []
            marked = [*((REMOVED, x) for x in old), *((ADDED, x) for x in inner[middle + 1 :])]
            yield FileEdit("update", path, [Hunk(marked, within_lines=True)], form="a SEARCH block")
            at = end
        else:
            path = word_alone(lines[at]) or path
        at += 1


def _operations(text: str) -> Iterator[FileEdit]:
    pieces = _OPERATION.split(text)
    for action, path, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        body = re.split(rf"^{re.escape(_END)}", body, flags=re.MULTILINE)[0]
        move = re.match(r"\*\*\* Move to: *(.*)\n", body)
        if action == "Add":
            lines = body.rstrip("\n").split("\n") if body.strip() else []
            added = Hunk([(ADDED, line.removeprefix(ADDED)) for line in lines])
            yield FileEdit("add", path, [added], form="a patch")
        elif action == "Delete":
            yield FileEdit("delete", path, form="a patch")
        else:
            hunks = _hunks(body[move.end() :] if move else body, is_patch=True)
            yield FileEdit("update", path, hunks, move[1] if move else None, "a patch")


def _diffs(text: str) -> list[FileEdit]:
    pieces, edits = _HEADER.split(text), []
    for old, new, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        old, new = old.strip().strip('"'), new.strip().strip('"')
        if old == _ABSENT:
            edits.append(FileEdit("add", new, _hunks(body)))
        elif new == _ABSENT:
            edits.append(FileEdit("delete", old))
        else:
            edits.append(FileEdit("update", old.removesuffix(".orig"), _hunks(body), new))
    return edits


def _git_diffs(path: str, section: str) -> list[FileEdit]:
    """Returns the edits of git's own headers. Git writes no `---` line for a file that is only
    renamed, or is empty."""
    if edits := _diffs(section):
        return edits
    if names := re.search(r"^rename from (.*)\nrename to (.*)", section, re.MULTILINE):
        return [FileEdit("update", names[1], (), names[2])]
    if section.startswith("deleted file"):
        return [FileEdit("delete", path)]
    hunks = _hunks(section) if "\n@@" in f"\n{section}" else []
    return [FileEdit("add" if section.startswith("new file") else "update", path, hunks)]


def _hunks(body: str, is_patch: bool = False) -> list[Hunk]:
    """Models miscount lines, so the counts in a hunk's header are not used."""
    first, *pieces = re.split(r"^@@(.*)\n", body, flags=re.MULTILINE)
    headless = [("", first)] if is_patch or not pieces else []
    hunks, anchors = [], []
    for header, text in [*headless, *zip(pieces[::2], pieces[1::2], strict=True)]:
        numbered = re.match(r" *-(\d{1,9})", header)
        if anchor := "" if numbered else header.strip(" @."):
            anchors.append(anchor)
        lines = _marked(text)
        if any(mark != KEPT for mark, _ in lines):
            at_end = re.search(r"^\*\*\* End of File", text, re.MULTILINE) is not None
            hunks.append(Hunk(lines, int(numbered[1]) if numbered else None, anchors, at_end))
            anchors = []
    return hunks


def _marked(text: str) -> list[tuple[str, str]]:
    """Models drop the space before a line that stays. Behind the last change, it may be prose."""
    lines = [x for x in text.rstrip("\n").split("\n") if not x.startswith(("\\ ", "*** End of"))]
    lines = lines[: next((n for n, x in enumerate(lines) if x.startswith("diff -")), None)]
    last = max((n for n, x in enumerate(lines) if x.startswith((ADDED, REMOVED))), default=0)
    end = next((n for n in range(last, len(lines)) if lines[n][:1] not in " +-"), None)
    marked = [
        (x[0], x[1:]) if x.startswith((KEPT, ADDED, REMOVED)) else (KEPT, x) for x in lines[:end]
    ]
    while marked and marked[-1] == (KEPT, ""):
        marked.pop()
    return marked
