"""The program that hosts a user's Python object: a call a line in, an answer a line out.

It uses the standard library alone, so that the user's packages are free to differ from ours.
"""

import importlib
import importlib.util
import json
import os
import sys
import traceback
from collections.abc import Awaitable, Callable
from functools import reduce
from pathlib import Path
from typing import Any

# Exceptions by which the usual HTTP and model clients report a service that is down or busy.
_OUTAGES = {
    "APIConnectionError",
    "ClientConnectionError",
    "ConnectionError",
    "RateLimitError",
    "Timeout",
    "TimeoutError",
    "TransportError",
    "gaierror",
}
# What is kept of a value that is nested too deep for `json` to write.
_SAFE_DEPTH = 200


def load(module_name: str, name: str) -> Callable[..., Any]:
    sys.path.insert(0, str(Path.cwd()))
    if module_name.endswith(".py"):
        file = Path(module_name).resolve()
        sys.path.insert(0, str(file.parent))
        spec = importlib.util.spec_from_file_location(file.stem, file)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(file.stem, module)
        spec.loader.exec_module(module)
    else:
        module = importlib.import_module(module_name)
    found: Any = reduce(getattr, name.split("."), module)
    if isinstance(found, type) and hasattr(found, "run"):
        # A new instance for each call, so that no trial remembers another.
        found()
        return lambda *arguments, **keywords: found().run(*arguments, **keywords)
    function: Callable[..., Any] = getattr(found, "run", found)
    if isinstance(found, type) or not callable(function):
        raise TypeError(f"{name} is not a function, and has no method run")
    return function


def plain(value: Any) -> Any:
    """JSON data for an object that `json` does not know."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if names := getattr(value, "__struct_fields__", getattr(value, "__dataclass_fields__", None)):
        return {name: getattr(value, name) for name in names}
    return list(value) if isinstance(value, set) else str(value)


def pruned(value: Any, levels: int) -> Any:
    """JSON data down to this many levels, with an ellipsis for the rest."""
    if isinstance(value, str | int | float | None):
        return value
    if not levels:
        return "…"
    if isinstance(value, dict):
        return {key: pruned(item, levels - 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [pruned(item, levels - 1) for item in value]
    return pruned(plain(value), levels)


def is_outage(error: BaseException | None) -> bool:
    for _ in range(10):
        if error is None:
            break
        response = getattr(error, "response", None)
        status = getattr(error, "status_code", getattr(response, "status_code", None))
        if isinstance(status, int) and (status in (408, 429) or status >= 500):
            return True
        if _OUTAGES & {kind.__name__ for kind in type(error).__mro__}:
            return True
        error = error.__cause__ or error.__context__
    return False


def failure(error: BaseException) -> dict[str, Any]:
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__
    ]
    own = [frame for frame in frames if frame.filename.startswith(str(Path.cwd()))]
    place = f" ({Path(own[-1].filename).name}:{own[-1].lineno})" if own else ""
    return {"error": f"{type(error).__name__}: {error}{place}", "outage": is_outage(error)}


def main() -> None:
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
        function = load(*sys.argv[1:3])
    except BaseException as error:
        return send(failure(error))
    send({})
    loop = None
    for line in calls:
        try:
            arguments, keywords = json.loads(line)
            value = function(*arguments, **keywords)
            if isinstance(value, Awaitable):
                # One loop for all calls, because async clients stay tied to their first.
                loop = loop or importlib.import_module("asyncio").new_event_loop()
                value = loop.run_until_complete(value)
            try:
                send({"value": value})
            except RecursionError:
                send({"value": pruned(value, _SAFE_DEPTH)})
        except BaseException as error:
            send(failure(error))
    return None


if __name__ == "__main__":
    main()
