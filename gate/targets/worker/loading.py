"""Imports the object that an entry names: from a script, a file in a package, or a module."""

import ast
import importlib
import importlib.util
import sys
from functools import reduce
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any

from .origins import own_packages


def load(module_name: str, name: str) -> Any:
    sys.path.insert(0, str(Path.cwd()))
    if module_name.endswith(".py"):
        module = _from_file(Path(module_name).resolve())
    else:
        module = importlib.import_module(module_name)
    own_packages.add(module.__name__.partition(".")[0])
    return reduce(getattr, name.split("."), module)


def _from_file(file: Path) -> ModuleType:
    levels, imported = _imports(file)
    root = _root(file, levels)
    parts = file.with_suffix("").relative_to(root).parts
    # Without such a sign it runs as a script, so that its folder's `__init__.py` does not.
    if len(parts) > 1 and (levels or imported & {parts[0], file.stem}):
        sys.path.insert(0, str(root))
        # Last, since a module such as `app/agents.py` must not hide a library.
        sys.path.append(str(file.parent))
        return importlib.import_module(".".join(parts).removesuffix(".__init__"))
    sys.path.insert(0, str(file.parent))
    sys.path.append(str(root))
    spec = importlib.util.spec_from_file_location(file.stem, file)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(file.stem, module)
    spec.loader.exec_module(module)
    return module


def _imports(file: Path) -> tuple[int, set[str]]:
    """The most dots that a relative import has, and the packages of the absolute ones."""
    levels, names = 0, set()
    for node in ast.walk(ast.parse(file.read_bytes(), str(file))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            levels = max(levels, node.level)
            names |= set() if node.level else {node.module or ""}
    return levels, {name.partition(".")[0] for name in names}


def _root(file: Path, levels: int) -> Path:
    """The folder that the file's package is imported from."""
    folders = file.parents
    depth = len(list(takewhile(lambda folder: (folder / "__init__.py").is_file(), folders)))
    if not depth or depth < levels:
        # A package needs no `__init__.py`. Then it begins at the config, or in its `src`.
        starts = (each for each in (Path.cwd() / "src", Path.cwd()) if each in folders)
        depth = max(levels, folders.index(next(starts, file.parent)))
    return folders[min(depth, len(folders) - 1)]
