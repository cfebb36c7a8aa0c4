"""What a target is asked, and what it answers."""

from typing import Any

from msgspec import structs

from gate.model.errors import RateLimit
from gate.model.messages import Message, MessageDict, ToolCall, by_content, with_bytes
from gate.model.records import Record
from gate.model.text import digest

_CUT_OFF = ("length", "max_tokens", "model_length", "model_context_window_exceeded")


class Request(Record):
    """What a target is asked."""

    case: str
    trial: int
    messages: list[Message]
    vars: dict[str, Any] = {}
    turn: int = 1
    # The same through the turns of one trial, and in no other.
    conversation: str = ""
    # Where among the messages each turn starts, but for the first.
    starts: tuple[int, ...] = ()

    @classmethod
    def of(
        cls, case: str, trial: int, messages: list[MessageDict], vars: dict[str, Any] | None = None
    ) -> "Request":
        return cls(case, trial, [Message(message) for message in messages], vars or {})

    def key(self, scope: str) -> str:
        """Returns what its reply is stored under."""
        return digest(
            [scope, structs.replace(self, messages=self.digested, conversation="", starts=())]
        )

    @property
    def heard(self) -> int:
        """How many of the messages belong to earlier turns."""
        return self.starts[-1] if self.starts else 0

    def earlier_turns(self) -> list["Request"]:
        """Returns the requests of the turns before this one. Each got one message in reply."""
        return [
            structs.replace(
                self, messages=self.messages[: end - 1], turn=at + 1, starts=self.starts[:at]
            )
            for at, end in enumerate(self.starts)
        ]

    @property
    def digested(self) -> list[MessageDict]:
        return [by_content(message.data) for message in self.messages]

    def with_bytes(self) -> "Request":
        """Returns the request with its attachments' content. Raises GateError if an attachment is
        no longer what it was."""
        messages = [Message(with_bytes(each.data), each.original) for each in self.messages]
        return structs.replace(self, messages=messages)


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
    # A target may time itself. If it leaves this at 0, the whole call is timed.
    latency_s: float = 0.0
    model: str | None = None
    system_fingerprint: str | None = None
    # How many of the target's replies this one sums up: more than one after tool calls.
    steps: int = 1
    cached: bool = False
    # The server's own message, which goes back to it in the next request.
    original: Any = None
    # What it retrieved, which is no part of the reply. None if it did not say.
    context: tuple[Passage, ...] | None = None
    # The steps that led to it. `text` and `thinking` are the last step's, which is not among them.
    earlier: tuple[Step, ...] = ()
    # Of the input, those that the provider read from its cache and those that it wrote to it.
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    # Of the output.
    reasoning_tokens: int | None = None
    # Why the provider threw the model's output away, such as a tool call that it could not parse.
    malformed: str = ""
    # Its text with a tag such as `<reasoning>` left in, for the checks that ask for that tag.
    tagged: str = ""
    # An application's calls of models, each with its tokens. For pricing alone, so never stored.
    billed: tuple["Reply", ...] = ()
    # For pacing alone, so never stored.
    rate_limits: tuple[RateLimit, ...] = ()

    @property
    def cut_off(self) -> bool:
        return (self.finish_reason or "").lower() in _CUT_OFF

    @property
    def paused(self) -> bool:
        """Whether the model goes on once it is sent this reply back."""
        return self.finish_reason == "pause_turn" and self.original is not None


def total(values: list[Any]) -> Any:
    """Returns the sum of reported usage, which is unknown as soon as one part is."""
    return None if not values or None in values else sum(values)
