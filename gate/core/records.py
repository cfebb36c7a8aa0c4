"""The frozen records of a run: what was asked, what came back and how it was graded."""

from typing import Any, Literal, dataclass_transform

from msgspec import Struct

Message = dict[str, Any]
Status = Literal["pass", "fail", "error"]
WORST_FIRST: tuple[Status, ...] = ("fail", "error", "pass")


@dataclass_transform(frozen_default=True)
class Record(Struct, frozen=True, omit_defaults=True):
    """Immutable data that is saved as JSON without its defaults."""


class Place(Record):
    """Where in a user's file something stands."""

    file: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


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


class Part(Record):
    """One of several things that a check looks at. Scorecards weigh parts by their names."""

    passed: bool
    reason: str = ""
    # From 0 to 1. Without one, a pass counts as 1 and a failure as 0.
    score: float | None = None
    # What usually helps against a failure of this kind.
    hint: str = ""


class CheckResult(Record):
    status: Status
    reason: str = ""
    score: float | None = None
    # What the model may be told in a repair round. It never gives an answer away.
    feedback: str = ""
    parts: dict[str, Part] = {}
    # What the check took from the reply, by path.
    files: dict[str, str] = {}


class Round(Record):
    """One request, the reply to it and the reply's checks."""

    messages: list[Message]
    reply: Reply | None = None
    checks: tuple[CheckResult, ...] = ()
    # Whether it answers feedback on the round before.
    repair: bool = False

    @property
    def parts(self) -> dict[str, Part]:
        return {name: part for check in self.checks for name, part in check.parts.items()}


class Trial(Record):
    """One independent attempt at a case."""

    case: str
    number: int
    # Digests of the target and the case, so that a saved trial is never taken for another's.
    key: str
    status: Status
    reason: str = ""
    rounds: tuple[Round, ...] = ()
    crashed: bool = False
    id: str = ""
    # Whether its case allows repair rounds.
    repairable: bool = False

    @property
    def case_digest(self) -> str:
        return self.key.partition(":")[2]

    @property
    def repairs(self) -> int:
        return sum(round_.repair for round_ in self.rounds)

    @property
    def replies(self) -> list[Reply]:
        return [round_.reply for round_ in self.rounds if round_.reply]

    @property
    def cached(self) -> bool:
        return any(reply.cached for reply in self.replies)


class Request(Record):
    """What a target is asked."""

    case: str
    trial: int
    messages: list[Message]
    vars: dict[str, Any] = {}
    turn: int = 1


def total(values: list[Any]) -> Any:
    """The sum of reported usage, which is unknown as soon as one part is."""
    return None if not values or None in values else sum(values)
