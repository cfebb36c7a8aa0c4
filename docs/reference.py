"""Writes docs/reference.md from the code.

Usage: python -m docs.reference
"""

import importlib
import types
import typing
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import yaml

from gate import checks, targets
from gate.cli.arguments import COMMANDS, EXCEPTIONS, FLAGS, GROUPS, settings_of
from gate.model.check import Check, Scoring
from gate.model.options import Document, EntryPoint, Options, Prompt, Rows, Source
from gate.model.policy import Policy
from gate.model.target import Target
from gate.project.config import Config
from gate.project.options import Unread, fields_of
from gate.project.plugins import built_in
from gate.project.schemas import CHECK_TYPE, OPTIONS, TARGET_TYPE, descriptions_of, summary_of
from gate.project.suite.reader import CaseSpec, Raw

FILE = Path(__file__).with_suffix(".md")
_WORDS = {
    str: "text",
    int: "whole number",
    float: "number",
    bool: "true or false",
    Fraction: "share",
    typing.Any: "any value",
    Check: "check",
    Unread: "list of: check",
    Prompt: "template or its file",
    Source: "code or its file",
    Document: "mapping or its file",
    EntryPoint: "`file.py:name`",
    Rows: "file of rows",
    Target: "[target](#targets)",
}
# By key, for those whose type does not say.
_RAW_WORDS = {
    "input": "text or list of: message",
    "expected": "any value",
    "attachments": "list of: path",
    "vars": "mapping of: any value",
}
_LIMITS = {
    "A file, also once unpacked from gzip or xlsx, in bytes": "project.files.paths:MAX_FILE_BYTES",
    "Rows in a file, and cases in a suite": "project.files.values:MAX_ROWS",
    "Columns in a sheet": "project.files.workbooks:MAX_COLUMNS",
    "Levels of nesting": "project.files.values:MAX_DEPTH",
    "Characters that YAML aliases may add": "project.files.yaml_text:MAX_ALIASED_SIZE",
    "Characters in an id or category": "project.suite.reader:MAX_NAME_CHARS",
    "A case's attachments, in bytes": "project.suite.shapes:MAX_ATTACHED_BYTES",
    "Characters that a template may render": "model.templates:MAX_OUTPUT_CHARS",
    "Turns of loops, and calls, in a template": "model.templates:MAX_STEPS",
    "Seconds for one regular expression match": "checks.patterns:MATCH_TIMEOUT_S",
    "Counted repeats in a regular expression": "checks.patterns:MAX_REPEATS",
    "Characters of context and tool results for `faithful`": "checks.judged:MAX_SOURCE_CHARS",
    "A reply, in bytes": "targets.replies:MAX_REPLY_BYTES",
    "Levels of nesting in a reply; deeper ones become text": "model.reply_json:MAX_REPLY_DEPTH",
    "Seconds of `Retry-After` that are waited out": "session.pacing:MAX_WAIT_S",
    "Traces: characters in one record": "importers.traces.records:MAX_RECORD_CHARS",
    "Traces: spans in a trace that is read": "importers.traces.conversations:MAX_SPANS",
    "Seconds for each command of `setup`": "project.checkouts.installation:MAX_SETUP_S",
    "Trials a case": "project.setup:MAX_TRIALS",
    "Explain: changed files": "project.checkouts.sources:MAX_FILES",
    "Explain: all changed files, in bytes": "project.checkouts.sources:MAX_BYTES",
    "Explain: edits": "explain.change:MAX_EDITS",
    "Explain: lines in a file that is split": "explain.hunks:MAX_SPLIT_LINES",
    "Explain: a file that is split, in bytes": "explain.hunks:MAX_SPLIT_BYTES",
    "Explain: cases on which a patch is proven": "explain.fix:MAX_CASES",
    "Explain: characters of a patch in the comment": "explain.fix:MAX_SHOWN_CHARS",
    "Characters in a file of code": "code.analysis.syntax:MAX_SOURCE_CHARS",
    "A task's repository, in bytes": "project.files.folders:MAX_FOLDER_BYTES",
    "Files in a task's repository": "project.files.folders:MAX_FOLDER_FILES",
    "Characters in a task's editable files": "code.task:MAX_EDITABLE_CHARS",
    "Blocks or hunks in a reply": "code.replies.patches:MAX_EDITS",
    "`test_command`: processes": "code.sandbox.slot:MAX_COMMAND_PROCESSES",
    "`test_command`: threads": "code.sandbox.slot:MAX_COMMAND_THREADS",
    "`test_command`: the files it writes, in bytes": "code.sandbox.slot:MAX_COMMAND_DISK_BYTES",
    "`tests`: a report, in bytes": "tool_reports.results:MAX_REPORT_BYTES",
    "`tests`: tests in a report": "tool_reports.results:MAX_TESTS",
    "`tests`: levels of nesting in a report": "tool_reports.results:MAX_DEPTH",
    "Audit: sentences": "audit.auditor:MAX_SENTENCES",
    "Generate: characters in a document": "generate.documents:MAX_DOCUMENT_CHARS",
    "Generate: characters in a passage that is read": "generate.sources:MAX_PASSAGE_CHARS",
    "Sandbox: threads": "code.sandbox.slot:MAX_THREADS",
    "Sandbox: printed output, in bytes": "code.sandbox.slot:MAX_OUTPUT_BYTES",
    "Sandbox: all files, in bytes": "code.sandbox.slot:MAX_DISK_BYTES",
    "Sandbox: one file, in bytes": "code.sandbox.server:MAX_FILE_BYTES",
    "Sandbox: open files": "code.sandbox.server:MAX_OPEN_FILES",
    "Sandbox: one returned value, in bytes": "code.sandbox.channel:MAX_MESSAGE_BYTES",
}


