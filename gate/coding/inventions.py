"""Finds imports, attributes and names that do not exist. What cannot be told is left alone."""

import ast
import builtins
from collections.abc import Callable, Collection, Iterator

from gate.coding.syntax import Function, aliases, bound_names, dotted, imports

# Whether a dotted name that starts at a module exists; None where that cannot be told.
Exists = Callable[[str], bool | None]
_ALWAYS_THERE = {*dir(builtins), "__file__", "__class__", "__annotations__", "exit", "quit"}
_GUARDING = {"ImportError", "ModuleNotFoundError", "AttributeError", "NameError"}


def references(tree: ast.Module, path: str, exists: Exists) -> dict[str, bool | None]:
    """Everything from outside that the file refers to, and whether it is there."""
    known, own, guarded = aliases(tree, path), set(bound_names(tree)), set(_guarded(tree))
    stars = [full[:-2] for name, full, _ in imports(tree, path) if name == "*"]
    loaded = [(name, full) for name, full, node in imports(tree, path) if node not in guarded]
    found = {full.removesuffix(".*"): exists(full.removesuffix(".*")) for _, full in loaded}
    nodes = [node for node in ast.walk(tree) if node not in guarded]
    inner = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    patched = {dotted(n, known) for n in nodes if isinstance(n, ast.Attribute) and not _loads(n)}
    imported = {name or full.partition(".")[0] for name, full in loaded}
    dynamic = any(isinstance(n, ast.Name) and n.id in ("globals", "exec") for n in nodes)
    defined = {*own, *known, *_ALWAYS_THERE}
    for node in filter(_loads, nodes):
        if isinstance(node, ast.Attribute) and node not in inner:
            root, name = dotted(node, {}).partition(".")[0], dotted(node, known)
            if root in imported - own and not any(name.startswith(each) for each in patched):
                found[name] = exists(name)
        elif isinstance(node, ast.Name) and node.id not in defined:
            found[node.id] = None if dynamic else _in_any(node.id, stars, exists)
    return found


def _loads(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Load)


def _in_any(name: str, modules: Collection[str], exists: Exists) -> bool | None:
    answers = [exists(f"{module}.{name}") for module in modules]
    return True if any(answers) else None if None in answers else False


def _guarded(tree: ast.Module) -> Iterator[ast.AST]:
    """The code that expects something to be missing."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Try):
            signs = {_mentioned(each.type) for each in node.handlers if each.type}
            guards = any(_GUARDING & names for names in signs)
        elif isinstance(node, ast.If):
            guards = bool(
                _mentioned(node.test) & {"hasattr", "version_info", "platform", "TYPE_CHECKING"}
            )
        else:
            continue
        if guards:
            yield from ast.walk(node)


def _mentioned(node: ast.AST) -> frozenset[str]:
    return frozenset(getattr(n, "id", None) or getattr(n, "attr", "") for n in ast.walk(node))


def offered_names(tree: ast.Module) -> set[str] | None:
    """What a module's source defines or imports; None if it can make names up as it runs."""
    names = set(aliases(tree))
    for node in tree.body:
        scoped = isinstance(node, Function | ast.ClassDef)
        names.update([getattr(node, "name", "")] if scoped else bound_names(node))
    names.update(name for n in ast.walk(tree) if isinstance(n, ast.Global) for name in n.names)
    dynamic = {"*", "__getattr__"} & names or _mentioned(tree) & {"globals", "modules", "exec"}
    return None if dynamic else names
