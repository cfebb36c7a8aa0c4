"""Parses untrusted Python, and names what a syntax tree defines and refers to."""

import ast
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache

MAX_SOURCE_CHARS = 200_000
Function = ast.FunctionDef | ast.AsyncFunctionDef


class Unusable(Exception):
    """The reply holds no code that can be tried. The message completes "the reply ..."."""


@lru_cache(maxsize=256)
def parse(source: str) -> ast.Module | SyntaxError:
    """The tree is shared, so it must not be changed."""
    if len(source) > MAX_SOURCE_CHARS:
        return SyntaxError(f"it is longer than {MAX_SOURCE_CHARS:,} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):
        return SyntaxError("it is nested too deeply, or is not text")


def tree_of(source: str | None) -> ast.Module:
    """Empty for code that is absent or does not parse."""
    tree = parse(source or "")
    return tree if isinstance(tree, ast.Module) else ast.Module([], [])


def parses(source: str) -> bool:
    return isinstance(parse(source), ast.Module)


def describe(error: SyntaxError) -> str:
    return f"line {error.lineno}: {error.msg}" if error.lineno else error.msg


def module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def roots_of(paths: Iterable[str]) -> set[str]:
    """The packages and modules that these files offer to an import."""
    modules = (module_name(path) for path in paths if path.endswith(".py"))
    return {name.split(".")[0] for each in modules for name in (each, each.removeprefix("src."))}


def class_header(node: ast.ClassDef) -> ast.ClassDef:
    """The class without its body, whose members are compared one by one."""
    return ast.ClassDef(node.name, node.bases, [], [], node.decorator_list)


def definitions(tree: ast.Module | ast.ClassDef, prefix: str = "") -> dict[str, ast.stmt]:
    """Functions, assignments and classes by name, and methods as `Class.method`."""
    found: dict[str, ast.stmt] = {}
    for node in tree.body:
        if isinstance(node, Function):
            found[prefix + node.name] = node
        elif isinstance(node, ast.ClassDef):
            found[prefix + node.name] = class_header(node)
            found |= definitions(node, f"{prefix}{node.name}.")
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            found |= {prefix + each.id: node for each in targets if isinstance(each, ast.Name)}
    return found


def imports(tree: ast.AST, path: str = "") -> Iterator[tuple[str, str, ast.stmt]]:
    """For each imported name: the name that it binds, its full dotted name, and the statement."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield alias.asname or "", alias.name, node
        elif isinstance(node, ast.ImportFrom):
            package = path.split("/")[: -node.level] if node.level else []
            for alias in node.names:
                parts = [*package, *filter(None, [node.module]), alias.name]
                yield alias.asname or alias.name, ".".join(parts), node


def aliases(tree: ast.AST, path: str = "") -> dict[str, str]:
    """What each name that an import binds stands for."""
    bound = {}
    for name, full, _ in imports(tree, path):
        root = full.partition(".")[0]
        bound[name or root] = full if name else root
    return bound


def dotted(node: ast.AST, known: dict[str, str]) -> str:
    """`np.linalg.norm` as `numpy.linalg.norm`. An unknown start is left empty: `.sort`."""
    root, tail = split_attributes(node)
    return (known.get(root.id, root.id) if isinstance(root, ast.Name) else "") + tail


def split_attributes(node: ast.AST, tail: str = "") -> tuple[ast.AST, str]:
    """`a().b.c` as the node of `a()`, and `.b.c` followed by the `tail`."""
    while isinstance(node, ast.Attribute):
        tail = f".{node.attr}{tail}"
        node = node.value
    return node, tail


def bound_names(tree: ast.AST) -> list[str]:
    """Every name that anything but an import binds, in any scope, once for each time."""
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.append(node.id)
        elif isinstance(node, ast.arg):
            names.append(node.arg)
        elif isinstance(node, ast.MatchMapping):
            names += filter(None, [node.rest])
        elif not isinstance(node, ast.alias) and isinstance(
            name := getattr(node, "name", None), str
        ):
            names.append(name)
    return names
