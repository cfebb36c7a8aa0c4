"""The regular expression check, with a time limit on every match."""

import re
from math import prod

import regex

from gate.model.check import Check, Exchange
from gate.model.text import quote
from gate.model.trials import CheckResult

MATCH_TIMEOUT_S = 0.5
# The regex package unrolls counted repeats, so nested ones take memory as their product.
MAX_REPEATS = 1_000_000
_GROUP_REPEAT = re.compile(r"\)\{(\d{1,30})")
_ANY_REPEAT = re.compile(r"\{(\d{1,30})")


def compiled(pattern: str) -> "regex.Pattern[str]":
    """Returns the compiled pattern. Raises ValueError for a pattern that cannot be used."""
    nested = prod(max(1, int(count)) for count in _GROUP_REPEAT.findall(pattern))
    single = max(map(int, _ANY_REPEAT.findall(_GROUP_REPEAT.sub("", pattern))), default=1)
    if nested * max(1, single) > MAX_REPEATS:
        raise ValueError(
            f"{quote(pattern)} repeats more than {MAX_REPEATS:,} times. Use `+` or `*`"
        )
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        remedy = "Put a backslash before a literal `(`, `[`, `*` or `+`"
        raise ValueError(
            f"{quote(pattern)} is not a regular expression: {error}. {remedy}"
        ) from None


def search(pattern: str, text: str) -> "regex.Match[str] | None":
    """Returns the first match, within the time limit. Raises TimeoutError."""
    try:
        return compiled(pattern).search(text, timeout=MATCH_TIMEOUT_S)
    except TimeoutError:
        raise TimeoutError(
            f"{quote(pattern)} took over {MATCH_TIMEOUT_S:g} s; simplify it"
        ) from None


class Regex(Check):
    """The regular expression `expected` matches somewhere in the reply."""

    digest_name = "Regex"
    finds_text = True

    expected: str
    """A regular expression in Python's syntax, like `A-[0-9]+`. Start it with `(?i)` to ignore
    letter case."""

    def __post_init__(self) -> None:
        if not self.expected:
            raise ValueError("`expected` is empty, which would pass any reply. Give it a value")
        if "\b" in self.expected:
            raise ValueError(
                "`\\b` in double quotes is a backspace. Write `\\\\b`, or use single quotes"
            )
        compiled(self.expected)

    def evaluate(self, exchange: Exchange) -> CheckResult:
        found = search(self.expected, exchange.text)
        reason = f"does not match {quote(self.expected)}"
        return self.holds(bool(found), reason, at=found.start() if found else 0)

    @property
    def claim(self) -> str:
        return f"matches {quote(self.expected)}"
