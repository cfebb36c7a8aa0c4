"""Runs LlamaIndex's query engines, chat engines and agents, and reads their responses."""

import sys
from functools import cache
from importlib import import_module
from typing import Any

from .answers import (
    WRITE_A_FUNCTION,
    Agent,
    Answer,
    Call,
    Misfit,
    Seen,
    Step,
    Turn,
    awaited,
    drained,
    is_a,
)
from .clients import found_by_tool, passage, usage_of

_PACKAGE = "llama_index"
_seen = Seen()


def agent_of(found: Any) -> Agent | None:
    if is_a(found, _PACKAGE, "BaseQueryEngine"):
        return lambda turn: found.query(_text(turn.lone_question()))
    if is_a(found, _PACKAGE, "BaseChatEngine"):
        # A history, even an empty one, replaces what the engine remembers of other trials.
        return lambda turn: found.chat(_text(turn.question), chat_history=_history(turn))
    if not is_a(found, _PACKAGE, "BaseWorkflowAgent", "AgentWorkflow"):
        if is_a(found, "workflows.", "Workflow"):
            raise Misfit("a workflow's own input is not known", WRITE_A_FUNCTION)
        return None

    async def run(turn: Turn) -> Any:
        # The context has the agent whose turn it is. It may drop the memory between runs.
        thread = turn.state.get("thread") or {"chat_history": _history(turn)}
        handler = found.run(user_msg=_text(turn.question), **thread)
        output = await handler
        turn.state["thread"] = {"ctx": handler.ctx, "memory": await handler.ctx.store.get("memory")}
        return output

    return run


def read(value: Any, turn: Turn) -> Answer | None:
    if is_a(value, _PACKAGE, "AgentOutput"):
        return _of_agent(value)
    if is_a(value, _PACKAGE, "ChatResponse", "CompletionResponse"):
        return Answer(_step(value).text, [_step(value)], list(_seen.passages))
    if is_a(value, _PACKAGE, "StreamingResponse", "AsyncStreamingResponse"):
        value = awaited(value.get_response())
    if is_a(value, _PACKAGE, "StreamingAgentChatResponse"):
        pieces = value.async_response_gen() if value.achat_stream else value.response_gen
        reply = "".join(drained(pieces)) or value.response
    elif is_a(value, _PACKAGE, "Response", "PydanticResponse", "AgentChatResponse"):
        reply = "" if value.response is None else value.response
    else:
        return None
    return Answer(reply, context=list(map(passage, value.source_nodes)), billed=list(_seen.steps))


def watch() -> Seen:
    """Starts to gather what the model is asked and answers. A response says nothing of its tokens,
    so they are taken from the library's events."""
    _seen.clear()
    if "llama_index.core" in sys.modules:
        _listen()
    return _seen


@cache
def _listen() -> None:
    base: Any = import_module("llama_index.core.instrumentation.event_handlers").BaseEventHandler
    last: list[Any] = []

    class Listener(base):  # type: ignore[misc]
        def handle(self, event: Any, **_: Any) -> None:
            if event.class_name() == "RetrievalEndEvent":
                _seen.passages += map(passage, event.nodes)
            is_reply = event.class_name() in ("LLMChatEndEvent", "LLMCompletionEndEvent")
            # A chat that is done by a completion, or the reverse, is reported as both.
            if is_reply and event.response and not any(event.response.raw is raw for raw in last):
                last[:] = filter(None, [event.response.raw])
                _seen.steps.append(_step(event.response))

    import_module("llama_index.core.instrumentation").get_dispatcher().add_event_handler(Listener())


def _of_agent(output: Any) -> Answer:
    done = [call for call in output.tool_calls if hasattr(call, "tool_output")]
    _seen.tool_errors += [getattr(call.tool_output, "exception", None) for call in done]
    calls = [Call(c.tool_name, c.tool_kwargs, c.tool_id, c.tool_output.content) for c in done]
    context: list[Any] = []
    for result in (call.tool_output.raw_output for call in done):
        context += found_by_tool(getattr(result, "source_nodes", result))
    steps = _seen.steps_of(calls)
    reply = output.structured_response or output.response.content or ""
    last = _seen.steps[-1] if _seen.steps else Step()
    steps.append(Step(thinking=last.thinking, finish_reason=last.finish_reason, model=last.model))
    return Answer(reply, steps, context or list(_seen.passages), list(_seen.steps))


def _step(response: Any) -> Step:
    raw = response.raw if isinstance(response.raw, dict) else getattr(response.raw, "__dict__", {})
    message = getattr(response, "message", None)
    blocks = getattr(message, "blocks", ())
    choice = (raw.get("choices") or [None])[0]
    return Step(
        (message.content if message else response.text) or "",
        "".join(block.content or "" for block in blocks if block.block_type == "thinking"),
        [
            Call(block.tool_name, block.tool_kwargs, block.tool_call_id)
            for block in blocks
            if block.block_type == "tool_call"
        ],
        usage_of(raw.get("usage") or response.additional_kwargs),
        getattr(choice, "finish_reason", raw.get("stop_reason")),
        raw.get("model"),
    )


def _history(turn: Turn) -> list[Any]:
    turn.require_text_history()
    kind = import_module("llama_index.core.llms").ChatMessage
    return [kind(role=each["role"], content=each["content"]) for each in turn.history]


def _text(question: Any) -> str:
    if not isinstance(question, str):
        raise Misfit("it takes text, but the input has images or files", WRITE_A_FUNCTION)
    return question
