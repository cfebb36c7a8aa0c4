"""JSON Schemas of the files that users write, made from the types that read them."""

import ast
import inspect
import types
import typing
from collections.abc import Iterable
from fractions import Fraction
from functools import cache
from itertools import pairwise
from pathlib import Path
from textwrap import dedent
from typing import Annotated, Any, Literal, Union

import msgspec

from gate.model.check import Check, Scoring
from gate.model.options import Command, Document, Options, Rows
from gate.model.scorecards import PRESETS, Scorecard
from gate.model.target import Target
from gate.project.config import Config
from gate.project.options import Unread, fields_of, is_options
from gate.project.plugins import Catalogue, built_in
from gate.project.suite.layouts import LISTS
from gate.project.suite.reader import CaseSpec, Raw
from gate.project.suite.shapes import USUAL_NAMES

Schema = dict[str, Any]
_TEXT = {"type": "string"}
_TEXTS = {"anyOf": [_TEXT, {"type": "array", "items": _TEXT}]}
_OWN_TYPE = {"type": "string", "pattern": ":"}
_SIMPLE: dict[Any, Schema] = {
    Any: {},
    Raw: {},
    Unread: {},
    # An unquoted number or truth is read as the text that was typed.
    str: {"type": ["string", "number", "boolean"]},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    type(None): {"type": "null"},
    Fraction: {"type": ["number", "string"], "minimum": 0, "maximum": 1, "pattern": "%$"},
    Path: _TEXT,
    Command: _TEXTS,
    Rows: _TEXTS,
    Document: {"type": ["object", "string"]},
    Target: {"$ref": "#/definitions/target"},
    Check: {"$ref": "#/definitions/check"},
}
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum"}
# The keys that are no field of a class, and so have no docstring.
TARGET_TYPE = "The kind of target, such as `openai` or `python`. It sets which keys apply."
CHECK_TYPE = (
    "The kind of check: the name of a built-in one, or `file.py:name` for your own. "
    "`not-` before it asks for the opposite."
)
OPTIONS = (
    "The options of a multiple-choice question, in order from A. They are listed under the input, "
    "and `expected` names the right one."
)
_CASES = "The cases of the suite."


def config_schema(targets: Catalogue) -> Schema:
    walker = _Walker()
    walker.definitions["target"] = walker.plugins(targets, [""], TARGET_TYPE)
    either = {"oneOf": [{"required": ["suite", "target"]}, {"required": ["tests"]}]}
    return walker.document("gate.yml", walker.options(Config) | either)


def suite_schema(checks: Catalogue) -> Schema:
    walker, prefixes = _Walker(), ["", "not-"]
    name = {"anyOf": [{"enum": [p + name for p in prefixes for name in checks]}, _OWN_TYPE]}
    with_options = walker.plugins(checks, prefixes, CHECK_TYPE, Scoring)
    walker.definitions["check"] = {"anyOf": [name, with_options]}
    walker.definitions["case"] = case = walker.options(CaseSpec)
    keys, meanings = case["properties"], descriptions_of(CaseSpec)
    del keys["columns"]
    keys["match"] = _described(name, meanings["match"])
    keys["vars"] = _described({"type": "object"}, meanings["vars"])
    others = {other: f"Another name for `{usual}`." for other, usual in USUAL_NAMES.items()}
    others |= dict.fromkeys(LISTS, OPTIONS)
    keys |= {key: _described({}, text) for key, text in others.items() if key.isascii()}
    cases = {"type": "array", "items": {"$ref": "#/definitions/case"}}
    wrapped = {
        "type": "object",
        "properties": {"cases": _described(cases, _CASES)},
        "required": ["cases"],
    }
    return walker.document("A suite of gate", {"anyOf": [cases, wrapped]})


def _described(schema: Schema, text: str | None) -> Schema:
    if not text:
        return schema
    # Draft 7 ignores whatever stands beside a `$ref`.
    return {"description": text} | ({"allOf": [schema]} if "$ref" in schema else schema)


