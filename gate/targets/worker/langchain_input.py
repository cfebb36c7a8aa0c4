"""Shapes a turn as the input that a LangChain chain or a LangGraph graph declares."""

from contextlib import suppress
from importlib import import_module
from typing import Any

from .answers import WRITE_A_FUNCTION, Misfit, Turn
from .origins import is_a

REPLY_KEYS = ("answer", "final_answer", "generation", "output", "output_text", "reply", "response")
_QUESTION_KEYS = ("input", "question", "query", "user_input", "user_query", "message")
_HISTORY_KEYS = ("chat_history", "history")


def input_for(runnable: Any, turn: Turn) -> Any:
    schema = _schema(runnable)
    if "anyOf" in schema or schema.get("type") == "array":  # it begins with a chat model
        return _messages(turn.messages)
    # An `AgentExecutor` declares none.
    keys = [key for key in schema.get("properties", ()) if key != "root"]
    keys = keys or ["input"] * is_a(runnable, "langchain", "AgentExecutor")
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
