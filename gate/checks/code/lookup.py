"""Tells whether a dotted name exists. Only the standard library is ever imported for that; the
repository and installed packages are read as text."""

import importlib
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from gate.coding.inventions import offered_names
from gate.coding.syntax import aliases, module_name, parses, tree_of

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


class Lookup:
    def __init__(
        self, files: Mapping[str, str], packages: Sequence[str] | None, folders: Sequence[str]
    ) -> None:
        """`packages` is None where the project's own interpreter decides what there is."""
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
    """What it is imported as, given that name or the one that it is installed by."""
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
    """A package that makes its names as it runs often lists them in a stub."""
    stub = source.with_suffix(".pyi")
    text = source.read_text(encoding="utf-8", errors="replace")
    if (found := _offers(text, attribute)) is not None or not stub.exists():
        return found
    listed = stub.read_text(encoding="utf-8", errors="replace")
    if "import *" in listed or "def __getattr__(name" in listed:
        return None
    known = attribute in aliases(tree_of(text)) or re.search(rf"\b{attribute}\b", listed)
    return bool(known)
