"""Reads the records of a JSON or JSON Lines file one by one, however large it is."""

import gzip
import io
import json
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import ijson  # type: ignore[import-untyped]
import msgspec

from gate.model.errors import GateError
from gate.model.records import Place
from gate.model.reply_json import repaired
from gate.model.text import encoding_of
from gate.project.files.paths import format_of, shown
from gate.project.files.values import MAX_DEPTH, too_deep

MAX_RECORD_CHARS = 16 * 2**20
# A log may not fit in memory, so its encoding is told from its start.
_SAMPLE_BYTES = 2**20
FORMATS = "Give a Langfuse export, OTLP or chat messages, as JSON or JSON Lines"
# The keys under which exports keep their lists of records.
_LISTS = frozenset(
    ("resourceSpans", "batches", "scopeSpans", "instrumentationLibrarySpans", "spans")
) | {"data", "traces", "observations"}
_Events = Iterator[tuple[str, Any]]


def records_in(path: Path, skipped: Counter[str]) -> Iterator[Any]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as binary:
            encoding = encoding_of(binary.read(_SAMPLE_BYTES))
            binary.seek(0)
            text = io.TextIOWrapper(binary, encoding)
            by_line = _has_lines(text, path)
            text.seek(0)
            for value in _lines(text, path, skipped) if by_line else _Stream(text, path).values():
                yield from _unpacked(value)
    except UnicodeError:
        raise GateError(
            shown(path), "is not text in one known encoding", "Save it as UTF-8"
        ) from None
    except ijson.JSONError as error:
        [detail] = error.args
        words = detail.decode(errors="replace") if isinstance(detail, bytes) else detail
        # The lines after the first quote the file, which may hold personal data.
        cause = f"is not valid JSON ({words.splitlines()[0].rstrip('. ')})"
        raise GateError(shown(path), cause, FORMATS) from None
    except RecursionError:
        raise too_deep(Place(shown(path))) from None
    except (OSError, EOFError, zlib.error) as error:
        cause = f"cannot be read: {getattr(error, 'strerror', None) or error}"
        raise GateError(shown(path), cause, "Check the path and the file") from None


def parsed(text: str) -> Any:
    """Returns the text's JSON value, or None if it is not JSON."""
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        try:
            # Python's own logs may hold NaN.
            return json.loads(repaired(text), parse_constant=lambda _: None)
        except (ValueError, RecursionError):
            return None


def _has_lines(text: TextIO, path: Path) -> bool:
    first = ""
    while not first.strip():
        if not (first := text.readline(MAX_RECORD_CHARS)):
            return True
    if len(first) == MAX_RECORD_CHARS or first.strip() in ("[", "{"):
        return False
    # A log that was rotated may begin in the middle of a line.
    return parsed(first) is not None or format_of(path) in (".jsonl", ".ndjson", ".log")


def _lines(text: TextIO, path: Path, skipped: Counter[str]) -> Iterator[Any]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_RECORD_CHARS), ""), 1):
        if len(line) == MAX_RECORD_CHARS:
            raise _too_large(Place(shown(path), number))
        if (value := parsed(line)) is not None:
            yield value
        elif line.strip():
            skipped["a line is not valid JSON"] += 1


def _unpacked(value: Any) -> Iterator[Any]:
    if isinstance(value, list) and not (value and all(map(_has_role, value))):
        for item in value:
            yield from _unpacked(item)
        return
    if isinstance(value, dict) and (inner := [k for k in value if _holds_records(k, value[k])]):
        for key in inner:
            yield from _unpacked(value.pop(key))
        if not _is_more_than_a_wrapper(value):
            return
    yield value


def _has_role(value: Any) -> bool:
    return isinstance(value, dict) and "role" in value


def _holds_records(key: str, value: Any) -> bool:
    if key == "trace":
        return isinstance(value, dict)
    # A trace from Langfuse's API may list only the ids of its observations.
    return key in _LISTS and isinstance(value, list) and all(isinstance(v, dict) for v in value)


def _is_more_than_a_wrapper(rest: dict[str, Any]) -> bool:
    return not rest.keys().isdisjoint(("input", "messages", "scores", "timestamp", "trace"))


def _too_large(place: Place) -> GateError:
    cause = f"one record has more than the limit of {MAX_RECORD_CHARS:,} characters"
    return GateError(place, cause, FORMATS)


class _Stream:
    """Gives the items of a document's lists of records without ever holding a whole list."""

    def __init__(self, text: TextIO, path: Path) -> None:
        self._text, self._place = text, Place(shown(path))
        self._pending_chars = 0
        self._events: _Events = ijson.basic_parse(self, multiple_values=True, use_float=True)

    def read(self, size: int) -> bytes:
        self._pending_chars += len(chunk := self._text.read(size))
        if self._pending_chars > MAX_RECORD_CHARS:
            raise _too_large(self._place)
        return chunk.encode()

    def values(self) -> Iterator[Any]:
        for event, value in self._events:
            records = self._items(0) if event == "start_array" else self._records(event, value, 0)
            for record in records:
                self._pending_chars = 0
                yield record

    def _items(self, depth: int) -> Iterator[Any]:
        for event, value in self._events:
            if event == "end_array":
                return
            if event.startswith("start") or not depth:
                yield from self._records(event, value, depth + 1)

    def _records(self, event: str, value: Any, depth: int) -> Iterator[Any]:
        if event != "start_map" or depth > MAX_DEPTH:
            yield self._built(event, value, depth)
            return
        rest, wraps = {}, False
        while (key := next(self._events)[1]) is not None:
            event, value = next(self._events)
            if key in _LISTS and event == "start_array":
                wraps = True
                yield from self._items(depth + 1)
            elif key == "trace" and event == "start_map":
                wraps = True
                yield from self._records(event, value, depth + 1)
            else:
                rest[key] = self._built(event, value, depth + 1)
        if not wraps or _is_more_than_a_wrapper(rest):
            yield rest

    def _built(self, event: str, value: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise too_deep(self._place)
        events = self._events
        if event == "start_map":
            mapping = {}
            while (key := next(events)[1]) is not None:
                mapping[key] = self._built(*next(events), depth + 1)
            return mapping
        if event == "start_array":
            items = []
            while (item := next(events))[0] != "end_array":
                items.append(self._built(*item, depth + 1))
            return items
        return value
