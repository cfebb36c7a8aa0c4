"""Keeps calls within a provider's rate and within the run's budget."""

import asyncio
from collections import deque
from time import monotonic

from gate.model.budget import Budget
from gate.model.errors import Halt
from gate.model.replies import Reply

# A limit on calls or tokens a minute has cleared after this long.
QUOTA_WINDOW_S = 65.0


class Throttle:
    """Halves the calls in flight when the provider objects, and wins them back one at a time."""

    def __init__(self, concurrency: int, requests_per_minute: float | None) -> None:
        self._most = concurrency
        self._window = float(concurrency)
        self._spacing_s = 60 / requests_per_minute if requests_per_minute else 0.0
        self._in_flight = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._next_start = self._last_cut = 0.0
        self._refused_since: float | None = None

    async def __aenter__(self) -> None:
        while True:
            if (wait_s := self._next_start - monotonic()) > 0:
                await asyncio.sleep(wait_s)
            elif self._in_flight >= int(self._window):
                self._waiting.append(turn := asyncio.get_running_loop().create_future())
                await turn
            else:
                break
        self._in_flight += 1
        self._next_start = monotonic() + self._spacing_s

    async def __aexit__(self, *_: object) -> None:
        self._in_flight -= 1
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)

    @property
    def may_clear(self) -> bool:
        """Whether the provider has been objecting for less than a minute. The calls share that
        minute, so a provider that never relents costs the run just one."""
        return self._refused_since is None or monotonic() - self._refused_since < QUOTA_WINDOW_S

    def succeeded(self) -> None:
        self._refused_since = None
        self._window = min(self._most, self._window + 1 / self._window)

    def objected(self, started: float, wait_s: float | None) -> None:
        self._refused_since = self._refused_since or monotonic()
        # Calls that were already under way at the last cut are the same objection.
        if started > self._last_cut:
            self._window, self._last_cut = max(1.0, self._window / 2), monotonic()
        self._next_start = max(self._next_start, monotonic() + (wait_s or 0))


class Meter:
    """What a run has spent on its target, its judge and its checks together."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._calls = 0
        self._known_cost_usd = 0.0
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

    def charge_checks(self, cost_usd: float) -> None:
        self._checks_spend |= cost_usd > 0
        self._known_cost_usd += cost_usd
