"""Converts parsed values to typed options, with errors that name the place and a remedy."""

import os
import re
import shlex
import types
import typing
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, Union, cast

import msgspec

from gate.model.errors import GateError
from gate.model.options import (
    Command,
    Document,
    EntryPoint,
    Folder,
    Interpreter,
    Options,
    Prompt,
    Rows,
    Source,
)
from gate.model.records import Place
from gate.model.scorecards import PRESETS, Scorecard
from gate.model.text import as_text, listing, quote, suggestion
from gate.project.files.documents import ROW_FORMATS, read_mapping, read_rows
from gate.project.files.folders import read_folder
from gate.project.files.json_text import parse_json
from gate.project.files.paths import expand, read_text
from gate.project.files.tables import Cell
from gate.project.files.values import Bare, Fields, is_blank, resolve
from gate.project.includes import with_includes
from gate.project.references import read_prompt, referenced

T = TypeVar("T")
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_SHARE = re.compile(r"([0-9]{0,9}[.,]?[0-9]{1,30})\s*(%?)")
_FILE_NAME = re.compile(
    r"[^{}\n]*\.(md|txt|text|j2|jinja2?|prompt|tmpl)|[^\s{}]*[/\\][^\s{}]*", re.I
)
_SOURCE_FILE = re.compile(r"[\w./\\-]+\.(py|diff|patch|md|txt)", re.I)
_ANY_PATH = re.compile(r"[\w.@/-]+/[\w.-]+\.\w+")
_ROWS_FILE = re.compile(r"[\w./\\-]+\.(jsonl?|ya?ml)", re.I)
_ROW_COLUMNS = ("id", "task_id", "output", "completion", "pass_or_fail")
_ENTRY = re.compile(r"(.+):([^\W\d][\w.]*)")


class Spot(msgspec.Struct, frozen=True):
    """Where a value stands, and how to read the types that stand for several."""

    place: Place
    # What paths are relative to.
    folder: Path
    subject: str = ""
    key: str = ""
    readers: Mapping[Any, Callable[[Any, "Spot"], Any]] = {}

    def inside(self, mapping: Mapping[str, Any], key: str) -> "Spot":
        place = mapping.place_of(key) if isinstance(mapping, Fields) else self.place
        path = f"{self.key}.{key}" if self.key else key
        return Spot(place, self.folder, self.subject, path, self.readers)

    def error(self, cause: str, remedy: str = "") -> GateError:
        about = [self.subject, quote(self.key) if self.key else ""]
        return GateError(self.place, ": ".join([*filter(None, about), cause]), remedy)


@dataclass(frozen=True)
class Unread:
    """A value of the config that only the suite's reader can make sense of."""

    value: Any
    place: Place


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """Returns a key or choice, whatever its letter case and word separators."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().lower())


def convert(value: Any, hint: type[T], spot: Spot) -> T:
    return cast(T, _convert(value, hint, spot))


@cache
def fields_of(kind: type[Options]) -> dict[str, msgspec.structs.FieldInfo]:
    return {info.name: info for info in msgspec.structs.fields(kind)}


@cache
def _required(kind: type[Options]) -> list[str]:
    return [name for name, info in fields_of(kind).items() if info.required]


def unpacked(value: Any, spot: Spot) -> Any:
    """Returns the list or mapping that a table's cell spells out in JSON; any other value as it
    is."""
    if isinstance(value, Cell) and value.startswith(("[", "{")):
        try:
            [parsed] = parse_json(value, spot.place.file, spot.place.line)
        except (GateError, ValueError):
            return value
        return parsed
    return value


def unpacked_row(row: Fields) -> dict[str, Any]:
    return {key: unpacked(value, Spot(row.place, Path())) for key, value in row.items()}


def _convert(value: Any, hint: Any, spot: Spot) -> Any:
    if hint is str:
        return _text(value, spot)
    if reader := spot.readers.get(hint) or _READERS.get(hint):
        return reader(value, spot)
    if is_options(hint):
        return _options(as_mapping(value, spot), hint, spot)
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (Union, types.UnionType):
        return _either(value, arguments, spot)
    if origin is Annotated:
        try:
            return msgspec.convert(_convert(value, arguments[0], spot), hint)
        except msgspec.ValidationError as error:
            bound = re.sub(r"Expected `\w+`", "Make it", str(error))
            raise spot.error(f"{quote(as_text(value))} is out of range", bound) from None
    if origin is Literal:
        return _choice(value, arguments, spot)
    if origin in (tuple, list):
        value = unpacked(value, spot)
        items = value if isinstance(value, list | tuple) else [value]
        if any(map(is_options, (arguments[0], *typing.get_args(arguments[0])))):
            items = [each for item in items for each in _included(item, spot)]
        return origin(_convert(item, arguments[0], _at(item, spot)) for item in items)
    if origin is dict:
        pairs = as_mapping(value, spot)
        return {str(k): _convert(v, arguments[1], spot.inside(pairs, k)) for k, v in pairs.items()}
    try:
        return msgspec.convert(resolve(value), hint, strict=False)
    except (msgspec.ValidationError, TypeError) as error:
        raise spot.error(str(error)) from None


def is_options(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, Options)


def _included(item: Any, spot: Spot) -> list[Any]:
    """Returns the list with the files that it names read in. In a list of mappings, the name of a
    file stands for the file's rows."""
    if isinstance(item, str) and _ROWS_FILE.fullmatch(item):
        return read_rows(_path(item, spot), is_column=None)
    return [item]


