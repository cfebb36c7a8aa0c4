"""What it costs to send a parcel."""

from decimal import Decimal

from utils.errors import ValidationError
from utils.format import round_money


def shipping_fee(method: str, grams: int, goods: Decimal) -> Decimal:
    """`goods` is the value of the parcel after any discount."""
    if method == "standard":
        return _standard_fee(grams, goods)
    if method == "express":
        return _express_fee(grams, goods)
    if method == "freight":
        return _freight_fee(grams)
    raise ValidationError(f"there is no shipping method {method}")


def _standard_fee(grams: int, goods: Decimal) -> Decimal:
    if goods >= Decimal(50):
        return Decimal("0.00")
    kilos = (grams + 999) // 1000
    fee = Decimal("4.90")
    if kilos > 2:
        fee += Decimal("0.80") * (kilos - 2)
    return round_money(fee)


def _express_fee(grams: int, goods: Decimal) -> Decimal:
    kilos, rest = divmod(grams, 1000)
    if rest:
        kilos += 1
    if goods < Decimal(200):
        return round_money(Decimal("9.90") + Decimal("1.50") * max(kilos - 1, 0))
    return Decimal("0.00")


def _freight_fee(grams: int) -> Decimal:
    extra_kilos = -(-grams // 1000) - 30
    if extra_kilos <= 0:
        return Decimal("35.00")
    return round_money(Decimal("35.00") + Decimal("0.45") * extra_kilos)
