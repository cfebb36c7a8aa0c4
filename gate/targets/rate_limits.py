"""Reads what the headers of an answer say about the provider's rate limits."""

import re
from collections.abc import Mapping

from gate.model.rate_limits import RateLimit

_AMOUNT = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(ms|mil|[smh])")
_UNITS_S = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600}


def duration_s(text: str) -> float:
    """Of `40s`, `1m30s` or `6 seconds`. It is 0 for any other text."""
    return sum(float(number) * _UNITS_S[unit] for number, unit in _AMOUNT.findall(text.lower()))


def rate_limits(headers: Mapping[str, str]) -> tuple[RateLimit, ...]:
    limits = []
    for unit in ("requests", "tokens"):
        if left := headers.get(f"x-ratelimit-remaining-{unit}"):
            size = headers.get(f"x-ratelimit-limit-{unit}", "")
            full_in_s = duration_s(headers.get(f"x-ratelimit-reset-{unit}", ""))
        elif left := headers.get(f"anthropic-ratelimit-{unit}-remaining"):
            size, full_in_s = headers.get(f"anthropic-ratelimit-{unit}-limit", ""), None
        else:
            continue
        if _is_count(size) and _is_count(left) and (used := int(size) - int(left)) > 0:
            # Anthropic's limits are all for a minute, which is surer than two clocks that agree.
            full_in_s = 60 * used / int(size) if full_in_s is None else full_in_s
            limits += [RateLimit(unit, int(size), int(left), full_in_s)] * (full_in_s > 0)
    return tuple(limits)


def _is_count(text: str) -> bool:
    return text.isdecimal() and len(text) < 16
