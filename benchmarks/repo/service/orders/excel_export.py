"""Lays orders out as the sheets that the accounts department opens in Excel."""

import csv
import io
from collections.abc import Sequence
from decimal import Decimal

from utils.errors import ExportError, wrapped
from utils.format import format_count, format_date, format_money, format_percent, mask_email

from orders.dto import Order, Sheet
from orders.pricing import price_order

HEADER = ("Order", "Date", "Customer", "Status", "Discount", "Total")
# Excel refuses a sheet with a longer name.
MAX_TITLE_CHARS = 31


def build_sheet(title: str, orders: Sequence[Order]) -> Sheet:
    """One row for each order, in the order given, and a footer with their sum."""
    if len(title) > MAX_TITLE_CHARS:
        raise ExportError(f"the title {title!r} is too long for Excel")
    with wrapped(ExportError, f"cannot build the sheet {title!r}"):
        totals = [price_order(order).total for order in orders]
        rows = tuple(map(_row, orders, totals))
    footer = (
        format_count(len(rows), "order"),
        "",
        "",
        "",
        "",
        format_money(sum(totals, Decimal())),
    )
    return Sheet(title, HEADER, rows, footer)


def to_csv(sheet: Sheet) -> str:
    """With the byte order mark by which Excel recognises UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text)
    for row in (sheet.header, *sheet.rows, sheet.footer):
        writer.writerow(map(_not_a_formula, row))
    return "\ufeff" + text.getvalue()


def _row(order: Order, total: Decimal) -> tuple[str, ...]:
    return (
        str(order.id),
        format_date(order.placed_on),
        mask_email(order.email),
        order.status,
        format_percent(order.discount),
        format_money(total),
    )


def _not_a_formula(cell: str) -> str:
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell
