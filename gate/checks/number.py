"""The check on a reply's last number."""

from fractions import Fraction
from math import isfinite

from gate.checks.numerals import final_number, sole_number
from gate.model.check import Check, Exchange
from gate.model.options import NonNegative
from gate.model.text import clip, quote
from gate.model.trials import CheckResult


class Number(Check):
    """The reply's last number equals `expected`, give or take `tolerance`. A number in `\\boxed{}`
    counts as the last."""

    digest_name = "Number"

    expected: str
    """The right number, like `1234.5`."""
    tolerance: NonNegative = 0
    """How far off the reply may be, either way. With `0.5`, 9.5 and 10.5 both pass for 10."""

    def __post_init__(self) -> None:
        self._wanted()

    def _wanted(self) -> Fraction:
        if (value := sole_number(self.expected)) is not None:
            return value
        raise ValueError(
            f"{quote(self.expected)} is not a number. Write it like `1234.5`, with a point"
        )

    def _is_close(self, value: Fraction) -> bool:
        gap = abs(value - self._wanted())
        return gap <= (Fraction(str(self.tolerance)) if isfinite(self.tolerance) else gap)

    def evaluate(self, exchange: Exchange) -> CheckResult:
        if (last := final_number(exchange.text)) is None:
            return CheckResult("fail", f"has no number; expected {self.expected}")
        reason = f"its last number is {clip(last.text, 40)}, not {self.expected}"
        return self.holds(any(map(self._is_close, last.values)), reason, at=last.at)

    @property
    def claim(self) -> str:
        return f"its last number is {self.expected}" + (
            f" ± {self.tolerance:g}" if self.tolerance else ""
        )
