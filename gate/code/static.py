"""The parts of a code task's result that need nothing to be run."""

import ast
import io
import tokenize
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from gate.code.analysis import rules
from gate.code.analysis.hazards import DOINGS, hazards_in
from gate.code.analysis.inventions import Lookup, references
from gate.code.analysis.rules import Change
from gate.code.analysis.syntax import Function, bound_names, imports, tree_of
from gate.code.layout import tampering
from gate.code.task import Task
from gate.model.scorecards import IDLE
from gate.model.text import listing, quote
from gate.model.trials import Part

MAX_FAULTS = 5
_IGNORED = "An ignored constraint: state it alone and last, under `prohibitions`."
_HINTS = {
    "scope": _IGNORED,
    "instructions": _IGNORED,
    "unrelated": _IGNORED,
    "reuse": "A helper was missed: name it in the request, or send less code with `context: "
    "short`.",
    "real_apis": "An invented API: put the real interface in the prompt, and name the versions in "
    "use.",
}

_HELPFUL_CALLS = {"sorted", "sum", "min", "max", "len", "range", "map", "filter"}


def part_names(task: Task) -> list[str]:
    """Returns the names of the parts that `inspect` gives."""
    asked = {
        "instructions": task.keep_signatures or task.forbid,
        "unrelated": task.may_change is not None,
        "reuse": task.reuse,
    }
    names = ["scope", "safe", "real_apis", *filter(asked.get, asked), "efficiency", "style"]
    return [] if task.plain else names


def inspect(task: Task, change: Change, package_folders: Sequence[str]) -> dict[str, Part]:
    idle = {"complete": IDLE} if change.is_idle else {}
    if task.plain:
        return idle
    lookup = Lookup(change.after, None if task.test_command else task.packages, package_folders)
    signatures = rules.broken_signatures(change) if task.keep_signatures else ()
    faults = {
        "scope": _out_of_scope(task, change, lookup),
        "safe": (
            f"would {DOINGS[hazard]} ({quote(name)})"
            for path, nodes in change.written.items()
            for hazard, name in hazards_in(change.trees[path], nodes, path, change.after)
            if hazard not in task.allow
        ),
        "instructions": [*signatures, *rules.forbidden_uses(change, task.forbid)],
        "unrelated": rules.unrelated_changes(change, task.may_change or ()),
        "reuse": rules.unused_helpers(change, task.reuse),
    }
    parts = {name: _part(name, faults[name]) for name in part_names(task) if name in faults}
    speed = efficiency([node for nodes in change.written.values() for node in nodes])
    looks = [style(change.after[path]) for path in change.trees]
    remarks = dict.fromkeys(remark for each in looks for remark in each.remarks)
    return (
        parts
        | idle
        | {
            "real_apis": _real_apis(change, lookup),
            "efficiency": Part(True, ", ".join(speed.remarks), speed.points / 100),
            "style": Part(
                True, ", ".join(remarks), fmean([each.points for each in looks] or [100]) / 100
            ),
        }
    )


def _part(name: str, faults: Iterable[str], score: float | None = None) -> Part:
    found = list(dict.fromkeys(faults))[:MAX_FAULTS]
    return Part(not found, "; ".join(found), score, _HINTS.get(name, "") if found else "")


def _out_of_scope(task: Task, change: Change, lookup: Lookup) -> Iterable[str]:
    for path in change.paths:
        if not task.may_write(path):
            yield f"writes {quote(path)}, which it may not"
    for path in tampering(task, change.paths):
        yield f"changes {quote(path)}, which is part of the tests"
    for path, tree in change.trees.items():
        for _, name, _ in imports(tree, path):
            if not lookup.allows(root := name.partition(".")[0]):
                yield f"imports {quote(root)}, which is not declared"


def _real_apis(change: Change, lookup: Lookup) -> Part:
    found: dict[str, bool | None] = {}
    for path, tree in change.trees.items():
        found |= references(tree, path, lookup.exists)
    if not (invented := [name for name, exists in found.items() if exists is False]):
        unknown = [name for name, exists in found.items() if exists is None]
        return Part(True, f"cannot tell whether {listing(unknown)} exists" if unknown else "")
    fault = f"uses {listing(invented)}, which {'does' if len(invented) == 1 else 'do'} not exist"
    return _part("real_apis", [fault], 1 - len(invented) / len(found))