class _Walker:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}

    def document(self, title: str, body: Schema) -> Schema:
        head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": title}
        return head | body | {"definitions": self.definitions}

    def plugins(
        self,
        catalogue: Catalogue,
        prefixes: Iterable[str],
        meaning_of_type: str,
        shared: type[Options] = Options,
    ) -> Schema:
        """Returns the schema of all checks or all targets. By `if` and `then`, so that an editor
        offers only the options of the chosen type."""
        names, rules = [], []
        for name in catalogue:
            options = self.options(built_in(name, catalogue))
            spellings = [p + name for p in prefixes]
            options["properties"]["type"] = _described({}, meaning_of_type)
            for key, schema in self.options(shared)["properties"].items():
                options["properties"].setdefault(key, schema)
            rules.append(
                {
                    "if": {"properties": {"type": {"enum": spellings}}, "required": ["type"]},
                    "then": options,
                }
            )
            names += spellings
        kinds = {"type": _described({"anyOf": [{"enum": names}, _OWN_TYPE]}, meaning_of_type)}
        return {"type": "object", "properties": kinds, "required": ["type"], "allOf": rules}

    def options(self, kind: type[Options]) -> Schema:
        fields, meanings, properties = fields_of(kind), descriptions_of(kind), {}
        for name, info in fields.items():
            plain = isinstance(info.default, str | int | float | Fraction) and info.default != ""
            default = float(info.default) if isinstance(info.default, Fraction) else info.default
            schema = _described(self._of(info.type), meanings.get(name))
            properties[name] = schema | ({"default": default} if plain else {})
        return {
            **({"description": summary_of(kind)} if summary_of(kind) else {}),
            "type": "object",
            "properties": properties,
            "required": [name for name, info in fields.items() if info.required],
            "additionalProperties": False,
        }

    def _of(self, hint: Any) -> Schema:
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if hint in _SIMPLE:
            return _SIMPLE[hint]
        if origin in (Union, types.UnionType):
            return {"anyOf": [self._of(member) for member in arguments]}
        if origin is Annotated:
            meta: msgspec.Meta = arguments[1]
            bounds = {word: getattr(meta, name) for name, word in _BOUNDS.items()}
            return self._of(arguments[0]) | {k: v for k, v in bounds.items() if v is not None}
        if origin is Literal:
            return {"enum": list(arguments)}
        if origin in (tuple, list):
            item = self._of(arguments[0])
            if "#/definitions/" in str(item) and arguments[0] is not Check:
                item = {"anyOf": [item, _TEXT]}  # the name of a file of them
            return {"anyOf": [{"type": "array", "items": item}, item]}
        if origin is dict:
            return {"type": "object", "additionalProperties": self._of(arguments[1])}
        if not is_options(hint):
            return _TEXT  # a prompt, a source, a folder or an entry point
        if (name := hint.__name__.strip("_")) not in self.definitions:
            self.definitions[name] = {}  # it may contain itself
            self.definitions[name] = self.options(hint)
        reference = {"$ref": f"#/definitions/{name}"}
        return {"anyOf": [{"enum": list(PRESETS)}, reference]} if hint is Scorecard else reference


# Reads what options mean from their docstrings, for the schemas and the reference.
#
# Python drops the text that follows a field, so it costs a run nothing and has to be read from the
# source.


def summary_of(kind: type) -> str:
    """Returns the class's own docstring, on one line."""
    return _one_line(kind.__dict__.get("__doc__") or "")


def descriptions_of(kind: type) -> dict[str, str]:
    """Returns the fields' descriptions, by field, for those that have one. A field with none of its
    own has that of its base."""
    return {name: text for base in reversed(kind.__mro__) for name, text in _written_in(base)}


@cache
def _written_in(kind: type) -> tuple[tuple[str, str], ...]:
    try:
        [definition] = ast.parse(dedent(inspect.getsource(kind))).body
    except (OSError, TypeError, SyntaxError):  # built in, or made at run time
        return ()
    found = []
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found.append((name, _one_line(text)))
    return tuple(found)


def _one_line(text: str) -> str:
    return " ".join(text.split())
