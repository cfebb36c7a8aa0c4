"""What every format is read into: the steps of a trace, with only what a case can use."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal

from gate.model.records import Record

# A `trace` is Langfuse's own record above all spans. A `chat` is a row of a log of messages.
# An `aside` works for the application, as a guardrail does, and never talks to the user.
Kind = Literal["trace", "step", "model", "tool", "retriever", "aside", "chat"]
KINDS: dict[str, Kind] = {
    **dict.fromkeys(("generation", "llm", "chat", "generate_content"), "model"),
    **dict.fromkeys(("completion", "text_completion"), "model"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("retriever", "retrieval"), "retriever"),
    **dict.fromkeys(("embedding", "embeddings", "reranker", "guardrail", "evaluator"), "aside"),
}


class LoggedCall(Record):
    name: str
    arguments: dict[str, Any] = {}


class Rating(Record):
    name: str
    value: bool | float | str


class Said(Record):
    """A message. `fault` says that it was cut off, or that it is a tool's error."""

    role: str
    text: str = ""
    calls: tuple[LoggedCall, ...] = ()
    has_media: bool = False
    fault: str = ""
    ratings: tuple[Rating, ...] = ()

    @property
    def is_question(self) -> bool:
        return self.role == "user" and bool(self.text or self.has_media)


class Span(Record):
    trace: str
    kind: Kind
    id: str = ""
    parent: str = ""
    name: str = ""
    start: float = 0
    input: tuple[Said, ...] = ()
    # The texts in an input of no known shape, one of which may be the user's.
    fields: tuple[str, ...] = ()
    output: tuple[Said, ...] = ()
    error: str = ""
    session: str = ""
    model: str = ""
    category: str = ""
    ratings: tuple[Rating, ...] = ()
    # What the record marks as a user's name, address or id, each with its kind.
    details: tuple[tuple[str, str], ...] = ()


def first_of(record: Mapping[str, Any], *keys: str) -> Any:
    for key in keys:
        if (value := record.get(key)) is not None and value != "":
            return value
    return None


def text_of(record: Mapping[str, Any], *keys: str) -> str:
    value = first_of(record, *keys)
    return str(value) if isinstance(value, str | int | float) else ""


def as_mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def moment(value: Any) -> float:
    """Returns a number that puts the times of one export in order, or 0."""
    with suppress(ValueError, TypeError, OverflowError):
        return float(value)
    with suppress(ValueError, TypeError):
        time = datetime.fromisoformat(value)
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return 0
