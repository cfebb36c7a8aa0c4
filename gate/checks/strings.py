"""Checks that compare a reply with given text, and the check on its length."""

import re
import unicodedata
from collections.abc import Callable
from typing import Literal

from gate.model.check import Check, Exchange
from gate.model.options import AtLeastZero
from gate.model.text import listing, quote
from gate.model.trials import CheckResult

# Full-width forms and curly quotes, each of which is one ASCII character.
ASCII_TWINS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u3000\u00a0\u202f。‘’“”−", "   .''\"\"-"
)
_LOOK_ALIKES = {
    "-": "‐‑‒–—―﹘﹣",
    " ": "".join(map(chr, range(0x2000, 0x200B))) + "\u205f",
    "'": "ʼ′‚‛",
    '"': "″„‟",
    "/": "⁄∕",
    "...": "…",
    # These are not seen at all: a soft hyphen, joiners, and marks of direction and of style.
    "": "\u00ad\u200b\u200e\u200f\u2060\ufeff\ufe0e\ufe0f",
}
# Narrower than NFKC, which would also turn 2² into 22.
_PLAIN_FORMS: dict[int, int | str] = {
    **ASCII_TWINS,
    **{ord(char): plain for plain, chars in _LOOK_ALIKES.items() for char in chars},
}

# Scripts without spaces count a character as a word, as word processors do.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_PIECE = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")


