"""Prompts that are kept inside an application's files: `prompts.py:SYSTEM`, `prompts.yaml:a.b`."""

import ast
import inspect
import json
import os
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

from gate.model.errors import GateError
from gate.model.options import Excerpt, Prompt
from gate.model.records import Place
from gate.model.templates import MAX_OUTPUT_CHARS
from gate.model.text import nearest, quote, suggestion
from gate.project.files.json_text import parse_json
from gate.project.files.paths import format_of, read_text, shown
from gate.project.files.values import Bare
from gate.project.files.yaml_text import yaml_errors

_JSON_STRING = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?', re.S)
_STANDARD_TAG = "tag:yaml.org,2002:"

Scope = ast.Module | ast.ClassDef
_METHODS: dict[str, Callable[[str], str]] = {
    "strip": str.strip,
    "lstrip": str.lstrip,
    "rstrip": str.rstrip,
}
_FUNCTIONS: dict[str, Callable[[str], str]] = {
    "dedent": textwrap.dedent,
    "cleandoc": inspect.cleandoc,
    # LangChain's and LlamaIndex's, which keep their text as it is.
    "from_template": str,
    "PromptTemplate": str,
}
_RUN_IT = "Keep the prompt as plain text, or make the code that builds it a `python` target"


def key_in_json(source: str, file: str, key: str) -> Excerpt:
    parse_json(source, file)  # for its errors
    spans: list[tuple[int, int]] = []

    def numbered(found: re.Match[str]) -> str:
        spans.append(found.span(1))
        return found[0] if found[2] else f'"{len(spans) - 1}"'

    try:
        # With each text swapped for its number, the key leads to its place.
        number = _at(json.loads(_JSON_STRING.sub(numbered, source)), key, file, _json_members)
        if not isinstance(number, str):
            raise _no_text(file, key, _json_members(number))
        start, end = spans[int(number)]
        return Excerpt(json.loads(source[start:end]), ((start, end),))
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON: {error.msg.removesuffix(' at')}"
        raise GateError(file, cause, "Keep one value in it, with `\\n` for a line break") from None


def key_in_yaml(source: str, file: str, key: str) -> Excerpt:
    """Returns the text under a key of a YAML file. It is the application's own file, so the rest
    may hold tags that the gate does not know."""
    with yaml_errors(source, file):
        node = _at(yaml.compose(source, yaml.SafeLoader), key, file, _yaml_members)
        members = _yaml_members(node)
    place = Place(file, node.start_mark.line + 1)
    if not isinstance(node, yaml.ScalarNode) or (
        not node.style and Bare(node.value).resolved() is None
    ):
        raise _no_text(place, key, members)
    if not node.tag.startswith(_STANDARD_TAG):
        cause = f"{quote(key)} has the tag {quote(node.tag)}, which only your application knows"
        raise GateError(place, cause, "Name the text itself, or the file that holds it")
    return Excerpt(
        node.value, ((node.start_mark.index, len(source[: node.end_mark.index].rstrip())),)
    )


def _at(value: Any, key: str, file: str, members_of: Callable[[Any], dict[str, Any]]) -> Any:
    steps = re.sub(r"\[(\d+)\]", r".\1", key).removeprefix(".").split(".")
    while steps:
        members = members_of(value)
        # A key may have dots of its own.
        taken = next((n for n in range(len(steps), 0, -1) if ".".join(steps[:n]) in members), 0)
        if not taken:
            remedy = suggestion(steps[0], members) if members else "End the key at a text"
            raise GateError(file, f"has no key {quote(key)}", remedy)
        value, steps = members[".".join(steps[:taken])], steps[taken:]
    return value


