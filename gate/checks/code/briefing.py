"""What the model is told of a code task: the files, the form of the reply, and, last, what it
must not do. Tests, oracles and the reference are never part of it."""

from collections.abc import Iterator

from gate.checks.code.showing import shown_files
from gate.checks.code.task import Task
from gate.coding.hazards import DOINGS
from gate.model.text import fenced, listing, quote

_ALL = 1000
_MOST_NAMES = 200


def brief(task: Task, short: bool) -> list[str]:
    shown = shown_files(task, short)
    files = [
        f"### {path}\n{fenced(text.rstrip(), 'python' * path.endswith('.py'))}"
        for path, text in shown.texts.items()
    ]
    if shown.outlined:
        files.append(f"The bodies of functions are left out of {listing(shown.outlined, _ALL)}.")
    if shown.left_out and not short:
        files.append(f"There is no room to show {listing(shown.left_out, _MOST_NAMES)}.")
    if task.repository:
        form = (
            "Give each file that you change or add in full, in a fenced block under a line with "
            "its path. Or give one unified diff."
        )
    else:
        name = f", which defines {quote(task.function)}," if task.function else ""
        form = f"Give the whole of {quote(task.file)}{name} in one fenced block of Python."
    return [
        *(["\n\n".join(["## Code", *files])] if files else []),
        f"## Your reply\n{form}",
        "\n- ".join(["## Prohibitions", *_prohibitions(task)]),
    ]


def _prohibitions(task: Task) -> Iterator[str]:
    if task.writable != ("*",):
        yield f"Do not write any file but {listing(task.writable, _ALL)}."
    sources = ["the standard library", *["the repository"] * bool(task.repository)]
    if task.test_command:
        yield "Do not change a test that is there, or the config of the tests. Add no dependency."
    else:
        yield f"Import only from {' and '.join([*sources, *map(quote, task.packages)])}."
    if doings := [doing for hazard, doing in DOINGS.items() if hazard not in task.allow]:
        yield f"Do not {', or '.join(doings)}."
    if task.keep_signatures:
        yield "Do not change the parameters, defaults or annotations of a public function."
    if task.may_change is not None:
        but = f" but {listing(task.may_change, _ALL)}" if task.may_change else ""
        yield f"Do not change any existing definition{but}. You may add new ones."
    if task.keep_input:
        yield "Do not change the arguments that you are given."
    if task.forbid:
        yield f"Do not use {listing(task.forbid, _ALL)}."
    if task.reuse:
        yield "Do not write your own version of a helper that exists."
    yield from task.prohibitions
