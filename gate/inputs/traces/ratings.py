"""Tells good scores from bad ones, by their names and by the scale that the export uses."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from gate.inputs.traces.spans import Rating, as_list, as_mapping, first_of, text_of

_TONE = r"toxic\w*|profan\w*|offensive\w*|bias(?:ed)?|rude\w*"
# These blame what a reply says, and hold nothing against the tools that were called.
_OF_THE_REPLY = re.compile(rf"\b(?:{_TONE}|hallucinat\w*|faithful\w*|grounded\w*)\b")
_HIGH_IS_BAD = re.compile(
    rf"\b(?:{_TONE}|hallucinat\w*|harmful\w*|frustrat\w*|incorrect\w*|unhelpful|dislike\w*|"
    r"thumbs? ?down|downvote\w*|negative|flagged|corrected)\b"
)
_HIGH_IS_GOOD = re.compile(
    r"\b(?:feedback|thumbs?\w*|ratings?|stars?|csat|satisf\w*|helpful\w*|correct(?:ness)?|"
    r"accura\w*|quality|relevan\w*|faithful\w*|grounded\w*|harmless\w*|liked?|(?:up)?vote|"
    r"reward)\b|^(?:user |overall )?score$"
)
_NEGATED = re.compile(r"\b(?:no|non|not|free)\b")
_STARS = re.compile(r"\b(?:ratings?|stars?|csat)\b")
_BAD_WORD = re.compile(
    r"(?:thumbs? ?)?down|bad|poor|negative|disliked?|incorrect|wrong|fail(?:ed)?|unhelpful|"
    r"not (?:helpful|relevant|correct)|irrelevant|toxic|hallucinated|👎"
)
_GOOD_WORD = re.compile(r"(?:thumbs? ?)?up|good|positive|liked?|correct|pass(?:ed)?|helpful|👍")
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


def ratings_in(record: Mapping[str, Any]) -> tuple[Rating, ...]:
    """Those in the record's `scores`, and its own keys that are named like a rating."""
    scores = record.get("scores")
    named = [(key, record[key]) for key in record if _direction(key)]
    named += as_mapping(scores).items()
    if isinstance(scores, list):
        named += [(text_of(each, "name"), each) for each in scores if isinstance(each, dict)]
    if record.get("corrections"):
        named.append(("corrected", True))
    return tuple(found for name, value in named for found in ratings_of(name, value))


def ratings_of(name: str, given: Any) -> list[Rating]:
    found = []
    for value in as_list(given):
        if isinstance(score := value, dict):
            kind = text_of(score, "dataType", "data_type")
            words = () if kind == "NUMERIC" else ("stringValue", "string_value")
            value = first_of(score, *words, "value", "score", "rating", "label")
            if kind == "CORRECTION":
                name, value = "corrected", True
            elif kind == "BOOLEAN" and isinstance(value, int | float):
                value = bool(value)
        if isinstance(value, str):
            value = _TRUTHS.get(value.strip().lower(), value)
        if isinstance(value, str | int) and not isinstance(value, bool):
            with suppress(ValueError, OverflowError):
                value = float(value)
        if isinstance(value, str | bool) or (isinstance(value, float) and math.isfinite(value)):
            found.append(Rating(name, value))
    return found


def is_about_the_reply(rating: Rating) -> bool:
    return bool(_OF_THE_REPLY.search(_words(rating.name)))


class Scales:
    """Whether 1 is a thumb up or one star depends on what else was given under that name."""

    def __init__(self) -> None:
        self._ranges: dict[str, tuple[float, float]] = {}
        self.not_understood: set[str] = set()

    def note(self, ratings: Iterable[Rating]) -> None:
        for rating in ratings:
            if isinstance(value := rating.value, float):
                low, high = self._ranges.get(rating.name, (value, value))
                self._ranges[rating.name] = min(low, value), max(high, value)

    def sign(self, rating: Rating) -> int:
        """1 for good, -1 for bad, and 0 for neither."""
        value, direction = rating.value, _direction(rating.name)
        if isinstance(value, str):
            word = _words(value)
            sign = bool(_GOOD_WORD.fullmatch(word)) - bool(_BAD_WORD.fullmatch(word))
            if value and not sign:
                self.not_understood.add(rating.name)
            return sign
        if not direction:
            self.not_understood.add(rating.name)
        middle = 0.5 if isinstance(value, bool) else self._middle(rating.name)
        sign = direction * ((value > middle) - (value < middle))
        # That a reply is not toxic does not make it a good one.
        return min(sign, 0) if direction < 0 else sign

    def _middle(self, name: str) -> float:
        low, high = self._ranges[name]
        if low < 0:
            return 0
        if high > 5:
            return 50 if high > 10 else 5
        return 3 if high > 1 or (low == 1 and _STARS.search(_words(name))) else 0.5


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_.-]+", " ", name)
    return spaced.lower().strip()


@lru_cache(maxsize=4096)
def _direction(name: str) -> int:
    words = _words(name)
    if words.endswith((" id", " at", " count", " comment", " text")):
        return 0
    direction = -1 if _HIGH_IS_BAD.search(words) else 1 if _HIGH_IS_GOOD.search(words) else 0
    return -direction if _NEGATED.search(words) else direction
