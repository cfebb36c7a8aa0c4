"""Reads a suite's files into cases."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Annotated, Any, get_args

from msgspec import Meta, structs

from gate.model.cases import Case, CaseSource, SimulatedUser, ToolFault, Turn
from gate.model.check import Check, metrics_of
from gate.model.errors import GateError
from gate.model.messages import Attachment, MessageDict, Role
from gate.model.options import Folder, Options, Repairs, Source
from gate.model.records import Place
from gate.model.text import quote, suggestion
from gate.project.files.documents import ROW_FORMATS
from gate.project.files.folders import read_folder
from gate.project.files.paths import expand, shown
from gate.project.files.tables import SHEET_MARK
from gate.project.files.values import Fields, check_rows, is_blank, lossless, resolve
from gate.project.fingerprints import case_digest, inputs_digest
from gate.project.options import (
    Spot,
    Unread,
    as_mapping,
    convert,
    fields_of,
    folder_at,
    plain_name,
    unpacked,
)
from gate.project.plugins import Catalogue, find_object
from gate.project.suite.checks import MAX_NAME_CHARS, CheckReader, split_negation
from gate.project.suite.defaults import Defaults, with_defaults
from gate.project.suite.layouts import Guess, Layouts, columns_line
from gate.project.suite.rows import RowReader
from gate.project.suite.shapes import Columns, read_attachments, require_room

MAX_TURNS = 50
_ROLES = get_args(Role)


class NoCases(GateError):
    """The suite's files hold no case."""


class Raw:
    """Marks a field that is read later, once it is known what it is for."""


class _TurnSpec(Options):
    """One message of a conversation, and what the reply to it must meet."""

    input: Raw | None = None
    """What is sent to the target: text, or a list of `{role, content}` messages."""
    expected: Raw | None = None
    """The value that the check in `match` holds the reply to. By default, the answer that the
    reply must have, a list of which any will do, or an object that it must equal as JSON."""
    match: str | None = None
    """The check that gets `expected`, such as `exact`, `number` or `not-contains`. By default
    `answer`, unless the config has `defaults.match`."""
    checks: tuple[Check, ...] = ()
    """Checks that the reply must all pass, like `[{type: length, max: 200}]`. One with no options
    can be just its name."""
    attachments: Raw | None = None
    """Images or PDFs to send with the input, by their paths from the config's folder."""


class _Edit(Options):
    """A faulty reply that is the reference with one mistake."""

    replace: str
    """Text that the `reference` has exactly once."""
    by: str = ""
    """What takes its place. By default nothing does."""


class _UserSpec(Options):
    """A user whom the judge's model plays."""

    goal: str
    """What the user wants, with all that they know, like `Cancel order A-17. Confirm if asked.`"""
    max_turns: Annotated[int, Meta(ge=2, le=MAX_TURNS)] = 8
    """The most messages that the user sends, the case's own included."""


class CaseSpec(_TurnSpec):
    id: str = ""
    """The case's name in reports and in the history, unique in the suite. By default it is made
    from the input, and so changes with it."""
    category: str = "general"
    """The group that the case is counted in. Each category's pass rate is gated on its own."""
    description: str = ""
    """A note for people, which the gate ignores."""
    vars: Raw | None = None
    """Values for the target's templates. With `{tier: gold}`, `{{ tier }}` in a prompt becomes
    `gold`."""
    # A table's further columns.
    columns: Raw | None = None
    turns: tuple[_TurnSpec, ...] = ()
    """A conversation, in place of `input`. The case's own `expected` and `checks` then go to the
    last turn, and its `attachments` to the first."""
    constraints: tuple[Check, ...] = ()
    """Checks that the reply of every turn must pass."""
    overall: tuple[Check, ...] = ()
    """Checks on the whole conversation: all its replies as one text, and all its tool calls. A
    judge reads the transcript."""
    user: _UserSpec | None = None
    """After `input` or `turns`, the judge's model goes on as a user with a goal, until that is met
    or given up. The case's own `expected` and `checks` then go to the last reply."""
    tool_faults: dict[str, tuple[ToolFault, ...]] = {}
    """What the calls to a model's tool meet, in order. With `{search: [ok, timeout]}`, the second
    call to `search` is told that it timed out."""
    reference: str | None = None
    """A right reply to the last turn. It is never sent to the target: `gate validate` uses it to
    prove that the checks can be passed."""
    faulty: tuple[str | _Edit, ...] = ()
    """Wrong replies to the last turn, each whole or as an edit of the `reference`. `gate validate`
    proves that each one fails, unless the case needs a judge or retrieved passages."""
    repairs: Repairs | None = None
    """How many times a failed reply is sent back with the reason, in place of the config's
    `repairs`."""
    source: CaseSource | None = None
    """The passage of a prompt or document that the case rests on. `gate generate` writes it, and
    tells by it when the passage has changed. It plays no part in grading."""


