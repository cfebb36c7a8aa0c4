"""Keeps calls within a provider's limits, and as close to them as it can."""

import asyncio
from contextlib import suppress
from math import inf
from time import monotonic
from typing import NamedTuple

from gate.model.errors import Outage, RateLimit
from gate.model.replies import Reply

# A limit on calls or tokens a minute has cleared after this long.
QUOTA_WINDOW_S = 65.0
# A provider that asks for a longer wait than this is out of quota, not busy.
MAX_WAIT_S = 120.0
# A call that takes this many times the usual no longer counts among those in flight.
_SLOW_FACTOR = 4
# A timer that fires this late may be made up for.
_CATCH_UP_S = 0.005

# Calls overtake each other on the way, so this share of a limit is left unspent, though never
# more than comes back in a second.
_RESERVE = 0.05
_LEEWAY_S, _MINUTE_S = 0.01, 60
# A rate is measured over at least this many calls between two refusals.
_CALLS_TO_MEASURE = 8
# After a refusal the pace starts at this share of the measured rate.
_CAUTION = 0.97
# The measured rate errs on the low side, so it is taken as at least this share of the refused pace.
_BACK_OFF = 0.92
# The pace is a tenth higher after this many calls, or this many times the wait that was asked for.
_CALLS_TO_PROBE, _WAITS_TO_PROBE = 250, 50
# A pace that lasted this many times the wait was close to the limit.
_WAITS_TO_HOLD = 10


class Call(NamedTuple):
    number: int
    sent_at: float


class Throttle:
    """Holds each call until the provider is likely to take it. It knows of limits on the rate,
    stated or not, and of limits on the calls in flight."""

    def __init__(self, concurrency: int, requests_per_minute: float | None) -> None:
        self._most = concurrency
        self._window = float(concurrency)
        self._spacing_s = 60 / requests_per_minute if requests_per_minute else 0.0
        self._measured = MeasuredRate()
        self._stated: dict[str, StatedLimit] = {}
        # By number, oldest first: when each call in flight was sent.
        self._in_flight: dict[int, float] = {}
        self._calls = 0
        self._usual_s = self._usual_tokens = 0.0
        self._next_start = self._last_refusal = 0.0
        self._refused_since: float | None = None
        self._queue, self._news = asyncio.Lock(), asyncio.Event()

    async def start(self) -> Call:
        """Waits until a call may start. Only the first in the queue watches the clock."""
        if self._queue.locked() or self._opens_at() > monotonic():
            async with self._queue:
                while (wait_s := self._opens_at() - monotonic()) > 0:
                    self._news.clear()
                    with suppress(TimeoutError):
                        async with asyncio.timeout(min(wait_s, MAX_WAIT_S)):
                            await self._news.wait()
        now = monotonic()
        self._calls += 1
        self._in_flight[self._calls] = now
        self._measured.sent()
        paced = max(self._next_start, now - _CATCH_UP_S) + self._measured.spacing_s
        self._next_start = max(paced, now + self._spacing_s) if self._spacing_s else paced
        return Call(self._calls, now)

    def end(self, call: Call) -> None:
        del self._in_flight[call.number]
        self._news.set()

    @property
    def may_clear(self) -> bool:
        """Whether the provider has been objecting for less than a minute. The calls share that
        minute, so a provider that never relents costs the run just one."""
        return self._refused_since is None or monotonic() - self._refused_since < QUOTA_WINDOW_S

    def answered(self, call: Call, reply: Reply) -> None:
        self._refused_since = None
        self._window = min(self._most, self._window + 1 / self._window)
        self._usual_s = _smoothed(self._usual_s, monotonic() - call.sent_at)
        if not reply.rate_limits:
            self._stated.clear()
        else:
            tokens = (reply.input_tokens or 0) + (reply.output_tokens or 0)
            self._usual_tokens = _smoothed(self._usual_tokens, tokens)
            for limit in reply.rate_limits:
                self._note(call, limit, is_window=False)

    def refused(self, call: Call, outage: Outage) -> None:
        now, wait_s = monotonic(), outage.wait_s or 0
        self._refused_since = self._refused_since or now
        self._window = max(1.0, min(self._window, len(self._in_flight) - 1))
        self._measured.refused(now, wait_s, is_news=call.sent_at > self._last_refusal)
        self._last_refusal = now
        # A few turns are left out, so that the next call does not just scrape through.
        self._next_start = max(self._next_start, now + max(wait_s, 2 * self._measured.spacing_s))
        for limit in outage.rate_limits:
            self._note(call, limit, is_window=not limit.left and wait_s >= 0.9 * limit.full_in_s)

    def _note(self, call: Call, limit: RateLimit, is_window: bool) -> None:
        known = self._stated.get(limit.unit)
        if known is None or known.call < call.number:
            was_window = bool(known and known.is_window)
            self._stated[limit.unit] = StatedLimit(limit, call.number, call.sent_at, was_window)
        self._stated[limit.unit].is_window |= is_window

    def _opens_at(self) -> float:
        opens_at = self._next_start
        if len(self._in_flight) >= (window := int(self._window)):
            newest = list(self._in_flight.values())[-window]
            may_pass = self._usual_s and len(self._in_flight) < self._most
            opens_at = max(opens_at, newest + _SLOW_FACTOR * self._usual_s) if may_pass else inf
        for unit, limit in self._stated.items():
            at = limit.opens_at(self._calls, 1 if unit == "requests" else self._usual_tokens)
            # Past that, the provider's refusal says whether the quota is used up.
            if at - monotonic() <= MAX_WAIT_S:
                opens_at = max(opens_at, at)
        return opens_at


