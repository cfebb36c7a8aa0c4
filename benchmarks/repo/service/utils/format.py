"""How amounts, dates and addresses are shown to people."""

from datetime import date
from decimal import ROUND_HALF_UP, Decimal

_CENT = Decimal("0.01")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def round_money(amount: Decimal) -> Decimal:
    """To cents, with halves away from zero as the accounts department requires."""
    return amount.quantize(_CENT, ROUND_HALF_UP)


def format_money(amount: Decimal) -> str:
    """Like `$1,234.50` or `-$3.00`."""
    rounded = round_money(amount)
    sign = "-" if rounded < 0 else ""
    return f"{sign}${abs(rounded):,}"


def format_percent(rate: Decimal) -> str:
    """A rate of 0.125 is `12.5%`."""
    return f"{(rate * 100).normalize():f}%"


def format_date(day: date) -> str:
    """Like `5 Mar 2025`, whatever the locale."""
    return f"{day.day} {_MONTHS[day.month - 1]} {day.year}"


def format_count(count: int, noun: str) -> str:
    """Like `1 item` or `1,200 items`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def mask_email(email: str) -> str:
    """Like `b***@example.com`."""
    name, _, domain = email.partition("@")
    return f"{name[:1]}***@{domain}"
