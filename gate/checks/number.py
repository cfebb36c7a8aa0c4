"""The check on a reply's last number."""

import re
from decimal import Decimal

from gate.checks.strings import plain_forms
from gate.model.check import Check, Exchange
from gate.model.options import NonNegative
from gate.model.text import quote
from gate.model.trials import CheckResult

_NUMBER = re.compile(
    r"""
    (?:(?<![A-Za-z\d)-])(?P<minus>-)[$€£¥￥]?)?   # after a word or number, a dash is no sign
    (?P<digits>
        (?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:[eE][-+]?\d{1,3}(?!\w))?
      | (?<![\w.])\.\d+
    )
    """,
    re.VERBOSE,
)
_AROUND_EXPECTED = " $€£¥￥%+"


def _value(found: re.Match[str]) -> Decimal:
    return Decimal((found["minus"] or "") + found["digits"].replace(",", ""))


def _plain(text: str) -> str:
    # The Chinese comma separates clauses, never thousands.
    return plain_forms(text.replace("，", ", ").replace("。", ". "))


class Number(Check):
    """The reply's last number equals `expected`, give or take `tolerance`."""

    digest_name = "Number"

    expected: str
    tolerance: NonNegative = 0

    def __post_init__(self) -> None:
        self._wanted()

    def _wanted(self) -> Decimal:
        if found := _NUMBER.fullmatch(_plain(self.expected).strip(_AROUND_EXPECTED)):
            return _value(found)
        raise ValueError(
            f"{quote(self.expected)} is not a number. Write it like `1234.5`, with a point"
        )

    def evaluate(self, exchange: Exchange) -> CheckResult:
        last = None
        for last in _NUMBER.finditer(_plain(exchange.text)):  # noqa: B007
            pass
        if last is None:
            return CheckResult("fail", f"has no number; expected {self.expected}")
        close = len(last[0]) < 1000 and abs(_value(last) - self._wanted()) <= Decimal(
            str(self.tolerance)
        )
        return self.holds(close, f"its last number is {last[0][:40]}, not {self.expected}")

    @property
    def claim(self) -> str:
        return f"its last number is {self.expected}" + (
            f" ± {self.tolerance:g}" if self.tolerance else ""
        )
