"""Guesses from the names in source files which edits need each other, in any language."""

import keyword
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

_PROSE = (".md", ".txt", ".rst", ".adoc")
_NAME = re.compile(r"[^\W\d]\w*")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*", re.M)
_PLACEHOLDER = re.compile(r"[{$]\s*([^\W\d]\w*)")
_TOKEN = re.compile(r""""[^"\n{]*"|'[^'\n{]*'|\w+|\s+|.""")
_KEYWORDS = {*keyword.kwlist, "const", "let", "var", "function", "self", "this"}


def names_in(text: str, file: str) -> set[str]:
    """In prose, only a placeholder is a name."""
    if PurePosixPath(file).suffix.lower() in _PROSE:
        return set(_PLACEHOLDER.findall(text))
    return set(_NAME.findall(_COMMENT.sub("", text))) - _KEYWORDS


def renames_in(old: str, new: str) -> dict[str, str]:
    """Each old name with its new one, if nothing else sets the two texts apart."""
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
    """The groups that remain when ties with an edit in common are merged, by their first edit."""
    group_of: dict[int, frozenset[int]] = {}
    for tie in map(frozenset, ties):
        group = tie.union(*{group_of[edit] for edit in tie if edit in group_of})
        group_of.update(dict.fromkeys(group, group))
    return sorted(set(group_of.values()), key=min)
