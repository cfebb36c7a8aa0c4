"""Runs LangChain's runnables and LangGraph's graphs, and reads their messages and states."""

import os
import sys
from collections.abc import Collection
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import Any

from .answers import (
    WHAT_TO_RETURN,
    WRITE_A_FUNCTION,
    Agent,
    Answer,
    Call,
    Misfit,
    Seen,
    Step,
    Turn,
    awaited,
    fields_of,
    give_results,
    is_a,
    is_own,
)
from .clients import are_documents, found_by_tool, passage

# These may hold a step's result instead, so a state's last message goes before them.
_VAGUE_KEYS = ("result", "text")
_CONTEXT_KEYS = ("context", "source_documents", "documents", "docs")
_seen = Seen()

REPLY_KEYS = ("answer", "final_answer", "generation", "output", "output_text", "reply", "response")
_QUESTION_KEYS = ("input", "question", "query", "user_input", "user_query", "message")
_HISTORY_KEYS = ("chat_history", "history")


def agent_of(found: Any) -> Agent | None:
    if not is_a(found, "langchain", "Runnable"):
        return None
    inner = getattr(found, "bound", found)
    has_state = is_a(inner, "langgraph", "Pregel") or is_a(inner, "langchain", "Chain")

    # A graph leaves out what no node wrote, which may be the reply.
    channels = getattr(inner, "output_channels", ())
    unwritten = dict.fromkeys(() if isinstance(channels, str) else channels)

    def run(turn: Turn) -> Answer:
        given, name = _input_and_thread(found, turn)
        output = _invoke(found, given, name)
        if isinstance(output, dict) and is_a(inner, "langgraph", "Pregel"):
            turn.state["thread"] = output.get("messages")
        keys = given.keys() if isinstance(given, dict) else set()
        if isinstance(output, dict):
            # A parser's JSON is the reply as a whole. A state has the input or the sources too.
            has_input = any(_is_question(value, turn) for value in output.values())
            is_state = has_state or (has_input and bool(keys) and keys <= output.keys())
            if is_state or (_replies(output) and (has_input or "context" in output)):
                return _of_state(unwritten | output, turn, keys)
        return read(output, turn) or _watched("" if output is None else output)

    return run


def _input_and_thread(runnable: Any, turn: Turn) -> tuple[Any, str]:
    """Returns the input, and the name for a checkpointer or a message store."""
    has_store = is_a(runnable, "langchain", "RunnableWithMessageHistory")
    if has_store or getattr(runnable, "checkpointer", None):
        given = input_for(runnable, turn.latest)
        # A graph that has a key for the history expects to be given it.
        if (
            has_store
            or not isinstance(given, dict)
            or "messages" in given
            or given.keys().isdisjoint(_HISTORY_KEYS)
        ):
            return given, turn.session_id
    given = input_for(runnable, turn)
    if (thread := turn.state.get("thread")) and isinstance(given, dict) and "messages" in given:
        given["messages"] = [*thread, *_messages(turn.latest.messages)]
    return given, os.urandom(16).hex()


def _invoke(runnable: Any, given: Any, name: str) -> Any:
    config = {"configurable": {"thread_id": name, "session_id": name}}
    # Async can run sync nodes and tools too, but not a checkpointer such as SQLite's.
    saver = type(getattr(runnable, "checkpointer", None)).__name__
    is_sync = saver.endswith("Saver") and not saver.startswith(("Async", "InMemory", "Memory"))
    return awaited((runnable.invoke if is_sync else runnable.ainvoke)(given, config))


def read(value: Any, turn: Turn) -> Answer | None:
    if _is_message(value):
        said = _of_messages([value], turn)
        return _watched(said.reply, said.steps)
    if _are_messages(value):
        return _of_state({"messages": value}, turn)
    fields = (fields_of(value) if isinstance(value, dict) or is_own(value) else None) or {}
    if any(_is_message(x) or _are_messages(x) or are_documents(x) for x in fields.values()):
        # A function that says what its `text` is has the last word.
        has_text = isinstance(fields.get("text"), str) and not _is_question(fields["text"], turn)
        return _of_state(({"reply": fields["text"]} if has_text else {}) | fields, turn)
    return None


def is_chunk(value: Any) -> bool:
    return is_a(value, "langchain", "AIMessageChunk")


