"""Selects orders for searches, reports and exports."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from orders.dto import Order


@dataclass(frozen=True)
class OrderFilter:
    """Bounds are inclusive, and one that is None does not apply."""

    email: str | None = None
    placed_from: date | None = None
    placed_to: date | None = None
    min_discount: Decimal | None = None
    max_discount: Decimal | None = None
    include_cancelled: bool = True

    def matches(self, order: Order) -> bool:
        return (
            (self.email is None or order.email == self.email.lower())
            and (self.include_cancelled or order.status != "cancelled")
            and _within(order.placed_on, self.placed_from, self.placed_to)
            and _within(order.discount, self.min_discount, self.max_discount)
        )


def filter_orders(orders: Iterable[Order], criteria: OrderFilter) -> list[Order]:
    """Those that match, in the order given."""
    return [order for order in orders if criteria.matches(order)]


def _within(value, low, high) -> bool:
    return (low is None or value >= low) and (high is None or value <= high)