# Efficiency and style out of 100, guessed from the syntax tree. They never fail a reply.


class Mark(NamedTuple):
    points: int
    remarks: list[str]


def _mark(adjustments: list[tuple[bool, int, str]]) -> Mark:
    applied = [(points, remark) for applies, points, remark in adjustments if applies]
    total = 100 + sum(points for points, _ in applied)
    return Mark(max(0, min(100, total)), [remark for points, remark in applied if points < 0])


def efficiency(nodes: Sequence[ast.AST]) -> Mark:
    inner = [each for node in nodes for each in ast.walk(node)]
    depth = _loop_depth(nodes)
    assigned = (n.value for n in inner if isinstance(n, ast.Assign | ast.AnnAssign) and n.value)
    repeats = Counter(text for value in assigned if len(text := ast.unparse(value)) > 10)
    called = {n.func.id for n in inner if isinstance(n, ast.Call) and isinstance(n.func, ast.Name)}
    return _mark(
        [
            (depth > 3, -40, f"{depth} nested loops"),
            (depth == 3, -20, "3 nested loops"),
            (max(repeats.values(), default=0) > 3, -10, "an expression worked out over 3 times"),
            (not called.isdisjoint(_HELPFUL_CALLS), 10, ""),
        ]
    )


def _loop_depth(nodes: Sequence[ast.AST]) -> int:
    deepest, pending = 0, [(node, 0) for node in nodes]
    while pending:
        node, depth = pending.pop()
        loops = isinstance(node, ast.For | ast.AsyncFor | ast.While)
        deepest = max(deepest, depth := depth + loops + len(getattr(node, "generators", ())))
        # What a loop runs over is worked out before the loop starts.
        once = getattr(node, "iter", None) if loops else None
        pending += [(child, depth - (child is once)) for child in ast.iter_child_nodes(node)]
    return deepest


def style(source: str) -> Mark:
    tree = tree_of(source)
    nodes = list(ast.walk(tree))
    short = {name for name in bound_names(tree) if len(name) == 1} - set("ijk_")
    longest = max(
        ((n.end_lineno or 0) - n.lineno + 1 for n in nodes if isinstance(n, Function)), default=0
    )
    comments, steps = _layout(source)
    for node in nodes:
        if isinstance(node, Function | ast.ClassDef | ast.Module) and ast.get_docstring(node):
            comments.update(range(node.body[0].lineno, (node.body[0].end_lineno or 0) + 1))
    lines = sum(bool(line.strip()) for line in source.split("\n"))
    named = {each for node in nodes if _names_constant(node) for each in ast.walk(node)}
    numbers = [
        n for n in nodes if isinstance(n, ast.Constant) and n not in named and _is_magic(n.value)
    ]
    return _mark(
        [
            (len(short) > 3, -20, f"{len(short)} one-letter names"),
            (longest > 50, -20, f"a function of {longest} lines"),
            (len(comments) * 20 < lines, -15, "comments on under 5% of its lines"),
            (len(numbers) > 5, -15, f"{len(numbers)} unnamed numbers"),
            (len(steps) > 1, -10, "uneven indentation"),
        ]
    )


def _layout(source: str) -> tuple[set[int], set[int]]:
    """Returns the lines that have a comment, and the widths by which blocks are indented."""
    comments, steps, widths = set(), set(), [0]
    for token in tokenize.generate_tokens(io.StringIO(source, newline=None).readline):
        if token.type == tokenize.COMMENT:
            comments.add(token.start[0])
        elif token.type == tokenize.INDENT:
            steps.add(len(token.string) - widths[-1])
            widths.append(len(token.string))
        elif token.type == tokenize.DEDENT:
            widths.pop()
    return comments, steps


def _names_constant(node: ast.AST) -> bool:
    if not isinstance(node, ast.Assign | ast.AnnAssign):
        return False
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
    return isinstance(target, ast.Name) and target.id.isupper()


def _is_magic(value: object) -> bool:
    return isinstance(value, int | float) and value >= 10