def _at(item: Any, spot: Spot) -> Spot:
    return msgspec.structs.replace(spot, place=item.place) if isinstance(item, Fields) else spot


def as_mapping(value: Any, spot: Spot) -> Mapping[str, Any]:
    if isinstance(value := unpacked(value, spot), Mapping):
        return value
    remedy = (
        'Write JSON, like `{"key": "value"}`' if isinstance(value, Cell) else "Write `{key: value}`"
    )
    raise spot.error(f"expected keys and values, not {quote(as_text(resolve(value)))}", remedy)


def _options(given: Mapping[str, Any], kind: type[Options], spot: Spot) -> Options:
    known, values, seen = fields_of(kind), {}, set()
    for key, value in given.items():
        name, inner = key if key in known else plain_name(key), spot.inside(given, key)
        if name not in known:
            raise inner.error("unknown key", suggestion(name, known) if known else "Remove it")
        if name in seen:
            raise inner.error("is given twice, in different spellings", "Keep one")
        seen.add(name)
        if not is_blank(value) or (value and known[name].required):
            values[name] = _convert(value, known[name].type, inner)
    if missing := [name for name in _required(kind) if name not in values]:
        raise spot.error(f"{listing(missing)} is missing or empty", "Give it a value")
    try:
        return kind(**values)
    except ValueError as error:
        raise spot.error(str(error)) from None


def _either(value: Any, members: tuple[Any, ...], spot: Spot) -> Any:
    if type(None) in members and is_blank(value):
        return None
    choices = [member for member in members if member is not type(None)]
    if len(choices) == 1:
        return _convert(value, choices[0], spot)
    shape = (isinstance(value, list | tuple), isinstance(value, Mapping))
    fitting = (
        m for m in choices if (typing.get_origin(m) in (tuple, list), is_options(m)) == shape
    )
    return _convert(value, next(fitting, choices[0]), spot)


def _choice(value: Any, choices: tuple[str, ...], spot: Spot) -> str:
    text = _text(value, spot)
    for choice in choices:
        if plain_name(choice) == plain_name(text):
            return choice
    raise spot.error(f"{quote(text)} is not allowed", suggestion(text, choices))


def _text(value: Any, spot: Spot) -> str:
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Mapping | list | tuple):
        remedy = "Give one piece of text, in quotes if it has `: `, `[` or `{` in it"
        raise spot.error(f"expected text, not {quote(as_text(resolve(value)))}", remedy)
    return str(value) if isinstance(value, Path) else as_text(value)


def _number(value: Any, spot: Spot) -> int | float:
    number = Bare(_text(value, spot).strip()).resolved()
    if isinstance(number, bool) or not isinstance(number, int | float):
        raise spot.error(
            f"{quote(str(value))} is not a number", "Write it like `30` or `0.5`, with no unit"
        )
    return number


def _integer(value: Any, spot: Spot) -> int:
    if (number := _number(value, spot)) != int(number):
        raise spot.error(f"{number} is not a whole number", "Round it")
    return int(number)


def _truth(value: Any, spot: Spot) -> bool:
    if (word := _text(value, spot).strip().lower()) not in _TRUTHS:
        raise spot.error(f"{quote(word)} is neither true nor false", "Write `true` or `false`")
    return _TRUTHS[word]


def _share(value: Any, spot: Spot) -> Fraction:
    typed = _SHARE.fullmatch(text := _text(value, spot).strip())
    share = Fraction(typed[1].replace(",", ".")) / (100 if typed[2] else 1) if typed else -1
    if not 0 <= share <= 1:
        raise spot.error(
            f"{quote(text)} is not a share from 0 to 1", "Write 5 points as `0.05` or `5%`"
        )
    return Fraction(share)


def _path(value: Any, spot: Spot) -> Path:
    if "\0" in (text := _text(value, spot)) or len(text) > 1000 or not text.strip():
        raise spot.error(f"{quote(text)} is not a path", "Name a file")
    return spot.folder / text.strip().replace("\\", "/")


