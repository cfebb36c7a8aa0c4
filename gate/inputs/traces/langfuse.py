"""Reads Langfuse's traces, observations and scores, from its pages, its API or its blob export."""

from collections.abc import Mapping
from typing import Any

from msgspec import structs

from gate.inputs.traces.messages import decoded, input_messages, output_messages, texts_in
from gate.inputs.traces.otlp import kind_of, with_attributes
from gate.inputs.traces.ratings import ratings_in, ratings_of
from gate.inputs.traces.spans import KINDS, Kind, Span, as_mapping, first_of, moment, text_of

_TRACE = ("traceId", "trace_id")
_SESSION = ("sessionId", "session_id")
_START = ("startTime", "start_time")
_MARKS_OF_A_TRACE = ("projectId", "project_id", "bookmarked", "htmlPath", "release", "tags")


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
