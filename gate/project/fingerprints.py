"""Digests of targets, checks and cases that change exactly when their replies or results may."""

import hashlib
import os
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from gate.git import git_files
from gate.model.cases import Case, Turn
from gate.model.check import Check, Function, Not, Scored, Wrapper, nested
from gate.model.options import Command, EntryPoint, Folder, Options, Prompt, Rows, Source
from gate.model.target import Target, ToolCommand
from gate.model.text import as_text, digest
from gate.project.files.paths import expand, read_bytes
from gate.project.options import fields_of


def fingerprint(target: Target) -> str:
    return digest(essence(target))


def essence(value: Any) -> Any:
    """Returns plain data for what matters about a value: a file's content, never its name.

    Defaults are left out, so that a release with a new option keeps every stored digest.
    """
    if isinstance(value, str):
        return value
    if isinstance(value, Not):
        return [True, essence(value.check)[1]]
    if isinstance(value, Options):
        if isinstance(value, Scored | Function):
            return _scoring_essence(value)
        ignored = value.operational if isinstance(value, Target) else ()
        defaults = _defaults(type(value))
        chosen = {
            name: essence(item)
            for name, item in structs.asdict(value).items()
            if name not in ignored and item != defaults[name]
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
        unshown = (path for path in value.contents.keys() - value.files if "/." not in f"/{path}")
        return value.files | {p: hashlib.sha256(value.contents[p]).hexdigest() for p in unshown}
    if isinstance(value, EntryPoint):
        return [value.name, _content(value.file) if value.file.is_file() else value.module]
    if isinstance(value, Rows):
        return digest([row for _, row in value.rows])
    if isinstance(value, Command):
        named = value.words[1:] if isinstance(value, ToolCommand) else value.words
        scripts = (value.folder / word for word in named if not word.startswith("/"))
        return [value.words, [_content(file) for file in scripts if os.path.isfile(file)]]  # noqa: PTH113
    if isinstance(value, Path):
        return [_content(file) for file in _committable(value)]
    return str(value) if isinstance(value, Fraction) else value


def _scoring_essence(check: Scored | Function) -> Any:
    if isinstance(check, Function):
        module = getattr(check.function, "__module__", "")
        given = [] if check.expected is None else [check.expected]
        return [check.negated, [essence(check.entry), _module_content(module), *given]]
    # The name of a metric changes no result.
    least = check.scoring.min
    return essence(check.check) if least is None else [essence(check.check), str(least)]


def files_of(value: Any) -> Iterator[Path]:
    """Yields the files, folders and globs that options name."""
    if isinstance(value, Options):
        value = structs.astuple(value)
    if isinstance(value, list | tuple):
        for item in value:
            yield from files_of(item)
    elif isinstance(value, Prompt):
        yield from value.files
    elif isinstance(value, EntryPoint):
        yield value.file
    elif isinstance(value, Rows):
        yield from value.paths
    elif isinstance(value, Path):
        yield value


def sources_of(value: Any) -> Iterator[Path]:
    """Yields the files that options name, and those that a command's words may."""
    yield from files_of(value)
    for option in structs.astuple(value):
        if isinstance(option, Command):
            # The first word is a program, which may well be installed in the workspace.
            yield from (Path(word) for word in option.words[1:] if word.startswith("/"))


def _committable(pattern: Path) -> list[Path]:
    """Returns the files that a pattern stands for. Without what git ignores, as in a clean clone,
    unless the user names nothing else."""
    files = expand([pattern])
    if files == [pattern]:
        return files
    folder = Path(os.path.commonpath([file.absolute().parent for file in files]))
    listed = git_files(folder, "--others", "--ignored", "--exclude-standard") or ()
    ignored = {folder / name for name in listed}
    return [file for file in files if file.absolute() not in ignored] or files


@cache
def _defaults(kind: type[Options]) -> dict[str, Any]:
    return {
        name: info.default_factory() if callable(info.default_factory) else info.default
        for name, info in fields_of(kind).items()
    }


def _identity(plugin: Check | Target) -> list[Any]:
    kind = type(plugin)
    if kind.__module__.startswith("gate."):
        return [plugin.digest_name, getattr(kind, "revision", 1)]
    return [kind.__name__, _module_content(kind.__module__)]


def _module_content(name: str) -> str:
    source = getattr(sys.modules.get(name), "__file__", None)
    return _content(Path(source)) if source else ""


def _content(file: Path) -> str:
    # A checkout with Windows line ends is the same checkout.
    return hashlib.sha256(read_bytes(file).replace(b"\r\n", b"\n")).hexdigest()


def _digest_as_read(value: Any) -> str:
    """Editors decompose accents and slip in no-break spaces, and neither makes another case."""
    if not (text := msgspec.json.encode(value, order="sorted")).isascii():
        plain = unicodedata.normalize("NFC", text.decode()).replace("\u00a0", " ")
        text = plain.encode()
    return digest(msgspec.Raw(text))


def _spelled(variables: dict[str, Any]) -> dict[str, str]:
    """Variables as text, which is all that a table can hold, so that formats share digests."""
    return {name: as_text(value) for name, value in variables.items() if value != ""}


def inputs_digest(case: Case) -> str:
    goal = [case.user.goal] if case.user else []
    return _digest_as_read(_inputs(case.turns, case.vars) + goal)


def case_digest(case: Case, judge_fingerprint: str | None) -> str:
    user = case.user
    judged = bool(user) or any(map(_rests_on_judge, nested(case.checks)))
    extras = {
        "judge": judged and judge_fingerprint,
        "tool_faults": case.tool_faults,
        "repairs": case.repairs,
        "overall": essence(case.overall),
        "user": user and [user.goal, user.max_turns, essence(user.closing)],
    }
    checks = [essence(turn.checks) for turn in case.turns]
    given = {key: each for key, each in extras.items() if each}
    return _digest_as_read([_inputs(case.turns, case.vars), checks, given])


def _rests_on_judge(check: Check) -> bool:
    """Whether a new judge makes it another check. For `refusal`, a judge only settles doubts."""
    is_apart = getattr(check, "digest_name", "") in ("Weighted", "Refusal")
    return check.needs_judge and not (is_apart or isinstance(check, Wrapper))


def _inputs(turns: Sequence[Turn], variables: dict[str, Any]) -> list[Any]:
    attached = [[each.sha256 for each in turn.attachments] for turn in turns]
    return [
        [turn.input for turn in turns],
        _spelled(variables),
        *([attached] if any(attached) else []),
    ]
