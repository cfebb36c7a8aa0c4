"""Reads a file of any supported format into values or rows."""

from pathlib import Path
from typing import Any

from gate.inputs.files import format_of, read_text, shown
from gate.inputs.json_text import count_json_rows, parse_json
from gate.inputs.tables import SHEET_MARK, IsColumn, parse_table
from gate.inputs.values import Fields, check_rows
from gate.inputs.yaml_text import count_yaml_rows, parse_yaml
from gate.model.errors import GateError
from gate.model.records import Place
from gate.model.reply_json import repaired

_JSON = (".json", ".jsonl", ".ndjson")
_YAML = (".yaml", ".yml")
_TABLES = (".csv", ".tsv")
ROW_FORMATS = (*_JSON, *_YAML, *_TABLES, ".xlsx")


def is_table(place: Place) -> bool:
    return format_of(Path(place.file.partition(SHEET_MARK)[0])) in (*_TABLES, ".xlsx")


def read_documents(path: Path, replies: bool = False) -> list[Any]:
    text, is_json = read_text(path), format_of(path) in _JSON
    text = repaired(text) if replies and is_json else text
    check_rows((count_json_rows if is_json else count_yaml_rows)(text), shown(path))
    return (parse_json if is_json else parse_yaml)(text, shown(path))


def read_mapping(path: Path) -> Fields:
    documents = read_documents(path)
    if len(documents) != 1 or not isinstance(documents[0], Fields):
        cause = "must hold one mapping" if documents else "is empty"
        raise GateError(shown(path), cause, "Write it as lines of `key: value`")
    return documents[0]


def read_rows(path: Path, is_column: IsColumn | None, replies: bool = False) -> list[Fields]:
    """With no `is_column` to know a table's header by, it is the first row. A file of
    `replies` is read as leniently as a live target's answers are."""
    if format_of(path) == ".xlsx":
        from gate.inputs.workbooks import read_workbook  # openpyxl is slow to load

        return read_workbook(path, is_column)
    if format_of(path) in _TABLES:
        return parse_table(read_text(path), shown(path), is_column)
    if format_of(path) not in ROW_FORMATS:
        remedy = f"Save it as one of {', '.join(ROW_FORMATS)}"
        raise GateError(shown(path), "is in an unknown format", remedy)
    rows = []
    for document in read_documents(path, replies):
        if isinstance(document, Fields) and list(document) == ["cases"]:
            document = document["cases"]
        rows += document if isinstance(document, list) else [document]
    for position, row in enumerate(rows, 1):
        if not isinstance(row, Fields):
            remedy = "Write a list of mappings such as `{input: ..., expected: ...}`"
            raise GateError(shown(path), f"item {position} is not a mapping", remedy)
    return rows
