"""The check that a reply has given words, and not merely their letters."""

from gate.checks.strings import require_text
from gate.checks.words import as_words, find_phrase
from gate.model.check import Check, Exchange
from gate.model.text import quote
from gate.model.trials import CheckResult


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
