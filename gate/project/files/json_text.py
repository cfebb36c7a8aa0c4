"""Parses JSON and JSON Lines so that numbers stay as typed and each row knows its line."""

import json
import re
from typing import Any

import msgspec

from gate.model.errors import GateError
from gate.model.records import Place
from gate.project.files.values import MAX_DEPTH, MAX_ROWS, Bare, Fields, too_deep

_SPACE = re.compile(r"\s*")
_SURROGATE = re.compile("[\ud800-\udfff]")


class _Pairs(list[tuple[str, Any]]):
    """An object's members, before they are checked for duplicates."""


_DECODER = json.JSONDecoder(
    parse_float=Bare, parse_int=Bare, parse_constant=Bare, object_pairs_hook=_Pairs, strict=False
)


def parse_json(text: str, file: str, first_line: int = 1) -> list[Any]:
    """Returns the values in the text, one after the other: one for JSON, one a line for JSON
    Lines."""
    reader = _Reader(text, file, first_line)
    try:
        return reader.documents()
    except json.JSONDecodeError as error:
        place = Place(file, first_line + error.lineno - 1)
        cause = f"is not valid JSON at column {error.colno}: {error.msg.removesuffix(' at')}"
        remedy = 'Look for a missing or extra comma, a comment, or quotes other than "'
        raise GateError(place, cause, remedy) from None
    except RecursionError:
        raise too_deep(reader.place()) from None


def count_json_rows(text: str) -> int:
    """Counts the rows. Quickly, and never too many."""
    if text.count("{") <= MAX_ROWS:
        return 0
    try:
        documents = msgspec.json.Decoder(msgspec.Raw).decode_lines(text)
        if len(documents) > 1:
            return len(documents)
        rows = msgspec.json.decode(text, type=list[msgspec.Raw] | dict[str, list[msgspec.Raw]])
    except (msgspec.DecodeError, RecursionError):
        return 0
    return len(rows.get("cases", ()) if isinstance(rows, dict) else rows)


class _Reader:
    def __init__(self, text: str, file: str, first_line: int) -> None:
        self._text, self._file = text, file
        self._index, self._line, self._counted_to = 0, first_line, 0

    def place(self) -> Place:
        self._line += self._text.count("\n", self._counted_to, self._index)
        self._counted_to = self._index
        return Place(self._file, self._line)

    def documents(self) -> list[Any]:
        documents = []
        while char := self._peek():
            documents.append(self._array() if char == "[" else self._value())
        return documents

    def _peek(self) -> str:
        space = _SPACE.match(self._text, self._index)
        self._index = space.end() if space else self._index
        return self._text[self._index : self._index + 1]

    def _array(self) -> list[Any]:
        """Parses an array. Item by item, to learn the line of each."""
        self._index += 1
        items = []
        while self._peek() != "]":
            items.append(self._value())
            if self._peek() == ",":
                self._index += 1
            elif self._peek() != "]":
                raise json.JSONDecodeError("Expecting ',' or ']'", self._text, self._index)
        self._index += 1
        return items

    def _value(self) -> Any:
        place = self.place()
        value, self._index = _DECODER.raw_decode(self._text, self._index)
        return _placed(value, place, 0)


def _placed(value: Any, place: Place, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise too_deep(place)
    if isinstance(value, _Pairs):
        fields = Fields(place)
        for key, item in value:
            fields.add(_placed(key, place, depth), _placed(item, place, depth + 1), place)
        return fields
    if isinstance(value, list):
        return [_placed(item, place, depth + 1) for item in value]
    if isinstance(value, bool):
        return Bare("true" if value else "false")
    if isinstance(value, str) and not value.isascii() and _SURROGATE.search(value):
        raise GateError(place, "a \\u escape holds half of a character", "Complete or remove it")
    return value
