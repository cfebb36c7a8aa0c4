"""How to put a turn to whatever an entry names."""

import inspect
from collections.abc import Callable
from typing import Any

from . import langchain, llama_index, openai_agents, pydantic_ai
from .answers import WRITE_A_FUNCTION, Agent, Misfit, Turn
from .origins import is_own, name_of
from .waiting import awaited

_FRAMEWORKS = (langchain, pydantic_ai, openai_agents, llama_index)
# To name one of these is to name its object.
_MAIN_METHODS = ("invoke", "ainvoke", "run", "run_sync", "query", "aquery", "chat", "achat")


def agent_of(found: Any, name: str) -> Agent:
    if agent := _of_framework(found):
        return agent
    if inspect.isroutine(found) and not _parameters(found):
        # It builds the agent: a new one for each call, so that no trial remembers another.
        return lambda turn: _built(awaited(found()))(turn)
    make = function_of(found, name)
    return lambda turn: _call(make(), turn)


def function_of(found: Any, name: str) -> Callable[[], Callable[..., Any]]:
    """What gives the function for a call."""
    if isinstance(found, type) and hasattr(found, "run"):
        # A new instance for each call, so that no trial remembers another.
        found()
        return lambda: found().run
    function = getattr(found, "run", found)
    if isinstance(found, type) or not callable(function):
        raise TypeError(f"{name} is not a function, and has no method run")
    return lambda: function


def _of_framework(found: Any) -> Agent | None:
    if inspect.ismethod(found) and found.__name__ in _MAIN_METHODS:
        found = found.__self__
    # A subclass's own `run` is how its author wants it called.
    if is_own(found) and "run" in vars(type(found)):
        return None
    return next(filter(None, (each.agent_of(found) for each in _FRAMEWORKS)), None)


def _built(found: Any) -> Agent:
    if agent := _of_framework(found):
        return agent
    if not callable(function := getattr(found, "run", found)):
        raise Misfit(f"it takes no input, and its {name_of(found)} is no agent", WRITE_A_FUNCTION)
    return lambda turn: _call(function, turn)


def _call(function: Callable[..., Any], turn: Turn) -> Any:
    # The first parameter takes the input, whatever its name.
    wants_vars = "vars" in _parameters(function)[1:]
    return function(turn.input, **({"vars": turn.vars} if wants_vars else {}))


def _parameters(function: Callable[..., Any]) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except ValueError:  # a built-in
        return ["input"]
