"""Runs an `Agent` of the OpenAI Agents SDK, and reads its `RunResult`."""

import sys
from functools import cache
from importlib import import_module
from typing import Any

from .answers import Agent, Answer, Seen, Turn, drained, give_results, is_a
from .clients import found_by_tool, step_of_items, usage_of

_HANDLER = "maybe_invoke_function_tool_failure_error_function"
_seen = Seen()


def agent_of(found: Any) -> Agent | None:
    if not is_a(found, "agents.", "Agent"):
        return None

    async def run(turn: Turn) -> Any:
        # After a handoff, the next turn goes to the agent that took over.
        agent, items = turn.state.get("thread", (found, []))
        new = turn.latest if items else turn
        new.require_text_history()
        given = [{"role": each["role"], "content": _content(each)} for each in new.messages]
        result = await import_module("agents").Runner.run(agent, [*items, *given])
        turn.state["thread"] = result.last_agent, result.to_input_list()
        return result

    return run


def read(value: Any, turn: Turn) -> Answer | None:
    if not is_a(value, "agents.", "RunResultBase"):
        return None
    if is_a(value, "agents.", "RunResultStreaming"):
        drained(value.stream_events())
    steps = [step_of_items(response.output) for response in value.raw_responses]
    outputs = [item for item in value.new_items if item.type == "tool_call_output_item"]
    give_results(steps, ((_call_id(item.raw_item), item.output) for item in outputs))
    context = [each for item in outputs for each in found_by_tool(item.output)]
    # A response does not say which model gave it.
    name = getattr(value.last_agent.model, "model", value.last_agent.model)
    for step, response in zip(steps, value.raw_responses, strict=True):
        step.usage, step.model = usage_of(response.usage), name if isinstance(name, str) else None
        searches = (item for item in response.output if item.type == "file_search_call")
        hits = (hit for search in searches for hit in search.results or ())
        context += [{"id": hit.filename, "text": hit.text} for hit in hits]
    # There is none while a tool waits for approval.
    return Answer("" if value.final_output is None else value.final_output, steps, context)


def watch() -> Seen:
    _seen.clear()
    if hasattr(sys.modules.get("agents.tool"), _HANDLER):
        _listen()
    return _seen


@cache
def _listen() -> None:
    """Starts to gather the errors of nested agents. No result or hook shows the exception of an
    agent that is a tool. Only this function does."""
    module = sys.modules["agents.tool"]
    handle = getattr(module, _HANDLER)

    def noting(*arguments: Any, **keywords: Any) -> Any:
        _seen.tool_errors.append(keywords.get("error"))
        return handle(*arguments, **keywords)

    setattr(module, _HANDLER, noting)


def _call_id(item: Any) -> Any:
    return item.get("call_id") if isinstance(item, dict) else getattr(item, "call_id", None)


def _content(message: dict[str, Any]) -> Any:
    content = message["content"]
    return content if isinstance(content, str) else list(map(_part, content))


def _part(part: Any) -> Any:
    match part:
        case {"type": "text", "text": text}:
            return {"type": "input_text", "text": text}
        case {"type": "image_url", "image_url": {"url": url} | url}:
            return {"type": "input_image", "image_url": url, "detail": "auto"}
        case {"type": "file", "file": file}:
            return {"type": "input_file", **file}
    return part
