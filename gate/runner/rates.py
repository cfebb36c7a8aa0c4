"""Two ways to know when a provider will take the next call: from its headers, and by trying."""

from typing import NamedTuple

from gate.model.rate_limits import RateLimit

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


class StatedLimit:
    """What is left of a limit, going by the latest answer and the calls that were sent since."""

    def __init__(self, stated: RateLimit, call: int, sent_at: float, is_window: bool) -> None:
        self.stated, self.call = stated, call
        self._sent_at = sent_at
        # Most limits refill all the time. A window is filled at once, when it ends.
        self.is_window = is_window

    def opens_at(self, calls: int, cost: float) -> float:
        """When one more call fits, after `calls` in all that each take `cost`."""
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
        """`is_news` unless the call was already under way at the last refusal."""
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
