"""A call a line in, an answer a line out."""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from .answers import Turn
from .calling import agent_of, function_of
from .failures import failure
from .loading import load
from .plain import plain, pruned
from .results import answer_to
from .waiting import awaited

# What is kept of a value that is nested too deep for `json` to write.
_SAFE_DEPTH = 200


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
        function = (_agent if role == "agent" else _tool)(load(module, name), name)
    except BaseException as error:
        return send(failure(error))
    send({})
    for line in calls:
        try:
            arguments, keywords = json.loads(line)
            started = time.monotonic()
            value = function(*arguments, **keywords)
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
    return lambda **turn: answer_to(Turn(**turn), agent)


def _tool(found: Any, name: str) -> Callable[..., Any]:
    make = function_of(found, name)
    return lambda **arguments: awaited(make()(**arguments))
