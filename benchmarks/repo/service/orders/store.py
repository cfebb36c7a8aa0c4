"""Keeps orders in memory, behind the interface that a database would have."""

from utils.errors import ConflictError, NotFoundError

from orders.dto import Order

FIRST_ID = 1001


class OrderStore:
    def __init__(self) -> None:
        self._orders: dict[int, Order] = {}

    def next_id(self) -> int:
        return max(self._orders, default=FIRST_ID - 1) + 1

    def add(self, order: Order) -> Order:
        if order.id in self._orders:
            raise ConflictError(f"order {order.id} exists already")
        self._orders[order.id] = order
        return order

    def get(self, order_id: int) -> Order:
        try:
            return self._orders[order_id]
        except KeyError:
            raise NotFoundError(f"there is no order {order_id}") from None

    def update(self, order: Order) -> Order:
        self.get(order.id)
        self._orders[order.id] = order
        return order

    def all(self) -> list[Order]:
        """By ascending id."""
        return [self._orders[order_id] for order_id in sorted(self._orders)]
