"""One of a provider's limits, as the headers of an answer state it."""

from typing import NamedTuple


class RateLimit(NamedTuple):
    # "requests" or "tokens".
    unit: str
    size: int
    left: int
    # When all of it is back, if nothing more is used.
    full_in_s: float
