"""Keeps a run within its budget."""

from gate.model.budget import Budget
from gate.model.errors import Halt
from gate.model.replies import Reply, total


class Meter:
    """What a run has spent on its target, its judge and its checks together."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._calls = 0
        self._known_cost_usd = 0.0
        self.tokens: int | None = 0
        self._all_known = True
        self._checks_spend = False

    @property
    def cost_usd(self) -> float | None:
        return self._known_cost_usd if self._all_known else None

    def reserve(self) -> None:
        if (calls := self._budget.calls) is not None and self._calls >= calls:
            raise Halt(f"the budget of {calls:,} calls is used up")
        self._require_funds()
        self._calls += 1

    def allow_checks(self) -> None:
        """Checks that spend must be stopped too, since a cached reply reserves nothing."""
        if self._checks_spend:
            self._require_funds()

    def _require_funds(self) -> None:
        cost_usd = self._budget.cost_usd
        if cost_usd is not None and not self._all_known:
            raise Halt("a reply's cost is unknown, so the budget for cost cannot be kept")
        if cost_usd is not None and self._known_cost_usd >= cost_usd:
            raise Halt(f"the budget of ${cost_usd:g} is used up")

    def release(self) -> None:
        self._calls -= 1

    def charge(self, reply: Reply) -> None:
        self._all_known &= reply.cost_usd is not None
        self._known_cost_usd += reply.cost_usd or 0
        self.tokens = total([self.tokens, reply.input_tokens, reply.output_tokens])

    def charge_checks(self, cost_usd: float) -> None:
        self._checks_spend |= cost_usd > 0
        self._known_cost_usd += cost_usd
