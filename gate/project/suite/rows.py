"""Turns the rows of a suite's file into the fields of cases, by what the whole file shows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from gate.model.errors import GateError
from gate.model.text import quote
from gate.project.files.documents import read_rows
from gate.project.files.tables import Cell, NoHeader
from gate.project.files.values import Fields, is_blank
from gate.project.options import Spot, plain_name, unpacked
from gate.project.suite.datasets import opened, unwrapped
from gate.project.suite.layouts import (
    Guess,
    Layouts,
    Question,
    asked,
    letters_of,
    option_columns,
    question_of,
)
from gate.project.suite.shapes import (
    Columns,
    finds_a_file,
    is_about_conversation,
    names_files,
    shape_case,
)


class Row(NamedTuple):
    fields: Fields
    # For a multiple-choice row: its fields with the options as columns, from which its id is made.
    plain: Fields | None = None


@dataclass(frozen=True)
class RowReader:
    layouts: Layouts
    folder: Path
    default_match: str | None

    def read(self, file: Path) -> list[Fields]:
        try:
            rows = unwrapped(read_rows(file, self.layouts.is_column))
            return [opened(row, self.layouts.used) for row in rows]
        except NoHeader as error:
            if len(error.cells) < 2:
                raise
            remedy = (
                "Start it with names such as `input,expected`. If this line is the header, say so "
                "in the config"
            )
            raise Guess(
                error.place, error.cause, remedy, self.layouts.proposal(error.cells)
            ) from None

    def shaped(self, rows: list[Fields]) -> Iterator[Row]:
        for _, group in groupby(rows, lambda row: row.place.file):
            sheet = list(group)
            is_table = any(isinstance(value, Cell) for value in sheet[0].values())
            shared = self._table_columns(sheet) if is_table else None
            cases = (self._shaped(row, shared) for row in sheet)
            keys = frozenset(map(plain_name, set().union(*sheet)))
            if option_columns(keys) or any(map(_has_stem, sheet)):
                yield from self._with_choices(list(cases), is_table)
            else:
                yield from map(Row, cases)

    def _table_columns(self, rows: list[Fields]) -> Columns:
        keys = dict.fromkeys(chain.from_iterable(rows))
        columns = self.layouts.of(_keys_of(rows), True, rows[0])
        key = next((key for key in keys if plain_name(key) == "attachments"), None)
        if key and not (columns.attachments or "attachments" in map(plain_name, columns.ignore)):
            named = (row for row in rows if names_files(row.get(key, "")))
            if "attachments" in self.layouts.used or not any(
                finds_a_file(row[key], Spot(row.place, self.folder)) for row in named
            ):
                return structs.replace(columns, vars=(*columns.vars, key))
        return columns

    def _shaped(self, row: Fields, shared: Columns | None) -> Fields:
        if _has_stem(row):
            row = row.changed(question=row["question"]["stem"], choices=row["question"]["choices"])
        columns = shared or self.layouts.of(_keys_of([row]), False, row)
        case = shape_case(row, columns, bool(self.default_match))
        if columns is self.layouts.columns:
            return case
        given = self.layouts.columns
        # A prompt may call the input by its column's name.
        if columns.input != given.input and columns.input in self.layouts.used:
            case["columns"] = {**case.get("columns", {}), columns.input: case.get("input")}
        is_single = isinstance(answers := case.get("expected"), list) and len(answers) == 1
        if columns.expected != given.expected and is_single:
            [case["expected"]] = case["expected"]
        return case

    def _with_choices(self, cases: list[Fields], is_table: bool) -> Iterator[Row]:
        questions = {
            at: question
            for at, case in enumerate(cases)
            if not is_blank(case.get("expected"))
            and (question := question_of(case.get("columns", {}), case["expected"]))
        }
        names = option_columns(frozenset().union(*(cases[at]["columns"] for at in questions)))
        declared = set(map(plain_name, self.layouts.columns.vars))
        is_shown = bool(names) and (self.layouts.used | declared).issuperset(names[:2])
        # Only there could the options be taken for further columns.
        are_columns = is_table or declared.issuperset(names)
        is_wanted = any(self._wants_choice(cases[at]) for at in questions)
        # A prompt that shows the options itself may ask for their text or their number.
        letters = letters_of([*questions.values()], letters_only=is_shown and not is_wanted)
        named = dict(zip(questions, letters, strict=True))
        # Columns `a` and `b` may as well be the terms of a sum.
        is_evident = not is_shown and (not is_table or len(names) > 3 or names[:1] != ("a",))
        is_quiz = is_evident or 2 * sum(map(bool, letters)) > len(letters)
        for at, case in enumerate(cases):
            if at in questions and (is_quiz or self._wants_choice(case)):
                yield self._choice(case, questions[at], named[at], is_shown, are_columns)
            else:
                yield Row(case)

    def _wants_choice(self, case: Fields) -> bool:
        match = self.default_match if is_blank(case.get("match")) else case["match"]
        return plain_name(str(match)) == "choice"

    def _choice(
        self,
        case: Fields,
        question: Question,
        letter: str | None,
        is_shown: bool,
        are_columns: bool,
    ) -> Row:
        is_wanted = self._wants_choice(case)
        is_graded = is_wanted or is_blank(case.get("match"))
        plain = case if are_columns and not is_wanted else None
        if is_graded and letter is None:
            raise GateError(
                case.place,
                f"the answer {quote(question.answer)} does not name one option for certain",
                "Write the option's letter. If this is no multiple choice, give the case a "
                "`match`, or list the columns under `columns.ignore`",
            )
        fields = case.changed()
        if not is_shown and isinstance(text := case.get("input"), str) and text.strip():
            fields["input"] = asked(text, question, instructed=is_graded)
        elif not is_shown and isinstance(text, list):
            remedy = "Write them into its last message, or show them in `target.prompt`"
            raise GateError(case.place, "the options cannot be added to a list of messages", remedy)
        if is_graded:
            check = {"type": "choice", "expected": letter, "options": list(question.options)}
            fields = fields.changed("expected", "match", checks=[check, *_checks_of(case)])
        return Row(fields, plain)


def _keys_of(rows: list[Fields]) -> dict[str, None]:
    """Returns the keys that show the layout. Those of a conversation tell as much as `checks`."""
    return {
        "checks" if is_about_conversation(key, value) else key: None
        for row in rows
        for key, value in row.items()
    }


def _has_stem(row: Fields) -> bool:
    """Whether the question is an object with a `stem`, as in ARC and CommonsenseQA."""
    return isinstance(inner := row.get("question"), dict) and inner.keys() >= {"stem", "choices"}


def _checks_of(case: Fields) -> list[object]:
    checks = unpacked(case.get("checks"), Spot(case.place, Path()))
    return checks if isinstance(checks, list) else [] if is_blank(checks) else [checks]
