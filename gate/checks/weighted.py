"""The check that enough of several others hold."""

from fractions import Fraction

from gate.model.check import Check, Exchange, result_of
from gate.model.messages import MessageDict
from gate.model.options import Positive
from gate.model.text import percent
from gate.model.trials import CheckResult


class Weighted(Check):
    """Enough of several checks pass."""

    digest_name = "Weighted"

    checks: tuple[Check, ...]
    """The checks to weigh. A `code` check cannot be one of them."""
    at_least: Fraction
    """The share of the total weight that must pass. With four equal checks, `75%` asks for
    three."""
    weights: tuple[Positive, ...] = ()
    """How much each check counts, in the order of `checks`. By default they count the same."""

    def __post_init__(self) -> None:
        if not self.checks or len(self.weights) not in (0, len(self.checks)):
            raise ValueError("needs `checks`, and one of the `weights` for each or none")
        if any(each.needs_sandbox for each in self.checks):
            raise ValueError("cannot hold a `code` check. Weigh its parts with a `scorecard`")

    @property
    def needs_judge(self) -> bool:  # type: ignore[override]
        return any(each.needs_judge for each in self.checks)

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(name for each in self.checks for name in each.tools)

    def flaw(self, messages: list[MessageDict]) -> str | None:
        return next(filter(None, (each.flaw(messages) for each in self.checks)), None)

    async def evaluate(self, exchange: Exchange) -> CheckResult:
        weights = [Fraction(str(weight)) for weight in self.weights or [1] * len(self.checks)]
        earned, reasons = Fraction(0), []
        for check, weight in zip(self.checks, weights, strict=True):
            result = await result_of(check, exchange)
            if result.status == "error":
                return result
            earned += weight / sum(weights) * (result.status == "pass")
            reasons += [result.reason] if result.status == "fail" else []
        reason = f"has {percent(earned)} of the weight: {'; '.join(reasons)}"
        return self.holds(earned >= self.at_least, reason, float(earned))

    @property
    def claim(self) -> str:
        return f"has {percent(self.at_least)} of: {'; '.join(each.claim for each in self.checks)}"
