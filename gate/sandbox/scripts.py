"""Takes a test script apart into steps, and says what in it our runner cannot do."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

FILE = "<tests>"
NEEDS_COMMAND = "which the built-in runner cannot do. Run such tests with `test_command`"
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Script(NamedTuple):
    # Each statement, with its text if it is a test, and the name that it defines.
    steps: list[tuple[CodeType, str, str]]
    lines: list[str]
    imports: set[str]
    sets_attributes: bool
    # Functions that are named like tests, but take arguments from the script itself.
    helpers: set[str]
    obstacle: str


@lru_cache(maxsize=2000)
def compiled(source: str) -> Script:
    tree, steps = ast.parse(source), []
    for statement in _statements(tree):
        is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
        is_test = isinstance(statement, ast.Assert) or (is_call and _is_check(statement))
        code = compile(ast.Module([statement], []), FILE, "exec", dont_inherit=True)
        if not (is_call and ast.unparse(statement).startswith("unittest.main(")):
            text = ast.unparse(statement) if is_test else ""
            steps.append((code, text, getattr(statement, "name", "")))
    nodes = list(ast.walk(tree))
    imports = {a.name for n in nodes if isinstance(n, ast.Import) for a in n.names}
    imports |= {n.module or "" for n in nodes if isinstance(n, ast.ImportFrom)}
    stores = any(isinstance(n, ast.Attribute) and not isinstance(n.ctx, ast.Load) for n in nodes)
    roots = {name.partition(".")[0] for name in imports}
    used = {n.id for n in nodes if isinstance(n, ast.Name)}
    used |= {n.asname or n.name for n in nodes if isinstance(n, ast.alias)}
    helpers = {n.name for n in tree.body if isinstance(n, _Function) and _needed(n)} & used
    obstacle = next(_obstacles(tree, roots, helpers), "")
    return Script(steps, source.split("\n"), roots, stores, helpers, obstacle)


def _statements(tree: ast.Module) -> Iterator[ast.stmt]:
    """With those under `if __name__ == "__main__"`, if it holds asserts of its own."""
    for statement in tree.body:
        is_main = isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test)
        if is_main and any(isinstance(node, ast.Assert) for node in ast.walk(statement)):
            yield from getattr(statement, "body", ())
        else:
            yield statement


def _is_check(statement: Any) -> bool:
    """`check(f)` is a test. `cart.add(1)` only prepares one."""
    return isinstance(statement.value.func, ast.Name) and statement.value.func.id != "print"


def _obstacles(tree: ast.Module, imports: set[str], helpers: set[str]) -> Iterator[str]:
    for node in ast.walk(tree):
        for decorator in map(ast.unparse, getattr(node, "decorator_list", ())):
            for word in ("fixture", "parametrize", "given"):
                if decorator.partition("(")[0].endswith((word, f"{word}s")):
                    yield f"it uses `{word}`"
        # A patch would change the tests' own process, and not the code's.
        called = ast.unparse(node.func).split(".") if isinstance(node, ast.Call) else []
        if imports & {"unittest", "mock"} and (called[:1] == ["patch"] or _is_mocks(called)):
            yield "it uses `patch`"
    classes = (n for n in ast.walk(tree) if isinstance(n, ast.ClassDef))
    owners: list[Any] = [tree, *(n for n in classes if n.name.startswith("Test") or n.bases)]
    for owner in owners:
        for test in (n for n in owner.body if isinstance(n, _Function)):
            if test.name.startswith("test") and test.name not in helpers:
                yield from _unrunnable(test, is_method=owner is not tree)


def _is_mocks(called: list[str]) -> bool:
    return "mock" in called and "patch" in called


def _needed(function: _Function) -> int:
    return len(function.args.args) - len(function.args.defaults)


def _unrunnable(test: _Function, is_method: bool) -> Iterator[str]:
    if _needed(test) > is_method and not test.decorator_list:
        yield f"`{test.name}` takes a fixture"
    if any(isinstance(s, ast.Expr) and isinstance(s.value, ast.Yield) for s in _own(test)):
        yield f"`{test.name}` yields its tests"


def _own(node: ast.AST) -> Iterator[ast.AST]:
    """What is in it, but not in a function that it defines."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _Function):
            yield child
            yield from _own(child)