def _of_state(state: dict[str, Any], turn: Turn, given: Collection[str] = ()) -> Answer:
    messages = import_module("langchain_core.messages").convert_to_messages(
        state.get("messages") or ()
    )
    said = _of_messages(messages, turn)
    fields = {
        key: value
        for key, value in state.items()
        if key not in given and (key in REPLY_KEYS or not _is_question(value, turn))
    }
    reply = _reply_in(fields, said, "messages" in state)
    reply = _text(reply) if _is_message(reply) else reply
    if "structured_response" in fields:
        # It comes as a call of a tool of this name, which is not one of the agent's.
        for step in said.steps:
            step.calls = [call for call in step.calls if call.name != type(reply).__name__]
    answer = _watched(reply, said.steps)
    answer.context = _context_in(state) or said.context or answer.context
    return answer


def _reply_in(state: dict[str, Any], said: Answer, has_messages: bool) -> Any:
    if state.get("structured_response") is not None:
        return state["structured_response"]
    if not (found := _replies(state)):
        if said.steps:
            return said.reply
        if state.keys() & REPLY_KEYS:
            return ""
        vague = [state[key] for key in _VAGUE_KEYS if state.get(key) is not None]
        others = [v for k, v in state.items() if k not in _CONTEXT_KEYS and isinstance(v, str)]
        found = vague or others or ([""] if has_messages else [])
    if found and all(each == found[0] for each in found):
        return found[0]
    keys = ", ".join(f"`{key}`" for key in state) or "only its input"
    raise Misfit(f"it is not clear what the reply is in a state with {keys}", WHAT_TO_RETURN)


def _is_question(value: Any, turn: Turn) -> bool:
    return isinstance(value, str) and value == turn.question


def _replies(state: dict[str, Any]) -> list[Any]:
    return [state[key] for key in REPLY_KEYS if state.get(key) not in (None, "")]


def _context_in(state: dict[str, Any]) -> list[Any]:
    """Returns the retrieved passages in a graph's state. The state's own goes before what a
    retriever gave, some of which may have been dropped."""
    named = [state[key] for key in _CONTEXT_KEYS if state.get(key)]
    for value in (*named, *state.values()):
        if are_documents(value):
            return list(map(passage, value))
    if _seen.passages or not named:
        return []
    return [named[0]] if isinstance(named[0], str) else found_by_tool(named[0])


def _of_messages(messages: list[Any], turn: Turn) -> Answer:
    """Returns the answer in the messages that follow the question. A graph may add questions of its
    own."""
    asked = [at for at, each in enumerate(messages) if each.type == "human"]
    ours = [at for at in asked if messages[at].content == turn.question]
    new = messages[(ours or asked or [-1])[-1] + 1 :]
    results = [each for each in new if each.type == "tool"]
    steps = [_step(each) for each in new if is_a(each, "langchain", "AIMessage")]
    give_results(steps, ((each.tool_call_id, _text(each)) for each in results))
    context = [each for result in results for each in found_by_tool(result.artifact)]
    # A tool with `return_direct` has the last word.
    is_direct = bool(steps) and new[-1].type == "tool"
    return Answer(_text(new[-1]) if is_direct else steps[-1].text if steps else "", steps, context)


def _watched(reply: Any, steps: list[Step] | None = None) -> Answer:
    """Returns the answer, with what the callbacks showed, which a chain that ends in text does not
    return."""
    steps = steps or [Step()]
    if _seen.calls and not any(step.calls for step in steps):
        steps = [*_seen.steps_of(_seen.calls), *steps]
    if _seen.steps and steps[-1] == Step():
        steps[-1] = Step(finish_reason=_seen.steps[-1].finish_reason, model=_seen.steps[-1].model)
    return Answer(reply, steps, list(_seen.passages), list(_seen.steps))


def _step(message: Any) -> Step:
    usage, details = message.usage_metadata or {}, message.response_metadata
    blocks = getattr(message, "content_blocks", ())
    calls = [*message.tool_calls, *message.invalid_tool_calls]
    is_cut = details.get("incomplete_details") == {"reason": "max_output_tokens"}
    reason = details.get("finish_reason") or details.get("stop_reason") or ""
    return Step(
        _text(message) or message.additional_kwargs.get("refusal") or "",
        "".join(each.get("reasoning", "") for each in blocks if each["type"] == "reasoning"),
        [Call(call["name"], call["args"], call["id"]) for call in calls],
        usage,
        "length" if is_cut else reason.lower() or None,
        details.get("model_name"),
    )


def _text(message: Any) -> str:
    parts = message.content if isinstance(message.content, list) else [message.content]
    return "".join(
        part if isinstance(part, str) else part.get("text", "")
        for part in parts
        if isinstance(part, str) or part.get("type") == "text"
    )


