"""Runs an `Agent` of Pydantic AI, and reads its `AgentRunResult`."""

import inspect
from importlib import import_module
from typing import Any

from .answers import (
    WRITE_A_FUNCTION,
    Agent,
    Answer,
    Call,
    Misfit,
    Step,
    Turn,
    awaited,
    give_results,
    is_a,
)
from .clients import found_by_tool, usage_of


def agent_of(found: Any) -> Agent | None:
    if not is_a(found, "pydantic_ai", "AbstractAgent", "Agent"):
        return None

    def run(turn: Turn) -> Any:
        question, deps = turn.question, _deps(found, turn)
        prompt = question if isinstance(question, str) else list(map(_part, question))
        if thread := turn.state.get("thread"):
            history = [*thread, *_messages(turn.latest)]
        else:
            history = _history(found, turn, deps, prompt) if turn.history else []
        result = awaited(found.run(prompt, message_history=history or None, deps=deps))
        turn.state["thread"] = result.all_messages()
        return result

    return run


def read(value: Any, turn: Turn) -> Answer | None:
    if not is_a(value, "pydantic_ai", "AgentRunResult"):
        return None
    messages = value.new_messages()
    results = [
        (part.tool_call_id, part.content)
        for message in messages
        for part in message.parts
        if part.part_kind in ("tool-return", "builtin-tool-return", "retry-prompt")
    ]
    # Structured output comes as a call of this tool, which is not one of the agent's.
    output_tool = getattr(value, "_output_tool_name", None)
    steps = [_step(each, output_tool) for each in messages if each.kind == "response"]
    give_results(steps, results)
    context = [each for step in steps for call in step.calls for each in found_by_tool(call.result)]
    is_paused = is_a(value.output, "pydantic_ai", "DeferredToolRequests")
    answer = Answer(steps[-1].text if is_paused else value.output, steps, context)
    # The run's usage has that of the agents which its tools ran, too.
    usage = value.usage() if inspect.ismethod(value.usage) else value.usage
    answer.billed = [Step(usage=usage_of(usage))]
    return answer


def _step(response: Any, output_tool: str | None) -> Step:
    def parts(*kinds: str) -> list[Any]:
        return [part for part in response.parts if part.part_kind in kinds]

    return Step(
        "".join(part.content for part in parts("text")),
        "".join(part.content for part in parts("thinking")),
        [
            Call(part.tool_name, part.args or {}, part.tool_call_id)
            for part in parts("tool-call", "builtin-tool-call")
            if part.tool_name != output_tool
        ],
        finish_reason=getattr(response, "finish_reason", None),
        model=response.model_name,
    )


def _deps(agent: Any, turn: Turn) -> Any:
    if (kind := agent.deps_type) in (object, type(None)):
        return None
    try:
        return import_module("pydantic").TypeAdapter(kind).validate_python(turn.vars)
    except Exception:  # the type may be one that Pydantic cannot make at all
        name = getattr(kind, "__name__", kind)
        cause = f"its `deps` cannot be made from the case's `vars`, as a `{name}`"
        raise Misfit(cause, WRITE_A_FUNCTION) from None


def _history(agent: Any, turn: Turn, deps: Any, prompt: Any) -> list[Any]:
    """Returns the earlier messages in the framework's form. Given a history, the agent expects to
    find its own system prompt at the start of it."""
    if not hasattr(agent, "system_prompt_parts"):
        raise Misfit("this version of Pydantic AI cannot be given earlier turns", WRITE_A_FUNCTION)
    kinds = import_module("pydantic_ai.messages")
    system_parts = awaited(agent.system_prompt_parts(deps=deps, prompt=prompt))
    return [*([kinds.ModelRequest(system_parts)] if system_parts else []), *_messages(turn)]


def _messages(turn: Turn) -> list[Any]:
    """Returns the messages before the question, in the framework's form."""
    turn.require_text_history()
    kinds, history = import_module("pydantic_ai.messages"), []
    for message in turn.history:
        if message["role"] == "assistant":
            history.append(kinds.ModelResponse([kinds.TextPart(message["content"])]))
        else:
            kind = kinds.UserPromptPart if message["role"] == "user" else kinds.SystemPromptPart
            history.append(kinds.ModelRequest([kind(message["content"])]))
    return history


def _part(part: Any) -> Any:
    kinds = import_module("pydantic_ai.messages")
    match part:
        case {"type": "text", "text": text}:
            return text
        case {"image_url": {"url": str(url)} | str(url)} | {"file": {"file_data": str(url)}}:
            is_inline = url.startswith("data:")
            return kinds.BinaryContent.from_data_uri(url) if is_inline else kinds.ImageUrl(url)
    raise Misfit("the input has a part that it cannot be given", WRITE_A_FUNCTION)
