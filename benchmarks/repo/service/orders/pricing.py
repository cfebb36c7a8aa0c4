"""Works out what an order costs. Each part is rounded to cents before it is added."""

from collections.abc import Iterable
from decimal import Decimal

from utils.format import round_money

from orders.dto import Order, OrderLine, Totals
from orders.shipping import shipping_fee

TAX_RATE = Decimal("0.08")


def line_total(line: OrderLine) -> Decimal:
    return round_money(line.unit_price * line.quantity)


def goods_value(lines: Iterable[OrderLine]) -> Decimal:
    """Before any discount."""
    return sum(map(line_total, lines), Decimal("0.00"))


def parcel_grams(lines: Iterable[OrderLine]) -> int:
    return sum(line.unit_grams * line.quantity for line in lines)


def price_order(order: Order) -> Totals:
    """Tax is due on the discounted goods, and not on shipping."""
    goods = goods_value(order.lines)
    discount = round_money(goods * order.discount)
    net = goods - discount
    shipping = shipping_fee(order.method, parcel_grams(order.lines), net)
    tax = round_money(net * TAX_RATE)
    return Totals(goods, discount, shipping, tax, net + shipping + tax)
