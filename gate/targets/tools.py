"""The tools that a model may call, answered from a script or by a Python function."""

from asyncio import timeout
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from gate.model.errors import Crash
from gate.model.messages import ToolCall
from gate.model.options import Document, EntryPoint, Options
from gate.model.target import AnswerTool
from gate.model.text import as_text
from gate.targets.workers import open_workers


class ScriptedResult(Options):
    """What a tool gives for certain arguments."""

    when: dict[str, str]
    """The arguments that a call must have, like `{order: A-17}`. It may have others too, and letter
    case is ignored in the values."""
    result: Any
    """What the model gets back from such a call."""


class Tool(Options):
    """A tool that a model may call. If it has no `results`, `result` or `entry`, a call to it ends
    the turn, so that the call itself can be checked."""

    name: str
    """The name that the model calls it by."""
    description: str = ""
    """Tells the model what the tool is for."""
    parameters: Document | None = None
    """The JSON Schema of its arguments. By default it takes none."""
    results: tuple[ScriptedResult, ...] = ()
    """Scripted answers for certain arguments. The first that fits a call answers it."""
    result: Any = None
    """The answer to every call that no item of `results` fits."""
    entry: EntryPoint | None = None
    """A Python function that answers in place of a script, like `tools.py:search`. It gets the
    call's arguments by name."""

    def __post_init__(self) -> None:
        if self.entry and (self.results or self.result is not None):
            raise ValueError("has both an `entry` and a scripted result. Keep one")

    @property
    def schema(self) -> dict[str, Any]:
        return self.parameters or {"type": "object", "properties": {}}

    def scripted(self, arguments: Mapping[str, Any]) -> str | None:
        given = {name: as_text(value).casefold() for name, value in arguments.items()}
        for each in self.results:
            if all(given.get(name) == value.casefold() for name, value in each.when.items()):
                return as_text(each.result)
        if self.result is not None:
            return as_text(self.result)
        return "Error: nothing was found for these arguments." if self.results else None


@asynccontextmanager
async def open_toolbox(
    tools: tuple[Tool, ...], timeout_s: float, env: Mapping[str, str]
) -> AsyncIterator[AnswerTool]:
    by_name = {tool.name: tool for tool in tools}

    # The model's mistakes go back to it as results, as they would in a real agent.
    async def answer(call: ToolCall) -> str | None:
        if call.name not in by_name:
            return f"Error: there is no tool named {call.name}."
        if not isinstance(call.arguments, dict):
            return "Error: the arguments are not a JSON object."
        if call.name not in workers:
            return by_name[call.name].scripted(call.arguments)
        try:
            async with timeout(timeout_s):
                return as_text(await workers[call.name].call(**call.arguments))
        except TimeoutError:
            return "Error: the tool timed out."
        except Crash as error:
            return f"Error: {error}"

    async with AsyncExitStack() as stack:
        workers = {
            tool.name: await stack.enter_async_context(open_workers(tool.entry, timeout_s, env))
            for tool in tools
            if tool.entry
        }
        yield answer
