"""Reads the spans of files, each record in the format that its shape shows."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import structs

from gate.inputs.files import shown
from gate.inputs.traces import otlp
from gate.inputs.traces.chats import ChatReader
from gate.inputs.traces.langfuse import read_langfuse
from gate.inputs.traces.messages import decoded
from gate.inputs.traces.people import details_in
from gate.inputs.traces.records import FORMATS, records_in
from gate.inputs.traces.spans import Span, as_list
from gate.inputs.values import too_deep
from gate.model.errors import GateError
from gate.model.records import Place


def spans_in(path: Path, name: str, category_path: str, skipped: Counter[str]) -> Iterator[Span]:
    """`name` is what the cases call the file."""
    chats, found = ChatReader(name), False
    for number, record in enumerate(records_in(path, skipped), 1):
        labelled, span = record, None
        try:
            if isinstance(record, dict) and otlp.is_span(record):
                attributes = otlp.attributes_of(record)
                labelled, span = record | attributes, otlp.read_span(record, attributes)
            elif isinstance(record, dict):
                span = read_langfuse(record)
            span = span or chats.read(record, number)
            details = tuple(dict.fromkeys(details_in(labelled)))
        except RecursionError:
            raise too_deep(Place(f"{shown(path)}, record {number}")) from None
        if span is None:
            skipped["a record is neither a trace nor a chat"] += 1
            continue
        found = True
        if category_path:
            span = structs.replace(span, category=_at(labelled, category_path))
        yield structs.replace(span, details=details)
    if not found:
        raise GateError(shown(path), "holds no traces", FORMATS)


def _at(value: Any, path: str) -> str:
    """The text at a dotted path. Keys may have dots of their own, as attributes do."""
    value = decoded(value)
    if not path:
        first = next(iter(as_list(value)), "")
        return " ".join(str(first).split()) if isinstance(first, str | int | float) else ""
    if isinstance(value, list):
        value = {str(position): item for position, item in enumerate(value)}
    if isinstance(value, Mapping):
        for key in value:
            if f"{path}.".startswith(f"{key}.") and (
                found := _at(value[key], path[len(key) + 1 :])
            ):
                return found
    return ""
