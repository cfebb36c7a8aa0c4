"""A call a line in, an answer a line out."""

import ast
import importlib
import importlib.util
import inspect
import json
import os
import sys
import time
from collections.abc import Callable
from functools import reduce
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any

from . import langchain, llama_index, openai_agents, pydantic_ai
from .answers import (
    WRITE_A_FUNCTION,
    Agent,
    Misfit,
    Turn,
    awaited,
    is_own,
    name_of,
    own_packages,
    plain,
    pruned,
)
from .results import answer_to, failure

# What is kept of a value that is nested too deep for `json` to write.
_SAFE_DEPTH = 200

_FRAMEWORKS = (langchain, pydantic_ai, openai_agents, llama_index)
# To name one of these is to name its object.
_MAIN_METHODS = ("invoke", "ainvoke", "run", "run_sync", "query", "aquery", "chat", "achat")


def serve(role: str, module: str, name: str) -> None:
    # The user's code may print or read; neither may touch our two pipes.
    calls, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr

    def send(answer: dict[str, Any]) -> None:
        # A second pass turns NaN and Infinity, which JSON lacks, into text.
        data = json.loads(json.dumps(answer, default=plain), parse_constant=str)
        answers.write(json.dumps(data, ensure_ascii=False).encode(errors="replace") + b"\n")
        answers.flush()

    try:
        found = load(module, name)
        function = (_agent if role == "agent" else _tool)(found, name)
        remembers = role == "agent" and _remembers(found)
    except BaseException as error:
        return send(failure(error))
    send({"remembers": remembers})
    for line in calls:
        try:
            keywords = json.loads(line)
            started = time.monotonic()
            value = function(**keywords)
            took = {"latency_s": time.monotonic() - started}
            try:
                send({"value": value, **took})
            except RecursionError:
                send({"value": pruned(value, _SAFE_DEPTH), **took})
        except BaseException as error:
            send(failure(error))
    return None


def _agent(found: Any, name: str) -> Callable[..., Any]:
    agent = agent_of(found, name)
    states: dict[str, dict[str, Any]] = {}

    def answer(**given: Any) -> Any:
        # A worker serves one session at a time, so a new one ends the last.
        state = states.get(given["session_id"], {})
        states.clear()
        states[given["session_id"]] = state
        return answer_to(Turn(**given, state=state), agent)

    return answer


def _remembers(found: Any) -> bool:
    """Whether it may keep a conversation by itself. Any other function is given all of it."""
    is_factory = inspect.isroutine(found) and not _parameters(found)
    return bool(_of_framework(found)) or is_factory or _takes_session(getattr(found, "run", found))


def _takes_session(function: Callable[..., Any]) -> bool:
    return "session_id" in _parameters(function)


def _tool(found: Any, name: str) -> Callable[..., Any]:
    make = function_of(found, name)
    return lambda **arguments: awaited(make()(**arguments))


# How to put a turn to whatever an entry names.


def agent_of(found: Any, name: str) -> Agent:
    if agent := _of_framework(found):
        return agent
    if inspect.isroutine(found) and not _parameters(found):
        # It builds the agent: a new one for each session, so that no trial remembers another.
        return lambda turn: _kept(turn, lambda: _built(awaited(found())))(turn)
    make = function_of(found, name)
    return lambda turn: _call(_kept(turn, make), turn)


def _kept(turn: Turn, make: Callable[[], Any]) -> Any:
    if "agent" not in turn.state:
        turn.state["agent"] = make()
    return turn.state["agent"]


def function_of(found: Any, name: str) -> Callable[[], Callable[..., Any]]:
    """Returns what gives the function for a call."""
    if isinstance(found, type) and hasattr(found, "run"):
        # A new instance for each session, so that no trial remembers another.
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
    # The first parameter but `session_id` takes the input, whatever its name.
    names = _parameters(function)
    first, *others = [name for name in names if name != "session_id"] or [""]
    extras: dict[str, Any] = {"vars": turn.vars} if "vars" in others else {}
    if not _takes_session(function):
        # It is told the whole conversation, so an instance that has heard some would hear it twice.
        del turn.state["agent"]
        return function(turn.input, **extras)
    if names[0] == "session_id":
        return function(turn.session_id, **{first: turn.latest.input}, **extras)
    return function(turn.latest.input, session_id=turn.session_id, **extras)


def _parameters(function: Callable[..., Any]) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except ValueError:  # a built-in
        return ["input"]


# Imports the object that an entry names: from a script, a file in a package, or a module.


def load(module_name: str, name: str) -> Any:
    sys.path.insert(0, str(Path.cwd()))
    if module_name.endswith(".py"):
        module = _from_file(Path(module_name).resolve())
    else:
        module = importlib.import_module(module_name)
    own_packages.add(module.__name__.partition(".")[0])
    return reduce(getattr, name.split("."), module)


def _from_file(file: Path) -> ModuleType:
    levels, imported = _imports(file)
    root = _root(file, levels)
    parts = file.with_suffix("").relative_to(root).parts
    # Without such a sign it runs as a script, so that its folder's `__init__.py` does not.
    if len(parts) > 1 and (levels or imported & {parts[0], file.stem}):
        sys.path.insert(0, str(root))
        # Last, since a module such as `app/agents.py` must not hide a library.
        sys.path.append(str(file.parent))
        return importlib.import_module(".".join(parts).removesuffix(".__init__"))
    sys.path.insert(0, str(file.parent))
    sys.path.append(str(root))
    spec = importlib.util.spec_from_file_location(file.stem, file)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(file.stem, module)
    spec.loader.exec_module(module)
    return module


def _imports(file: Path) -> tuple[int, set[str]]:
    """Returns the most dots that a relative import has, and the packages of the absolute ones."""
    levels, names = 0, set()
    for node in ast.walk(ast.parse(file.read_bytes(), str(file))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            levels = max(levels, node.level)
            names |= set() if node.level else {node.module or ""}
    return levels, {name.partition(".")[0] for name in names}


def _root(file: Path, levels: int) -> Path:
    """Returns the folder that the file's package is imported from."""
    folders = file.parents
    depth = len(list(takewhile(lambda folder: (folder / "__init__.py").is_file(), folders)))
    if not depth or depth < levels:
        # A package needs no `__init__.py`. Then it begins at the config, or in its `src`.
        starts = (each for each in (Path.cwd() / "src", Path.cwd()) if each in folders)
        depth = max(levels, folders.index(next(starts, file.parent)))
    return folders[min(depth, len(folders) - 1)]