@dataclass(frozen=True)
class SuiteReader:
    # The config's folder, which paths in a case are relative to.
    folder: Path
    catalogue: Catalogue
    judge_fingerprint: str | None
    # For the cases that do not say.
    repairs: int = 0
    columns: Columns = field(default_factory=Columns)
    defaults: Defaults = field(default_factory=Defaults)
    # The names that the target's templates use.
    used: frozenset[str] = frozenset({"input"})
    config: str = "the config"

    def read(self, paths: Collection[Path], skipped: Collection[Path] = ()) -> list[Case]:
        """Returns the suite's cases. `skipped` are the files and folders that a suite's folder may
        hold for other ends."""
        try:
            return self._read(paths, skipped)
        except Guess as guess:
            try:
                replace(self, columns=guess.columns)._read(paths, skipped)
            except Guess:
                raise guess from None
            except GateError as further:
                remedy = f"{guess.remedy}. With the likeliest names, it also says: {further}"
                raise GateError(guess.place, guess.cause, remedy) from None
            remedy = f"{guess.remedy}. This is a guess: {columns_line(guess.columns, ())}"
            raise GateError(guess.place, guess.cause, remedy) from None

    def _read(self, paths: Collection[Path], skipped: Collection[Path]) -> list[Case]:
        others = {path.resolve() for path in skipped}
        rows = [
            row
            for file in expand(paths, ROW_FORMATS)
            if file in paths
            or not (_is_config(file) or others & {file.resolve(), *file.resolve().parents})
            for row in self._rows.read(file)
        ]
        named = ", ".join(shown(path) for path in paths) or "suite"
        if not rows:
            remedy = "Run `gate generate`, or add one with an `input` and `expected`"
            raise NoCases(named, "the suite has no cases", remedy)
        check_rows(len(rows), named)
        self._require_columns(rows)
        cases: dict[str, Case] = {}
        for row in self._rows.shaped(rows):
            case = self._case(row.fields)
            if row.plain:
                case = structs.replace(case, id=self._case(row.plain).id)
            if (first := cases.setdefault(case.id, case)) is not case:
                cause = f"case {quote(case.id)} is also at {first.place}"
                raise GateError(case.place, cause, "Give each case an `id` of its own")
        _refuse_twin_categories(cases.values())
        return list(cases.values())

    @cached_property
    def _rows(self) -> RowReader:
        has_checks = self.defaults.checks and self._shared_checks != ()
        graded = bool(has_checks or (self.defaults.match and self._match_stands_alone))
        return RowReader(Layouts(self.columns, self.used, graded), self.folder, self.defaults.match)

    def _default_checks(self, checks: CheckReader) -> tuple[Check, ...]:
        if (given := self.defaults.checks) is None:
            return ()
        if self._shared_checks is not None:
            return self._shared_checks
        return self._read_checks(given, checks)

    @cached_property
    def _shared_checks(self) -> tuple[Check, ...] | None:
        """The default checks, read once. None if each case fills in their variables."""
        if (given := self.defaults.checks) is None or "{{" in str(given.value):
            return None
        return self._read_checks(given, CheckReader(self.catalogue, bool(self.judge_fingerprint)))

    def _read_checks(self, given: Unread, checks: CheckReader) -> tuple[Check, ...]:
        spot = Spot(given.place, self.folder, "", "defaults.checks", {Check: checks.listed})
        return convert(given.value, tuple[Check, ...], spot)

    @cached_property
    def _match_stands_alone(self) -> bool:
        """Whether the default `match` needs no `expected`, as `refusal` does not."""
        spot = Spot(Place(self.config), self.folder, key="defaults.match")
        name = split_negation(self.defaults.match or "answer")[1]
        found = find_object(name, Check, self.catalogue, spot)
        is_class = isinstance(found, type) and issubclass(found, Check)
        return not (is_class and any(info.required for info in fields_of(found).values()))

    def _require_columns(self, rows: list[Fields]) -> None:
        keys = set().union(*rows)
        for name, column in self._rows.layouts.absent(keys):
            cause = f"`columns.{name}`: the suite has no column {quote(column)}"
            raise GateError(self.config, cause, suggestion(column, keys))

    def row_at(self, place: Place) -> Fields:
        """Returns a case as it is written, under the usual names of its fields."""
        rows = self._rows.shaped(self._rows.read(Path(place.file.partition(SHEET_MARK)[0])))
        return next(row.fields for row in rows if row.fields.place == place)

    def read_case(self, row: Fields) -> Case:
        return self._case(next(self._rows.shaped([row])).fields)

    def _case(self, fields: Fields) -> Case:
        name = fields.get("id")
        subject = f"case {quote(name)}" if name and isinstance(name, str) else ""
        bare = Spot(fields.place, self.folder, subject)
        variables = _variables(fields.get("columns"), bare) | _variables(fields.get("vars"), bare)
        checks = CheckReader(self.catalogue, bool(self.judge_fingerprint), variables)
        readers: dict[Any, Any] = {
            Check: checks.listed,
            Raw: _as_is,
            Folder: partial(self._repository, fields),
        }
        spot = Spot(fields.place, self.folder, subject, readers=readers)
        spec = convert(fields, CaseSpec, spot)
        turns, closing = self._turns(spec, checks, spot)
        reference, faulty = _known_replies(spec, Turn("", closing or turns[-1].checks), spot)
        case = Case(
            id=_name(spec.id, spot),
            category=_name(spec.category, spot) or "general",
            turns=turns,
            digest="",
            place=fields.place,
            vars=variables,
            tool_faults=spec.tool_faults,
            reference=reference,
            faulty=faulty,
            repairs=self.repairs if spec.repairs is None else spec.repairs,
            source=spec.source,
            overall=spec.overall,
            user=_user(spec, closing, spot),
        )
        if case.needs_judge and self.judge_fingerprint is None:
            remedy = "Add `judge: {type: openai, model: ...}` to the config"
            who = "`user`" if case.user else "a check"
            raise spot.error(f"{who} needs a judge, and there is none", remedy)
        return structs.replace(
            case,
            id=case.id or f"case-{inputs_digest(case)[:10]}",
            digest=case_digest(case, self.judge_fingerprint),
            metrics=metrics_of(case.checks),
        )

    def _repository(self, case: Fields, value: Any, spot: Spot) -> Folder:
        """Returns the repository of a code task. Without the gate's own files, which hold the
        answers."""
        root, reference = folder_at(value, spot), case.get("reference")
        left_out = [self.folder, self.folder / "history", Path(self.config), Path(case.place.file)]
        if isinstance(reference, str) and os.path.isfile(file := self.folder / reference):  # noqa: PTH113
            left_out.append(file)
        return self._read_folder(
            root, tuple(p for p in left_out if root.resolve() in p.resolve().parents)
        )

    @cached_property
    def _read_folder(self) -> Callable[[Path, tuple[Path, ...]], Folder]:
        return cache(read_folder)

    def _turns(
        self, spec: CaseSpec, reader: CheckReader, spot: Spot
    ) -> tuple[tuple[Turn, ...], tuple[Check, ...]]:
        """Returns the turns, and the checks that wait for the reply to a simulated user's last."""
        if spec.turns and spec.input is not None:
            raise spot.error("has both `input` and `turns`", "Make the input the first turn")
        parts: tuple[_TurnSpec, ...] = spec.turns or (spec,)
        turns, closing = [], self._checks(spec, reader, spot)
        for position, part in enumerate(parts, 1):
            given = _input(part.input, spot)
            # Those of a conversation as a whole come with its first turn.
            owners = (spec, part) if spec.turns and position == 1 else (part,)
            attached = tuple(file for each in owners for file in _attached(each, given, spot))
            if not (given or attached) and (spec.turns or not reader.variables):
                raise spot.error(
                    "`input` is missing or empty", "Give the text to send to the target"
                )
            own = self._checks(part, reader, spot) if spec.turns else ()
            last = closing if position == len(parts) and not spec.user else ()
            turns.append(Turn(given, (*own, *last, *spec.constraints), attached))
        require_room((file for turn in turns for file in turn.attachments), spot)
        is_checked = bool(closing or spec.overall or any(turn.checks for turn in turns))
        if spec.user:
            closing = self._with_defaults(closing, is_checked, reader, spot)
        else:
            closing = self._with_defaults(turns[-1].checks, is_checked, reader, spot)
            turns[-1] = structs.replace(turns[-1], checks=closing)
        if not (is_checked or closing):
            remedy = "Give it a value or `checks`, or give the config `defaults: {checks: [...]}`"
            raise spot.error("`expected` is missing or empty", remedy)
        return tuple(turns), closing

    def _with_defaults(
        self, checks: tuple[Check, ...], is_checked: bool, reader: CheckReader, spot: Spot
    ) -> tuple[Check, ...]:
        if (match := self.defaults.match) and not is_checked:
            if not self._match_stands_alone:
                raise spot.error("`expected` is missing or empty", "Give it a value or `checks`")
            checks = (reader.named(match, {}, spot),)
        return with_defaults(checks, self._default_checks(reader))

    def _checks(self, part: _TurnSpec, reader: CheckReader, spot: Spot) -> tuple[Check, ...]:
        if part.expected is None and part.match is None:
            return part.checks
        options = {} if part.expected is None else {"expected": part.expected}
        if match := part.match or self.defaults.match:
            return (reader.named(match, options, spot), *part.checks)
        return (reader.default(part.expected, spot), *part.checks)


