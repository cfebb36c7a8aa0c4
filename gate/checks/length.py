"""The check on a reply's length."""

import re
from typing import Literal

from gate.model.check import Check, Exchange
from gate.model.options import AtLeastZero
from gate.model.trials import CheckResult

# Scripts without spaces count a character as a word, as word processors do.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_PIECE = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")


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