def _smoothed(usual: float, latest: float) -> float:
    return usual + (latest - usual) / 8 if usual else latest


# Two ways to know when a provider will take the next call: from its headers, and by trying.


class StatedLimit:
    """What is left of a limit, going by the latest answer and the calls that were sent since."""

    def __init__(self, stated: RateLimit, call: int, sent_at: float, is_window: bool) -> None:
        self.stated, self.call = stated, call
        self._sent_at = sent_at
        # Most limits refill all the time. A window is filled at once, when it ends.
        self.is_window = is_window

    def opens_at(self, calls: int, cost: float) -> float:
        """Returns when one more call fits, after `calls` in all that each take `cost`."""
        _, size, left, full_in_s = self.stated
        refill = (size - left) / full_in_s
        reserve = 0 if self.is_window else min(_RESERVE * size, refill)
        lacking = (calls - self.call + 1) * cost + reserve - left
        if lacking <= 0:
            return 0.0
        if self.is_window:
            # The next window holds no more than this one, and its answers will say when it ends.
            return self._sent_at + full_in_s + (_LEEWAY_S if lacking <= size else _MINUTE_S)
        return self._sent_at + lacking / refill


class _Refusal(NamedTuple):
    at: float
    wait_s: float


class MeasuredRate:
    """The rate that a provider accepted between two refusals. The pace starts just under it, and
    creeps up ever faster until the next refusal."""

    def __init__(self) -> None:
        # The rate that is kept to, and the highest that has been seen to work.
        self._rate = self._proven = 0.0
        # The refusal since which calls are counted, and one that has not been acted on.
        self._since: _Refusal | None = None
        self._latest: _Refusal | None = None
        self._accepted = 0

    @property
    def pace(self) -> float:
        """In calls a second. It is 0 while there is no reason to keep to one."""
        if not (self._rate and self._since):
            return 0.0
        to_probe = max(_CALLS_TO_PROBE, _WAITS_TO_PROBE * self._since.wait_s * self._rate)
        return self._rate * (_CAUTION + (self._accepted / to_probe) ** 3 / 10)

    @property
    def spacing_s(self) -> float:
        return 1 / pace if (pace := self.pace) else 0.0

    def sent(self) -> None:
        # Only now, since the calls that followed the refused one have been refused too.
        if self._latest:
            self._measure(self._latest)
            self._latest = None
        self._accepted += 1

    def refused(self, now: float, wait_s: float, is_news: bool) -> None:
        """Takes note of a call that was refused. `is_news` unless the call was already under way at
        the last refusal."""
        self._accepted = max(0, self._accepted - 1)
        if is_news:
            self._latest = _Refusal(now, wait_s)

    def _measure(self, refusal: _Refusal) -> None:
        pace = self.pace
        if 0 < pace <= self._proven:
            # This pace has worked before. So the limit has changed, or the rate is not the cause.
            self._rate = self._proven = 0.0
        elif self._since:
            if self._accepted < _CALLS_TO_MEASURE:
                return
            taken, since_s = self._accepted - 1, refusal.at - self._since.at
            self._proven = max(self._proven, taken / since_s)
            wait_s = self._since.wait_s
            if not pace and 2 * wait_s > since_s:
                # A short burst after a long wait is what that wait had saved up.
                self._rate = taken / wait_s
            else:
                # Where a pace held for long, the wait before it says nothing about the limit.
                has_held = pace and since_s > _WAITS_TO_HOLD * wait_s
                held = taken / (since_s - wait_s) if has_held else 0
                self._rate = max(self._proven, held, _BACK_OFF * pace)
        self._since, self._accepted = refusal, 0
