"""The values that pass between the service's parts. Change one with `dataclasses.replace`."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

Status = Literal["placed", "paid", "shipped", "cancelled"]


@dataclass(frozen=True)
class OrderLine:
    sku: str
    quantity: int
    unit_price: Decimal
    unit_grams: int = 250


@dataclass(frozen=True)
class Order:
    id: int
    email: str
    lines: tuple[OrderLine, ...]
    placed_on: date
    # A rate from 0 to 1, taken off the goods but not off shipping.
    discount: Decimal = Decimal(0)
    method: str = "standard"
    status: Status = "placed"


@dataclass(frozen=True)
class Totals:
    goods: Decimal
    discount: Decimal
    shipping: Decimal
    tax: Decimal
    total: Decimal


@dataclass(frozen=True)
class Sheet:
    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    footer: tuple[str, ...]
