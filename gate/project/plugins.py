"""Finds the check or target that a `type:` names: a built-in one or a user's `module:Name`."""

import importlib
import sys
from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import Any, TypeVar

from gate.model.errors import GateError
from gate.model.options import EntryPoint, Options
from gate.model.text import digest, quote, suggestion
from gate.project.files.values import without
from gate.project.options import Spot, as_mapping, convert, plain_name

T = TypeVar("T", bound=Options)
# A built-in's name and its `module:Name`, which is imported only once it is used.
Catalogue = Mapping[str, str]


_INSTALL = (
    "Its path is relative to the config file, and its imports must be installed beside the gate or "
    "in `target.python`. For a compiled one, install the gate with that same version of Python"
)


class MissingPackage(GateError):
    """A user's plugin imports what is not there."""


def split_type(value: Any, spot: Spot) -> tuple[str, Mapping[str, Any]]:
    """Returns the `type` of a mapping, and the mapping without it."""
    given = as_mapping(value, spot)
    key = next((key for key in given if plain_name(key) == "type"), None)
    if key is None:
        raise spot.error("`type` is missing", "Write it like `{type: ..., option: ...}`")
    return convert(given[key], str, spot.inside(given, key)).strip(), without(given, key)


def built_in(name: str, catalogue: Catalogue) -> Any:
    return _imported(catalogue[name])


@cache
def _imported(entry: str) -> Any:
    module, _, attribute = entry.partition(":")
    return getattr(importlib.import_module(module), attribute)


def find_plugin(name: str, base: type[T], catalogue: Catalogue, spot: Spot) -> type[T]:
    return as_plugin(find_object(name, base, catalogue, spot), name, base, spot)


def find_object(name: str, base: type[T], catalogue: Catalogue, spot: Spot) -> Any:
    noun = base.__name__.lower()
    if ":" not in name:
        if plain_name(name) not in catalogue:
            raise spot.error(f"there is no {noun} {quote(name)}", suggestion(name, catalogue))
        found = built_in(plain_name(name), catalogue)
    else:
        entry = convert(name, EntryPoint, spot)
        try:
            found = getattr(_load(entry), entry.name)
        except Exception as error:
            cause = f"cannot load {quote(name)}: {type(error).__name__}: {error}"
            failure = spot.error(cause, "Its path is relative to the config file")
            if isinstance(error, ImportError):
                raise MissingPackage(failure.place, failure.cause, _INSTALL) from None
            raise failure from None
    return found


def as_plugin(found: Any, name: str, base: type[T], spot: Spot) -> type[T]:
    noun = base.__name__.lower()
    if not (isinstance(found, type) and issubclass(found, base)):
        own_agent = "To run your own code, write `type: python` and name it under `entry`"
        remedy = "Subclass `gate.Check`" if noun == "check" else own_agent
        raise spot.error(f"{quote(name)} is not a {noun}", remedy)
    return found


def _load(entry: EntryPoint) -> Any:
    if not entry.file.is_file() and not entry.module.endswith(".py"):
        return importlib.import_module(entry.module)
    return _load_file(entry, entry.file.stat().st_mtime_ns)


@cache
def _load_file(entry: EntryPoint, modified_ns: int) -> Any:
    # Under a name of its own and from the end of the path, so that it can shadow no module of ours.
    name = f"gate_plugin_{digest([str(entry.file), modified_ns])}"
    if (folder := str(entry.file.parent.resolve())) not in sys.path:
        sys.path.append(folder)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(entry.file)
    exec(compile(entry.file.read_bytes(), entry.file, "exec"), module.__dict__)
    return module
