"""Reads multiple-choice rows: their options, and which of them the answer names."""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple
from unicodedata import normalize

from gate.inputs.json_text import parse_json
from gate.inputs.tables import Cell
from gate.inputs.values import is_blank, lossless
from gate.model.errors import GateError
from gate.model.text import as_text

INSTRUCTION = "Answer with the letter of the right option."
LISTS = ("options", "choices", "选项")
_PREFIXES = ("option_", "option", "choice_", "choice", "answer_", "选项", "")
_LETTER = re.compile(r"(?:option|choice|选项)?[ _]?[(\[]?([a-z])(?:[)\].:、]\s*(.*))?", re.DOTALL)
_LABEL = re.compile(r"\(?([A-Za-z])[).:、．]\s*")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)


class Question(NamedTuple):
    """A row's options, in order from A, and its answer as it is written."""

    options: tuple[str, ...]
    answer: str
    # What the file calls the options, where it says.
    labels: tuple[str, ...] = ()


Reading = Callable[[Question], int | None]


@lru_cache(maxsize=256)
def option_columns(names: frozenset[str]) -> tuple[str, ...]:
    """Among plain names, those that hold options: one with a list, or one for each."""
    for prefix in _PREFIXES:
        for marks in (ascii_lowercase, range(1, 27))[: 1 + bool(prefix)]:
            columns = tuple(takewhile(names.__contains__, (f"{prefix}{mark}" for mark in marks)))
            if len(columns) > 1:
                return columns
    return tuple(name for name in LISTS if name in names)[:1]


def question_of(columns: Mapping[str, Any], answer: Any) -> Question | None:
    """None if the row has fewer than two options."""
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
    return "\n\n".join([text.rstrip(), lines, *[INSTRUCTION] * instructed])


def letters_of(questions: Sequence[Question], letters_only: bool) -> list[str | None]:
    """The letter that each answer names, read in the one way that fits most of the file.

    A `2` may be an option's text, or count from 0 or from 1. Where the file leaves that open,
    there is no letter.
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
        letters.append(None if at is None else ascii_uppercase[at])
    return letters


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
    """The labels, if there are any, and the options."""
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