def table(headers: list[str], rows) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join(
        f"| {' | '.join(c.replace('|', chr(92) + '|') for c in line)} |" for line in lines
    )


class Writer:
    def __init__(self) -> None:
        self.mappings: list[type] = []

    def words(self, hint) -> str:
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if hint in _WORDS:
            return _WORDS[hint]
        if origin in (typing.Union, types.UnionType):
            return " or ".join(self.words(each) for each in arguments if each is not type(None))
        if origin is typing.Annotated:
            bounds = {"from": arguments[1].ge, "above": arguments[1].gt, "up to": arguments[1].le}
            return " ".join(
                [
                    self.words(arguments[0]),
                    *(f"{w} {n}" for w, n in bounds.items() if n is not None),
                ]
            )
        if origin is typing.Literal:
            return " or ".join(f"`{choice}`" for choice in arguments)
        if origin in (tuple, dict):
            return (
                f"{'list' if origin is tuple else 'mapping'} of: "
                f"{self.words(arguments[origin is dict])}"
            )
        if issubclass(hint, Options):
            self.mappings += [hint] * (hint not in self.mappings)
            return f"[{_title(hint)}](#{_title(hint).lower()})"
        return hint.__name__.lower()

    def options(self, kind: type, without=()) -> str:
        rows, meanings = [], descriptions_of(kind)
        for name, info in fields_of(kind).items():
            default = float(info.default) if isinstance(info.default, Fraction) else info.default
            is_plain = isinstance(default, str | int | float) and default != ""
            shown = f"`{str(default).lower() if isinstance(default, bool) else default}`" * is_plain
            if name not in without:
                value = _RAW_WORDS[name] if info.type == Raw | None else self.words(info.type)
                shown = "required" if info.required else shown
                rows.append([f"`{name}`", value, shown, meanings.get(name, "")])
        return table(["Key", "Value", "Default", "Meaning"], rows) if rows else ""

    def sections(self) -> Iterator[str]:
        yield "# Reference\n\n`python -m docs.reference` writes this page from the code."
        yield "## Commands"
        yield from _command_line()
        yield "## Config"
        yield "A share is written `0.05` or `5%`. A list of one item needs no brackets."
        yield self.options(Config, without=fields_of(Policy))
        yield "These keys are the rules. A pull request is held to those on main."
        yield self.options(Policy)
        yield f"## Targets\n\n`type`: {TARGET_TYPE}\n\nEvery target has these keys."
        yield self.options(Target)
        yield from self.plugins(targets.CATALOGUE, Target)
        yield "## Cases"
        yield "A suite is a list of cases. Some keys have [other names](suites.md#spreadsheets)."
        yield self.options(CaseSpec, without=["columns"])
        yield f"`options` or `choices`: {OPTIONS}"
        yield f"## Checks\n\n`type`: {CHECK_TYPE}"
        yield from (summary_of(Scoring), self.options(Scoring))
        yield from self.plugins(checks.CATALOGUE, Check)
        yield "## Nested mappings"
        for kind in self.mappings:
            yield from (f"### {_title(kind)}", summary_of(kind), self.options(kind))
        action = yaml.safe_load((FILE.parent.parent / "action.yml").read_text())
        yield "## The action"
        for side in ("inputs", "outputs"):
            rows = (
                [
                    f"`{name}`",
                    each["description"]
                    + f" Default: `{each.get('default')}`." * ("default" in each),
                ]
                for name, each in action[side].items()
            )
            yield table([side.capitalize()[:-1], "Meaning"], rows)
        yield "## Limits on input"
        yield (
            "A file past a limit is refused with exit code 2. A reply that is too long costs its "
            "trial. One that is nested too deep, or holds half a surrogate pair, is still graded."
        )
        yield table(["What", "At most"], ([what, _constant(at)] for what, at in _LIMITS.items()))

    def plugins(self, catalogue, base: type) -> Iterator[str]:
        """Without the keys of `base`, unless one means something else here."""
        for name in catalogue:
            kind = built_in(name, catalogue)
            shared = dict(descriptions_of(base).items() & descriptions_of(kind).items())
            yield from (f"### `{name}`", summary_of(kind), self.options(kind, shared))


