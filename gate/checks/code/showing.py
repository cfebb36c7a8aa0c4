"""Which of a task's files the model gets, in full or as an outline."""

import ast
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from posixpath import commonpath
from typing import NamedTuple

from gate.checks.code.task import Task
from gate.coding.harness import is_test
from gate.coding.syntax import Function, tree_of
from gate.model.text import listing

# About 100,000 tokens. The editable files are sent even if they alone are more.
MAX_SHOWN_CHARS = 400_000


class Shown(NamedTuple):
    # By path, in the repository's order.
    texts: dict[str, str]
    outlined: list[str]
    left_out: list[str]


def shown_files(task: Task, short: bool) -> Shown:
    """With `short`, a file that may not be edited is outlined. So is one that there is no room
    for, and those that have least to do with the editable ones are left out."""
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
    """The file without the bodies of its functions."""
    lines, bodies = source.split("\n"), list(_bodies(tree_of(source)))
    for first, last in reversed(bodies):
        # Offsets count bytes.
        head = lines[first.lineno - 1].encode()[: first.col_offset].decode()
        start = min([first.lineno, *(d.lineno for d in getattr(first, "decorator_list", ()))])
        lines[start - 1 : last.end_lineno] = [f"{head}..."]
    return "\n".join(lines).strip() if tree_of(source).body else ""


def _bodies(node: ast.AST) -> Iterator[tuple[ast.stmt, ast.stmt]]:
    """The first and last statement of each, after its docstring."""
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
