"""Finds a test's own code, so that an edited or renamed test is known for what it is."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from gate.model.encodings import decoded
from gate.model.options import Command
from gate.model.text import digest
from gate.tool_reports.results import Attempt

_MAX_SOURCE_BYTES = 2**22
_PYTHON = re.compile(r"\s*(?:async\s+)?(?:def|class)\s+(\w+)")
_SCRIPT = re.compile(r"""\s*(?:await\s+)?(?:t\.)?(?:test|it)(?:\.\w+)*\(\s*(['"`])(.+?)(?<!\\)\1""")
_COMMENT = ("#", "//")
# What a formatter changes.
_LAYOUT = re.compile(r"""[\s'"`,;()]+""")


class Modules:
    """pytest names a file by its dotted path from a root that its report does not give."""

    def __init__(self, command: Command, root: Path) -> None:
        self._folder = folder = command.folder.resolve()
        named = [Path(os.path.normpath(folder / w.partition("::")[0])) for w in command.words[1:]]
        starts = [*(path for path in named if os.path.exists(path)), folder]  # noqa: PTH110
        above = (each for start in starts for each in (start, *start.parents))
        self._roots = [each for each in dict.fromkeys(above) if each.is_relative_to(root)]
        self._found: dict[str, tuple[str, tuple[str, ...]] | None] = {}

    def find(self, dotted: str) -> tuple[str, tuple[str, ...]] | None:
        """The file from the command's folder, and the classes in it."""
        if dotted not in self._found:
            self._found[dotted] = next(self._candidates(dotted.split(".")[:50]), None)
        return self._found[dotted]

    def _candidates(self, parts: list[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
        # Node calls every class `test`.
        if parts == ["test"] or not all(part and "/" not in part for part in parts):
            return
        for length in range(len(parts), 0, -1):
            for root in self._roots:
                if os.path.isfile(file := f"{root.joinpath(*parts[:length])}.py"):  # noqa: PTH113
                    yield os.path.relpath(file, self._folder), tuple(parts[length:])


class Definitions:
    """Goes by indentation, which needs no parser of the language or of its version."""

    def __init__(self, folder: Path, root: Path) -> None:
        self._folder, self._root = folder.resolve(), root
        self._files: dict[str, dict[tuple[str, ...], tuple[int, str]]] = {}

    def of(self, test: Attempt) -> tuple[int, str]:
        """Its line, and a digest of its code without its name. Or else 0, and one of its name."""
        if test.is_data:
            return 0, digest(test.parameters)
        if test.file not in self._files:
            self._files[test.file] = _definitions(self._lines(test.file))
        line, code = self._files[test.file].get(test.path or (test.title,), (0, ""))
        name = test.id.removeprefix(f"{test.file}::")
        return line, digest([code, test.parameters] if code else name)

    def _lines(self, name: str) -> list[str]:
        file = Path(os.path.realpath(self._folder / name))
        try:
            fits = file.is_file() and file.stat().st_size <= _MAX_SOURCE_BYTES
            if fits and file.is_relative_to(self._root):
                return decoded(file.read_bytes(), "replace").split("\n")
        except OSError:
            pass
        return []


def _definitions(lines: Sequence[str]) -> dict[tuple[str, ...], tuple[int, str]]:
    """By a function's classes and name, or by a script's title."""
    found: dict[tuple[str, ...], tuple[int, str]] = {}
    around: list[tuple[int, str]] = []
    for at, line in enumerate(lines):
        if named := _PYTHON.match(line):
            around = [*takewhile(lambda each: each[0] < _indent(line), around)]  # noqa: B023
            around.append((_indent(line), named[1]))
            key = tuple(name for _, name in around)
            found[key] = at + 1, digest(_block(lines, at, named.end()))
        elif titled := _SCRIPT.match(line):
            key = (re.sub(r"\\(.)", r"\1", titled[2]),)
            first, twins = found.get(key, (at + 1, ""))
            found[key] = first, twins + digest(_block(lines, at, titled.end()))
    return found


def _block(lines: Sequence[str], at: int, start: int) -> str:
    """Up to the next line that is indented no further, and neither closes a bracket nor lies in
    a text of several lines."""
    indent, kept, in_text = _indent(lines[at]), [lines[at][start:]], False
    for position in range(at + 1, len(lines)):
        text = (line := lines[position]).strip()
        if not in_text and (not text or text.startswith(_COMMENT)):
            continue
        if not in_text and _indent(line) <= indent and text[0] not in ")]}":
            break
        in_text ^= (line.count('"""') + line.count("'''")) % 2 == 1
        kept.append(text)
        if not in_text and _indent(line) <= indent and text.startswith("}"):
            break
    return _LAYOUT.sub("", "".join(kept))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
