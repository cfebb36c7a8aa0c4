"""What the model is told of a code task: the files, the form of the reply, and, last, what it
must not do. Tests, oracles and the reference are never part of it."""

import ast
from collections.abc import Iterator
from fnmatch import fnmatchcase

from gate.checks.code.task import Task
from gate.coding.hazards import DOINGS
from gate.coding.syntax import Function, definitions, tree_of
from gate.model.text import fenced, listing, quote

_ALL = 1000


def brief(task: Task, short: bool) -> list[str]:
    """With `short`, a file that may not be edited is cut to its signatures."""
    files = []
    for path, text in task.given.items():
        outlined = short and not any(fnmatchcase(path, each) for each in task.writable)
        if not outlined or (text := _outline(text)):
            language = "python" if path.endswith(".py") else ""
            files.append(f"### {path}\n{fenced(text.rstrip(), language)}")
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


def _outline(source: str) -> str:
    lines = []
    for name, node in definitions(tree_of(source)).items():
        if isinstance(node, Function) and not name.rpartition(".")[2].startswith("_"):
            lines.append(f"def {name}({ast.unparse(node.args)}): ...")
        elif isinstance(node, ast.ClassDef):
            lines.append(f"class {name}: ...")
    return "\n".join(lines)


def _prohibitions(task: Task) -> Iterator[str]:
    if task.writable != ("*",):
        yield f"Do not write any file but {listing(task.writable, _ALL)}."
    sources = ["the standard library", *["the repository"] * bool(task.repository)]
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
