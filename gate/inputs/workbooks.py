"""Reads xlsx sheets as rows of text, each cell as the spreadsheet shows it."""

import io
import warnings
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from gate.inputs.cell_formats import as_shown
from gate.inputs.files import MAX_FILE_BYTES, read_bytes, shown
from gate.inputs.tables import SHEET_MARK, IsColumn, NumberedRow, rows_to_fields
from gate.inputs.values import Fields, check_rows
from gate.model.errors import GateError
from gate.model.text import quote

MAX_COLUMNS = 500
_RESAVE = "Open it in a spreadsheet and save it as .xlsx or .csv"


def read_workbook(path: Path, is_column: IsColumn | None) -> list[Fields]:
    """The rows of every sheet, but for notes in one column and the cover that Numbers adds."""
    sheets = read_sheets(path)
    tables = {
        title: rows
        for title, rows in sheets.items()
        if any(sum(map(bool, cells)) > 1 for _, cells in rows)
        and "exported from Numbers" not in "".join(rows[0][1])
    }
    if len(tables or sheets) == 1:
        return rows_to_fields(next(iter((tables or sheets).values())), shown(path), is_column)
    fields = []
    for title, rows in tables.items():
        try:
            fields += rows_to_fields(rows, f"{shown(path)}{SHEET_MARK}{title}", is_column)
        except GateError as error:
            raise GateError(
                error.place, error.cause, f"{error.remedy}, or hide the sheet"
            ) from None
    return fields


def read_sheets(path: Path, only: Collection[str] = ()) -> dict[str, list[NumberedRow]]:
    """The visible sheets, without their empty rows. A sheet's rows are equally long."""
    content = read_bytes(path)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_FILE_BYTES:
                limit = f"{MAX_FILE_BYTES // 2**20} MiB"
                raise GateError(
                    shown(path), f"unpacks to more than the limit of {limit}", "Split it up"
                )
            sheets = (name for name in archive.namelist() if "worksheets/" in name)
            check_rows(sum(archive.read(name).count(b"</row>") - 1 for name in sheets), shown(path))
        with warnings.catch_warnings(action="ignore"):
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=data_only)
                for data_only in (True, False)
            )
            return {
                sheet.title: _rows(
                    sheet, formulas[sheet.title], f"{shown(path)}, sheet {quote(sheet.title)}"
                )
                for sheet in values.worksheets
                if sheet.sheet_state == "visible" and (not only or sheet.title in only)
            }
    except GateError:
        raise
    except Exception as error:  # a damaged archive can make the library raise anything
        raise GateError(shown(path), f"is not a readable workbook ({error})", _RESAVE) from None


def _rows(values: Any, formulas: Any, place: str) -> list[NumberedRow]:
    # The size that a sheet states is often wrong.
    values.reset_dimensions()
    formulas.reset_dimensions()
    rows = []
    for line, (cells, sources) in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
        used = [(at, cell) for at, cell in enumerate(sources) if cell.value is not None]
        if used and used[-1][0] >= MAX_COLUMNS:
            raise GateError(
                place, f"row {line} has more than the limit of {MAX_COLUMNS} columns", "Remove some"
            )
        texts = [""] * (used[-1][0] + 1 if used else 0)
        for at, source in used:
            texts[at] = _text(cells[at], source, f"{place}, cell {source.coordinate}")
        if any(text.strip() for text in texts):
            rows.append((line, texts))
    width = max((len(texts) for _, texts in rows), default=0)
    return [(line, texts + [""] * (width - len(texts))) for line, texts in rows]


def _text(cell: Any, source: Any, place: str) -> str:
    if cell.data_type == "e":
        raise GateError(
            place, f"shows the error {quote(cell.value)}", "Mend its formula, or make it text"
        )
    if cell.value is None and source.data_type == "f" and cell.data_type == "n":
        raise GateError(place, "holds a formula that was never worked out", _RESAVE)
    if cell.value is None or isinstance(cell.value, str):
        return unescape(cell.value or "").replace("\r\n", "\n")
    try:
        return as_shown(cell.value, cell.number_format)
    except ValueError as error:
        raise GateError(
            place, str(error), "Format the cell as text and type the value again"
        ) from None
