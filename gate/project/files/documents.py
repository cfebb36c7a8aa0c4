"""Reads a file of any supported format into values or rows, and writes rows that read back."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from gate.model.errors import GateError
from gate.model.records import Place
from gate.model.reply_json import repaired
from gate.model.text import as_text
from gate.project.files.json_text import count_json_rows, parse_json
from gate.project.files.paths import format_of, read_bytes, read_text, shown
from gate.project.files.tables import SHEET_MARK, IsColumn, parse_table
from gate.project.files.values import Bare, Fields, check_rows, lossless
from gate.project.files.yaml_text import count_yaml_rows, parse_yaml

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
    """Returns the rows of a file. With no `is_column` to know a table's header by, it is the first
    row. A file of `replies` is read as leniently as a live target's answers are."""
    if format_of(path) == ".xlsx":
        from gate.project.files.workbooks import read_workbook  # openpyxl is slow to load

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


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        if isinstance(text, Bare):
            tag = self.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
            return self.represent_scalar(tag, str(text))
        # YAML 1.1 has line breaks of its own, and takes `1e3` for text where we take a number.
        odd = Bare(text).resolved() != text or any(mark in text for mark in "\x85\u2028\u2029")
        style = '"' if odd else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), style)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_multi_representer(str, _Dumper.represent_text)
_Dumper.add_multi_representer(dict, _Dumper.represent_dict)


def as_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


def can_append(file: Path) -> bool:
    return file.suffix.lower() in (".yaml", ".yml", ".jsonl")


def with_row(file: Path, row: Mapping[str, Any]) -> tuple[str, Fields]:
    """Returns the text that adds the row to the end of the file, and the row as it will then be
    read."""
    if not can_append(file):
        raise GateError(shown(file), "cannot be added to", "Name a .yaml or .jsonl file with --to")
    before = read_text(file) if file.exists() else ""
    if before and not read_bytes(file).replace(b"\r\n", b"\n").endswith(before.encode()):
        raise GateError(shown(file), "is not UTF-8", "Save it as UTF-8, or name another with --to")
    gap = "\n" if before and not before.endswith("\n") else ""
    if file.suffix.lower() == ".jsonl":
        text = f"{gap}{as_text(lossless(row))}\n"
        return text, parse_json(before + text, shown(file))[-1]
    text = gap + as_yaml([row])
    with suppress(GateError):
        if isinstance(rows := parse_yaml(before + text, shown(file))[-1], list):
            return text, rows[-1]
    text = f"{gap}---\n{as_yaml([row])}"  # the file is no list at the left margin
    return text, parse_yaml(before + text, shown(file))[-1][-1]