def _is_message(value: Any) -> bool:
    return is_a(value, "langchain", "BaseMessage")


def _are_messages(value: Any) -> bool:
    return isinstance(value, list) and any(map(_is_message, value))


def watch() -> Seen:
    _seen.clear()
    if "langchain_core" in sys.modules:
        _listen()
    return _seen


@cache
def _listen() -> None:
    base: Any = import_module("langchain_core.callbacks").BaseCallbackHandler
    retrievals: set[Any] = set()
    calls: dict[Any, Call] = {}

    class Listener(base):  # type: ignore[misc]
        run_inline = True

        def on_llm_end(self, response: Any, **_: Any) -> None:
            for first, *_others in filter(None, response.generations):
                _seen.steps.append(_step(first.message) if hasattr(first, "message") else Step())

        def on_retriever_start(self, *_: Any, run_id: Any, **__: Any) -> None:
            retrievals.add(run_id)

        def on_retriever_end(
            self, found: Any, *, run_id: Any, parent_run_id: Any, **_: Any
        ) -> None:
            retrievals.discard(run_id)
            # A retriever that wraps another, to rerank or filter, has the say.
            if parent_run_id not in retrievals:
                _seen.passages += map(passage, found)

        def on_tool_start(self, tool: Any, text: str, *, run_id: Any, **details: Any) -> None:
            calls[run_id] = Call(tool["name"], details.get("inputs") or text)
            _seen.calls.append(calls[run_id])

        def on_tool_end(self, output: Any, *, run_id: Any, **_: Any) -> None:
            calls.pop(run_id).result = _text(output) if _is_message(output) else output

        def on_tool_error(self, error: BaseException, *, run_id: Any, **_: Any) -> None:
            del calls[run_id]
            _seen.tool_errors.append(error)

    # As a default, it holds in every thread and task.
    listener = ContextVar("gate", default=Listener())  # noqa: B039
    import_module("langchain_core.tracers.context").register_configure_hook(listener, True)


# Shapes a turn as the input that a LangChain chain or a LangGraph graph declares.


def input_for(runnable: Any, turn: Turn) -> Any:
    schema = _schema(runnable)
    if "anyOf" in schema or schema.get("type") == "array":  # it begins with a chat model
        return _messages(turn.messages)
    # An `AgentExecutor` declares none.
    keys = [key for key in schema.get("properties", ()) if key != "root"]
    keys = keys or (["input"] if is_a(runnable, "langchain", "AgentExecutor") else [])
    if not keys:
        return turn.lone_question()
    # A chain may pass on to its prompts more than it declares.
    known = {*keys, *_prompt_variables(runnable)}
    if is_a(runnable, "langgraph", "Pregel"):
        # A state has a place for the reply, which a case's own `answer` must not fill.
        known, keys = known.difference(REPLY_KEYS), [key for key in keys if key not in REPLY_KEYS]
    given = {name: value for name, value in turn.vars.items() if name in known}
    history_key = next((key for key in _HISTORY_KEYS if key in known), None)
    free = [key for key in keys if key not in given and key != history_key]
    question_key = next((key for key in _QUESTION_KEYS if key in free), None)
    if history_key:
        given.setdefault(history_key, _messages(turn.history))
    if "messages" in keys:
        given["messages"] = _messages(turn.messages)
    elif not history_key:
        turn.lone_question()
    if question_key or ("messages" not in keys and len(free) == 1):
        given[question_key or free[0]] = turn.question
    elif "messages" not in keys and turn.question not in given.values():
        names = ", ".join(f"`{key}`" for key in keys)
        remedy = f"{WRITE_A_FUNCTION}, or give the others as the case's `vars`"
        raise Misfit(f"it takes {names}, and it is not clear which is the input", remedy)
    return given


def _schema(runnable: Any) -> dict[str, Any]:
    try:
        return dict(runnable.get_input_jsonschema())
    except Exception:  # a state may hold types that have no JSON Schema
        return {"properties": getattr(getattr(runnable, "builder", None), "channels", ())}


def _prompt_variables(runnable: Any) -> list[str]:
    # Those of an `AgentExecutor` are its agent's. Some runnables cannot list theirs.
    with suppress(Exception):
        prompts = getattr(getattr(runnable, "agent", None), "runnable", runnable).get_prompts()
        return [name for p in prompts for name in (*p.input_variables, *p.optional_variables)]
    return []


def _messages(messages: list[Any]) -> Any:
    return import_module("langchain_core.messages").convert_to_messages(messages)
