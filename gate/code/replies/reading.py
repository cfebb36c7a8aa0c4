"""From a conversation to the files that a code task judges."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from gate.code.analysis.syntax import Unusable
from gate.code.replies.extraction import edit_file
from gate.code.replies.patches import lay_over
from gate.code.replies.paths import changed_paths, is_writable
from gate.code.task import Task
from gate.model.check import Exchange
from gate.model.trials import REPAIR_OPENING, CheckResult

Files = dict[str, str]
# The files after one reply. Raises Unusable.
Read = Callable[[Files, str], Files]
MAX_READINGS = 4

# A reply that leaves the repository as it is.
NO_CHANGE = "*** Begin Patch\n*** End Patch"


# What the files may be after several replies.
#
# A repair may build on the round before it, send a file's edit anew, or start over, and it seldom
# says which. So each is a reading of it.


class Try(NamedTuple):
    text: str
    is_repair: bool = False


class _State(NamedTuple):
    # The files before the turn's first try, and now.
    start: Files
    files: Files


def readings(
    given: Files, answers: Sequence[Try], read: Read, writable: Collection[str]
) -> list[Files]:
    """Returns what the files may be after these replies, the likeliest first. Raises Unusable if
    the last reply has no code."""
    states, failure = [_State(given, given)], None
    for answer in answers:
        if not answer.is_repair:
            states = [_State(files, files) for _, files in states]
        found, failure = list[_State](), None
        for state in states:
            try:
                for files in _after(state, answer, given, read, writable):
                    found += [new] if (new := _State(state.start, files)) not in found else []
            except Unusable as unusable:
                failure = failure or unusable
        if found:
            # Starting over is never crowded out.
            kept = sorted(found, key=lambda each: each not in (found[0], found[-1]))[:MAX_READINGS]
            states, failure = [each for each in found if each in kept], None
    if failure:
        raise failure
    return [state.files for state in states]


def _after(
    state: _State, answer: Try, given: Files, read: Read, writable: Collection[str]
) -> list[Files]:
    start, files = state
    if answer.is_repair:
        # What should never have been written is taken back by being left out.
        allowed = (path for path in changed_paths(start, files) if is_writable(path, writable))
        files = _taking(allowed, files, start)
    try:
        on_top = read(files, answer.text)
    except Unusable as unusable:
        # A later turn's diff may be against the original too.
        if not (anew := _anew(answer.text, start if answer.is_repair else given, files, read)):
            raise unusable from None
        return anew
    return [on_top, *(_anew(answer.text, start, files, read) if files != start else ())]


def _anew(reply: str, start: Files, files: Files, read: Read) -> list[Files]:
    """Returns the reply laid over the start: with the files that it leaves alone as they are now,
    and without."""
    try:
        alone = read(start, reply)
    except Unusable:
        return []
    return [_taking(changed_paths(start, alone), alone, files), alone]


def _taking(paths: Iterable[str], source: Files, others: Files) -> Files:
    files = dict(others)
    for path in paths:
        if path in source:
            files[path] = source[path]
        else:
            files.pop(path, None)
    return files


def readings_of(task: Task, exchange: Exchange) -> list[Files]:
    """Returns all the files as they may stand after this reply, the likeliest first. Raises
    Unusable."""
    if exchange.reply.cut_off:
        raise Unusable("was cut off by the token limit")
    if exchange.text == NO_CHANGE:
        return [task.given]
    return readings(task.given, list(_answers(exchange)), _reader(task), task.writable)


async def best_of(
    found: list[Files], assess: Callable[[Files], Awaitable[CheckResult]]
) -> CheckResult:
    """Returns the first reading that passes, or else the one that comes nearest."""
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
