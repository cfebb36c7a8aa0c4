"""Works out which columns hold the input and the expected answer in files of other tools.

A name counts only where a row has none of the usual ones for that field. Beside `input`, a column
called `query` is a prompt's variable like any other.
"""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple
from unicodedata import normalize

from msgspec import structs

from gate.model.errors import GateError
from gate.model.text import as_json, as_text, listing, nearest, quote
from gate.project.files.json_text import parse_json
from gate.project.files.tables import Cell
from gate.project.files.values import Fields, is_blank, lossless
from gate.project.options import plain_name
from gate.project.suite.shapes import CASE_FIELDS, POLICY_FIELDS, USUAL_NAMES, Columns, own_names

INSTRUCTION = "Answer with the letter of the right option."
LISTS = ("options", "choices", "选项")
_PREFIXES = ("option_", "option", "choice_", "choice", "answer_", "选项", "")
_LETTER = re.compile(r"(?:option|choice|选项)?[ _]?[(\[]?([a-z])(?:[)\].:、]\s*(.*))?", re.DOTALL)
_LABEL = re.compile(r"\(?([A-Za-z])[).:、．]\s*")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)


def _names(words: str) -> tuple[str, ...]:
    return tuple(words.split())


OTHER_NAMES = {
    "input": _names(
        "user_input query prompt user_query user_question user_message user_prompt instruction "
        "problem question_text questions messages text q"
    ),
    "expected": _names(
        "reference ground_truth ground_truths groundtruth truth reference_answer reference_output "
        "expected_response expected_result correct correct_answer correct_option correct_label "
        "right_answer ideal_answer gold gold_answer golden_answer answers answer_key answerkey "
        "answer_idx answer_index correct_index target label a"
    ),
}
# These hold the right answer in some files, and in others what a model once said.
_DOUBTFUL = _names("output response completion")
# What DeepEval, Ragas and question banks keep beside a case, for their own graders.
_BOOKKEEPING = frozenset(
    _names(
        "actual_output retrieval_context source_file name comments additional_metadata "
        "custom_column_key_values tools_called expected_tools token_cost multimodal images_mapping "
        "input_token_count output_token_count response multi_responses retrieved_contexts "
        "reference_contexts retrieved_context_ids reference_context_ids contexts rubrics "
        "synthesizer_name persona_name query_style query_length evolution_type episode_done "
        "expectations metadata tags answer_idx answer_index"
    )
)
_ANSWER_WORDS = re.compile(
    r"answer|output|response|reply|completion|solution|expect|truth|gold|label|result|答案|回答"
)
_GRADING = {"expected", "match", "checks", "constraints", "turns"}
_PLAIN_SCALAR = re.compile(r"[^\W\d][\w ]*")


class Unclear(Exception):
    """Its arguments are the cause, the remedy and the `columns` that may be right."""


class Guess(GateError):
    """An error about a file's columns. `columns` may put it right, and has not been tried."""

    def __init__(self, place: object, cause: str, remedy: str, columns: Columns) -> None:
        super().__init__(place, cause, remedy)
        self.columns = columns


@dataclass(frozen=True)
class Layouts:
    # As the config has them.
    columns: Columns
    # The names that the target's templates use.
    used: frozenset[str]
    # Whether `defaults` grade a case that has no `expected`.
    has_default_checks: bool

    def is_column(self, name: str) -> bool:
        known = (
            CASE_FIELDS,
            USUAL_NAMES,
            own_names(self.columns),
            *OTHER_NAMES.values(),
            ["inputs"],
        )
        # A letter is too likely to be a cell's value.
        is_letter = plain_name(name) in ("a", "q") and plain_name(name) not in known[2]
        return not is_letter and any(plain_name(name) in names for names in known)

    def of(self, keys: Iterable[str], is_table: bool, row: Fields) -> Columns:
        """Returns the config's `columns`, completed for rows with these keys."""
        try:
            return _completed(self, tuple(keys), is_table)
        except Unclear as unclear:
            raise Guess(row.place, *unclear.args) from None

    def proposal(self, keys: Sequence[str]) -> Columns:
        """Returns the whole `columns` for a table with none of the known names."""
        ordered = sorted(keys, key=_may_hold_answer)
        answer = next(filter(_may_hold_answer, keys), ordered[1])
        return _proposal(self, keys, {"input": ordered[0], "expected": answer})

    def absent(self, keys: Collection[str]) -> list[tuple[str, str]]:
        """Returns the fields that the config maps to none of these keys, each with that name."""
        present = set(map(plain_name, keys))
        return [
            (field, name)
            for field, name in structs.asdict(self.columns).items()
            if isinstance(name, str) and plain_name(name) not in present
        ]


