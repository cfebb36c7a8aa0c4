"""What the files may be after several replies.

A repair may build on the round before it, send a file's edit anew, or start over, and it seldom
says which. So each is a reading of it.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from gate.coding.paths import changed_paths, is_writable
from gate.coding.syntax import Unusable

Files = dict[str, str]
# The files after one reply. Raises Unusable.
Read = Callable[[Files, str], Files]
MAX_READINGS = 4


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
    """The likeliest first. Raises Unusable if the last answer has none."""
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
    """The reply laid over the start: with the files that it leaves alone as they are now, and
    without."""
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
