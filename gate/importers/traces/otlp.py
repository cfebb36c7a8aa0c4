"""Reads a span of OTLP JSON, with the attributes of OpenTelemetry GenAI or OpenInference."""

from collections.abc import Mapping
from typing import Any

from msgspec import structs

from gate.importers.traces.messages import (
    input_messages,
    output_messages,
    ratings_of,
    stop_fault,
    system_message,
    texts_in,
)
from gate.importers.traces.spans import (
    KINDS,
    Kind,
    Rating,
    Said,
    Span,
    as_list,
    as_mapping,
    first_of,
    moment,
    text_of,
)
from gate.model.text import as_text

_KIND_KEYS = (
    "openinference.span.kind",
    "gen_ai.operation.name",
    "langfuse.observation.type",
    "traceloop.span.kind",
    "llm.request.type",
)
_MODEL_KEYS = ("gen_ai.request.model", "llm.model_name", "gen_ai.response.model")
_INPUT_KEYS = (
    "gen_ai.input.messages",
    "input.value",
    "langfuse.observation.input",
    "traceloop.entity.input",
    "gen_ai.prompt",
    "gen_ai.retrieval.query.text",
)
_OUTPUT_KEYS = (
    "gen_ai.output.messages",
    "output.value",
    "langfuse.observation.output",
    "traceloop.entity.output",
    "gen_ai.completion",
)
_MESSAGE_EVENTS = {f"gen_ai.{r}.message": r for r in ("system", "user", "assistant", "tool")}


def is_span(record: Mapping[str, Any]) -> bool:
    return "spanId" in record and "traceId" in record


def attributes_of(record: Mapping[str, Any]) -> dict[str, Any]:
    given = record.get("attributes")
    return dict(given) if isinstance(given, dict) else _pairs(given)


def read_span(record: Mapping[str, Any], attributes: dict[str, Any]) -> Span:
    status = as_mapping(record.get("status"))
    failed = status.get("code") in (2, "STATUS_CODE_ERROR") or "error.type" in attributes
    error = text_of(status, "message") or text_of(attributes, "error.type") or "an error"
    span = Span(
        trace=text_of(record, "traceId"),
        kind=kind_of(attributes),
        id=text_of(record, "spanId"),
        parent=text_of(record, "parentSpanId"),
        name=text_of(record, "name"),
        start=moment(record.get("startTimeUnixNano")) / 1e9,
        error=error if failed else "",
    )
    events = [as_mapping(event) for event in as_list(record.get("events"))]
    from_events, ratings = _read_events(events)
    return structs.replace(with_attributes(span, from_events | attributes), ratings=ratings)


def kind_of(attributes: Mapping[str, Any]) -> Kind:
    if named := text_of(attributes, *_KIND_KEYS):
        return KINDS.get(named.lower(), "step")
    if "gen_ai.tool.name" in attributes:
        return "tool"
    return "model" if first_of(attributes, *_MODEL_KEYS) else "step"


def with_attributes(span: Span, attributes: Mapping[str, Any]) -> Span:
    """Fills in what the span does not have yet."""
    session = span.session or text_of(attributes, "session.id", "gen_ai.conversation.id")
    if span.kind in ("tool", "aside"):
        name = text_of(attributes, "gen_ai.tool.name", "tool.name", "traceloop.entity.name")
        return structs.replace(span, name=name or span.name, session=session)
    is_model, given = span.kind == "model", first_of(attributes, *_INPUT_KEYS)
    # On other spans, OpenInference lists only some of the messages.
    asked = span.input or (
        input_messages(_listed(attributes, "llm.input_messages.", "gen_ai.prompt.", "llm.prompts."))
        if is_model or given is None
        else ()
    )
    asked = asked or input_messages(given)
    if asked and (instructions := attributes.get("gen_ai.system_instructions")):
        asked = (system_message(instructions), *asked)
    answered = span.output if span.kind == "retriever" else span.output or _output(span, attributes)
    stop = stop_fault(first_of(attributes, "gen_ai.response.finish_reasons", "llm.finish_reason"))
    if answered and stop:
        answered = (*answered[:-1], structs.replace(answered[-1], fault=stop))
    return structs.replace(
        span,
        input=asked,
        fields=() if asked else span.fields or tuple(texts_in(given)),
        output=answered,
        session=session,
        model=span.model or text_of(attributes, *_MODEL_KEYS),
    )


def _output(span: Span, attributes: Mapping[str, Any]) -> tuple[Said, ...]:
    if (result := attributes.get("final_result")) is not None:  # Pydantic AI's agents
        return (Said("assistant", as_text(result)),)
    listed = _listed(attributes, "llm.output_messages.", "gen_ai.completion.")
    given = first_of(attributes, *_OUTPUT_KEYS)
    return output_messages(listed, True) or output_messages(given, span.kind == "model")


def _read_events(events: list[dict[str, Any]]) -> tuple[dict[str, Any], tuple[Rating, ...]]:
    """Returns the attributes that say the same as the events, and the ratings among them."""
    attributes: dict[str, Any] = {}
    ratings = []
    for event in events:
        name, body = text_of(event, "name"), attributes_of(event)
        if name in _MESSAGE_EVENTS:
            message = body | {"role": _MESSAGE_EVENTS[name]}
            attributes.setdefault("gen_ai.input.messages", []).append(message)
        elif name == "gen_ai.choice":
            attributes.setdefault("gen_ai.output.messages", [body])
        elif name == "gen_ai.evaluation.result":
            score = first_of(body, "gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label")
            ratings += ratings_of(text_of(body, "gen_ai.evaluation.name"), score)
        elif name.startswith("gen_ai."):
            attributes |= {
                key: as_list(v) if key.endswith(".messages") else v for key, v in body.items()
            }
    return attributes, tuple(ratings)


def _pairs(items: Any) -> dict[str, Any]:
    return {
        str(item.get("key")): _plain(item.get("value"))
        for item in as_list(items)
        if isinstance(item, dict)
    }


def _plain(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if "arrayValue" in value:
        return [_plain(item) for item in as_list(as_mapping(value["arrayValue"]).get("values"))]
    if "kvlistValue" in value:
        return _pairs(as_mapping(value["kvlistValue"]).get("values"))
    return next(iter(value.values()), None)


def _listed(attributes: Mapping[str, Any], *prefixes: str) -> list[Any]:
    """Returns the list that was flattened into keys such as `PREFIX.0.role`."""
    for prefix in prefixes:
        tree: dict[str, Any] = {}
        for key in [key for key in attributes if key.startswith(prefix)]:
            *path, last = key.removeprefix(prefix).split(".")
            branch = tree
            for step in path:
                if not isinstance(branch.get(step), dict):
                    branch[step] = {}
                branch = branch[step]
            branch[last] = attributes[key]
        if numbered := {key: item for key, item in tree.items() if key.isdecimal()}:
            return list(_with_lists(numbered))
    return []


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if tree and all(key.isdecimal() for key in tree):
        return [_with_lists(tree[key]) for key in sorted(tree, key=lambda key: (len(key), key))]
    return {key: _with_lists(item) for key, item in tree.items()}
