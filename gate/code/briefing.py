"""What the model is told of a code task: the files, the form of the reply, and, last, what it
must not do. Tests, oracles and the reference are never part of it."""

import ast
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from posixpath import commonpath
from typing import NamedTuple

from gate.code.analysis.hazards import DOINGS
from gate.code.analysis.syntax import Function, tree_of
from gate.code.layout import is_test
from gate.code.task import Task
from gate.model.text import fenced, listing, quote

_ALL = 1000
_MOST_NAMES = 200

# About 100,000 tokens. The editable files are sent even if they alone are more.
MAX_SHOWN_CHARS = 400_000


def brief(task: Task, short: bool) -> list[str]:
    shown = shown_files(task, short)
    files = [
        f"### {path}\n{fenced(text.rstrip(), 'python' if path.endswith('.py') else '')}"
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
    sources = ["the standard library", *(["the repository"] if task.repository else [])]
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


# Which of a task's files the model gets, in full or as an outline.


class Shown(NamedTuple):
    # By path, in the repository's order.
    texts: dict[str, str]
    outlined: list[str]
    left_out: list[str]


def shown_files(task: Task, short: bool) -> Shown:
    """Returns the files as the model gets them. With `short`, a file that may not be edited is
    outlined. So is one that there is no room for, and those that have least to do with the editable
    ones are left out."""
    given = task.given
    texts = {path: given[path] for path in given if task.may_write(path)}
    room = MAX_SHOWN_CHARS - sum(map(len, texts.values()))
    others = [path for path in given if path not in texts]
    room_in_full, outlined = room, []
    if sum(len(given[path]) for path in others) > room:
        others.sort(key=_Nearness(texts, given), reverse=True)
        room_in_full = room * 3 // 4
    for path in others:
        if not short and len(given[path]) <= room_in_full:
            texts[path] = given[path]
            room_in_full -= len(given[path])
            room -= len(given[path])
    for path in (path for path in others if path not in texts and path.endswith(".py")):
        if room > 0 and 0 < len(text := outline(given[path])) <= room:
            texts[path] = text
            outlined.append(path)
            room -= len(text)
    ordered = {path: texts[path] for path in given if path in texts}
    return Shown(ordered, outlined, [path for path in given if path not in texts])


def what_is_sent(task: Task, short: bool) -> str:
    assert task.repository
    shown = shown_files(task, short)
    whole = [path for path in shown.texts if path not in shown.outlined]
    unsent = [path for path in task.repository.contents if path not in shown.texts]
    unsent.sort(key=lambda path: path not in task.withheld)
    kinds = {"In full": whole, "As outlines": shown.outlined, "Not sent": unsent}
    lists = (f"{kind}: {listing(paths, 4)}." for kind, paths in kinds.items() if paths)
    return " ".join([f"{sum(map(len, shown.texts.values())):,} characters of code.", *lists])


def outline(source: str) -> str:
    """Returns the file without the bodies of its functions."""
    lines, bodies = source.split("\n"), list(_bodies(tree_of(source)))
    for first, last in reversed(bodies):
        # Offsets count bytes.
        head = lines[first.lineno - 1].encode()[: first.col_offset].decode()
        start = min([first.lineno, *(d.lineno for d in getattr(first, "decorator_list", ()))])
        lines[start - 1 : last.end_lineno] = [f"{head}..."]
    return "\n".join(lines).strip() if tree_of(source).body else ""


def _bodies(node: ast.AST) -> Iterator[tuple[ast.stmt, ast.stmt]]:
    """Yields the first and last statement of each, after its docstring."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, Function):
            yield from _bodies(child) if not isinstance(child, ast.expr) else ()
        elif body := child.body[ast.get_docstring(child) is not None :]:
            yield body[0], body[-1]


class _Nearness:
    """Goes by names, so that it serves any language: what the editable files mention comes first,
    then what mentions them, and then what lies beside them."""

    def __init__(self, editable: dict[str, str], given: dict[str, str]) -> None:
        self._paths, self._given = list(editable), given
        self._stems = {_stem(path) for path in editable}
        self._imports = {word for text in editable.values() for word in _imported(text)}

    def __call__(self, path: str) -> tuple[bool, bool, bool, int]:
        shared = max((len(commonpath([path, each])) for each in self._paths), default=0)
        uses = not self._stems.isdisjoint(_imported(self._given[path]))
        return _stem(path) in self._imports, uses, not is_test(path), shared


def _stem(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "index", "mod") else file.stem


def _imported(text: str) -> set[str]:
    lines = re.findall(
        r"(?m)^\W*(?:import|from|use|include)\b.*|\b(?:require\(|from ['\"]).*", text
    )
    return set(re.findall(r"[\w-]+", " ".join(lines)))
