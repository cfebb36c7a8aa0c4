"""How many small mistakes in the bundled references their tasks' tests catch.

    python -m perf.mutants [SUITE...]

A mutant is a reference with one operator, number, call or statement changed. Static rules are off,
so only a test can kill one. Those that mean the same as the reference count as missed too.
"""

import ast
import asyncio
import copy
import difflib
import sys
from pathlib import Path

from msgspec import structs

from gate.model.check import Exchange
from gate.model.replies import Reply
from gate.project.project import load_project
from gate.session.pool import Silent
from gate.session.session import open_session

HERE = Path(__file__).parent
SUITES = ("algorithms", "contracts", "ecommerce", "repo", "screen")
TARGET = 0.95
OPERATORS = {
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Add,),
    ast.Div: (ast.FloorDiv, ast.Mult),
    ast.FloorDiv: (ast.Div,),
    ast.Mod: (ast.FloorDiv,),
    ast.Pow: (ast.Mult,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
}
NAMES = {
    "min": "max",
    "max": "min",
    "any": "all",
    "all": "any",
    "sorted": "list",
    "reversed": "list",
    "set": "list",
    "bisect_left": "bisect_right",
    "bisect_right": "bisect_left",
    "fullmatch": "match",
}
DROPPED_CALLS = ("strip", "lower", "upper", "replace")
DROPPED_STATEMENTS = ast.AugAssign | ast.Raise | ast.Continue | ast.Break | ast.Delete


def changed(node, **fields):
    other = copy.copy(node)
    vars(other).update(fields)
    return other


def variants(node):
    """What may stand in this node's place."""
    match node:
        case ast.Compare(ops=ops):
            for at, op in enumerate(ops):
                for other in OPERATORS[type(op)]:
                    yield changed(node, ops=[*ops[:at], other(), *ops[at + 1 :]])
        case ast.BinOp(op=op) | ast.BoolOp(op=op) | ast.AugAssign(op=op):
            yield from (changed(node, op=other()) for other in OPERATORS.get(type(op), ()))
            yield from getattr(node, "values", ())
        case ast.UnaryOp(op=ast.Not() | ast.USub()):
            yield node.operand
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield from (ast.Constant(value + step) for step in (1, -1))
        case ast.IfExp():
            yield from (node.body, node.orelse)
        case ast.Call(func=ast.Name(id=name)) if name in NAMES:
            yield changed(node, func=ast.Name(NAMES[name]))
        case ast.Call(func=ast.Attribute(attr=name) as method) if name in NAMES:
            yield changed(node, func=changed(method, attr=NAMES[name]))
        case ast.Call(func=ast.Attribute(attr=name) as method) if name in DROPPED_CALLS:
            yield method.value
        case ast.Expr(value=ast.Call() | ast.Await()) | ast.Assign(targets=[ast.Subscript()]):
            yield ast.Pass()
    if isinstance(node, DROPPED_STATEMENTS):
        yield ast.Pass()


def places(parent):
    """Each node with the list or the fields that hold it. An error's wording is left alone."""
    for field, value in ast.iter_fields(parent):
        many = isinstance(value, list)
        for key, node in enumerate(value) if many else [(field, value)]:
            if isinstance(node, ast.AST) and field not in ("annotation", "returns", "exc"):
                yield value if many else vars(parent), key, node
                yield from places(node)


def mutants(source, given):
    """Each as its changed line and its whole text. Only lines that the reference wrote count."""
    tree, old = ast.parse(source), set(given.split("\n"))
    written = {n for n, line in enumerate(source.split("\n"), 1) if line not in old}
    plain = ast.unparse(tree).split("\n")
    for holder, key, node in list(places(tree)):
        for variant in variants(node) if getattr(node, "lineno", 0) in written else ():
            holder[key] = variant
            text = ast.unparse(ast.fix_missing_locations(tree))
            holder[key] = node
            lines = list(difflib.ndiff(plain, text.split("\n")))
            was, now = (next(x[2:].strip() for x in lines if x[0] == mark) for mark in "-+")
            yield f"drops {was}" if now == "pass" else now, text


async def survives(task, files, sandbox):
    """One kind of test at a time, and a single test first, as an endless loop stalls in each."""
    none = {"tests": (), "edge_tests": (), "hidden_tests": (), "differential": None, "growth": None}
    stages = [{"tests": task.tests[:1]}, *({name: getattr(task, name)} for name in none)]
    for stage in filter(lambda stage: any(stage.values()), stages):
        only = structs.replace(task, **none | stage, plain=True, timeout_s=3)
        if (await only.assess(files, sandbox)).status == "fail":
            return False
    return True


async def outcomes(suite):
    """For each mutant: its task, its line, and whether it survived."""
    project = load_project(HERE.parent / "benchmarks" / suite / "gate.yml", {})
    async with open_session(project, project.cases, Silent()) as session:
        for case in project.cases:
            task = case.turns[-1].checks[0]
            files = task.files_in(Exchange([], Reply(case.reference)))
            assert await survives(task, files, session.sandbox), case.id
            for path, source in files.items():
                given = task.given.get(path, "") if task.repository else ""
                for line, text in () if "/test_" in path else mutants(source, given):
                    yield case.id, line, await survives(task, files | {path: text}, session.sandbox)


async def main(suites):
    killed = missed = 0
    for suite in suites:
        async for task, line, survived in outcomes(suite):
            killed, missed = killed + (not survived), missed + survived
            if survived:
                print(f"{task} misses: {line}", flush=True)
    rate = killed / (killed + missed)
    print(f"The tests kill {killed} of {killed + missed} mutants: {rate:.1%}.")
    return rate >= TARGET


if __name__ == "__main__":
    sys.exit(not asyncio.run(main(sys.argv[1:] or SUITES)))