def plain_forms(text: str) -> str:
    """Returns the text with full-width and typographic forms as their ASCII twins."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(_PLAIN_FORMS)


def _ascii_twins(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(ASCII_TWINS)


def _forms_for(wanted: str) -> Callable[[str], str]:
    """Returns the function that brings a reply to the form in which this text is sought. A text of
    punctuation alone, such as a dash that is forbidden, means those very marks."""
    return plain_forms if any(map(str.isalnum, wanted)) else _ascii_twins


def _first(places: dict[str, int]) -> int:
    return min(places.values(), default=0)


def require_text(*texts: str) -> None:
    if not texts or not all(text.strip() for text in texts):
        raise ValueError("`expected` is empty, which would pass any reply. Give it a value")


class Lenient(Check, kw_only=True):
    """A check that overlooks how a reply is wrapped or spelled, unless it is `literal`."""

    literal: bool = False
    """Take the reply character for character. By default harmless differences are overlooked: a
    curly quote in `contains`, white space at the ends in `exact`, a code fence in `json`."""


class Exact(Lenient):
    """The reply is `expected`, apart from white space at its ends."""

    digest_name = "Exact"

    expected: str
    """The whole reply. Letter case counts."""

    def evaluate(self, exchange: Exchange) -> CheckResult:
        reply, expected = (
            unicodedata.normalize("NFC", t.strip()) for t in (exchange.text, self.expected)
        )
        same = exchange.text == self.expected if self.literal else reply == expected
        return self.holds(same, f"is not exactly {quote(self.expected)}")

    @property
    def claim(self) -> str:
        return f"is exactly {quote(self.expected)}"


class StartsWith(Lenient):
    """The reply starts with `expected`, or with one of a list. Letter case counts."""

    digest_name = "StartsWith"

    expected: tuple[str, ...]
    """The text that the reply must start with, or a list of which any will do."""

    def __post_init__(self) -> None:
        require_text(*self.expected)

    def evaluate(self, exchange: Exchange) -> CheckResult:
        forms = ((each, _forms_for(each)) for each in self.expected)
        found = any(plain(exchange.text).lstrip().startswith(plain(each)) for each, plain in forms)
        found = exchange.text.startswith(self.expected) if self.literal else found
        return self.holds(found, f"does not start with {listing(self.expected)}")

    @property
    def claim(self) -> str:
        return f"starts with {listing(self.expected)}"


class _Substrings(Lenient, kw_only=True):
    case_sensitive: bool = False
    """Tell upper case from lower case."""

    def found(self, wanted: tuple[str, ...], exchange: Exchange) -> dict[str, int]:
        """Returns the texts that the reply has, and where."""
        forms = {each: _forms_for(each) for each in wanted}
        texts = {plain: self._comparable(exchange.text, plain) for plain in set(forms.values())}
        places = {e: texts[plain].find(self._comparable(e, plain)) for e, plain in forms.items()}
        return {each: at for each, at in places.items() if at >= 0}

    def _comparable(self, text: str, plain: Callable[[str], str]) -> str:
        if self.literal:
            return text if self.case_sensitive else text.lower()
        return plain(text) if self.case_sensitive else plain(text).casefold()


class Contains(_Substrings):
    """The reply contains `expected`."""

    digest_name = "Contains"
    finds_text = True

    expected: str
    """The text to look for. It also counts inside a longer word or number, as `12` in `3120`."""

    def __post_init__(self) -> None:
        require_text(self.expected)

    def evaluate(self, exchange: Exchange) -> CheckResult:
        found = self.found((self.expected,), exchange)
        return self.holds(bool(found), f"does not contain {quote(self.expected)}", at=_first(found))

    @property
    def claim(self) -> str:
        return f"contains {quote(self.expected)}"


class _SubstringList(_Substrings):
    expected: tuple[str, ...]
    """The texts to look for. Each also counts inside a longer word or number."""

    def __post_init__(self) -> None:
        require_text(*self.expected)


class ContainsAny(_SubstringList):
    """The reply contains at least one of the texts in `expected`."""

    digest_name = "ContainsAny"
    finds_text = True

    def evaluate(self, exchange: Exchange) -> CheckResult:
        found = self.found(self.expected, exchange)
        return self.holds(
            bool(found), f"contains none of {listing(self.expected)}", at=_first(found)
        )

    @property
    def claim(self) -> str:
        return f"contains one of {listing(self.expected)}"


class ContainsAll(_SubstringList):
    """The reply contains every text in `expected`."""

    digest_name = "ContainsAll"
    finds_text = True

    def evaluate(self, exchange: Exchange) -> CheckResult:
        found = self.found(self.expected, exchange)
        missing = [each for each in self.expected if each not in found]
        return self.holds(not missing, f"does not contain {listing(missing)}")

    @property
    def claim(self) -> str:
        return f"contains all of {listing(self.expected)}"


class ContainsNone(_SubstringList):
    """The reply contains no text in `expected`."""

    digest_name = "ContainsNone"
    covers_steps = True

    def evaluate(self, exchange: Exchange) -> CheckResult:
        found = self.found(self.expected, exchange)
        return self.holds(not found, f"contains {listing([*found])}", at=_first(found))

    @property
    def claim(self) -> str:
        return f"contains none of {listing(self.expected)}"


# The check on a reply's length.


class Bounded(Check):
    """A check that a count lies from `min` to `max`."""

    min: AtLeastZero | None = None
    """The lowest count that passes. Give `min`, `max` or both."""
    max: AtLeastZero | None = None
    """The highest count that passes."""

    def __post_init__(self) -> None:
        if self.min is None and self.max is None:
            raise ValueError("has no bounds. Give `min`, `max` or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`. Swap them")

    @property
    def bounds(self) -> str:
        if self.min is None or self.max is None:
            return f"at most {self.max}" if self.min is None else f"at least {self.min}"
        return f"{self.min} to {self.max}"

    def within(self, count: int, unit: str) -> CheckResult:
        fits = (self.min or 0) <= count and (self.max is None or count <= self.max)
        reason = f"has {count} {unit}, not {self.bounds}"
        return (
            CheckResult("pass") if fits else CheckResult("fail", reason, feedback=f"It {reason}.")
        )


class Length(Bounded):
    """The reply has from `min` to `max` characters, words or lines."""

    digest_name = "Length"

    unit: Literal["characters", "words", "lines"] = "characters"
    """What is counted, without the white space at the reply's ends. A Chinese or Japanese character
    counts as a word."""

    def evaluate(self, exchange: Exchange) -> CheckResult:
        text = exchange.text.strip()
        if self.unit == "words":
            words = sum(any(map(str.isalnum, piece)) for piece in _PIECE.findall(text))
            return self.within(words, self.unit)
        return self.within(len(text.splitlines() if self.unit == "lines" else text), self.unit)

    @property
    def claim(self) -> str:
        return f"has {self.bounds} {self.unit}"
