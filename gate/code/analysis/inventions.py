"""Finds imports, attributes and names that do not exist. What cannot be told is left alone."""

import ast
import builtins
import importlib
import re
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from gate.code.analysis.syntax import (
    Function,
    aliases,
    bound_names,
    dotted,
    imports,
    module_name,
    parses,
    tree_of,
)

# Whether a dotted name that starts at a module exists; None where that cannot be told.
Exists = Callable[[str], bool | None]
_ALWAYS_THERE = {*dir(builtins), "__file__", "__class__", "__annotations__", "exit", "quit"}
_GUARDING = {"ImportError", "ModuleNotFoundError", "AttributeError", "NameError"}

# Importing these does something.
_NOT_IMPORTED = {
    "antigravity",
    "this",
    "idlelib",
    "turtledemo",
    "turtle",
    "tkinter",
    "readline",
    "rlcompleter",
}


def references(tree: ast.Module, path: str, exists: Exists) -> dict[str, bool | None]:
    """Returns everything from outside that the file refers to, and whether it is there."""
    known, bound, guarded = aliases(tree, path), set(bound_names(tree)), set(_guarded(tree))
    stars = [full[:-2] for name, full, _ in imports(tree, path) if name == "*"]
    loaded = [(name, full) for name, full, node in imports(tree, path) if node not in guarded]
    found = {full.removesuffix(".*"): exists(full.removesuffix(".*")) for _, full in loaded}
    nodes = [node for node in ast.walk(tree) if node not in guarded]
    inner = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    patched = {dotted(n, known) for n in nodes if isinstance(n, ast.Attribute) and not _loads(n)}
    imported = {name or full.partition(".")[0] for name, full in loaded}
    dynamic = any(isinstance(n, ast.Name) and n.id in ("globals", "exec") for n in nodes)
    defined = {*bound, *known, *_ALWAYS_THERE}
    for node in filter(_loads, nodes):
        if isinstance(node, ast.Attribute) and node not in inner:
            root, name = dotted(node, {}).partition(".")[0], dotted(node, known)
            if root in imported - bound and not any(name.startswith(each) for each in patched):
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
    """Yields the code that expects something to be missing."""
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
    """Returns what a module's source defines or imports; None if it can make names up as it
    runs."""
    names = set(aliases(tree))
    for node in tree.body:
        scoped = isinstance(node, Function | ast.ClassDef)
        names.update([getattr(node, "name", "")] if scoped else bound_names(node))
    names.update(name for n in ast.walk(tree) if isinstance(n, ast.Global) for name in n.names)
    dynamic = {"*", "__getattr__"} & names or _mentioned(tree) & {"globals", "modules", "exec"}
    return None if dynamic else names


# Tells whether a dotted name exists. Only the standard library is ever imported for that; the
# repository and installed packages are read as text.


class Lookup:
    def __init__(
        self, files: Mapping[str, str], packages: Sequence[str] | None, folders: Sequence[str]
    ) -> None:
        """Sets up a lookup among the given files and packages. `packages` is None where the
        project's own interpreter decides what there is."""
        modules = {module_name(p): text for p, text in files.items() if p.endswith(".py")}
        self._modules = modules | {
            name.removeprefix("src."): text for name, text in modules.items()
        }
        self._folders, self._is_open = tuple(folders), packages is None
        self._packages = {
            name for each in packages or () for name in modules_of(each, self._folders) or [each]
        }
        self.own = {name.partition(".")[0] for name in self._modules}

    def allows(self, root: str) -> bool:
        return self._is_open or root in {*sys.stdlib_module_names, *self._packages, *self.own}

    def exists(self, name: str) -> bool | None:
        root = name.partition(".")[0]
        if root in self.own:
            return self._in_repository(name)
        if self._is_open:
            return None
        if root in sys.stdlib_module_names:
            return _in_standard_library(name)
        if root in self._packages:
            return _in_package(name, self._folders) if self._folders else None
        return False

    def _in_repository(self, name: str) -> bool | None:
        if any(f"{module}.".startswith(f"{name}.") for module in self._modules):
            return True
        module, _, attribute = name.rpartition(".")
        if module in self._modules:
            return _offers(self._modules[module], attribute)
        is_folder = any(each.startswith(f"{module}.") for each in self._modules)
        # An attribute of some object, which cannot be told without running it.
        return False if is_folder or self._in_repository(module) is False else None


def _offers(source: str, attribute: str) -> bool | None:
    names = offered_names(tree_of(source)) if parses(source) else None
    return None if names is None or attribute.startswith("__") else attribute in names


@cache
def _in_standard_library(name: str) -> bool | None:
    root, *parts = name.split(".")
    if root in _NOT_IMPORTED or "__main__" in parts:
        return None
    with warnings.catch_warnings(action="ignore"):
        try:
            value: object = importlib.import_module(root)
        except ImportError:  # for another platform, or left out of this build
            return None
        for part in parts:
            if not isinstance(value, ModuleType | type) or (root, part) == ("sys", "stdin"):
                return None
            if isinstance(value, ModuleType) and not hasattr(value, part):
                try:
                    importlib.import_module(f"{value.__name__}.{part}")
                except ImportError:
                    return False
            if not hasattr(value, part):
                return False
            value = getattr(value, part)
    return True


@cache
def modules_of(package: str, folders: tuple[str, ...]) -> list[str]:
    """Returns what it is imported as, given that name or the one that it is installed by."""
    if PathFinder.find_spec(package, list(folders)):
        return [package]
    installed = metadata.distributions(name=package, path=list(folders))
    tops = {file.parts[0].partition(".")[0] for each in installed for file in each.files or ()}
    return sorted(name for name in tops if name.isidentifier() and name != "__pycache__")


@cache
def _in_package(name: str, folders: tuple[str, ...]) -> bool | None:
    root, *parts = name.split(".")
    spec = PathFinder.find_spec(root, list(folders))
    for part in parts:
        if spec is None or not (spec.origin or "").endswith(".py"):
            return None
        if inner := PathFinder.find_spec(part, list(spec.submodule_search_locations or ())):
            spec = inner
            continue
        found = _offers_in_file(Path(spec.origin or ""), part)
        return found if found is False or part == parts[-1] else None
    return spec is not None


@cache
def _offers_in_file(source: Path, attribute: str) -> bool | None:
    """Whether the module's file defines the name, if that can be told. A package that makes its
    names as it runs often lists them in a stub."""
    stub = source.with_suffix(".pyi")
    text = source.read_text(encoding="utf-8", errors="replace")
    if (found := _offers(text, attribute)) is not None or not stub.exists():
        return found
    listed = stub.read_text(encoding="utf-8", errors="replace")
    if "import *" in listed or "def __getattr__(name" in listed:
        return None
    known = attribute in aliases(tree_of(text)) or re.search(rf"\b{attribute}\b", listed)
    return bool(known)
