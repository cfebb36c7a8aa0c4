"""Cuts a text into sentences, and pairs the pieces of two versions of it."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import product
from typing import NamedTuple

# A full stop after a digit ends "costs $7." and "at 9.", but not the number of a list's item.
_STOP = r"(?<!\d)[.!?]+|(?:(?<=[^\s*(]\d)|(?<=\w \d))[.!?]"
# A sentence or line, with the white space before it.
_SENTENCE = re.compile(rf"\s*\S.*?(?:(?:{_STOP})(?=\s)|[。！？]|$)|\s+", re.M)
# Past this many pairs of sentences, a rewritten passage is not searched for likenesses.
_MAX_PAIRS = 2500
_ALIKE = 0.6


class Piece(NamedTuple):
    old: str
    new: str
    # Its edit's position, or None for text that stayed.
    edit: int | None


def sentences_of(text: str) -> list[str]:
    return _SENTENCE.findall(text)


def paired(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """Yields each sentence or line with its rewording. A passage that has none is one edit."""
    if len(old) == len(new):
        yield from zip(old, new, strict=True)
    elif not (old and new):
        yield from ((each, "") if old else ("", each) for each in old or new)
    else:
        pairs = (
            product(range(len(old)), range(len(new))) if len(old) * len(new) < _MAX_PAIRS else ()
        )
        likeness, i, j = max(
            ((SequenceMatcher(None, old[i][:300], new[j][:300]).ratio(), i, j) for i, j in pairs),
            default=(0, 0, 0),
        )
        if likeness < _ALIKE:
            yield "".join(old), "".join(new)
            return
        yield from paired(old[:i], new[:j])
        yield old[i], new[j]
        yield from paired(old[i + 1 :], new[j + 1 :])


def leading_space(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]


def shared_ends(old: str, new: str) -> tuple[int, int]:
    """Returns how many characters the two have in common at their start, and of the rest at their
    end."""
    head = _shared_start(old, new)
    return head, _shared_start(old[head:][::-1], new[head:][::-1])


def _shared_start(a: str, b: str) -> int:
    return next((at for at in range(min(len(a), len(b))) if a[at] != b[at]), min(len(a), len(b)))
