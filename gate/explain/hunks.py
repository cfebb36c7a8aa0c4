"""Splits the change of source files into edits, and ties together those that need each other."""

import keyword
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from itertools import groupby
from pathlib import PurePosixPath

from gate.explain.pieces import Piece, leading_space, paired
from gate.model.explanation import Edit
from gate.model.revision import LINK
from gate.model.text import counted
from gate.project.checkouts.checkout import File, Files, lines_of, readable
from gate.project.checkouts.dependencies import LOCKFILE

# A longer file is one edit, since the time to compare lines grows with the square of their number.
MAX_SPLIT_LINES = 10_000
MAX_SPLIT_BYTES = 2**20
_SHOWN_LINES = 6
_KEY = "file"
_CLOSERS = (")", "]", "}", "else", "elif", "except", "finally")

_PROSE = (".md", ".txt", ".rst", ".adoc")
_NAME = re.compile(r"[^\W\d]\w*")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*", re.M)
_PLACEHOLDER = re.compile(r"[{$]\s*([^\W\d]\w*)")
_TOKEN = re.compile(r""""[^"\n{]*"|'[^'\n{]*'|\w+|\s+|.""")
_KEYWORDS = {*keyword.kwlist, "const", "let", "var", "function", "self", "this"}


class SplitFiles:
    """Its edits are numbered from `first`, so that they can follow those of the target."""

    def __init__(self, old: Files, new: Files, first: int = 0) -> None:
        self._old, self._new, self._first = old, new, first
        self.edits: list[Edit] = []
        self._pieces: dict[str, list[Piece]] = {}
        # The edit of each file that changes all at once.
        self._whole: dict[str, int] = {}
        # A manifest and its lockfile can only be installed together, so they are one edit.
        packages = sorted(filter(LOCKFILE.fullmatch, new), key=lambda name: "lock" in name)
        if packages[1:] or any("lock" in name for name in packages):
            edit = self._add(_packages_edit(packages, old, new))
            self._whole = dict.fromkeys(packages, edit)
        for name, after in new.items():
            before = old[name]
            if name in self._whole:
                continue
            if before and after and _can_split(before, after):
                self._split(name, before.text, after.text)
            else:
                self._whole[name] = self._add(_whole_edit(name, before, after))
        self._old_names, self._new_names = _names_by_file(old), _names_by_file(new)
        self._renames = self._find_renames()

    @property
    def groups(self) -> list[frozenset[int]]:
        """The sets of edits that need each other. Adjacent edits go together, as do those that
        share a name which comes or goes."""
        alone = [[edit] for edit in self._whole.values()]
        adjacent = [
            [piece.edit for piece in run if piece.edit is not None]
            for pieces in self._pieces.values()
            for _, run in groupby(pieces, lambda piece: piece.edit is None)
        ]
        return joined([*alone, *adjacent, *self._sharing_a_name()])

    def with_edits(self, applied: Collection[int]) -> Files:
        """Returns the old files with these edits."""
        files = {
            name: (self._new if edit in applied else self._old)[name]
            for name, edit in self._whole.items()
        }
        made = [pair for pair, edits in self._renames.items() if all(e in applied for e in edits)]
        for name, pieces in self._pieces.items():
            texts = (
                piece.new
                if piece.edit is None or piece.edit in applied
                else self._undone(name, piece, made)
                for piece in pieces
            )
            file = self._new[name]
            assert file
            files[name] = file.with_text("".join(texts))
        return files

    def _undone(self, file: str, piece: Piece, renames: list[tuple[str, str]]) -> str:
        """Returns the old lines of an edit that is left out. An old line must use the new names to
        run among the lines that were renamed."""
        text = piece.old
        for old, new in renames:
            if old not in self._new_names[file] or new in names_in(piece.new, file):
                text = renamed(text, old, new)
        return text

    def _add(self, edit: Edit) -> int:
        self.edits.append(edit)
        return self._first + len(self.edits) - 1

    def _split(self, name: str, old: str, new: str) -> None:
        pieces, line = [], 1
        for before, after in _aligned(lines_of(old), lines_of(new)):
            position = None
            if before != after:
                gap = leading_space(after).count("\n") if after.strip() else 0
                at = min(line + gap, max(1, new.count("\n") + (not new.endswith("\n"))))
                sides = _shown(before, self._old[name]), _shown(after, self._new[name])
                position = self._add(Edit(_KEY, *sides, name, at))
            pieces.append(Piece(before, after, position))
            line += after.count("\n")
        self._pieces[name] = pieces

    def _changed(self) -> Iterator[tuple[str, str, str, int]]:
        for name, pieces in self._pieces.items():
            yield from ((name, old, new, edit) for old, new, edit in pieces if edit is not None)

    def _find_renames(self) -> dict[tuple[str, str], list[int]]:
        """Returns each old and new name, with the edits that do nothing but rename."""
        renames = defaultdict(list)
        for file, before, after, edit in self._changed():
            for old, new in renames_in(before, after).items():
                if new in self._new_names[file] and new not in self._old_names[file]:
                    renames[old, new].append(edit)
        return renames

    def _sharing_a_name(self) -> Iterator[list[int]]:
        old, new = self._old_names, self._new_names
        everywhere = set().union(*old.values()) ^ set().union(*new.values())
        in_file = {file: old[file] ^ new[file] for file in new}
        users = defaultdict(list)
        for file, before, after, edit in self._changed():
            for name in (names_in(before, file) | names_in(after, file)) & in_file[file]:
                users["" if name in everywhere else file, name].append(edit)
        # A file that comes or goes is needed by the lines that name it.
        for file, edit in self._whole.items():
            if not (self._old[file] and self._new[file]):
                path = PurePosixPath(file)
                stem = path.parent.name if path.stem in ("__init__", "index") else path.stem
                for scope in ("", *self._pieces):
                    if (scope, stem) in users:
                        users[scope, stem].append(edit)
        yield from users.values()


