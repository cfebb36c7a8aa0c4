"""Writes worksheets in which text stays text."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

from openpyxl import Workbook
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.properties import PageSetupProperties
from openpyxl.worksheet.worksheet import Worksheet

from gate.model.text import clip, printable
from gate.output import redacted

# Excel's limit is 32,767 UTF-16 units, and one character may take two.
MAX_CELL_CHARS = 16_000
_LINE_POINTS, _MAX_LINES = 15, 20


class Formula(str):
    """The only text that a sheet will work out."""


def new_workbook() -> Workbook:
    book = Workbook()
    book.remove(book.worksheets[0])
    return book


def as_xlsx(book: Workbook) -> bytes:
    book.save(content := io.BytesIO())
    return content.getvalue()


def add_sheet(
    book: Workbook,
    title: str,
    columns: Sequence[tuple[str, int, str]],
    rows: Iterable[Sequence[Any]],
) -> Worksheet:
    """Each column is a name, a width and a number format."""
    sheet: Worksheet = book.create_sheet(title)
    wrapped, bold = (
        Alignment(vertical="top", wrap_text=True),
        Font(name="Calibri", size=11, bold=True),
    )
    for number, row in enumerate([[name for name, _, _ in columns], *rows], 1):
        for position, (value, (_, _, form)) in enumerate(zip(row, columns, strict=True), 1):
            is_text = isinstance(value, str) and not isinstance(value, Formula)
            cell = sheet.cell(
                number,
                position,
                clip(printable(redacted(value)), MAX_CELL_CHARS) if is_text else value,
            )
            if is_text:
                cell.data_type = "s"
            if form:
                cell.number_format = form
            if number == 1:
                cell.font = bold
            cell.alignment = wrapped
        # LibreOffice does not fit a row to its wrapped text, and Excel fits it to a whole screen.
        lines = max(_lines(value, width) for value, (_, width, _) in zip(row, columns, strict=True))
        sheet.row_dimensions[number].height = _LINE_POINTS * min(lines, _MAX_LINES)
    for position, (_, width, _) in enumerate(columns, 1):
        sheet.column_dimensions[get_column_letter(position)].width = width
    sheet.freeze_panes = "B2"
    sheet.page_setup.orientation = "landscape"
    sheet.page_setup.fitToHeight = 0
    sheet.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=True)
    return sheet


def _lines(value: Any, width: int) -> int:
    if isinstance(value, Formula) or not isinstance(value, str):
        return 1
    return sum(1 + len(line) // width for line in value[:MAX_CELL_CHARS].split("\n"))
