"""From a conversation to the files that a code task judges."""

import re
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from gate.checks.code.task import Task
from gate.coding.extraction import edit_file
from gate.coding.patches import lay_over
from gate.coding.rounds import Files, Read, Try, readings
from gate.coding.syntax import Unusable
from gate.model.check import Exchange
from gate.model.trials import REPAIR_OPENING, CheckResult

# A reply that leaves the repository as it is.
NO_CHANGE = "*** Begin Patch\n*** End Patch"


def readings_of(task: Task, exchange: Exchange) -> list[Files]:
    """All the files as they may stand after this reply, the likeliest first. Raises Unusable."""
    if exchange.reply.cut_off:
        raise Unusable("was cut off by the token limit")
    if exchange.text == NO_CHANGE:
        return [task.given]
    return readings(task.given, list(_answers(exchange)), _reader(task), task.writable)


async def best_of(
    found: list[Files], assess: Callable[[Files], Awaitable[CheckResult]]
) -> CheckResult:
    """The first reading that passes, or else the one that comes nearest."""
    results = []
    for files in found:
        if (result := await assess(files)).status != "fail":
            return result
        results.append(result)
    return max(results, key=lambda r: (r.score or 0, sum(part.passed for part in r.parts.values())))


def _answers(exchange: Exchange) -> Iterator[Try]:
    is_repair = False
    for message in exchange.messages:
        content = message["content"]
        if message["role"] == "user":
            is_repair = isinstance(content, str) and content.startswith(REPAIR_OPENING)
        elif message["role"] == "assistant" and isinstance(content, str):
            yield Try(content, is_repair)
    yield Try(exchange.text, is_repair)


def _reader(task: Task) -> Read:
    if task.repository:
        sole = task.editable[0] if len(task.editable) == 1 and "*" not in task.editable[0] else None
        return partial(lay_over, sole_path=sole, writable=task.writable)
    in_tests = (word for script in task.scripts for word in re.findall(r"\w+", script.text))
    wanted = {task.function} if task.function else set(in_tests)
    stub = task.starter.text if task.starter and task.plain else ""
    return partial(edit_file, path=task.file, wanted=wanted, stub=stub)
