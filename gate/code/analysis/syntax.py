"""Parses untrusted Python, and names what a syntax tree defines and refers to."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

MAX_SOURCE_CHARS = 200_000
Function = ast.FunctionDef | ast.AsyncFunctionDef

# The full name of an import; or else a definition, a parameter or an assignment.
Binding = str | ast.AST
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Unusable(Exception):
    """The reply holds no code that can be tried. The message completes "the reply ..."."""


@lru_cache(maxsize=256)
def parse(source: str) -> ast.Module | SyntaxError:
    """Parses the code. The tree is shared, so it must not be changed."""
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
    """Returns the code's syntax tree, which is empty if the code is absent or does not parse."""
    tree = parse(source or "")
    return tree if isinstance(tree, ast.Module) else ast.Module([], [])


def parses(source: str) -> bool:
    return isinstance(parse(source), ast.Module)


def describe(error: SyntaxError) -> str:
    return f"line {error.lineno}: {error.msg}" if error.lineno else error.msg


def module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def roots_of(paths: Iterable[str]) -> set[str]:
    """Returns the packages and modules that these files offer to an import."""
    modules = (module_name(path) for path in paths if path.endswith(".py"))
    return {name.split(".")[0] for each in modules for name in (each, each.removeprefix("src."))}


def class_header(node: ast.ClassDef) -> ast.ClassDef:
    """Returns the class without its body, whose members are compared one by one."""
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
    """Yields, for each imported name: the name that it binds, its full dotted name, and the
    statement."""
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
    """Returns what each name that an import binds stands for."""
    bound = {}
    for name, full, _ in imports(tree, path):
        root = full.partition(".")[0]
        bound[name or root] = full if name else root
    return bound


def dotted(node: ast.AST, known: dict[str, str]) -> str:
    """Spells out a name: `np.linalg.norm` as `numpy.linalg.norm`. An unknown start is left
    empty: `.sort`."""
    root, tail = split_attributes(node)
    return (known.get(root.id, root.id) if isinstance(root, ast.Name) else "") + tail


def split_attributes(node: ast.AST, tail: str = "") -> tuple[ast.AST, str]:
    """Splits `a().b.c` as the node of `a()`, and `.b.c` followed by the `tail`."""
    while isinstance(node, ast.Attribute):
        tail = f".{node.attr}{tail}"
        node = node.value
    return node, tail


def bound_names(tree: ast.AST) -> list[str]:
    """Returns every name that anything but an import binds, in any scope, once for each time."""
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


# What each name in a file refers to, by Python's rules of scope.


@dataclass(eq=False)
class _Scope:
    node: ast.AST
    outer: "_Scope | None" = None
    bindings: dict[str, list[Binding]] = field(default_factory=lambda: defaultdict(list))
    # The names that it declares `global` or `nonlocal`.
    borrowed: dict[str, "_Scope"] = field(default_factory=dict)


