"""What a target is asked, and what it answers."""

from typing import Any

from msgspec import structs

from gate.model.messages import Message, MessageDict, ProviderItem, ToolCall, as_dicts
from gate.model.records import Record
from gate.model.text import digest


class Request(Record):
    """What a target is asked."""

    case: str
    trial: int
    messages: list[Message]
    vars: dict[str, Any] = {}
    turn: int = 1

    @classmethod
    def of(
        cls, case: str, trial: int, messages: list[MessageDict], vars: dict[str, Any] | None = None
    ) -> "Request":
        return cls(case, trial, [Message(message) for message in messages], vars or {})

    def key(self, scope: str) -> str:
        """What its reply is stored under."""
        return digest([scope, structs.replace(self, messages=as_dicts(self.messages))])


class Passage(Record):
    """A text that an application retrieved, to answer from."""

    text: str
    id: str = ""


class Step(Record):
    """What a target said and thought on the way to its reply, before or beside tool calls."""

    text: str = ""
    thinking: str = ""
    # How many of the reply's `tool_calls` it made. The steps take them in order.
    calls: int = 0


class Reply(Record):
    """What a target answered. Usage that it did not report is None, never 0."""

    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    thinking: str = ""
    finish_reason: str | None = None
    refused: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    latency_s: float = 0.0
    model: str | None = None
    system_fingerprint: str | None = None
    # How many of the target's replies this one sums up: more than one after tool calls.
    steps: int = 1
    cached: bool = False
    # What must be sent back with the results of its tool calls.
    provider_items: tuple[ProviderItem, ...] = ()
    # What it retrieved, which is no part of the reply. None if it did not say.
    context: tuple[Passage, ...] | None = None
    # The steps that led to it. `text` and `thinking` are the last step's, which is not among them.
    earlier: tuple[Step, ...] = ()

    @property
    def cut_off(self) -> bool:
        return self.finish_reason in ("length", "max_tokens")


def total(values: list[Any]) -> Any:
    """The sum of reported usage, which is unknown as soon as one part is."""
    return None if not values or None in values else sum(values)