def _file(text: str, spot: Spot) -> Path:
    if not (file := _path(text, spot)).is_file():
        raise spot.error(f"there is no file {quote(text)}", "Paths are relative to the config file")
    return file


def as_prompt(value: Any, spot: Spot, fetch: Callable[[Path], None] = lambda _: None) -> Prompt:
    """Returns the prompt that a value is or names. `fetch` brings in a file that it includes."""
    prompt = _written_prompt(_text(value, spot), spot)
    # What stands inside an application's file is included by that application, if at all.
    return prompt if prompt.key else with_includes(prompt, spot.folder, fetch)


def _written_prompt(text: str, spot: Spot) -> Prompt:
    try:
        reference = referenced(text.strip(), spot.folder)
    except ValueError as remedy:
        raise spot.error(f"{quote(text)} cannot be looked up", str(remedy)) from None
    if reference:
        return read_prompt(_file(reference[0], spot), reference[1])
    one_word = len(text) < 200 and len(text.split()) == 1
    if not (_FILE_NAME.fullmatch(text) or (one_word and _path(text, spot).is_file())):
        return Prompt(text)
    file = _file(text, spot)
    return Prompt(read_text(file).rstrip("\n"), file)


def _source(value: Any, spot: Spot) -> Source:
    text = _text(value, spot)
    is_path = _ANY_PATH.fullmatch(text) and os.path.isfile(spot.folder / text)  # noqa: PTH113
    if not (is_path or _SOURCE_FILE.fullmatch(text)):
        return Source(text)
    file = _file(text, spot)
    return Source(read_text(file), file)


def folder_at(value: Any, spot: Spot) -> Path:
    if not (path := _path(value, spot)).is_dir():
        raise spot.error(
            f"{quote(str(value))} is no folder", "Paths are relative to the config file"
        )
    return path


def _entry(value: Any, spot: Spot) -> EntryPoint:
    if not (parts := _ENTRY.fullmatch(text := _text(value, spot).strip())):
        raise spot.error(f"{quote(text)} names no Python object", "Write it like `agent.py:run`")
    return EntryPoint(spot.folder, parts[1].replace("\\", "/"), parts[2])


def _interpreter(value: Any, spot: Spot) -> Interpreter:
    path, text = _path(value, spot), _text(value, spot).strip()
    if text.startswith("~"):
        return Interpreter(os.path.expanduser(text))  # noqa: PTH111 (it never raises)
    return Interpreter(str(path.absolute()) if re.search(r"[/\\]", text) or path.is_dir() else text)


def _command(value: Any, spot: Spot) -> Command:
    try:
        words = shlex.split(value) if isinstance(value, str) else convert(value, list[str], spot)
    except ValueError as error:
        raise spot.error(f"cannot be split into words: {error}", "Write it as a list") from None
    if not words:
        raise spot.error("is empty", "Write it like `[node, agent.js]`")
    return Command(spot.folder, tuple(words))


def _rows(value: Any, spot: Spot) -> Rows:
    def plain(row: Fields) -> dict[str, Any]:
        cells = ((plain_name(key), item) for key, item in row.items() if item is not None)
        return {key: str(item) if isinstance(item, str) else resolve(item) for key, item in cells}

    paths = convert(value, tuple[Path, ...], spot)
    files = expand(paths, ROW_FORMATS)
    rows = (
        row
        for file in files
        for row in read_rows(file, lambda name: plain_name(name) in _ROW_COLUMNS, replies=True)
    )
    return Rows(paths, tuple((row.place, plain(row)) for row in rows))


def _document(value: Any, spot: Spot) -> Any:
    value = unpacked(value, spot)
    return resolve(
        read_mapping(_path(value, spot)) if isinstance(value, str) else as_mapping(value, spot)
    )


def _scorecard(value: Any, spot: Spot) -> Options:
    if isinstance(value, str):
        return PRESETS[_choice(value, tuple(PRESETS), spot)]
    return _options(as_mapping(value, spot), Scorecard, spot)


_READERS: dict[Any, Callable[[Any, Spot], Any]] = {
    Any: lambda value, _: resolve(value),
    int: _integer,
    float: lambda value, spot: float(_number(value, spot)),
    bool: _truth,
    Fraction: _share,
    Path: _path,
    Prompt: as_prompt,
    Source: _source,
    Scorecard: _scorecard,
    Folder: lambda value, spot: read_folder(folder_at(value, spot), ()),
    EntryPoint: _entry,
    Interpreter: _interpreter,
    Rows: _rows,
    Command: _command,
    Document: _document,
    Unread: lambda value, spot: Unread(value, spot.place),
}
