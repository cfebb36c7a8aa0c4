"""The check on the option that a reply to a multiple-choice question chose."""

import re
from string import ascii_uppercase

from gate.checks.choosing import chosen
from gate.checks.words import as_words
from gate.model.check import Check, Exchange
from gate.model.text import quote
from gate.model.trials import CheckResult

_LETTER = re.compile(r"[(\[]?([A-Za-z])[)\].]?")


class Choice(Check):
    """The reply chooses the option with the letter `expected`, and no other."""

    digest_name = "Choice"

    expected: str
    """The letter of the right option, like `B`."""
    options: tuple[str, ...] = ()
    """The options' texts, in order from A. With them, a reply may also choose by an option's
    text."""

    def __post_init__(self) -> None:
        if not _LETTER.fullmatch(as_words(self.expected)):
            raise ValueError(f"{quote(self.expected)} is not an option's letter. Write it like `B`")
        if len(self.options) == 1 or len(self.options) > len(ascii_uppercase):
            raise ValueError("needs from 2 to 26 `options`, or none")
        if self.options and self.letter not in ascii_uppercase[: len(self.options)]:
            last = ascii_uppercase[len(self.options) - 1]
            raise ValueError(f"there is no option {self.letter}. Give a letter from A to {last}")

    @property
    def letter(self) -> str:
        return as_words(self.expected).strip("()[].").upper()

    def evaluate(self, exchange: Exchange) -> CheckResult:
        letters, at = chosen(exchange.text, self.options)
        if len(letters) == 1:
            return self.holds(
                letters == [self.letter], f"chooses {letters[0]}, not {self.letter}", at=at
            )
        what = f"several options ({', '.join(letters)})" if letters else "no option"
        return CheckResult("fail", f"chooses {what}; expected {self.letter}", at=at)

    @property
    def claim(self) -> str:
        return f"chooses {self.letter}"
