"""Brings a row to the form of a case: usual names for fields, and well-known data sets."""

from gate.core.errors import GateError
from gate.core.text import nearest, quote
from gate.inputs.code_sets import as_code_case
from gate.inputs.options import plain_name
from gate.inputs.tables import Cell
from gate.inputs.values import Fields, is_blank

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
)
_USUAL_NAMES = {
    "question": "input",
    "answer": "expected",
    "ideal": "expected",
    "notes": "description",
}
_POLICY_FIELDS = ("critical", "quarantine", "quarantined")


def is_case_column(name: str) -> bool:
    return plain_name(name) in CASE_FIELDS or plain_name(name) in _USUAL_NAMES


def shape_case(row: Fields) -> Fields:
    row = as_code_case(row) or row
    shaped, columns = Fields(row.place), Fields(row.place)
    names = {plain_name(key) for key in row}
    for key, value in row.items():
        name, place = plain_name(key), row.place_of(key)
        if name in _USUAL_NAMES and _USUAL_NAMES[name] not in names:
            name = _USUAL_NAMES[name]
        if name in _POLICY_FIELDS:
            remedy = "List such cases in the config, under `critical:` or `quarantine:`"
            raise GateError(place, f"{quote(key)} is policy, which a suite cannot set", remedy)
        if name in CASE_FIELDS or not isinstance(value, Cell):
            shaped.add(name if name in CASE_FIELDS else key, value, place)
        elif meant := nearest(name, set(CASE_FIELDS[:6]) - names, cutoff=0.8):
            cause = f"there is a column {quote(key)} but {quote(meant)} is missing"
            raise GateError(
                place, cause, "Correct the header, or give the column a less similar name"
            )
        else:
            columns.add(name, value, place)
    if columns:
        shaped["columns"] = columns
    if is_blank(shaped.get("match")):
        _apply_usual_scoring(shaped, names)
    return shaped


def _apply_usual_scoring(case: Fields, given_names: set[str]) -> None:
    expected = case.get("expected")
    if "answer" in given_names and isinstance(expected, str) and "\n####" in expected:  # GSM8K
        case["expected"], case["match"] = expected.rpartition("####")[2].strip(), "number"
    elif "ideal" in given_names and isinstance(case.get("input"), list):  # OpenAI Evals
        case["match"] = "starts_with"
