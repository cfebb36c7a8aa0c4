"""The audit log. Events go to the `orders` logger, and the latest are kept for the status page."""

import logging
from collections import deque

_LOGGER = logging.getLogger("orders")
_RECENT: deque[dict[str, object]] = deque(maxlen=200)


def log_event(event: str, **fields: object) -> None:
    """Events are named like `order.placed`, and are logged once they have happened."""
    _RECENT.append({"event": event, **fields})
    _LOGGER.info("%s %s", event, " ".join(f"{key}={value}" for key, value in fields.items()))


def recent_events() -> list[dict[str, object]]:
    """Oldest first."""
    return list(_RECENT)


def clear_events() -> None:
    _RECENT.clear()
