"""Lays a reply's whole files and unified diffs over a repository, in memory."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from gate.coding.blocks import Block, blocks_in
from gate.coding.syntax import Unusable
from gate.model.text import quote

MAX_FILES = 100
_HEADER = re.compile(r"^--- ([^\t\n]*).*\n\+\+\+ ([^\t\n]*).*\n", re.MULTILINE)
_HUNK = re.compile(r"^@@(?: -(\d{1,9}))?.*\n", re.MULTILINE)
_ABSENT = "/dev/null"


def lay_over(files: Mapping[str, str], reply: str, sole_path: str | None = None) -> dict[str, str]:
    """The repository after the reply. A block with no name is `sole_path`, if none has one."""
    bare = Block("", None, reply.replace("\r\n", "\n") + "\n")
    blocks = [bare] if bare.is_diff and reply.startswith(("--- ", "diff ")) else blocks_in(reply)
    edits = [block for block in blocks or [bare] if block.path or block.is_diff]
    if not edits and sole_path and (python := [block for block in blocks if block.is_python]):
        edits = [max(python, key=lambda block: len(block.text))._replace(path=sole_path)]
    if not edits:
        raise Unusable("has neither a file under its path nor a unified diff")
    result = dict(files)
    for block in edits:
        if block.is_diff:
            _apply_diff(result, block.text)
        elif block.path:
            result[safe_path(block.path)] = block.text
        if len(result) > len(files) + MAX_FILES:
            raise Unusable(f"adds more than {MAX_FILES} files")
    return result


def safe_path(given: str) -> str:
    path = posixpath.normpath(given.strip().replace("\\", "/"))
    if path.startswith(("/", "../", "~")) or path in (".", "..") or re.search("[:\0]", path):
        raise Unusable(f"names {quote(given)}, which is outside the repository")
    return path


def _apply_diff(files: dict[str, str], diff: str) -> None:
    pieces = _HEADER.split(diff)
    for old, new, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        old_path, new_path = _diff_path(old, files), _diff_path(new, files)
        if old_path and old_path not in files:
            raise Unusable(f"has a diff for {quote(old_path)}, which does not exist")
        lines = files.pop(old_path).splitlines() if old_path else []
        for number, (start, removed, added) in enumerate(_hunks(body), 1):
            at = _locate(lines, removed, start)
            if at is None:
                hunk = f"hunk {number} for {quote(old_path or new_path or '')}"
                raise Unusable(f"has a diff that does not apply: the lines of {hunk} are not there")
            lines[at : at + len(removed)] = added
        if new_path:
            files[new_path] = "".join(f"{line}\n" for line in lines)


def _diff_path(name: str, files: Mapping[str, str]) -> str | None:
    if (name := name.strip()) == _ABSENT:
        return None
    return safe_path(name if name in files else re.sub(r"^[ab]/", "", name))


def _hunks(body: str) -> Iterator[tuple[int, list[str], list[str]]]:
    """Models miscount lines, so the counts in a hunk's header are not used."""
    pieces = _HUNK.split(body)
    for start, text in zip(pieces[1::2], pieces[2::2], strict=True):
        lines = []
        for line in text.split("\n"):
            if line[:1] not in " +-\\":
                break
            lines.append(line)
        while lines and not lines[-1]:
            lines.pop()
        removed, added = ([x[1:] for x in lines if x[:1] in ("", " ", mark)] for mark in "-+")
        yield int(start or 0), removed, added


def _locate(lines: list[str], wanted: list[str], start: int) -> int | None:
    """Where the lines stand. Of several places, the one nearest to where the hunk says."""
    if not wanted:
        return min(start, len(lines))
    have, want = [line.rstrip() for line in lines], [line.rstrip() for line in wanted]
    places = (at for at, x in enumerate(have) if x == want[0] and have[at : at + len(want)] == want)
    return min(places, key=lambda at: abs(at + 1 - start), default=None)
