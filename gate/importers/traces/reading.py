"""Reads the spans of files, each record in the format that its shape shows."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import structs

from gate.importers.traces import otlp
from gate.importers.traces.messages import (
    decoded,
    input_messages,
    output_messages,
    ratings_in,
    ratings_of,
    role_of,
    system_message,
    texts_in,
)
from gate.importers.traces.otlp import kind_of, with_attributes
from gate.importers.traces.personal_data import details_in
from gate.importers.traces.records import FORMATS, records_in
from gate.importers.traces.spans import (
    KINDS,
    Kind,
    Span,
    as_list,
    as_mapping,
    first_of,
    moment,
    text_of,
)
from gate.model.errors import GateError
from gate.model.records import Place
from gate.model.text import as_text
from gate.project.files.paths import shown
from gate.project.files.values import too_deep

_CHAT_SESSION = (
    "conversation_id",
    "conversationId",
    "session_id",
    "sessionId",
    "thread_id",
    "chat_id",
)
_TIME = ("timestamp", "created_at", "createdAt", "created", "time")
_MESSAGES = ("messages", "conversation", "conversations", "input")
_REPLY = ("response", "output", "completion", "reply", "choices")

_TRACE = ("traceId", "trace_id")
_SESSION = ("sessionId", "session_id")
_START = ("startTime", "start_time")
_MARKS_OF_A_TRACE = ("projectId", "project_id", "bookmarked", "htmlPath", "release", "tags")


def spans_in(path: Path, name: str, category_path: str, skipped: Counter[str]) -> Iterator[Span]:
    """Yields the spans of a file. `name` is what the cases call the file."""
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
    """Returns the text at a dotted path. Keys may have dots of their own, as attributes do."""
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


# Reads a row of a chat log: a conversation, a request with its response, or one message.


class ChatReader:
    """Reads one file, in which a row with no id is known by its place."""

    def __init__(self, file: str) -> None:
        self._file = file
        # Where the conversation began that rows of one message are part of.
        self._began = 0

    def read(self, record: Any, number: int) -> Span | None:
        row = {"messages": record} if isinstance(record, list) else as_mapping(record)
        if role_of(row):
            return self._one_message(row, number)
        request = as_mapping(decoded(first_of(row, "request", "body"))) or row
        listed = decoded(first_of(request, *_MESSAGES))
        if not (isinstance(listed, list) and any(role_of(as_mapping(each)) for each in listed)):
            return None
        messages = input_messages(listed)
        if system := first_of(request, "system", "instructions"):
            messages = (system_message(system), *messages)
        is_open = not messages or messages[-1].role != "assistant"
        metadata = as_mapping(row.get("metadata"))
        return Span(
            trace=f"{self._file}, row {number}",
            kind="chat",
            start=moment(first_of(row, *_TIME)),
            input=messages + (output_messages(first_of(row, *_REPLY), True) if is_open else ()),
            error=_error(row),
            model=text_of(request, "model") or text_of(row, "model"),
            ratings=ratings_in(row) + ratings_in(metadata),
        )

    def _one_message(self, row: dict[str, Any], number: int) -> Span:
        if role_of(row) == "system" or not self._began:
            self._began = number
        return Span(
            trace=text_of(row, *_CHAT_SESSION) or f"{self._file}, row {self._began}",
            kind="chat",
            start=moment(first_of(row, *_TIME)),
            input=input_messages(row),
            error=_error(row),
            model=text_of(row, "model"),
        )


def _error(row: dict[str, Any]) -> str:
    if error := row.get("error") or as_mapping(row.get("response")).get("error"):
        said = text_of(error, "message") if isinstance(error, dict) else error
        return as_text(said) if said and said is not True else "an error"
    status = text_of(row, "status", "status_code").lower()
    is_code = len(status) == 3 and status.isdecimal() and status >= "400"
    return f"status {status}" if is_code or status in ("error", "failed", "failure") else ""


def read_langfuse(record: Mapping[str, Any]) -> Span | None:
    trace, session = text_of(record, *_TRACE), text_of(record, *_SESSION)
    if trace and "type" in record and not record.keys().isdisjoint(_START):
        return _span(record, trace, KINDS.get(text_of(record, "type").lower(), "step"))
    if (trace or session) and "name" in record and first_of(record, "dataType", "data_type"):
        ratings = tuple(ratings_of(text_of(record, "name"), dict(record)))
        return Span(trace, "aside", session="" if trace else session, ratings=ratings)
    is_trace = "id" in record and "timestamp" in record and "messages" not in record
    if is_trace and not record.keys().isdisjoint(_MARKS_OF_A_TRACE):
        return _span(record, text_of(record, "id"), "trace")
    return None


def _span(record: Mapping[str, Any], trace: str, kind: Kind) -> Span:
    metadata = as_mapping(decoded(record.get("metadata")))
    # What came in as OpenTelemetry keeps its attributes.
    attributes = {} if kind == "trace" else as_mapping(decoded(metadata.get("attributes")))
    kind = kind_of(attributes) if kind == "step" else kind
    failed = text_of(record, "level").upper() == "ERROR"
    span = Span(
        trace=trace,
        kind=kind,
        id="" if kind == "trace" else text_of(record, "id"),
        parent=text_of(record, "parentObservationId", "parent_observation_id"),
        name=text_of(record, "name"),
        start=moment(first_of(record, *_START, "timestamp")),
        error=(text_of(record, "statusMessage", "status_message") or "an error") if failed else "",
        session=text_of(record, *_SESSION),
        model=text_of(record, "model", "provided_model_name", "providedModelName"),
        ratings=ratings_in(record) + ratings_in(metadata),
    )
    if kind not in ("tool", "aside"):
        asked, output = input_messages(record.get("input")), record.get("output")
        span = structs.replace(
            span,
            input=asked,
            fields=() if asked else tuple(texts_in(record.get("input"))),
            output=() if kind == "retriever" else output_messages(output, kind == "model"),
        )
    return with_attributes(span, attributes)