def _user(spec: CaseSpec, closing: tuple[Check, ...], spot: Spot) -> SimulatedUser | None:
    if spec.user is None:
        return None
    if not spec.user.goal.strip():
        raise spot.error("`user.goal` is empty", "Say what the user wants")
    if len(spec.turns) >= spec.user.max_turns:
        raise spot.error("`user.max_turns` leaves no turn after `turns`", "Raise it")
    if metrics_of(spec.constraints):
        cause = "with `user`, the number of turns varies, so `constraints` can have no `metric`"
        raise spot.error(cause, "Put that check under `overall`")
    return SimulatedUser(spec.user.goal, spec.user.max_turns, spec.constraints, closing)


def select(cases: list[Case], categories: Collection[str], ids: Collection[str]) -> list[Case]:
    """Returns the cases that `--category` and `--case` name together; all of them if neither is
    given."""
    known_categories, known = {case.category for case in cases}, {case.id for case in cases}
    for name in categories:
        if name not in known_categories:
            remedy = suggestion(name, known_categories)
            raise GateError("--category", f"the suite has no {quote(name)}", remedy)
    wanted: set[str] = set()
    for name in ids:
        # An id may itself have a `*` or brackets in it.
        if not (fitting := [name] if name in known else [i for i in known if fnmatchcase(i, name)]):
            raise GateError("--case", f"the suite has no {quote(name)}", suggestion(name, known))
        wanted.update(fitting)
    return [c for c in cases if c.category in categories or c.id in wanted] or cases


