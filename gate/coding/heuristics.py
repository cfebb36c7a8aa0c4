"""Efficiency and style out of 100, guessed from the syntax tree. They never fail a reply."""

import ast
import io
import tokenize
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gate.coding.syntax import Function, bound_names, tree_of

_HELPFUL_CALLS = {"sorted", "sum", "min", "max", "len", "range", "map", "filter"}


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
    """The lines that have a comment, and the widths by which blocks are indented."""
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