def _command_line() -> Iterator[str]:
    names = [name for group in GROUPS.values() for name in group]
    commands, arguments = [], []
    for name in names:
        _, summary, flags = COMMANDS[name]
        takes = (flag if flag[0] == "-" else _value_of(FLAGS[flag]) for flag in flags)
        commands.append([f"`gate {name}`", summary, " ".join(f"`{each}`" for each in takes)])
        arguments += [
            [f"`gate {name}`", f"`{_value_of(FLAGS[flag])}`", FLAGS[flag]["help"]]
            for flag in flags
            if flag[0] != "-"
        ]
    yield table(["Command", "Does", "Takes"], commands)
    yield table(["Command", "Argument", "Meaning"], arguments)
    yield "Every command also takes `--verbose`."
    uses = sorted([*((flag, "") for flag in FLAGS if flag[0] == "-"), *EXCEPTIONS])
    yield table(["Flag", "Meaning"], (_flag_row(*use) for use in uses))


def _flag_row(flag: str, command: str) -> list[str]:
    settings = settings_of(flag, command)
    spelled = f"{flag} {_value_of(settings)}".strip()
    return [f"`{spelled}`" + f" of `gate {command}`" * bool(command), settings["help"] % settings]


def _value_of(settings: dict) -> str:
    return settings.get("metavar") or "|".join(settings.get("choices", ()))


def _title(kind: type) -> str:
    return kind.__name__.strip("_").removesuffix("Spec")


def _constant(place: str) -> str:
    module, _, name = place.partition(":")
    value = getattr(importlib.import_module(f"gate.{module}"), name)
    return f"{value // 2**20} Mi" if value % 2**20 == 0 else f"{value:,}".removesuffix(".0")


def render() -> str:
    return "\n\n".join(filter(None, Writer().sections())) + "\n"


if __name__ == "__main__":
    FILE.write_text(render())
