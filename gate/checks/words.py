"""Finds a text in another as whole words and numbers, as the check `phrase` does."""

import re
from collections.abc import Iterator

import regex

from gate.checks.strings import plain_forms, require_text
from gate.model.check import Check, Exchange
from gate.model.text import quote
from gate.model.trials import CheckResult

# Not the star of `2*3` or `2 * 3`, nor the line of `snake_case`.
_EMPHASIS = re.compile(
    r"(?P<kept>(?<=\d)\*(?=\d)|(?<=\w )\*(?= )|(?<=[^\W_])_++(?=[^\W_]))|[*_`]++"
)
# Words of these scripts have no spaces between them, or take their particles without one.
UNSPACED = (
    r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
)
_SPACED = regex.compile(rf"[[\p{{L}}\p{{N}}\p{{M}}_]--{UNSPACED}]", regex.V1)
# What makes a number another one: `4.5`, `1,500`, `3/4`, `12:30` and `-5`, but not `3-5`.
_NUMBER_BEFORE = re.compile(r"(?:\d[.,/:]|(?<![\w.])\.|(?<![\w)%-])-)\Z")
_NUMBER_AFTER = re.compile(r"(?!\.0++(?![.,]?\d))[.,/:]\d")
_NEGATION_AFTER = re.compile(r"'t\b", re.IGNORECASE)


def without_emphasis(text: str) -> str:
    return _EMPHASIS.sub(lambda found: found["kept"] or "", text)


def as_words(text: str) -> str:
    """Returns the text in plain forms, without markdown emphasis, and with single spaces."""
    return " ".join(without_emphasis(plain_forms(text)).split())


def find_phrase(text: str, phrase: str, case_sensitive: bool = False) -> int | None:
    """Returns the place of the phrase in the text. Where it first stands, if it does."""
    words, phrase = as_words(text), as_words(phrase)
    if not case_sensitive:
        words, phrase = words.casefold(), phrase.casefold()
    starts = (at for at in _starts(words, phrase) if is_whole(words, at, at + len(phrase)))
    return next((place_in(text, words, at) for at in starts), None) if phrase else None


def has_phrase(text: str, phrase: str) -> bool:
    return find_phrase(text, phrase) is not None


def place_in(text: str, tidied: str, at: int) -> int:
    """Returns about where a place in the tidied text is in the text. Tidying keeps letters and
    digits."""
    places = [index for index, char in enumerate(text) if char.isalnum()]
    after = sum(map(str.isalnum, tidied[at:]))
    return places[-after] if 0 < after <= len(places) else 0


def is_whole(text: str, start: int, end: int) -> bool:
    """Whether that part of the text neither starts nor ends inside a word or a number."""
    if text[start].isdigit() and _NUMBER_BEFORE.search(text, max(0, start - 2), start):
        return False
    if (_NUMBER_AFTER if text[end - 1].isdigit() else _NEGATION_AFTER).match(text, end):
        return False
    return not any(
        0 < edge < len(text) and _SPACED.match(text[edge - 1]) and _SPACED.match(text[edge])
        for edge in (start, end)
    )


def _starts(text: str, part: str) -> Iterator[int]:
    start = -1
    while (start := text.find(part, start + 1)) >= 0:
        yield start


class Phrase(Check):
    """The reply contains `expected` as whole words and numbers, whatever its markdown emphasis
    and line breaks: `12` is not in `3120` or `12.5`, nor `no` in `know`."""

    digest_name = "Phrase"
    finds_text = True

    expected: str
    """The words or number to look for, like `45 days`."""
    case_sensitive: bool = False
    """Tell upper case from lower case."""

    def __post_init__(self) -> None:
        require_text(self.expected)
        if not any(map(str.isalnum, as_words(self.expected))):
            raise ValueError(f"{quote(self.expected)} has no word or number. Use `contains`")

    def evaluate(self, exchange: Exchange) -> CheckResult:
        at = find_phrase(exchange.text, self.expected, self.case_sensitive)
        return self.holds(
            at is not None, f"does not have the phrase {quote(self.expected)}", at=at or 0
        )

    @property
    def claim(self) -> str:
        return f"has the phrase {quote(self.expected)}"
