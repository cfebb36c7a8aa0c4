"""The files and templates that a promptfoo config refers to, and what did not carry over."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache, reduce
from pathlib import Path
from typing import Any

from jinja2 import ChainableUndefined

from gate.model.templates import Render, TemplateFault, compile_template, environment
from gate.model.text import as_json, as_text, quote
from gate.project.files.documents import read_documents
from gate.project.files.paths import expand, format_of, read_text
from gate.project.files.values import MAX_DEPTH, resolve

FILE = "file://"
DATA_FORMATS = (".json", ".jsonl", ".yaml", ".yml")
_TEXT_FORMATS = (".txt", ".md", ".j2", ".csv", ".html", ".xml", "", *DATA_FORMATS)
KEEP_PROMPTFOO = (
    "To keep all of it, let the gate judge promptfoo's own results. Put this in gate.yml in place "
    "of `suite` and `target`: `tests: {command: 'promptfoo eval --no-cache -o {report}'}`."
)
_MAX_VALUES = 5_000_000
# Notes something that was left out or changed.
Tell = Callable[[str], None]


class Unconvertible(Exception):
    """Says why, as the end of a sentence."""


@dataclass
class Losses:
    """For each thing that was left out or changed, the cases or settings that it concerns."""

    concerning: dict[str, list[str]] = field(default_factory=dict)

    def add(self, subject: str, what: str) -> None:
        subjects = self.concerning.setdefault(what, [])
        if subject not in subjects[-1:]:
            subjects.append(subject)

    @property
    def left_something_out(self) -> bool:
        """Whether a part of the config was left out, and not only changed."""
        return any("Not converted" in what or "left out" in what for what in self.concerning)


def is_file(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(FILE)


def files_named(reference: Any, folder: Path) -> list[Path]:
    name = as_text(reference).removeprefix(FILE)
    if "://" in name:
        raise Unconvertible(f"{quote(name)} is not a local file")
    if format_of(Path(name.partition(":")[0])) not in (*_TEXT_FORMATS, ".*"):
        raise Unconvertible(f"{quote(name)} is code, or not text")
    return expand([folder / name])


def content_of(file: Path) -> Any:
    """Returns data where the file holds data, and else its text."""
    if format_of(file) not in _TEXT_FORMATS:
        raise Unconvertible(f"{quote(file.name)} is code, or not text")
    if format_of(file) not in DATA_FORMATS:
        return read_text(file).strip()
    documents = resolve(read_documents(file))
    return _dereferenced(documents[0] if len(documents) == 1 else documents)


def loaded(value: Any, folder: Path) -> Any:
    return content_of(files_named(value, folder)[0]) if is_file(value) else value


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise Unconvertible(f"{quote(as_text(value))} is not a mapping")
    return value or {}


def _dereferenced(root: Any) -> Any:
    """Returns the value, with each `$ref` into the same file replaced. A schema's own point
    elsewhere, and stay."""
    seen = 0

    def visit(value: Any, depth: int) -> Any:
        nonlocal seen
        if depth > MAX_DEPTH or (seen := seen + 1) > _MAX_VALUES:
            raise Unconvertible("its `$ref`s go round in a circle, or expand too far")
        if isinstance(value, list):
            return [visit(item, depth + 1) for item in value]
        if not isinstance(value, dict):
            return value
        members = {key: visit(item, depth + 1) for key, item in value.items()}
        if not str(members.get("$ref")).startswith("#/"):
            return members
        try:
            steps = members["$ref"].split("/")[1:]
            found = reduce(lambda at, s: at[int(s) if isinstance(at, list) else s], steps, root)
        except (LookupError, TypeError, ValueError):
            return members
        del members["$ref"]
        found = visit(found, depth + 1)
        return found | members if isinstance(found, dict) else found

    return visit(root, 0)


class _Object(dict[str, Any]):
    """`for key, value in object` needs no `.items()` there."""

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items())


def render_nunjucks(source: str, values: Mapping[str, Any]) -> str:
    try:
        return _compiled(source)({name: _wrapped(value) for name, value in values.items()})
    except TemplateFault as fault:
        raise Unconvertible(f"a template cannot be rendered ({fault})") from None


@lru_cache(maxsize=1000)
def _compiled(source: str) -> Render:
    return compile_template(source, _dialect())


@cache
def _dialect() -> Any:
    dialect = environment().overlay(undefined=ChainableUndefined, finalize=spelled)
    dialect.filters = dialect.filters | {"dump": _dumped}
    return dialect


def _dumped(value: Any) -> str:
    return "" if isinstance(value, ChainableUndefined) else as_json(value)


def _wrapped(value: Any) -> Any:
    if isinstance(value, dict):
        return _Object({key: _wrapped(item) for key, item in value.items()})
    return [_wrapped(item) for item in value] if isinstance(value, list) else value


def spelled(value: Any) -> str:
    """Returns the value as JavaScript turns a value into text."""
    if isinstance(value, list):
        return ",".join(map(spelled, value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if isinstance(value, ChainableUndefined | None) else as_text(value)
