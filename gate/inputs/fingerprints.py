"""Digests of targets and checks that change exactly when their replies or results may."""

import hashlib
import os
import sys
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

from msgspec import structs

from gate.inputs.files import expand, read_bytes
from gate.inputs.options import fields_of
from gate.model.check import Check, Not
from gate.model.options import Command, EntryPoint, Folder, Options, Prompt, Rows, Source
from gate.model.target import Target
from gate.model.text import digest


def fingerprint(target: Target) -> str:
    return digest(essence(target))


def essence(value: Any) -> Any:
    """Plain data for what matters about a value: a file's content, never its name.

    Defaults are left out, so that a release with a new option keeps every stored digest.
    """
    if isinstance(value, Not):
        return [True, essence(value.check)[1]]
    if isinstance(value, Options):
        ignored = value.operational if isinstance(value, Target) else ()
        known = fields_of(type(value))
        chosen = {
            name: essence(item)
            for name, item in structs.asdict(value).items()
            if name not in ignored and item != _default(known[name])
        }
        if isinstance(value, Check):
            return [False, [_identity(value), chosen]]
        return [_identity(value), chosen] if isinstance(value, Target) else chosen
    if isinstance(value, dict):
        return {key: essence(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [essence(item) for item in value]
    if isinstance(value, Prompt | Source):
        return value.text
    if isinstance(value, Folder):
        return value.files
    if isinstance(value, EntryPoint):
        return [value.name, _content(value.file) if value.file.is_file() else value.module]
    if isinstance(value, Rows):
        return digest([row for _, row in value.rows])
    if isinstance(value, Command):
        scripts = (value.folder / word for word in value.words if not word.startswith("/"))
        return [value.words, [_content(file) for file in scripts if os.path.isfile(file)]]  # noqa: PTH113
    if isinstance(value, Path):
        return [_content(file) for file in expand([value])]
    return str(value) if isinstance(value, Fraction) else value


def files_of(value: Any) -> Iterator[Path]:
    """The files, folders and globs that options name."""
    if isinstance(value, Options):
        value = structs.astuple(value)
    if isinstance(value, list | tuple):
        for item in value:
            yield from files_of(item)
    elif isinstance(value, Prompt | EntryPoint) and value.file:
        yield value.file
    elif isinstance(value, Rows):
        yield from value.paths
    elif isinstance(value, Path):
        yield value


def _default(info: structs.FieldInfo) -> Any:
    return info.default_factory() if callable(info.default_factory) else info.default


def _identity(plugin: Check | Target) -> list[Any]:
    kind = type(plugin)
    if kind.__module__.startswith("gate."):
        return [kind.digest_name, getattr(kind, "revision", 1)]
    source = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return [kind.__name__, _content(Path(source)) if source else ""]


def _content(file: Path) -> str:
    # A checkout with Windows line ends is the same checkout.
    return hashlib.sha256(read_bytes(file).replace(b"\r\n", b"\n")).hexdigest()
