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
    """What a tool gives for arguments that include those in `when`, ignoring letter case."""

    when: dict[str, str]
    result: Any


class Tool(Options):
    """The first fitting item of `results` answers a call, or else `result`; or `entry` does.
    A call to a tool with none of these ends the turn, so that the call itself can be checked."""

    name: str
    description: str = ""
    parameters: Document | None = None
    results: tuple[ScriptedResult, ...] = ()
    result: Any = None
    entry: EntryPoint | None = None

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
