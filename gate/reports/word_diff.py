"""Where two texts differ, word by word, and the parts of them that are worth showing."""

import re
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from gate.model.text import clip

# A figure is one word, and so is each character of a script without spaces.
_WORD = re.compile(r"\s*(?:[\u3040-\u9fff]|[$€£¥]?\d+(?:[.,:]\d+)*%?|[^\W\u3040-\u9fff]+|\S)|\s+")
_ALIKE = 0.5
_MOST_CHANGES = 4
_CHANGE_CHARS = 80


class Stretch(NamedTuple):
    old: str
    new: str
    differs: bool


def stretches(old: str, new: str) -> list[Stretch]:
    """Returns both texts in stretches that are the same or differ. White space does not count."""
    a, b = _WORD.findall(old), _WORD.findall(new)
    matcher = SequenceMatcher(None, [w.strip() for w in a], [w.strip() for w in b])
    found: list[Stretch] = []
    for kind, i, j, k, m in matcher.get_opcodes():
        each = Stretch("".join(a[i:j]), "".join(b[k:m]), kind != "equal")
        # A lone word or mark that both happen to share would cut one change into crumbs.
        if each.differs and len(found) > 1 and len(found[-1].old.strip()) < 4:
            same, earlier = found.pop(), found.pop()
            each = Stretch(
                earlier.old + same.old + each.old, earlier.new + same.new + each.new, True
            )
        found.append(each)
    return found


def changed_words(old: str, new: str) -> str:
    """Returns the differing words in one line, like `45 → 30`. Nothing if most of them differ."""
    parts = stretches(old, new)
    changes = [each for each in parts if each.differs and (each.old + each.new).strip()]
    same = sum(len(each.old) for each in parts if not each.differs)
    if len(changes) > _MOST_CHANGES or same < _ALIKE * min(len(old), len(new)):
        return ""

    def spelt(change: Stretch) -> str:
        was, now = (clip(" ".join(text.split()), _CHANGE_CHARS) for text in change[:2])
        return f"{was} → {now}" if was and now else f"added: {now}" if now else f"gone: {was}"

    return "; ".join(map(spelt, changes))


def focus(old: str, new: str, at_old: int, at_new: int) -> tuple[int, int]:
    """Returns the place to look at in each text. A place of 0 is unknown: it is then the one that
    matches the other's, or else where the texts first differ."""
    if at_old and at_new:
        return at_old, at_new
    parts = stretches(old, new)
    ends = [*accumulate(len(p.old) for p in parts)], [*accumulate(len(p.new) for p in parts)]
    for at, part in enumerate(parts):
        start = ends[0][at] - len(part.old), ends[1][at] - len(part.new)
        side, place = (1, at_new) if at_new else (0, at_old)
        if place < ends[side][at] if place else part.differs:
            into = max(0, place - start[side])
            return min(start[0] + into, ends[0][at]), min(start[1] + into, ends[1][at])
    return at_old, at_new


def around(text: str, at: int, chars: int) -> tuple[str, int]:
    """Returns about so many characters around a place, and where it is in them."""
    if len(text) <= chars:
        return text, at
    start = max(0, min(at - chars // 2, len(text) - chars))
    opening = "…" if start else ""
    return opening + clip(text[start:], chars), at - start + len(opening)
