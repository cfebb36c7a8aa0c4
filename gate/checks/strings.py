"""Checks that compare a reply with given text."""

import unicodedata

from gate.model.check import Check, Exchange
from gate.model.text import listing, quote
from gate.model.trials import CheckResult

# Narrower than NFKC, which would also turn 2² into 22.
_PLAIN_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u3000\u00a0\u202f。‘’“”−", "   .''\"\"-"
)


def plain_forms(text: str) -> str:
    """The text with full-width and typographic forms as their ASCII twins."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(_PLAIN_FORMS)


def require_text(*texts: str) -> None:
    if not texts or not all(text.strip() for text in texts):
        raise ValueError("`expected` is empty, which would pass any reply. Give it a value")


class Lenient(Check, kw_only=True):
    """A check that overlooks how a reply is wrapped or spelled, unless it is `literal`."""

    literal: bool = False


class Exact(Lenient):
    """The reply is `expected`, apart from white space at its ends."""

    digest_name = "Exact"

    expected: str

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

    def __post_init__(self) -> None:
        require_text(*self.expected)

    def evaluate(self, exchange: Exchange) -> CheckResult:
        starts = tuple(plain_forms(each) for each in self.expected)
        found = plain_forms(exchange.text).lstrip().startswith(starts)
        found = exchange.text.startswith(self.expected) if self.literal else found
        return self.holds(found, f"does not start with {listing(self.expected)}")

    @property
    def claim(self) -> str:
        return f"starts with {listing(self.expected)}"


class _Substrings(Lenient, kw_only=True):
    case_sensitive: bool = False

    def found(self, wanted: tuple[str, ...], exchange: Exchange) -> list[str]:
        text = self._comparable(exchange.text)
        return [each for each in wanted if self._comparable(each) in text]

    def _comparable(self, text: str) -> str:
        if self.literal:
            return text if self.case_sensitive else text.lower()
        return plain_forms(text) if self.case_sensitive else plain_forms(text).casefold()


class Contains(_Substrings):
    """The reply contains `expected`."""

    digest_name = "Contains"
    finds_text = True

    expected: str

    def __post_init__(self) -> None:
        require_text(self.expected)

    def evaluate(self, exchange: Exchange) -> CheckResult:
        found = self.found((self.expected,), exchange)
        return self.holds(bool(found), f"does not contain {quote(self.expected)}")

    @property
    def claim(self) -> str:
        return f"contains {quote(self.expected)}"


class _SubstringList(_Substrings):
    expected: tuple[str, ...]

    def __post_init__(self) -> None:
        require_text(*self.expected)


class ContainsAny(_SubstringList):
    """The reply contains at least one of the texts in `expected`."""

    digest_name = "ContainsAny"
    finds_text = True

    def evaluate(self, exchange: Exchange) -> CheckResult:
        found = self.found(self.expected, exchange)
        return self.holds(bool(found), f"contains none of {listing(self.expected)}")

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
        return self.holds(not found, f"contains {listing(found)}")

    @property
    def claim(self) -> str:
        return f"contains none of {listing(self.expected)}"
