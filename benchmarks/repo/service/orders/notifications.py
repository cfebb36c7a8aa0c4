"""Tells customers that their orders are on the way."""

import time
from collections.abc import Callable, Iterable

from utils.errors import ConflictError, DeliveryError, wrapped
from utils.format import format_count
from utils.log import log_event

from orders.dto import Order

# Takes an address and a text. Raises ConnectionError when it is worth trying again.
Send = Callable[[str, str], None]


def shipped_text(order: Order) -> str:
    items = format_count(sum(line.quantity for line in order.lines), "item")
    return f"Order {order.id} is on its way with {items}."


def notify_shipped(order: Order, send: Send, attempts: int = 3, pause_s: float = 0.5) -> int:
    """Returns the number of attempts that it took."""
    if order.status != "shipped":
        raise ConflictError(f"order {order.id} has not been shipped")
    for attempt in range(1, attempts + 1):
        with wrapped(DeliveryError, f"cannot send the notice for order {order.id}"):
            try:
                send(order.email, shipped_text(order))
            except ConnectionError:
                if attempt < attempts:
                    time.sleep(pause_s * attempt)
                continue
        log_event("notice.sent", order_id=order.id, attempts=attempt)
        return attempt
    raise DeliveryError(f"gave up on the notice for order {order.id}")


def notify_all(orders: Iterable[Order], send: Send, pause_s: float = 0.5) -> list[int]:
    """One after another. Returns the ids of the orders whose notice could not be sent."""
    failed = []
    for order in orders:
        try:
            notify_shipped(order, send, pause_s=pause_s)
        except DeliveryError:
            failed.append(order.id)
    return failed