def _known_replies(spec: CaseSpec, last: Turn, spot: Spot) -> tuple[str | None, tuple[str, ...]]:
    """Returns the reference and the faulty replies. Those that are code may be kept in files."""

    def read(text: str) -> str:
        is_code = any(check.needs_sandbox for check in last.checks)
        return convert(text, Source, spot).text if is_code else text

    reference, faulty = spec.reference and read(spec.reference), []
    for each in spec.faulty:
        if isinstance(each, str):
            faulty.append(read(each))
        elif reference and reference.count(each.replace) == 1:
            faulty.append(reference.replace(each.replace, each.by))
        else:
            cause = f"`faulty`: {quote(each.replace)} is not in the reference exactly once"
            raise spot.error(cause, "Copy more of the text around it")
    return reference, tuple(faulty)


def _refuse_twin_categories(cases: Collection[Case]) -> None:
    spellings: dict[str, str] = {}
    for case in cases:
        if (
            first := spellings.setdefault(case.category.casefold(), case.category)
        ) != case.category:
            cause = f"the category {quote(case.category)} is {quote(first)} further up"
            raise GateError(case.place, cause, "Use one letter case for it")


def _is_config(file: Path) -> bool:
    return file.name in ("gate.yml", "gate.yaml")


def _as_is(value: Any, _: Spot) -> Any:
    return value


