"""What a target is asked, and what it answers."""

from typing import Any

from gate.model.messages import Message
from gate.model.records import Record


class Request(Record):
    """What a target is asked."""

    case: str
    trial: int
    messages: list[Message]
    vars: dict[str, Any] = {}
    turn: int = 1


class ToolCall(Record):
    name: str
    # The raw text where the model sent something other than JSON.
    arguments: Any = None
    id: str = ""
    result: str | None = None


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

    @property
    def cut_off(self) -> bool:
        return self.finish_reason in ("length", "max_tokens")


def total(values: list[Any]) -> Any:
    """The sum of reported usage, which is unknown as soon as one part is."""
    return None if not values or None in values else sum(values)
