"""Brings a row to the form of a case: usual names for fields, and well-known data sets."""

from functools import cache

from msgspec import structs

from gate.inputs.attachments import names_files
from gate.inputs.code_sets import as_code_case
from gate.inputs.options import plain_name
from gate.inputs.tables import Cell
from gate.inputs.values import Fields, is_blank
from gate.model.errors import GateError
from gate.model.options import Options
from gate.model.text import nearest, quote

CASE_FIELDS = (
    "id",
    "category",
    "input",
    "expected",
    "match",
    "checks",
    "vars",
    "turns",
    "constraints",
    "tool_faults",
    "reference",
    "faulty",
    "repairs",
    "description",
    "attachments",
)
_SYNONYMS = {
    "id": "case_id test_id 编号",
    "category": "类别 分类",
    "input": "question 问题 输入",
    "expected": (
        "answer ideal expected_output expected_answer 答案 期望 预期 期望输出 预期输出 标准答案"
    ),
    "match": "匹配方式",
    "description": "notes remarks 备注",
}
USUAL_NAMES = {name: field for field, names in _SYNONYMS.items() for name in names.split()}
POLICY_FIELDS = ("critical", "quarantine", "quarantined")


class Columns(Options):
    """The suite's own names for the keys of a case, where they are not the usual ones. They hold
    for every format, not only for tables."""

    id: str | None = None
    """The column that holds each case's id."""
    category: str | None = None
    """The column that holds each case's category."""
    input: str | None = None
    """The column that holds what is sent to the target."""
    expected: str | None = None
    """The column that holds the expected answer."""
    match: str | None = None
    """The column that names each case's check."""
    attachments: str | None = None
    """The column that names the files to attach."""
    vars: tuple[str, ...] = ()
    """The keys that become variables of the prompt. A table's further columns do so without being
    listed."""
    ignore: tuple[str, ...] = ()
    """The columns to leave out, such as notes for people. Editing one then does not count as
    editing the case."""


@cache
def own_names(columns: Columns) -> dict[str, str]:
    return {
        plain_name(name): field
        for field, names in structs.asdict(columns).items()
        for name in ([names] if isinstance(names, str) else names or ())
    }


def shape_case(row: Fields, mapped: Columns, has_default_match: bool = False) -> Fields:
    row, own = as_code_case(row) or row, own_names(mapped)
    shaped, columns = Fields(row.place), Fields(row.place)
    names = {own.get(name := plain_name(key), name) for key in row}
    for key, value in row.items():
        name, place = plain_name(key), row.place_of(key)
        if name in own:
            if own[name] == "vars":
                columns.add(name, value, place)
            if own[name] in ("vars", "ignore"):
                continue
            name = own[name]
        elif name == "attachments" and isinstance(value, Cell) and not names_files(value):
            columns.add(name, value, place)
            continue
        elif name in USUAL_NAMES and USUAL_NAMES[name] not in names:
            name = USUAL_NAMES[name]
        if name == "description":
            continue  # for people only
        if name in POLICY_FIELDS:
            remedy = "List such cases in the config, under `critical:` or `quarantine:`"
            raise GateError(place, f"{quote(key)} is policy, which a suite cannot set", remedy)
        if name in CASE_FIELDS or not isinstance(value, Cell):
            shaped.add(name if name in CASE_FIELDS else key, value, place)
        elif meant := _misspelt(name, frozenset(names)):
            cause = f"there is a column {quote(key)} but {quote(meant)} is missing"
            raise GateError(
                place, cause, "Correct the header, or give the column a less similar name"
            )
        else:
            columns.add(name, value, place)
    if columns:
        shaped["columns"] = columns
    if is_blank(shaped.get("match")):
        _apply_usual_scoring(shaped, names, has_default_match)
    return shaped


@cache
def _misspelt(name: str, given_names: frozenset[str]) -> str | None:
    return nearest(name, set(CASE_FIELDS[:6]) - given_names, cutoff=0.8)


def _apply_usual_scoring(case: Fields, given_names: set[str], has_default_match: bool) -> None:
    expected, match = case.get("expected"), None
    is_list = isinstance(expected, list)
    if "answer" in given_names and isinstance(expected, str) and "\n####" in expected:  # GSM8K
        case["expected"], match = expected.rpartition("####")[2].strip(), "number"
    elif "ideal" in given_names and (is_list or isinstance(case.get("input"), list)):
        match = "starts_with"  # OpenAI Evals
        if isinstance(expected, list) and len(expected) == 1:
            [case["expected"]] = expected
    if match and not has_default_match:
        case["match"] = match
