"""What an agent is asked and what it answered, in a form that all frameworks share."""

import json
import sys
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

WRITE_A_FUNCTION = "Point `entry` at a function of the input that calls it and returns its result"
WHAT_TO_RETURN = (
    'Return the reply\'s text, or `{"text": ..., "tool_calls": [...], "context": [...]}`'
)

# The entry's package is the user's own, even where it is installed among the libraries.
own_packages: set[str] = set()

# Single values, whose text says all that there is to them.
_SCALARS = {"Decimal", "Enum", "Fraction", "PurePath", "UUID", "date", "time", "timedelta"}
_NUMPY = {"generic", "ndarray"}


class Misfit(Exception):
    """The gate cannot call this object, or cannot tell the reply in what it returned."""

    def __init__(self, cause: str, remedy: str) -> None:
        self.cause, self.remedy = cause, remedy


@dataclass
class Turn:
    # In the form of OpenAI's chat completions.
    messages: list[dict[str, Any]]
    vars: dict[str, Any]
    session_id: str = ""
    # How many of the messages belong to earlier turns.
    heard: int = 0
    # What the agent keeps from one turn of the session to the next.
    state: dict[str, Any] = field(default_factory=dict)

    @property
    def input(self) -> Any:
        """What a function is given: the text, if there is just one message, or else all of them."""
        is_alone = len(self.messages) == 1 and self.messages[0]["role"] == "user"
        return self.question if is_alone else self.messages

    @property
    def latest(self) -> "Turn":
        """The turn without the earlier ones, for an agent that remembers those."""
        return replace(self, messages=self.messages[self.heard :], heard=0)

    @property
    def question(self) -> Any:
        """What the user asked last. Text, or a list of parts."""
        return self.messages[-1]["content"]

    @property
    def history(self) -> list[dict[str, Any]]:
        return self.messages[:-1]

    def require_text_history(self) -> None:
        for message in self.history:
            if message["role"] == "tool" or not isinstance(message.get("content"), str):
                raise Misfit("it can be given only text in earlier messages", WRITE_A_FUNCTION)

    def lone_question(self) -> Any:
        """Returns the question, for an agent that takes no history. To drop the other messages
        would test something else than the case says."""
        if self.history:
            cause = "it takes one question, but the case has earlier turns or a `system_prompt`"
            raise Misfit(cause, WRITE_A_FUNCTION)
        return self.question


Agent = Callable[[Turn], Any]


@dataclass
class Call:
    name: str
    arguments: Any
    id: str | None = None
    result: Any = None


@dataclass
class Step:
    """One reply of the model."""

    text: str = ""
    thinking: str = ""
    calls: list[Call] = field(default_factory=list)
    # The tokens, as the provider or the framework spells them.
    usage: Any = None
    finish_reason: str | None = None
    model: str | None = None


@dataclass
class Answer:
    # Text, or structured output.
    reply: Any
    steps: list[Step] = field(default_factory=list)
    # Texts or `{id, text}`. None if the framework cannot say.
    context: list[Any] | None = None
    # Every call of a model, where there were more than the steps show.
    billed: list[Step] = field(default_factory=list)

    def as_data(self) -> dict[str, Any]:
        last = (self.steps or self.billed or [Step()])[-1]
        # After a last step that calls a tool, the reply is the tool's.
        is_final = not last.calls or last.text == self.reply
        earlier = self.steps[:-1] if is_final else self.steps
        return {
            "text": self.reply,
            "reasoning": last.thinking if is_final else "",
            "tool_calls": [call for step in self.steps for call in step.calls],
            "earlier": [[step.text, step.thinking, len(step.calls)] for step in earlier],
            "billed": [
                [step.model or last.model, step.usage] for step in self.billed or self.steps
            ],
            "finish_reason": last.finish_reason,
            "model": last.model,
            "context": self.context,
        }


@dataclass
class Seen:
    """What a framework's own hooks showed during one call, beyond what the call returned."""

    steps: list[Step] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    passages: list[Any] = field(default_factory=list)
    tool_errors: list[Any] = field(default_factory=list)

    def clear(self) -> None:
        for each in vars(self).values():
            each.clear()

    def steps_of(self, calls: list[Call]) -> list[Step]:
        """Returns the calls that were made, each beside what the model said as it asked for
        them."""
        waiting, steps = list(calls), []
        for said in self.steps:
            step_calls = []
            for asked in said.calls:
                if made := next((call for call in waiting if call.name == asked.name), None):
                    waiting.remove(made)
                    step_calls.append(made)
            steps += [Step(said.text, said.thinking, step_calls)] if step_calls else []
        # Others were written as text, as a ReAct agent's are, or made by the application.
        return [*steps, Step(calls=waiting)] if waiting else steps