def _json_members(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {str(position): item for position, item in enumerate(value)}
    return value if isinstance(value, dict) else {}


def _yaml_members(node: Any) -> dict[str, Any]:
    if not isinstance(node, yaml.MappingNode):
        return _json_members(node.value) if node else {}
    # As in PyYAML, which most applications read it with, the last of two keys counts.
    yaml.SafeLoader("").flatten_mapping(node)
    return {str(key.value): value for key, value in node.value}


def _no_text(place: object, key: str, members: dict[str, Any]) -> GateError:
    inner = [f"{key}.{name}" for name in members]
    remedy = suggestion("", inner) if inner else "Name a key that holds the prompt"
    return GateError(place, f"{quote(key)} is no text", remedy)


# Works out a text constant of a Python file from its syntax, so that none of the file is run.


def constant_in(source: str, file: str, key: str) -> Excerpt:
    """Returns a text constant of a Python file. `key` is a name, which may go on into a class or a
    dict: `Prompts.SYSTEM`."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes such as `\d`
            module = ast.parse(source)
        return _Reader(module, source, file).read(key)
    except SyntaxError as error:
        place = Place(file, error.lineno or 0)
        remedy = "Fix it. If its syntax is newer than the gate's Python, run the gate with that"
        raise GateError(place, f"is not valid Python: {error.msg}", remedy) from None
    except (RecursionError, MemoryError, ValueError):
        cause = f"{quote(key)} cannot be worked out"
        raise GateError(file, cause, "Check that it is text, and is not made of itself") from None


class _Reader:
    def __init__(self, module: ast.Module, source: str, file: str) -> None:
        self._module, self._lines, self._file = module, source.split("\n"), file
        self._texts: dict[ast.expr, str] = {}

    def read(self, key: str) -> Excerpt:
        found: tuple[ast.AST, Scope] = self._module, self._module
        for name in key.split("."):
            found = self._member(*found, name)
        text = self._defined(*found)
        return Excerpt(text, tuple(self._span(_core(node)) for node in self._texts))

    def _defined(self, node: ast.AST, scope: Scope) -> str:
        if not isinstance(node, ast.expr):
            raise self._error(node, "is a class or function, and no text", _RUN_IT)
        if node not in self._texts:
            self._texts[node] = self._text(node, scope)
        return self._texts[node]

    def _text(self, node: ast.expr, scope: Scope) -> str:
        match node:
            case ast.Constant(str(text)):
                return text
            case ast.Name() | ast.Attribute() | ast.Subscript():
                return self._defined(*self._definition(node, scope))
            case ast.FormattedValue(value, -1, None):
                found, found_scope = self._definition(value, scope)
                if isinstance(found, ast.Constant) and type(found.value) in (int, float):
                    return self._texts.setdefault(found, str(found.value))
                return self._defined(found, found_scope)
            case ast.BinOp(left, ast.Add(), right):
                return self._joined("", [left, right], scope)
            case ast.JoinedStr(parts):
                return self._joined("", parts, scope)
            case ast.Call(ast.Attribute(glue, "join"), [listed], []):
                items, found_scope = self._definition(listed, scope)
                if isinstance(items, ast.List | ast.Tuple):
                    self._texts |= {items: ""} if items is not listed else {}
                    return self._joined(self._text(glue, scope), items.elts, found_scope)
        if wrapped := _wrapped(node):
            return wrapped[0](self._text(wrapped[1], scope))
        raise self._error(node, "is no text, or is known only when the file is run", _RUN_IT)

    def _joined(self, glue: str, parts: list[ast.expr], scope: Scope) -> str:
        text = glue.join(self._text(part, scope) for part in parts)
        if len(text) > MAX_OUTPUT_CHARS:
            raise self._error(parts[0], f"makes over {MAX_OUTPUT_CHARS:,} characters", "Shorten it")
        return text

    def _definition(self, node: ast.expr, scope: Scope) -> tuple[ast.AST, Scope]:
        match node:
            case ast.Name(name):
                # In a class, `NAME = NAME + ...` means the module's.
                is_own = any(each.lineno < node.lineno for each in _bindings(scope, name))
                home = scope if is_own else self._module
                return self._member(home, home, name)
            case ast.Attribute(owner, name) | ast.Subscript(owner, ast.Constant(str(name))):
                return self._member(*self._definition(owner, scope), name)
        return node, scope

    def _member(self, owner: ast.AST, scope: Scope, name: str) -> tuple[ast.AST, Scope]:
        if isinstance(owner, Scope):
            return self._assigned(owner, name), owner
        if not isinstance(owner, ast.Dict) or None in owner.keys:
            raise self._error(owner, f"has no {quote(name)} that can be read", _RUN_IT)
        pairs = zip(owner.keys, owner.values, strict=True)
        members = {str(key.value): item for key, item in pairs if isinstance(key, ast.Constant)}
        if name not in members:
            raise self._error(owner, f"has no key {quote(name)}", suggestion(name, members))
        return members[name], scope

    def _assigned(self, scope: Scope, name: str) -> ast.AST:
        bindings = list(_bindings(scope, name))
        match bindings:
            case [ast.ClassDef() | ast.FunctionDef() as definition]:
                return definition
            case [ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, value)] if value:
                return value
            case []:
                known = {n.lower(): n for each in scope.body for n in _names_set_by(each)}
                alike = nearest(name, known)
                remedy = f"Did you mean {quote(known[alike])}?" if alike else "Check its name"
                raise GateError(self._file, f"has no constant {quote(name)}", remedy)
            case [ast.Import() | ast.ImportFrom()]:
                cause, remedy = "comes from another file", "Keep a prompt's parts in one file"
            case _:
                cause, remedy = "is not set just once, by a plain `=`", _RUN_IT
        raise GateError(Place(self._file, bindings[-1].lineno), f"{quote(name)} {cause}", remedy)

    def _span(self, node: ast.expr) -> tuple[int, int]:
        def offset(line: int, column: int) -> int:
            before = self._lines[line - 1].encode()[:column].decode()
            return sum(len(each) + 1 for each in self._lines[: line - 1]) + len(before)

        assert node.end_lineno and node.end_col_offset is not None
        return offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)

    def _error(self, node: ast.AST, cause: str, remedy: str) -> GateError:
        place = Place(self._file, getattr(node, "lineno", 0))
        return GateError(place, f"{quote(ast.unparse(node), 60)} {cause}", remedy)


def _wrapped(node: ast.expr) -> tuple[Callable[[str], str], ast.expr] | None:
    """Returns a call that tidies one text, and that text."""
    match node:
        case ast.Call(ast.Attribute(inner, name), [], []) if name in _METHODS:
            return _METHODS[name], inner
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), given, named) if name in _FUNCTIONS:
            given = given + [each.value for each in named if each.arg != "input_variables"]
            return (_FUNCTIONS[name], given[0]) if len(given) == 1 else None
    return None


def _core(node: ast.expr) -> ast.expr:
    return _core(wrapped[1]) if (wrapped := _wrapped(node)) else node


def _bindings(scope: Scope, name: str) -> Iterator[ast.stmt]:
    return (each for each in scope.body if name in _names_set_by(each))


def _names_set_by(statement: ast.stmt) -> set[str]:
    """Returns the names that a statement sets. Also those that it may only change, such as
    `PARTS.append(...)` does."""
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            declared = (node for node in ast.walk(statement) if isinstance(node, ast.Global))
            return {statement.name}.union(*(node.names for node in declared))
        case ast.AnnAssign(value=None):
            return set()
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.alias):
            names.add(node.asname or node.name)
        changed = node if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del) else None
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            changed = node.value.func if isinstance(node.value.func, ast.Attribute) else None
        while isinstance(changed, ast.Attribute | ast.Subscript):
            changed = changed.value
        if isinstance(changed, ast.Name):
            names.add(changed.id)
    return names


_READERS = {".py": constant_in, ".yaml": key_in_yaml, ".yml": key_in_yaml, ".json": key_in_json}
_REFERENCE = re.compile(
    r"(?P<file>[^{}\n:#]{1,300}?\.(?:py|ya?ml|json[lc5]?|toml|ini|[cm]?[jt]sx?|md|txt|prompty?))"
    r"(?:(?P<mark>\s*(?:::?|#)\s*)(?P<key>[^{}\n]{0,300}))?",
    re.I,
)
_CODE = re.compile(r"\.(py|[cm]?[jt]sx?)")
# As an `entry` may be written.
_IN_MODULE = re.compile(r"([^\W\d][\w.]{0,200}):([^\W\d][\w.]*)")
_HAS_MESSAGES = re.compile(
    r"""^[\s\[{-]*["']?role["']?\s*:\s*["']?(system|user)["']?\s*([,}]|$)""", re.M
)


def referenced(text: str, folder: Path) -> tuple[str, str] | None:
    """Returns the file and key, if the text names a part of a file, or a file that is no prompt as
    a whole.

    Raises ValueError, with a remedy, for what is plainly meant as a reference but is none.
    """
    if not (found := _REFERENCE.fullmatch(text)):
        module = _IN_MODULE.fullmatch(text)
        name = f"{module[1].replace('.', '/')}.py" if module else ""
        if module and (os.path.isfile(folder / name) or ("." in module[1] and module[2].isupper())):  # noqa: PTH113
            raise ValueError(f"Name its file, as in {quote(f'{name}:{module[2]}')}")
        return None
    name, mark, key = found["file"].replace("\\", "/"), found["mark"], found["key"] or ""
    exists = os.path.isfile(folder / name)  # noqa: PTH113 (it never raises)
    # A sentence may mention a file: "Review main.py: be brief."
    is_file = (
        exists or (" " not in name and " " not in (mark or "")) or ("/" in name and mark == ":")
    )
    is_sentence = not is_file or (" " in key and not (exists and mark == ":"))
    if is_sentence or (not mark and format_of(Path(name)) in (".md", ".txt", ".prompt")):
        return None
    if mark and (mark != ":" or not key):
        raise ValueError(f"Write it as {quote(name + ':' + (key or 'NAME'))}")
    return name, key


def read_prompt(file: Path, key: str) -> Prompt:
    source = read_text(file)
    if format_of(file) == ".prompty":
        remedy = "Put the text under its `system:` in a file of its own, and name that"
        raise GateError(shown(file), "holds settings and messages, and not one prompt", remedy)
    if key:
        return Prompt(excerpt_of(source, file, key).text, file, key)
    if _CODE.fullmatch(format_of(file)):
        cause, example = "is code, and not a prompt", "SYSTEM"
    elif ".prompt." in file.name.lower() or _HAS_MESSAGES.search(source.replace("{", "\n")):
        is_list = source.lstrip().startswith(("[", "- "))
        cause = "holds messages, and not one prompt"
        example = ("messages." if not is_list else "") + "0.content"
    else:
        return Prompt(source.rstrip("\n"), file)
    remedy = f"Name the text in it, as in {quote(f'{file.name}:{example}')}"
    raise GateError(shown(file), cause, remedy)


def excerpt_of(source: str, file: Path, key: str) -> Excerpt:
    if not (reader := _READERS.get(format_of(file))):
        cause = f"{quote(key)} cannot be looked up in a file of this kind"
        raise GateError(shown(file), cause, "Keep it in Python, YAML or JSON, or in a file alone")
    text, spans = reader(source, shown(file), key)
    if not text.strip():
        raise GateError(shown(file), f"{quote(key)} is empty", "Name a prompt, or leave it out")
    if re.search("[\ud800-\udfff]", text):
        cause = f"{quote(key)} holds half of a character"
        raise GateError(shown(file), cause, "Complete or remove its \\u escape")
    return Excerpt(text.rstrip("\n"), spans)
