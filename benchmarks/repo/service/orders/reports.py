"""Figures and texts for the shop's staff."""

from collections import Counter
from collections.abc import Iterable
from datetime import date
from decimal import Decimal

from utils.filter import OrderFilter, filter_orders
from utils.log import log_event

from orders.dto import Order
from orders.pricing import price_order


def revenue_by_day(orders: Iterable[Order]) -> dict[date, Decimal]:
    """Earliest first, without cancelled orders."""
    revenue: dict[date, Decimal] = {}
    for order in filter_orders(orders, OrderFilter(include_cancelled=False)):
        so_far = revenue.get(order.placed_on, Decimal(0))
        revenue[order.placed_on] = so_far + price_order(order).total
    log_event("report.built", report="revenue_by_day")
    return dict(sorted(revenue.items()))


def best_sellers(orders: Iterable[Order], limit: int = 5) -> list[tuple[str, int]]:
    """Products with the units sold, most first, and equals by name."""
    sold: Counter[str] = Counter()
    for order in filter_orders(orders, OrderFilter(include_cancelled=False)):
        for line in order.lines:
            sold[line.sku] += line.quantity
    log_event("report.built", report="best_sellers")
    return sorted(sold.items(), key=lambda each: (-each[1], each[0]))[:limit]
