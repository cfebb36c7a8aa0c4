"""Opens the nested data sets of other tools into flat rows, by one table of their layouts."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.model.errors import GateError
from gate.project.files.values import Fields, is_blank
from gate.project.options import Spot, plain_name, unpacked
from gate.project.suite.layouts import OTHER_NAMES
from gate.project.suite.shapes import CASE_FIELDS, USUAL_NAMES


@dataclass(frozen=True)
class Layout:
    """Where a tool keeps each part of a case. A path such as `a.b` leads into objects, and into
    each item of a list. Keys that no path names are the tool's own, and are left out."""

    # The keys by which a row is known.
    marks: tuple[str, ...]
    input: str = ""
    expected: str = ""
    # An object of named results, of which one may be the answer.
    outputs: str = ""
    id: str = ""
    # The list of a conversation's turns, each of which has a layout of its own.
    turns: str = ""
    # The list of the tool calls that are expected, and the keys of a call's name and arguments.
    calls: tuple[str, str, str] | None = None
    # The list of the tool's graders.
    graders: str = ""


LAYOUTS = (
    # Google ADK: an evalset's case and its turns, and the same in the older form.
    Layout(("eval_id", "conversation"), id="eval_id", turns="conversation"),
    Layout(
        ("user_content",),
        input="user_content.parts.text",
        expected="final_response.parts.text",
        calls=("intermediate_data.tool_uses", "name", "args"),
    ),
    Layout(("name", "data"), id="name", turns="data"),
    Layout(
        ("query", "expected_tool_use"),
        input="query",
        expected="reference",
        calls=("expected_tool_use", "tool_name", "tool_input"),
    ),
    # LangSmith
    Layout(("inputs", "outputs"), input="inputs", outputs="outputs", id="id"),
    # pydantic-evals
    Layout(("inputs",), "inputs", "expected_output", id="name", graders="evaluators"),
    # Braintrust
    Layout(("input", "_xact_id"), "input", "expected", id="id"),
    Layout(("input", "dataset_id"), "input", "expected", id="id"),
)
# The graders of pydantic-evals that are checks here, each with the key of its value.
_GRADERS = {
    "Contains": ("contains", "value"),
    "Equals": ("exact", "value"),
    "LLMJudge": ("judge", "rubric"),
}
# The lists of cases, in a file that has other keys beside them.
_CASE_LISTS = ("eval_cases", "cases", "rows")
# The key around each row in OpenAI's evals and Hugging Face's viewer, and those beside it.
_WRAPPERS = {"item": ("sample",), "row": ("row_idx", "truncated_cells")}
_NAMES = {
    kind: {kind, *OTHER_NAMES[kind], *(n for n, usual in USUAL_NAMES.items() if usual == kind)}
    for kind in ("input", "expected")
}


def unwrapped(rows: list[Fields]) -> Iterator[Fields]:
    """Yields the rows. Without the `{goldens: [...]}` around all rows, or OpenAI's `{item: ...}`
    around each."""
    own = {"id", "input", "question", "expected", "match", "checks", "constraints", "turns"}
    if len(rows) == 1 and not {*map(plain_name, rows[0])} & own and not _layout_of(rows[0]):
        whole = rows[0]
        named = [each for key in _CASE_LISTS if isinstance(each := _at(whole, key), list)]
        lists = named or [each for each in whole.values() if isinstance(each, list) and each]
        if len(lists) == 1 and all(isinstance(r, Fields) and "role" not in r for r in lists[0]):
            shared = _list(whole.get("evaluators"))
            rows = [
                row.changed(evaluators=[*_list(row.get("evaluators")), *shared]) if shared else row
                for row in lists[0]
            ]
    if any("expected_tool_use" in row for row in rows) and all("query" in row for row in rows):
        # A test file of Google ADK is one conversation.
        rows = [Fields(rows[0].place).changed(name=None, data=rows)]
    for row in rows:
        keys = (key for key, beside in _WRAPPERS.items() if row.keys() <= {key, *beside})
        yield next((row[key] for key in keys if isinstance(row.get(key), Fields)), row)


def opened(row: Fields, used: Collection[str]) -> Fields:
    """Returns the row with the usual fields of a case. `used` are the names in the target's
    templates."""
    if layout := _layout_of(row):
        flat = Fields(row.place)
        flat.update(_fields(row, layout, used))
    elif isinstance(given := row.get("input"), Fields) and "vars" not in row:
        flat = row.changed("input", **_inputs(given, used))
    else:
        flat = row
    category = _at(row, "metadata.category") if "metadata" in row else None
    has_own = any(USUAL_NAMES.get(name, name) == "category" for name in map(plain_name, flat))
    return flat.changed(category=category) if isinstance(category, str) and not has_own else flat