def _packages_edit(names: list[str], old: Files, new: Files) -> Edit:
    """Returns the edit of the last of these files, shown by the lines that differ in the first."""
    before, after = (file.text if (file := side[names[0]]) else "" for side in (old, new))
    differing = [
        [line for line in lines_of(text) if line not in others][:_SHOWN_LINES]
        for text, others in ((before, set(lines_of(after))), (after, set(lines_of(before))))
    ]
    return Edit(_KEY, "".join(differing[0]).strip(), "".join(differing[1]).strip(), names[-1])


def _is_text(file: File) -> bool:
    return not (file.is_binary or file.mode == LINK or len(file.content) > MAX_SPLIT_BYTES)


def _can_split(old: File, new: File) -> bool:
    return old.content != new.content and all(
        _is_text(file) and file.content.count(b"\n") <= MAX_SPLIT_LINES for file in (old, new)
    )


def _names_by_file(files: Mapping[str, File | None]) -> dict[str, set[str]]:
    return {
        name: names_in(file.text, name) if file and _is_text(file) else set()
        for name, file in files.items()
    }


def _whole_edit(name: str, old: File | None, new: File | None) -> Edit:
    def described(file: File | None) -> str:
        if file is None:
            return ""
        if old and new and old.content == new.content:
            return f"(mode {file.mode})"
        if file.mode == LINK:
            return f"(a link to {_shown(file.text, file)})"
        return f"(the whole file, {counted(len(file.content), 'byte')})"

    return Edit(_KEY, described(old), described(new), name)


def _shown(text: str, file: File | None) -> str:
    return readable(text, file).lstrip("\r\n").rstrip()


def _aligned(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    for kind, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            yield "".join(old[a:b]), "".join(new[c:d])
            continue
        for sides, run in groupby(paired(old[a:b], new[c:d]), lambda pair: tuple(map(bool, pair))):
            if all(sides):
                yield from run
            else:
                statements = _statements([before or after for before, after in run])
                yield from ((each, "") if sides[0] else ("", each) for each in statements)


def _statements(lines: list[str]) -> list[str]:
    """Returns the text in statements. Each line with those indented under it, since half of a new
    block is no program."""
    statements: list[str] = []
    margin = None
    for line in lines:
        code = line.lstrip()
        indent = len(line) - len(code)
        if code and margin is not None and indent <= margin and not code.startswith(_CLOSERS):
            statements.append("")
            margin = None
        if code and margin is None:
            margin = indent
        statements[-1:] = ["".join([*statements[-1:], line])]
    return statements


def names_in(text: str, file: str) -> set[str]:
    """Returns the names in the text. In prose, only a placeholder is a name."""
    if PurePosixPath(file).suffix.lower() in _PROSE:
        return set(_PLACEHOLDER.findall(text))
    return set(_NAME.findall(_COMMENT.sub("", text))) - _KEYWORDS


def renames_in(old: str, new: str) -> dict[str, str]:
    """Returns each old name with its new one, if nothing else sets the two texts apart."""
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    if len(before) != len(after):
        return {}
    pairs = {(a, b) for a, b in zip(before, after, strict=True) if a != b}
    words = {word for pair in pairs for word in pair}
    only_names = all(_NAME.fullmatch(word) and word not in _KEYWORDS for word in words)
    return dict(pairs) if only_names and len(dict(pairs)) == len(pairs) else {}


def renamed(text: str, old: str, new: str) -> str:
    return _TOKEN.sub(lambda token: new if token[0] == old else token[0], text)


def joined(ties: Iterable[Iterable[int]]) -> list[frozenset[int]]:
    """Returns the groups that remain when ties with an edit in common are merged, by their first
    edit."""
    group_of: dict[int, frozenset[int]] = {}
    for tie in map(frozenset, ties):
        group = tie.union(*{group_of[edit] for edit in tie if edit in group_of})
        group_of.update(dict.fromkeys(group, group))
    return sorted(set(group_of.values()), key=min)
