"""Counts what is on the shelves, and how much of it is promised to open orders."""

from collections import Counter
from collections.abc import Mapping, Sequence

from utils.errors import NotFoundError, OutOfStockError
from utils.log import log_event
from utils.validate import require_positive_int

from orders.dto import OrderLine


class Stock:
    def __init__(self, on_hand: Mapping[str, int]) -> None:
        self._on_hand = dict(on_hand)
        self._reserved: Counter[str] = Counter()

    def available(self, sku: str) -> int:
        if sku not in self._on_hand:
            raise NotFoundError(f"there is no product {sku}")
        return self._on_hand[sku] - self._reserved[sku]

    def receive(self, sku: str, quantity: int) -> None:
        require_positive_int(quantity, "quantity")
        self._on_hand[sku] = self._on_hand.get(sku, 0) + quantity
        log_event("stock.received", sku=sku, quantity=quantity)

    def reserve(self, lines: Sequence[OrderLine]) -> None:
        """Reserves all of the lines, or none of them."""
        for line in lines:
            left = self.available(line.sku)
            if line.quantity > left:
                raise OutOfStockError(f"{line.sku}: wanted {line.quantity}, but {left} left")
        for line in lines:
            self._reserved[line.sku] += line.quantity

    def release(self, lines: Sequence[OrderLine]) -> None:
        for line in lines:
            self._reserved[line.sku] -= line.quantity

    def dispatch(self, lines: Sequence[OrderLine]) -> None:
        """Reserved goods leave the warehouse."""
        self.release(lines)
        for line in lines:
            self._on_hand[line.sku] -= line.quantity

    def running_low(self, limit: int) -> list[str]:
        return sorted(sku for sku in self._on_hand if self.available(sku) <= limit)
