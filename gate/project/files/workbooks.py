"""Reads xlsx sheets as rows of text, each cell as the spreadsheet shows it."""

import calendar
import io
import re
import warnings
import zipfile
from collections.abc import Collection
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Decimal, localcontext
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from gate.model.errors import GateError
from gate.model.text import quote
from gate.project.files.paths import MAX_FILE_BYTES, read_bytes, shown
from gate.project.files.tables import SHEET_MARK, IsColumn, NumberedRow, rows_to_fields
from gate.project.files.values import Fields, check_rows

MAX_COLUMNS = 500
_RESAVE = "Open it in a spreadsheet and save it as .xlsx or .csv"

_TOKEN = re.compile(
    r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|AM/PM|General|[yY]+|[mM]+|[dD]+|[hH]+|[sS]+|[#0][#0,.]*|\.[#0]+|.',
    re.I,
)
# Excel shows these in the order of the reader's own country.
_BY_COUNTRY = ("mm-dd-yy", "m/d/yy h:mm")
_SIGNIFICANT_DIGITS = 15


def read_workbook(path: Path, is_column: IsColumn | None) -> list[Fields]:
    """Returns the rows of every sheet, but for notes in one column and the cover that Numbers
    adds."""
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
    """Returns the visible sheets, without their empty rows. A sheet's rows are equally long."""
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
            place, f"shows the error {quote(cell.value)}", "Fix its formula, or make it text"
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


# Spells a spreadsheet's number or date as its number format shows it.


def as_shown(value: object, number_format: str) -> str:
    """Returns the cell as the spreadsheet shows it. Raises ValueError where that cannot be told."""
    if isinstance(value, bool):
        return str(value).upper()
    sections = [_TOKEN.findall(section) for section in number_format.split(";")]
    if isinstance(value, int | float):
        return _number(Decimal(f"{value:.{_SIGNIFICANT_DIGITS}g}"), sections, number_format)
    if number_format in _BY_COUNTRY or re.search(r"\[\$-(F800|F400|x-sys)", number_format, re.I):
        raise ValueError("holds a date that is shown differently in each country")
    if isinstance(value, time):
        value = datetime.combine(date.min, value)
    if not isinstance(value, datetime):
        raise _unknown(number_format)
    return _date(value, sections[0], number_format)


def _unknown(number_format: str) -> ValueError:
    return ValueError(f"has the format {quote(number_format)}, so how it is shown cannot be told")


def _literal(token: str, number_format: str) -> str:
    if token.startswith("[$"):  # a currency, and a language that adds nothing
        return token[2:-1].partition("-")[0]
    if token[0] in "_*" or re.fullmatch(r"\[[A-Za-z]{3,}\d*\]", token):  # padding or a colour
        return ""
    if token[0] in '"\\':
        return token.strip('"').removeprefix("\\")
    if token[0] in "[?" or (token.isascii() and token.isalnum()):
        raise _unknown(number_format)
    return token


def _number(number: Decimal, sections: list[list[str]], number_format: str) -> str:
    section_number = (
        1 if number < 0 and len(sections) > 1 else 2 if not number and len(sections) > 2 else 0
    )
    tokens, sign = sections[section_number], "-" if number < 0 and not section_number else ""
    number = abs(number) * (100 if "%" in tokens else 1)
    patterns = [
        t for t in tokens if t[0] in "#0" or t.lower() in ("general", "@") or t[:2] in (".0", ".#")
    ]
    if len(patterns) > 1 or any(pattern.endswith(",") for pattern in patterns):
        raise _unknown(number_format)
    pieces = (
        _digits(number, t) if t in patterns else _literal(t, number_format)
        for t in tokens
        if t != "?"
    )
    return sign + "".join(pieces).strip()


def _digits(number: Decimal, pattern: str) -> str:
    if pattern.lower() in ("general", "@"):
        return f"{number.normalize():f}"
    whole, _, places = pattern.partition(".")
    with localcontext(rounding=ROUND_HALF_UP):
        grouping = "," if "," in whole else ""
        before, _, after = f"{number:{grouping}.{len(places)}f}".partition(".")
    before = before.lstrip("0").zfill(whole.count("0"))
    after = after.rstrip("0").ljust(places.count("0"), "0")
    return before + (f".{after}" if "." in pattern else "")


def _date(moment: datetime, tokens: list[str], number_format: str) -> str:
    codes = [token.lower() for token in tokens]
    hour = (moment.hour % 12 or 12) if "am/pm" in codes else moment.hour
    names = {
        "am/pm": "AM" if moment.hour < 12 else "PM",
        "yy": f"{moment:%y}",
        "yyyy": str(moment.year),
        "mmm": calendar.month_abbr[moment.month],
        "mmmm": calendar.month_name[moment.month],
        "ddd": calendar.day_abbr[moment.weekday()],
        "dddd": calendar.day_name[moment.weekday()],
    }
    fields = [at for at, code in enumerate(codes) if code[0] in "ymdhs"]
    pieces = []
    for at, code in enumerate(codes):
        if code in names:
            pieces.append(names[code])
        elif re.fullmatch(r"([mdhs])\1?", code):
            before = next((codes[n][0] for n in reversed(fields) if n < at), "")
            after = next((codes[n][0] for n in fields if n > at), "")
            month_or_minute = moment.minute if before == "h" or after == "s" else moment.month
            numbers = {"m": month_or_minute, "d": moment.day, "h": hour, "s": moment.second}
            pieces.append(str(numbers[code[0]]).zfill(len(code)))
        else:
            pieces.append(_literal(tokens[at], number_format))
    return "".join(pieces)
