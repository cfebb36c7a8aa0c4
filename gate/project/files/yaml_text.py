"""Parses YAML so that scalars stay as typed, duplicates are refused and aliases are bounded."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml

from gate.model.errors import GateError
from gate.model.records import Place
from gate.model.text import quote
from gate.project.files.values import MAX_DEPTH, Bare, Fields, too_deep

# The size, in values and characters, that aliases may add to one file.
MAX_ALIASED_SIZE = 20_000_000
_VALUE_SIZE = 10
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def parse_yaml(text: str, file: str) -> list[Any]:
    """Returns the documents in the text, empty ones aside."""
    with yaml_errors(text, file):
        return _Builder(text, file).documents()


@contextmanager
def yaml_errors(text: str, file: str) -> Iterator[None]:
    """Turns the parser's errors into ours."""
    try:
        yield
    except RecursionError:
        raise too_deep(Place(file)) from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        line = mark.line + 1 if mark else 0
        if "nesting depth" in str(error.problem):  # the parser's own limit, met as it reads ahead
            raise too_deep(Place(file, line)) from None
        tabbed = "\t" in "".join(text.split("\n")[line - 1 : line])
        remedy = (
            "Indent with spaces, not tabs"
            if tabbed
            else "Check the indentation, and put quotes around text with `: `, `{` or `\\` in it"
        )
        raise GateError(Place(file, line), f"is not valid YAML: {error.problem}", remedy) from None
    except yaml.YAMLError as error:
        cause = str(error).partition("\n")[0]
        raise GateError(file, f"is not valid YAML: {cause}", "Remove that character") from None


def count_yaml_rows(text: str) -> int:
    """Counts the rows. Quickly: the items that stand at the margin of the first."""
    first = re.search(r"^ {0,8}-\s", text, re.MULTILINE)
    return f"\n{text}".count(f"\n{first[0]}") if first else 0


class _Builder:
    def __init__(self, text: str, file: str) -> None:
        self._events = yaml.parse(text, Loader=_LOADER)
        self._file = file
        # Each anchor's value, size and height.
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._size = self._aliased_size = self._deepest = 0

    def documents(self) -> list[Any]:
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        built = [self._value(next(self._events), 0) for _ in starts]
        return [document for document in built if document != ""]

    def _place(self, event: Any) -> Place:
        return Place(self._file, event.start_mark.line + 1)

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if depth > MAX_DEPTH:
            raise too_deep(self._place(event))
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:str"):
            cause = f"YAML reads {quote(event.tag)} as a tag"
            raise GateError(
                self._place(event), cause, "Put quotes around text that starts with `!`"
            )
        size_before, deepest_before = self._size, self._deepest
        self._size += _VALUE_SIZE
        self._deepest = depth
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = event.value if event.style or event.tag else Bare(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                value.append(self._value(item, depth + 1))
        else:
            value = self._mapping(event, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - size_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            cause = f"{quote('*' + event.anchor)} names no anchor above it"
            raise GateError(
                self._place(event), cause, "Put quotes around text that starts with `*`"
            )
        value, size, height = self._anchors[event.anchor]
        self._size += size
        self._aliased_size += size
        self._deepest = max(self._deepest, depth + height)
        if depth + height > MAX_DEPTH:
            raise too_deep(self._place(event))
        if self._aliased_size > MAX_ALIASED_SIZE:
            cause = f"aliases expand to more than {MAX_ALIASED_SIZE:,} characters"
            raise GateError(self._place(event), cause, "Use fewer aliases")
        return value

    def _mapping(self, start: Any, depth: int) -> Fields:
        fields = Fields(self._place(start))
        merged: list[Any] = []
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key, value = self._value(event, depth), self._value(next(self._events), depth)
            if not isinstance(key, str):
                remedy = "Put quotes around text that starts with `{`"
                raise GateError(self._place(event), "a key is not text", remedy)
            if key == "<<" and isinstance(key, Bare):
                merged += value if isinstance(value, list) else [value]
            else:
                fields.add(str(key), value, self._place(event))
        for source in merged:
            if not isinstance(source, Fields):
                raise GateError(fields.place, "`<<` must name a mapping", "Point it at one")
            for key in [key for key in source if key not in fields]:
                fields.add(key, source[key], source.place_of(key))
        return fields