@lru_cache(maxsize=256)
def _completed(layouts: Layouts, keys: tuple[str, ...], is_table: bool) -> Columns:
    mapped_names, by_name = own_names(layouts.columns), {plain_name(key): key for key in keys}
    if {"task_id", "entry_point"} <= by_name.keys() or {"task_id", "test_list"} <= by_name.keys():
        return layouts.columns  # HumanEval and MBPP
    fields = {f for n in by_name for f in mapped_names.get(n) or (USUAL_NAMES.get(n, n),)}
    options = option_columns(frozenset(by_name))
    free = [
        n for n in by_name if n not in {*mapped_names, *CASE_FIELDS, *USUAL_NAMES, *POLICY_FIELDS}
    ]
    # They are left to be refused as the slips that they are.
    misspelt = [name for name in free if nearest(name, set(CASE_FIELDS) - fields, cutoff=0.85)]
    spare = [name for name in free if name not in (*options, *misspelt)]
    lacking = []
    if "input" in layouts.used and not fields & {"input", "turns", "attachments"}:
        lacking.append("input")
    if not fields & _GRADING:
        lacking.append("expected")
    # Beside `input`, a `reference` may well be meant as this project's own field.
    references = ["reference"] if "reference" in by_name and "reference" not in mapped_names else []
    offered = spare + (references if "input" not in by_name else [])
    candidates = {field: [n for n in OTHER_NAMES[field] if n in offered] for field in lacking}
    found = {field: names[0] for field, names in candidates.items() if len(names) == 1}
    unclear = [field for field in lacking if field not in found]
    if layouts.has_default_checks and not candidates.get("expected"):
        unclear = [field for field in unclear if field != "expected"]
    if unclear and not misspelt:
        _refuse(layouts, by_name, spare + references, candidates, unclear)
    ignored = []
    if (
        not is_table
        and {"answer", "contexts", "ground_truth"} <= {*spare, *by_name} - mapped_names.keys()
    ):
        # In Ragas before 0.2, `answer` is what the application said.
        found, ignored = {**found, "expected": "ground_truth"}, ["answer"]
    others = [name for name in spare if name not in found.values()]
    if is_table and not found:
        return layouts.columns
    is_ours = "turns" in by_name or "checks" in by_name or {"input", "expected"} <= by_name.keys()
    if is_ours and not found:
        others = [name for name in others if name in {*layouts.used, "metadata", "tags"}]
    ignored += [name for name in others if name in _BOOKKEEPING and name not in layouts.used]
    variables = [*options, *(name for name in others if name not in ignored)]
    return structs.replace(
        layouts.columns,
        **found,
        vars=(*layouts.columns.vars, *(name for name in variables if name not in mapped_names)),
        ignore=(*layouts.columns.ignore, *ignored),
    )


def _refuse(
    layouts: Layouts,
    by_name: dict[str, str],
    spare: list[str],
    candidates: dict[str, list[str]],
    unclear: list[str],
) -> None:
    """Returns only if no column is left that might hold the field."""
    guess = {field: names[0] for field, names in candidates.items() if names}
    for field in unclear:
        likely = [name for name in _DOUBTFUL if name in spare and field == "expected"]
        rest = [n for n in spare if n not in _BOOKKEEPING and n not in layouts.used]
        if field == "input":
            rest = [name for name in rest if not _may_hold_answer(name)]
        else:
            rest.sort(key=lambda name: not _may_hold_answer(name))
        if name := next((n for n in (*likely, *rest) if n not in guess.values()), None):
            guess.setdefault(field, name)
    if all(field in guess for field in unclear):
        keys = [by_name[name] for name in spare]
        columns = _proposal(layouts, keys, {field: by_name[name] for field, name in guess.items()})
        raise Unclear(
            f"it is not clear which of {listing(keys)} "
            f"{'is' if len(unclear) == 1 else 'are'} {' and '.join(map(quote, unclear))}",
            "Say so under `columns` in the config",
            columns,
        )