def _name(text: str, spot: Spot) -> str:
    if len(name := " ".join(text.split())) > MAX_NAME_CHARS:
        raise spot.error(
            f"an id or category is longer than {MAX_NAME_CHARS} characters", "Shorten it"
        )
    return name


def _input(value: Any, spot: Spot) -> str | list[MessageDict]:
    if is_blank(value):
        return ""
    listed = unpacked(value, spot)
    is_chat = isinstance(listed, list) and bool(listed) and all(isinstance(m, dict) for m in listed)
    if isinstance(value, str) and not (is_chat and all("role" in message for message in listed)):
        return str(value) if value.strip() else ""
    if not is_chat:
        remedy = "Put quotes around text that has `: `, `[` or `{` in it"
        raise spot.error("`input` must be text or a list of `{role, content}` messages", remedy)
    return [_message(message, spot) for message in listed]


def _attached(
    part: _TurnSpec, given: str | list[MessageDict], spot: Spot
) -> tuple[Attachment, ...]:
    if part.attachments is None:
        return ()
    attached = read_attachments(part.attachments, structs.replace(spot, key="attachments"))
    if attached and isinstance(given, list) and all(m["role"] != "user" for m in given):
        raise spot.error("there is no user's message to attach files to", "Add one to `input`")
    return attached


def _message(given: Fields, spot: Spot) -> MessageDict:
    spot, message = structs.replace(spot, place=given.place), resolve(given)
    role, content = plain_name(str(given.get("role"))), given.get("content")
    if role not in _ROLES:
        raise spot.error("a message has no known `role`", suggestion(role, _ROLES))
    if is_blank(content) and "tool_calls" not in message:
        raise spot.error("a message has no `content`", "Give it some text")
    as_typed = isinstance(content, str) and not is_blank(content)
    return {
        **message,
        "role": role,
        "content": str(content) if as_typed else message.get("content"),
    }


def _variables(value: Any, spot: Spot) -> dict[str, Any]:
    return (
        {}
        if is_blank(value)
        else dict(lossless(as_mapping(value, structs.replace(spot, key="vars"))))
    )