def _layout_of(row: Fields) -> Layout | None:
    if "input" in row and "_xact_id" not in row and "dataset_id" not in row:
        return None
    keys = set(map(_snake_case, row))
    for layout in LAYOUTS:
        if keys.issuperset(layout.marks):
            nested = unpacked(_at(row, layout.turns or layout.marks[0]), Spot(row.place, Path()))
            # A plain column may as well be called `inputs` or `data`.
            if layout.turns and not (_list(nested) and all(isinstance(t, Fields) for t in nested)):
                continue
            is_flat = isinstance(nested, str) and "inputs" in keys
            if not (is_flat and keys & ({*CASE_FIELDS, *USUAL_NAMES} - {"expected_output"})):
                return layout
    return None


def _fields(row: Fields, layout: Layout, used: Collection[str]) -> dict[str, Any]:
    def value(path: str) -> Any:
        found = unpacked(_at(row, path), Spot(row.place, Path())) if path else None
        # The parts of one message.
        return "\n".join(found) or None if "." in path and isinstance(found, list) else found

    given, outputs = value(layout.input), value(layout.outputs)
    fields = _inputs(given, used) if isinstance(given, Mapping) else {"input": given}
    fields |= {
        "id": value(layout.id),
        "expected": _answer(outputs) if isinstance(outputs, Mapping) else outputs,
        "turns": [_turn(turn, used) for turn in value(layout.turns) or ()],
        "checks": [*_calls(row, layout), *_graders(_list(value(layout.graders)))],
    }
    if layout.expected:
        fields["expected"] = value(layout.expected)
    return {key: each for key, each in fields.items() if not (is_blank(each) or each in ([], ""))}


def _turn(turn: Fields, used: Collection[str]) -> Fields:
    # A turn that expects no tool may leave that key out.
    is_bare = "query" in turn and "expected_tool_use" not in turn
    flat = turn.changed(expected_tool_use=[]) if is_bare else turn
    if not _layout_of(flat):
        raise GateError(turn.place, "a turn has no message of the user", "Give it `user_content`")
    return opened(flat, used).changed("category")


def _inputs(given: Mapping[str, Any], used: Collection[str]) -> dict[str, Any]:
    """Returns the input and the variables that an object of named inputs stands for."""
    known = [key for key in given if plain_name(key) in _NAMES["input"]]
    names = list(given) if len(given) == 1 else known
    if len(names) != 1 or ("input" not in used and names[0] in used):
        return {"vars": given}
    variables = {key: each for key, each in given.items() if key != names[0] or key in used}
    return {"input": given[names[0]], **({"vars": variables} if variables else {})}


def _answer(outputs: Mapping[str, Any]) -> Any:
    """Returns the one output that is the answer, or else all of them, to be compared as JSON."""
    known = [key for key in outputs if plain_name(key) in {*_NAMES["expected"], "output"}]
    names = list(outputs) if len(outputs) == 1 else known
    return outputs[names[0]] if len(names) == 1 else outputs or None


def _calls(row: Fields, layout: Layout) -> Iterator[dict[str, Any]]:
    if layout.calls:
        path, name, arguments = layout.calls
        for call in _list(_at(row, path)):
            given = _at(call, arguments) or None
            yield {"type": "tool_called", "expected": _at(call, name), "arguments": given}


def _graders(graders: list[Any]) -> Iterator[dict[str, Any]]:
    for grader in graders:
        for name, given in grader.items() if isinstance(grader, Mapping) else ():
            if name in _GRADERS:
                check, key = _GRADERS[name]
                value = given.get(key, given) if isinstance(given, Mapping) else given
                is_json = check != "judge" and isinstance(value, Mapping)
                subset = {"subset": "true"} if is_json and check == "contains" else {}
                yield {"type": "json" if is_json else check, "expected": value, **subset}


def _at(value: Any, path: str) -> Any:
    """Returns what stands at the path, or None. Keys may be in camel case."""
    for key in path.split("."):
        if isinstance(value, list):
            value = [found for each in value if not is_blank(found := _at(each, key))]
        elif isinstance(value, Mapping):
            value = next((each for name, each in value.items() if _snake_case(name) == key), None)
        else:
            return None
    return value


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _snake_case(name: str) -> str:
    return name if name.islower() else plain_name(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))
