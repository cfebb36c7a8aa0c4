"""Checks on the tools that an agent called on the way to its reply."""

from gate.checks.strings import Bounded, require_text
from gate.checks.structured import same_json
from gate.model.check import Check, Exchange
from gate.model.options import AtLeastOne, Document
from gate.model.text import as_text, counted, listing, quote
from gate.model.trials import CheckResult


def _names(exchange: Exchange) -> list[str]:
    return [call.name for call in exchange.reply.tool_calls]


class ToolCalled(Check):
    """A tool was called on the way to the reply."""

    digest_name = "ToolCalled"

    expected: str
    """The tool's name."""
    arguments: Document | None = None
    """Count only the calls that have these arguments, like `{order: A-17}`. They may have others
    too."""
    times: AtLeastOne | None = None
    """Exactly how many such calls there must be. By default one or more."""

    def __post_init__(self) -> None:
        require_text(self.expected)

    def evaluate(self, exchange: Exchange) -> CheckResult:
        calls = [call for call in exchange.reply.tool_calls if call.name == self.expected]
        if not calls:
            called = listing(_names(exchange)) or "no tool"
            return CheckResult("fail", f"called {called}, not {quote(self.expected)}")
        fitting = sum(
            not self.arguments or same_json(self.arguments, c.arguments, True) for c in calls
        )
        if not fitting:
            return CheckResult("fail", f"called {quote(self.expected)} with other arguments")
        times = counted(fitting, "time")
        return self.holds(self.times in (None, fitting), f"called {quote(self.expected)} {times}")

    @property
    def tools(self) -> tuple[str, ...]:
        return (self.expected,)

    @property
    def claim(self) -> str:
        arguments = f" with {quote(as_text(self.arguments))}" if self.arguments else ""
        times = f" {counted(self.times, 'time')}" if self.times else ""
        return f"calls {quote(self.expected)}{arguments}{times}"


class ToolOrder(Check):
    """Tools were called in a given order."""

    digest_name = "ToolOrder"

    expected: tuple[str, ...]
    """The tools' names, in the order in which they must be called."""
    exact: bool = False
    """Allow no other calls. By default others may come before, between and after them."""

    def __post_init__(self) -> None:
        require_text(*self.expected)

    def evaluate(self, exchange: Exchange) -> CheckResult:
        names = _names(exchange)
        remaining = iter(names)
        in_order = all(name in remaining for name in self.expected)
        fits = in_order and (not self.exact or len(names) == len(self.expected))
        return self.holds(fits, f"called {listing(names, 20) or 'no tool'}")

    @property
    def tools(self) -> tuple[str, ...]:
        return self.expected

    @property
    def claim(self) -> str:
        return f"calls {'only ' if self.exact else ''}{listing(self.expected, 20)} in this order"


class ToolSteps(Bounded):
    """There were from `min` to `max` tool calls."""

    digest_name = "ToolSteps"

    def evaluate(self, exchange: Exchange) -> CheckResult:
        return self.within(len(exchange.reply.tool_calls), "tool calls")

    @property
    def claim(self) -> str:
        return f"makes {self.bounds} tool calls"
