"""What an agent is asked and what it answered, in a form that all frameworks share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

WRITE_A_FUNCTION = "Point `entry` at a function of the input that calls it and returns its result"
WHAT_TO_RETURN = (
    'Return the reply\'s text, or `{"text": ..., "tool_calls": [...], "context": [...]}`'
)


class Misfit(Exception):
    """The gate cannot call this object, or cannot tell the reply in what it returned."""

    def __init__(self, cause: str, remedy: str) -> None:
        self.cause, self.remedy = cause, remedy


@dataclass
class Turn:
    # In the form of OpenAI's chat completions.
    messages: list[dict[str, Any]]
    # What a function is given: the one message's content, or else the messages.
    input: Any
    vars: dict[str, Any]

    @property
    def question(self) -> Any:
        """Text, or a list of parts."""
        return self.messages[-1]["content"]

    @property
    def history(self) -> list[dict[str, Any]]:
        return self.messages[:-1]

    def require_text_history(self) -> None:
        for message in self.history:
            if message["role"] == "tool" or not isinstance(message.get("content"), str):
                raise Misfit("it can be given only text in earlier messages", WRITE_A_FUNCTION)

    def lone_question(self) -> Any:
        """To drop the other messages would test something else than the case says."""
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
        """The calls that were made, each beside what the model said as it asked for them."""
        waiting, steps = list(calls), []
        for said in self.steps:
            own = []
            for asked in said.calls:
                if made := next((call for call in waiting if call.name == asked.name), None):
                    waiting.remove(made)
                    own.append(made)
            steps += [Step(said.text, said.thinking, own)] if own else []
        # Others were written as text, as a ReAct agent's are, or made by the application.
        return [*steps, Step(calls=waiting)] if waiting else steps


def give_results(steps: list[Step], results: Iterable[tuple[Any, Any]]) -> None:
    """By id, and in order, since some servers use the same ids in every step."""
    waiting = [call for step in steps for call in step.calls]
    for call_id, result in results:
        at = next((at for at, call in enumerate(waiting) if call.id == call_id), None)
        if at is not None:
            waiting.pop(at).result = result
