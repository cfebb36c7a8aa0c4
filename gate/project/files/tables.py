"""Reads rows from CSV and TSV files as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from gate.model.errors import GateError
from gate.model.records import Place
from gate.project.files.paths import MAX_FILE_BYTES
from gate.project.files.values import MAX_ROWS, Bare, Fields, check_rows

# How far down a title and notes may push the header.
MAX_HEADER_ROW = 20
# Stands between a workbook's name and a sheet's, in the place of a row.
SHEET_MARK = ", sheet "
_SEPARATORS = ",;\t|"
_DECLARED_SEPARATOR = re.compile(r'\A"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)

NumberedRow = tuple[int, list[str]]
IsColumn = Callable[[str], bool]


class NoHeader(GateError):
    """No row has a known name. `cells` are those of the likeliest header."""

    def __init__(self, place: Place, cells: list[str]) -> None:
        remedy = (
            "Start it with names such as `input,expected`, or map yours under `columns` in the "
            "config"
        )
        super().__init__(place, "no header row found", remedy)
        self.cells = cells


def parse_table(text: str, file: str, is_column: IsColumn | None) -> list[Fields]:
    """Returns the table's rows. `is_column` knows the usual column names, by which the header and
    separator are found."""
    csv.field_size_limit(MAX_FILE_BYTES)
    separators = _SEPARATORS
    if declared := _DECLARED_SEPARATOR.match(text):
        separators, text = declared[1], "\n" + text[declared.end() :]

    def known_columns(separator: str) -> tuple[int, int]:
        top = islice(_rows(text[: 2**20], file, separator, strict=False), MAX_HEADER_ROW)
        scores = [(sum(map(is_column or bool, row)), len(row)) for _, row in top]
        return max(scores if is_column else scores[:1], default=(0, 0))

    return rows_to_fields(_rows(text, file, max(separators, key=known_columns)), file, is_column)


def _rows(text: str, file: str, separator: str, strict: bool = True) -> Iterator[NumberedRow]:
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, strict=strict, skipinitialspace=True
    )
    line = 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        remedy = 'Put the whole cell in quotes, and write a quote inside it as ""'
        raise GateError(Place(file, line), f"a quote is out of place ({error})", remedy) from None


def rows_to_fields(
    rows: Iterable[NumberedRow], file: str, is_column: IsColumn | None
) -> list[Fields]:
    rows = list(islice(rows, MAX_ROWS + MAX_HEADER_ROW + 1))
    if not rows:
        return []
    scores = [sum(map(is_column, cells)) if is_column else 1 for _, cells in rows[:MAX_HEADER_ROW]]
    start = scores.index(max(scores))
    if not scores[start]:
        line, cells = max(rows[:MAX_HEADER_ROW], key=lambda row: sum(map(bool, row[1])))
        raise NoHeader(Place(file, line), [cell.strip() for cell in cells if cell.strip()])
    header = [name.strip() for name in rows[start][1]]
    table = []
    check_rows(len(rows) - start - 1, file)
    for line, cells in rows[start + 1 :]:
        if [cell.strip() for cell in cells] == header:
            continue  # repeated where two exports were joined
        fields = Fields(Place(file, line))
        for column, cell in enumerate(cells):
            name = header[column] if column < len(header) else ""
            if name:
                fields.add(name, Cell(cell.strip()), fields.place)
            elif cell.strip() and column:  # an unnamed first column is an exported row index
                remedy = "Name the column, or put quotes around a cell that holds the separator"
                raise GateError(
                    fields.place, f"column {column + 1} has a value but no name", remedy
                )
        table.append(fields)
    return table


class Cell(Bare):
    """A table's cell, in which a list or mapping can only be written as JSON text."""

    __slots__ = ()
