"""The base of all that users configure, and the kinds of value that an option can have."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NamedTuple, NewType, dataclass_transform

from msgspec import Meta, Struct

from gate.model.records import Place

Positive = Annotated[float, Meta(gt=0)]
NonNegative = Annotated[float, Meta(ge=0)]
AtLeastOne = Annotated[int, Meta(ge=1)]
AtLeastZero = Annotated[int, Meta(ge=0)]
MAX_REPAIRS = 5
Repairs = Annotated[int, Meta(ge=0, le=MAX_REPAIRS)]
# A mapping that is written in place or kept in a JSON or YAML file of its own.
Document = NewType("Document", dict[str, Any])

_JINJA = re.compile(r"\{%-?\s*(if|for|set|raw)\b|\{\{-? +[^\W\d][^{}:]* -?\}\}")
_TIGHT_JINJA = re.compile(r"\{\{[^\W\d][\w.|]*\}\}")
_BRACES = re.compile(r"\{([^\W\d]\w*)\}|\{\{|\}\}|[{}]")
# What applications call the case's input, unless the case has a variable of that name.
_INPUT_NAMES = ("question", "query", "query_str", "user_input")


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Options(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Settings that users write. `__post_init__` may refuse them with a ValueError."""


class Fragment(NamedTuple):
    """A stretch of a prompt's text, and where it starts in its file."""

    start: int
    end: int
    # None for a prompt that is written in the config.
    file: Path | None
    offset: int


@dataclass(frozen=True)
class Prompt:
    """A template, written in place or read from `file`: all of it, or its constant or `key`."""

    text: str
    file: Path | None = None
    key: str = ""
    # Where each part of the text comes from, if it includes other files.
    fragments: tuple[Fragment, ...] = ()

    @property
    def files(self) -> list[Path]:
        named = (self.file, *(each.file for each in self.fragments))
        return [file for file in dict.fromkeys(named) if file]

    @property
    def template(self) -> str:
        return as_jinja(self.text) if self.key else self.text


class Excerpt(NamedTuple):
    """A text that stands inside a file of code or data."""

    text: str
    # From where to where the file spells it: in several places, if it is made of other constants.
    spans: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Source:
    """Text such as code, written in place or read from `file`."""

    text: str
    file: Path | None = None


@dataclass(frozen=True)
class Folder:
    """A folder's files by their paths in it: as text those that can be shown, and all as bytes."""

    path: Path
    files: dict[str, str]
    contents: dict[str, bytes] = field(default_factory=dict)
    executables: frozenset[str] = frozenset()


@dataclass(frozen=True)
class EntryPoint:
    """A user's Python object: `agent.py:run` or `package.module:run`, looked up from `folder`."""

    folder: Path
    module: str
    name: str

    def __str__(self) -> str:
        return f"{self.module}:{self.name}"

    @property
    def file(self) -> Path:
        name = self.module if self.module.endswith(".py") else self.module.replace(".", "/") + ".py"
        return self.folder / name


@dataclass(frozen=True)
class Interpreter:
    """A name on the PATH, or a full path. Links in it stay, since a virtual environment is one."""

    program: str


@dataclass(frozen=True)
class Command:
    """A program and its arguments, started in `folder` with no shell."""

    folder: Path
    words: tuple[str, ...]


@dataclass(frozen=True)
class Rows:
    """The rows of one or more files, each with its place."""

    paths: tuple[Path, ...]
    rows: tuple[tuple[Place, dict[str, Any]], ...]


def as_jinja(text: str) -> str:
    if _JINJA.search(text):
        return text
    marks = list(_BRACES.finditer(text))
    has_fields = any(mark[1] for mark in marks)
    if not has_fields and _TIGHT_JINJA.search(text):
        return text
    # A lone brace, as in an example of JSON, shows that `str.format` never halves the pairs.
    is_format = has_fields and all(len(mark[0]) > 1 for mark in marks)

    def spelt(mark: re.Match[str]) -> str:
        if (name := mark[1]) in _INPUT_NAMES:
            return f"{{{{ {name} if {name} is defined else input }}}}"
        return f"{{{{ {name or repr(mark[0][0] if is_format else mark[0])} }}}}"

    return _BRACES.sub(spelt, text)