def _may_hold_answer(key: str) -> bool:
    return bool(_ANSWER_WORDS.search(plain_name(key)))


def _proposal(layouts: Layouts, keys: Sequence[str], guess: dict[str, str]) -> Columns:
    kept = {*layouts.used, *option_columns(frozenset(map(plain_name, keys)))}
    rest = [key for key in keys if key not in guess.values() and plain_name(key) not in kept]
    return _with(layouts.columns, rest, guess)


def _with(columns: Columns, ignored: Sequence[str], mapped: dict[str, str]) -> Columns:
    variables = tuple(name for name in columns.vars if plain_name(name) not in ignored)
    return structs.replace(columns, **mapped, vars=variables, ignore=(*columns.ignore, *ignored))


def columns_line(columns: Columns, ignored: Sequence[str], **mapped: str) -> str:
    """Returns the config's `columns` with these additions, to be pasted in its place."""

    def spelled(value: str | Sequence[str]) -> str:
        if not isinstance(value, str):
            return f"[{', '.join(map(spelled, value))}]"
        return value if _PLAIN_SCALAR.fullmatch(value) and value != "null" else as_json(value)

    whole = structs.asdict(_with(columns, ignored, mapped))
    pairs = ", ".join(f"{field}: {spelled(value)}" for field, value in whole.items() if value)
    return quote(f"columns: {{{pairs}}}", 2000)


# Reads multiple-choice rows: their options, and which of them the answer names.


class Question(NamedTuple):
    """A row's options, in order from A, and its answer as it is written."""

    options: tuple[str, ...]
    answer: str
    # What the file calls the options, where it says.
    labels: tuple[str, ...] = ()


Reading = Callable[[Question], int | None]


@lru_cache(maxsize=256)
def option_columns(names: frozenset[str]) -> tuple[str, ...]:
    """Returns, among plain names, those that hold options: one with a list, or one for each."""
    for prefix in _PREFIXES:
        for marks in (ascii_lowercase, range(1, 27))[: 1 + bool(prefix)]:
            columns = tuple(takewhile(names.__contains__, (f"{prefix}{mark}" for mark in marks)))
            if len(columns) > 1:
                return columns
    return tuple(name for name in LISTS if name in names)[:1]


def question_of(columns: Mapping[str, Any], answer: Any) -> Question | None:
    """Returns the row as a multiple-choice question. None if the row has fewer than two options."""
    names = option_columns(frozenset(columns))
    if len(names) == 1:
        labels, values = _listed(columns[names[0]])
    else:
        values = [columns[name] for name in names]
        labels = [re.sub(r"\D", "", name) for name in names]
    options = [_text(value) for value in values]
    while options and not options[-1]:
        options.pop()
    if not 2 <= sum(map(bool, options)) <= len(options) <= len(ascii_uppercase):
        return None
    marks = [_LABEL.match(option) for option in options]
    if "".join(mark[1].upper() if mark else "?" for mark in marks) == ascii_uppercase[: len(marks)]:
        options = [_LABEL.sub("", option, count=1) or option for option in options]
    return Question(tuple(options), _text(answer), tuple(_plain(_text(each)) for each in labels))


def asked(text: str, question: Question, instructed: bool) -> str:
    lettered = zip(ascii_uppercase, question.options, strict=False)
    lines = "\n".join(f"{letter}. {option}" for letter, option in lettered if option)
    return "\n\n".join([text.rstrip(), lines, *([INSTRUCTION] if instructed else [])])