def give_results(steps: list[Step], results: Iterable[tuple[Any, Any]]) -> None:
    """Gives each tool call its result: by id, and in order, since some servers use the same ids in
    every step."""
    waiting = [call for step in steps for call in step.calls]
    for call_id, result in results:
        at = next((at for at, call in enumerate(waiting) if call.id == call_id), None)
        if at is not None:
            waiting.pop(at).result = result


def awaited(value: Any) -> Any:
    while isinstance(value, Awaitable):
        value = _loop().run_until_complete(_result(value))
    return value


def drained(stream: Iterable[Any] | AsyncIterable[Any]) -> list[Any]:
    async def gather(items: AsyncIterable[Any]) -> list[Any]:
        return [item async for item in items]

    return list(awaited(gather(stream)) if isinstance(stream, AsyncIterable) else stream)


async def _result(value: Awaitable[Any]) -> Any:
    return await value


@cache
def _loop() -> Any:
    """Returns the event loop. One loop for all calls, because async clients stay tied to their
    first."""
    import asyncio  # slow to load, and most agents are sync

    return asyncio.new_event_loop()


def is_a(value: Any, package: str, *names: str) -> bool:
    """Whether the value is of one of a library's classes. A user may have a package `agents` with a
    class `Agent` too."""
    return any(
        kind.__name__ in names and kind.__module__.startswith(package) and _is_installed(kind)
        for kind in type(value).__mro__
    )


def is_own(value: Any) -> bool:
    return any(
        (package := kind.__module__.partition(".")[0]) in own_packages
        or not (_is_installed(kind) or package in sys.stdlib_module_names)
        for kind in type(value).__mro__
    )


def name_of(value: Any) -> str:
    kind = type(value)
    return f"`{kind.__module__}.{kind.__qualname__}`".replace("`builtins.", "`")


def _is_installed(kind: type) -> bool:
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    return "site-packages" in file or "dist-packages" in file


# Turns a user's own values into JSON data.


def plain(value: Any) -> Any:
    """Returns JSON data for an object that `json` does not know."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if (fields := fields_of(value)) is not None:
        return fields
    return list(value) if isinstance(value, set | frozenset) else str(value)


def writable(value: Any) -> Any:
    """Returns the value as JSON data. What a tool took or gave is no reason for a crash, whatever
    it is."""
    try:
        return json.loads(json.dumps(value, default=plain))
    except Exception:  # a model's own serialiser can raise anything
        return str(value)


def fields_of(value: Any) -> dict[str, Any] | None:
    """Returns the fields of a mapping, a dataclass, or a model of Pydantic's or msgspec's."""
    if isinstance(value, Mapping):
        return dict(value)
    for attribute in ("model_fields", "__struct_fields__", "__dataclass_fields__"):
        if (names := getattr(type(value), attribute, None)) is not None:
            return {name: getattr(value, name) for name in names}
    return None


def pruned(value: Any, levels: int) -> Any:
    """Returns JSON data down to this many levels, with an ellipsis for the rest."""
    if isinstance(value, str | int | float | None):
        return value
    if not levels:
        return "…"
    if isinstance(value, dict):
        return {key: pruned(item, levels - 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [pruned(item, levels - 1) for item in value]
    return pruned(plain(value), levels)


def require_data(value: Any) -> None:
    """Refuses a value that is no plain data. A library's object holds more than the reply, such as
    the prompt, so it is never graded."""
    waiting, seen = [value], set()
    while waiting:
        item = waiting.pop()
        if isinstance(item, str | int | float | None) or id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, list | tuple | set | frozenset):
            waiting += item
        elif isinstance(item, Mapping):
            waiting += item.values()
        elif is_own(item) and (fields := fields_of(item)) is not None:
            # Pydantic knows how to write a model's values, such as its web addresses.
            is_model = hasattr(item, "model_dump")
            waiting += _records(fields) if is_model else fields.values()
        elif not (_SCALARS | _NUMPY) & _kinds(item):
            what = f"{'an object' if item is value else 'data with an object'} of {name_of(item)}"
            raise Misfit(f"it returned {what}, which the gate does not understand", WHAT_TO_RETURN)


def _kinds(value: Any) -> set[str]:
    return {kind.__name__ for kind in type(value).__mro__}


def _records(fields: dict[str, Any]) -> list[Any]:
    items = (x for each in fields.values() for x in (each if isinstance(each, list) else [each]))
    return [item for item in items if not isinstance(item, Mapping) and fields_of(item)]
