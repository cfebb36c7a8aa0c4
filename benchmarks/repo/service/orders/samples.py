"""Ready-made data for demonstrations and unit tests."""

from datetime import date
from decimal import Decimal

from orders.dto import Order, OrderLine, Status
from orders.order_service import OrderService
from orders.stock import Stock
from orders.store import OrderStore

DAY = date(2025, 3, 5)
EMAIL = "buyer@example.com"


def sample_line(sku: str = "MUG", quantity: int = 1, price: str = "12.00") -> OrderLine:
    return OrderLine(sku, quantity, Decimal(price))


def sample_order(order_id: int = 1001, discount: str = "0", status: Status = "placed") -> Order:
    """Of one mug."""
    return Order(order_id, EMAIL, (sample_line(),), DAY, Decimal(discount), status=status)


def sample_service(*orders: Order) -> OrderService:
    """With 5 mugs and 20 tins of tea, none of them reserved for these orders."""
    store = OrderStore()
    for order in orders:
        store.add(order)
    return OrderService(store, Stock({"MUG": 5, "TEA": 20}))