def letters_of(questions: Sequence[Question], letters_only: bool) -> list[str | None]:
    """Returns the letter that each answer names, read in the one way that fits most of the file.

    A `2` may be an option's text, or count from 0 or from 1. Where the file leaves that open, there
    is no letter.
    """
    ways = (_by_letter, _by_text, _from_zero, _from_one)[: 1 if letters_only else None]
    readings = [[_named(way, question) for question in questions] for way in ways]
    fits = [sum(at is not None for at in reading) for reading in readings]
    best = [reading for reading, fit in zip(readings, fits, strict=True) if fit == max(fits)]
    if best[0] is readings[0]:
        best = best[:1]
    letters: list[str | None] = []
    for row, question in enumerate(questions):
        named = {reading[row] for reading in best}
        if named == {None} and not question.answer.isdecimal():
            named = {reading[row] for reading in readings} - {None}
        at = named.pop() if len(named) == 1 else None
        letters.append(_several(question) if at is None else ascii_uppercase[at])
    return letters


def _several(question: Question) -> str | None:
    """Returns the letters of an answer that names several options, as `ABD` or `A, C` does."""
    from gate.checks.choice import letters_in

    letters = letters_in(question.answer)
    offered = {mark for mark, text in zip(ascii_uppercase, question.options, strict=False) if text}
    is_list = len(letters) > 1 or question.answer.startswith("[")
    return "".join(letters) or None if is_list and offered.issuperset(letters) else None


def _named(way: Reading, question: Question) -> int | None:
    at = way(question)
    exists = at is not None and 0 <= at < len(question.options) and question.options[at]
    return at if exists else None


def _by_letter(question: Question) -> int | None:
    if (answer := _plain(question.answer)) and answer in question.labels:
        return question.labels.index(answer)
    if not (parts := _LETTER.fullmatch(answer)):
        return None
    at = ascii_lowercase.index(parts[1])
    # `B. Paris` names the second option, but `C. S. Lewis` not the third.
    texts = map(_plain, question.options[at : at + 1])
    return at if not parts[2] or parts[2] in texts else None


def _by_text(question: Question) -> int | None:
    for spelled in (str, _plain):
        if (options := [*map(spelled, question.options)]).count(spelled(question.answer)) == 1:
            return options.index(spelled(question.answer))
    return None


def _from_zero(question: Question) -> int | None:
    return int(question.answer) if re.fullmatch(r"\d\d?", question.answer) else None


def _from_one(question: Question) -> int | None:
    return None if (at := _from_zero(question)) is None else at - 1


def _plain(text: str) -> str:
    return " ".join(normalize("NFKC", text).casefold().split())


def _text(value: Any) -> str:
    # In a cell, `null` may well be an option.
    blank = is_blank(value) and not isinstance(value, Cell)
    return (
        ""
        if blank
        else (str(value) if isinstance(value, str) else as_text(lossless(value))).strip()
    )


def _listed(value: Any) -> tuple[list[Any], list[Any]]:
    """Returns the labels, if there are any, and the options."""
    if isinstance(value, Cell):
        value = _unpacked(value)
    if isinstance(value, dict) and isinstance(value.get("text"), list):
        labels = value.get("label")
        return labels if isinstance(labels, list) else [], value["text"]
    if isinstance(value, dict):
        pairs = sorted(value.items(), key=lambda pair: (len(pair[0]), pair[0]))
        return [label for label, _ in pairs], [option for _, option in pairs]
    if not isinstance(value, list):
        return [], []
    if all(isinstance(each, dict) and "text" in each for each in value):
        return [each.get("label") for each in value], [each["text"] for each in value]
    return [], value


def texts_in(cell: Any) -> list[str]:
    """Returns the texts of a cell that lists them in quotes, as JSON or pandas does."""
    listed = _unpacked(cell) if isinstance(cell, Cell) and re.match(r"""\[\s*['"]""", cell) else []
    return listed if listed and all(isinstance(each, str) for each in listed) else []


def _unpacked(cell: Cell) -> Any:
    if cell.startswith(("[", "{")):
        with suppress(GateError, ValueError):
            [parsed] = parse_json(cell, "")
            return parsed
        # As pandas saves a list, or with no commas an array.
        with suppress(SyntaxError, ValueError):
            if re.fullmatch(r"\[[\s,]*\]", _QUOTED.sub("", cell)):
                return [ast.literal_eval(each) for each in _QUOTED.findall(cell)]
        return None
    separator = next((mark for mark in "\n|;" if mark in cell), "\n")
    return [each for each in cell.split(separator) if each.strip()]
