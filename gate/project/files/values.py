"""Parsed values that remember how and where they were typed."""

import re
from collections.abc import Mapping
from typing import Any

from gate.model.errors import GateError
from gate.model.records import Place
from gate.model.text import as_text, quote

MAX_DEPTH = 64
MAX_ROWS = 500_000
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,99})(\.[0-9]*)?|(\.[0-9]+))([eE][-+]?[0-9]{1,2})?")


class Bare(str):
    """A scalar typed without quotes. What it is used for decides whether it is text."""

    __slots__ = ()

    def resolved(self) -> Any:
        """Returns its value where anything may stand. Unlike in YAML 1.1, `no` and `010` stay
        text."""
        if self.lower() in _WORDS:
            return _WORDS[self.lower()]
        if number := _NUMBER.fullmatch(self):
            return float(self) if any(number.groups()) else int(self)
        return str(self)


class Fields(dict[str, Any]):
    """A mapping that knows its place, and the line of each key where that differs."""

    __slots__ = ("lines", "place")

    def __init__(self, place: Place) -> None:
        super().__init__()
        self.place = place
        self.lines: dict[str, Place] = {}

    def add(self, key: str, value: Any, place: Place) -> None:
        if key in self:
            first = self.place_of(key)
            raise GateError(place, f"{quote(key)} is given twice, first at {first}", "Keep one")
        self[key] = value
        if place != self.place:
            self.lines[key] = place

    def changed(self, /, *dropped: str, **added: object) -> "Fields":
        """Returns a copy with these keys dropped and added, which keeps the places."""
        changed = Fields(self.place)
        changed.update({key: each for key, each in self.items() if key not in dropped} | added)
        changed.lines = dict(self.lines)
        return changed

    def place_of(self, key: str) -> Place:
        return self.lines.get(key, self.place)


def without(mapping: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    """Returns a copy that lacks the keys and keeps the places."""
    if isinstance(mapping, Fields):
        return mapping.changed(*keys)
    return {key: value for key, value in mapping.items() if key not in keys}


def is_blank(value: Any) -> bool:
    """Whether nothing was given: no value, an empty cell or an unquoted null."""
    return value is None or (isinstance(value, Bare) and value.strip() in ("", "null", "~"))


def resolve(value: Any) -> Any:
    """Returns the value as plain JSON data."""
    if isinstance(value, dict):
        return {str(key): resolve(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [resolve(item) for item in value]
    return value.resolved() if isinstance(value, Bare) else value


def lossless(value: Any) -> Any:
    """Numbers and truths where they print as they were typed, so that `1.10` stays text."""
    if isinstance(value, Mapping):
        return {str(key): lossless(item) for key, item in value.items()}
    if isinstance(value, list):
        return [lossless(item) for item in value]
    if isinstance(value, Bare):
        return value.resolved() if as_text(value.resolved()) == value else str(value)
    return value


def too_deep(place: Place) -> GateError:
    return GateError(place, f"is nested more than {MAX_DEPTH} levels deep", "Flatten it")


def check_rows(count: int, place: object) -> None:
    if count > MAX_ROWS:
        raise GateError(place, f"has more than the limit of {MAX_ROWS:,} rows", "Split it up")