class Names:
    """The order of statements is not looked at, so a name stands for all that it is bound to."""

    def __init__(self, tree: ast.Module, path: str) -> None:
        self._path, self._top = path, _Scope(tree)
        self._scopes: dict[ast.AST, _Scope] = {}
        self._stars = [full[:-1] for name, full, _ in imports(tree, path) if name == "*"]
        # By the name of an attribute, the statements that give one its value.
        self._attributes: dict[str, list[Binding]] = defaultdict(list)
        self._read(tree, self._top, tree)

    def outside(self, node: ast.AST) -> set[str]:
        """Returns the imports and builtins that it may stand for, by their full names."""
        found, seen, pending = set(), set(), [(node, "")]
        while pending:
            root, tail = split_attributes(*pending.pop())
            if not isinstance(root, ast.Name):
                continue
            if root in seen or not (bindings := self.bindings(root)):
                # A circle, as in `open = open`, starts at the builtin.
                found |= {start + root.id + tail for start in ("", *self._stars)}
                continue
            seen.add(root)
            found |= {each + tail for each in bindings if isinstance(each, str)}
            pending += [(value, tail) for each in bindings if (value := _alias(each))]
        return found

    def at_top(self, node: ast.AST) -> str | None:
        """Returns its dotted name, if that starts at something that the file's top level
        defines."""
        root, tail = split_attributes(node)
        if isinstance(root, ast.Name) and self._home(root) is self._top:
            return root.id + tail
        return None

    def bindings(self, name: ast.Name) -> list[Binding]:
        return home.bindings[name.id] if (home := self._home(name)) else []

    def origins(self, node: ast.AST) -> set[str]:
        """Returns what a value is made from: `pathlib.Path`, for `p` after `p = Path(x).parent /
        y`."""
        found, seen, pending = set(), set(), [node]
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                found |= self.outside(node) if isinstance(node, ast.Name) else set()
                pending += self._sources(node)
        return found

    def _sources(self, node: ast.AST) -> Iterator[ast.AST]:
        if isinstance(node, ast.Name | ast.Attribute):
            bound = (
                self.bindings(node) if isinstance(node, ast.Name) else self._attributes[node.attr]
            )
            yield from (each for each in bound if isinstance(each, ast.AST))
        for name in ("value", "func", "left", "right", "annotation", "returns", "iter", "elt"):
            if isinstance(inner := getattr(node, name, None), ast.AST):
                yield inner

    def _home(self, name: ast.Name) -> _Scope | None:
        first = scope = self._scopes.get(name)
        while scope:
            # A class's names are not seen from its methods.
            is_seen = scope is first or not isinstance(scope.node, ast.ClassDef)
            if is_seen and name.id in scope.bindings:
                return scope
            scope = scope.borrowed.get(name.id) or scope.outer
        return None

    def _read(self, node: ast.AST, scope: _Scope, binder: ast.AST) -> None:
        """Notes the names that the node binds and reads. `binder` is the nearest statement or
        clause around the node."""
        binder = node if isinstance(node, ast.stmt | ast.comprehension | ast.NamedExpr) else binder
        self._scopes[node] = scope
        for name, binding in self._bound_by(node, binder):
            home = scope
            while isinstance(binder, ast.NamedExpr) and isinstance(home.node, _Comprehension):
                home = home.outer or self._top
            home.borrowed.get(name, home).bindings[name].append(binding)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            self._attributes[node.attr].append(binder)
        elif isinstance(node, ast.Global | ast.Nonlocal) and scope.outer:
            home = self._top if isinstance(node, ast.Global) else scope.outer
            scope.borrowed |= dict.fromkeys(node.names, home)
        outer, inside = scope, _inside(node)
        if inside:
            outer = _Scope(node, scope)
            parameters = ast.iter_child_nodes(node.args) if hasattr(node, "args") else ()
            for each in parameters:
                if isinstance(each, ast.arg):
                    outer.bindings[each.arg].append(each)
        for child in ast.iter_child_nodes(node):
            self._read(child, outer if child in inside else scope, binder)

    def _bound_by(self, node: ast.AST, binder: ast.AST) -> Iterable[tuple[str, Binding]]:
        if isinstance(node, ast.Import | ast.ImportFrom):
            return [
                (name, full) if name else (root := full.partition(".")[0], root)
                for name, full, _ in imports(node, self._path)
            ]
        if isinstance(node, ast.Name):
            return [(node.id, binder)] if isinstance(node.ctx, ast.Store) else []
        if isinstance(node, ast.pattern):
            return [(name, node) for name in bound_names(node)]
        if isinstance(node, Function | ast.ClassDef | ast.ExceptHandler) and node.name:
            return [(node.name, node)]
        return []


@lru_cache(maxsize=16)
def names_in(tree: ast.Module, path: str = "") -> Names:
    return Names(tree, path)


def uses(root: ast.AST) -> list[ast.Name | ast.Attribute]:
    """Returns every name and attribute that is read."""
    return [
        node
        for node in ast.walk(root)
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
    ]


def _inside(node: ast.AST) -> set[ast.AST]:
    """Returns its children that have a scope of their own. Defaults and decorators do not."""
    if isinstance(node, Function | ast.ClassDef):
        return set(node.body)
    if isinstance(node, ast.Lambda):
        return {node.body}
    return set(ast.iter_child_nodes(node)) if isinstance(node, _Comprehension) else set()


def _alias(binding: Binding) -> ast.AST | None:
    """Returns the `b` of `a = b`."""
    match binding:
        case ast.Assign(targets=[ast.Name()], value=ast.Name() | ast.Attribute() as value):
            return value
    return None
