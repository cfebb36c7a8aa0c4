"""The operations that the web layer calls."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal

from utils.errors import ConflictError, ValidationError
from utils.filter import OrderFilter, filter_orders
from utils.log import log_event
from utils.validate import require_amount, require_email, require_positive_int, require_rate

from orders.dto import Order, OrderLine, Sheet, Status, Totals
from orders.excel_export import build_sheet
from orders.pricing import price_order
from orders.stock import Stock
from orders.store import OrderStore

_NEXT_STATUSES = {"placed": ("paid", "cancelled"), "paid": ("shipped", "cancelled")}


class OrderService:
    def __init__(self, store: OrderStore, stock: Stock) -> None:
        self.store = store
        self.stock = stock

    def place(
        self,
        email: str,
        lines: Sequence[OrderLine],
        day: date,
        discount: Decimal = Decimal(0),
        method: str = "standard",
    ) -> Order:
        if not lines:
            raise ValidationError("an order needs at least one line")
        for line in lines:
            require_positive_int(line.quantity, "quantity")
            require_amount(line.unit_price, "unit_price")
        order = Order(
            id=self.store.next_id(),
            email=require_email(email, "email"),
            lines=tuple(lines),
            placed_on=day,
            discount=require_rate(discount, "discount"),
            method=method,
        )
        # Priced first, so that an unknown shipping method reserves nothing.
        total = price_order(order).total
        self.stock.reserve(order.lines)
        self.store.add(order)
        log_event("order.placed", order_id=order.id, total=total)
        return order

    def pay(self, order_id: int) -> Order:
        return self._move(order_id, "paid")

    def ship(self, order_id: int) -> Order:
        order = self._move(order_id, "shipped")
        self.stock.dispatch(order.lines)
        return order

    def cancel(self, order_id: int) -> Order:
        order = self._move(order_id, "cancelled")
        self.stock.release(order.lines)
        return order

    def totals(self, order_id: int) -> Totals:
        return price_order(self.store.get(order_id))

    def search(self, criteria: OrderFilter) -> list[Order]:
        return filter_orders(self.store.all(), criteria)

    def export_period(self, first: date, last: date) -> Sheet:
        if first > last:
            raise ValidationError("the period ends before it starts")
        orders = filter_orders(self.store.all(), OrderFilter(placed_from=first, placed_to=last))
        sheet = build_sheet(f"Orders {first} {last}", orders)
        log_event("export.period", orders=len(orders))
        return sheet

    def _move(self, order_id: int, status: Status) -> Order:
        order = self.store.get(order_id)
        if status not in _NEXT_STATUSES.get(order.status, ()):
            raise ConflictError(f"order {order_id} is {order.status}, so it cannot be {status}")
        moved = self.store.update(replace(order, status=status))
        log_event(f"order.{status}", order_id=order_id)
        return moved
