"""Reads rows in the shape of HumanEval and MBPP as cases, each with its usual scoring."""

import re
from typing import Any

from gate.inputs.values import Fields

# Fetches the function by an import, which puts it before a built-in of the same name.
_IMPORT = "from solution import {}"


def as_code_case(row: Fields) -> Fields | None:
    texts = {key: str(value) for key, value in row.items() if isinstance(value, str)}
    if texts.keys() >= {"task_id", "prompt", "entry_point", "test"}:
        given = human_eval_case(texts)
    elif texts.keys() >= {"task_id", "code"} and isinstance(row.get("test_list"), list):
        given = _mbpp_case(texts, row)
    else:
        return None
    case = Fields(row.place)
    case.update(given, id=texts["task_id"], category=row.get("category"))
    return case


def human_eval_case(row: dict[str, str]) -> dict[str, Any]:
    prompt, function = row["prompt"], row["entry_point"]
    # The tests get the prompt's helpers from the prompt, so that a reply cannot replace them.
    script = "\n".join([prompt, _IMPORT.format(function), row["test"], f"check({function})"])
    check = {"type": "code", "plain": "true", "function": function, "starter": prompt}
    return {
        "input": prompt,
        "checks": [check | {"hidden_tests": script}],
        "reference": row.get("canonical_solution"),
    }


def _mbpp_case(row: dict[str, str], lists: Fields) -> dict[str, Any]:
    tests = [str(test) for test in lists["test_list"]]
    defined = re.findall(r"^(?:def|class) +(\w+)", row["code"], re.MULTILINE)
    used = [name for name in defined if any(re.search(rf"\b{name}\b", test) for test in tests)]
    setup = [*map(_IMPORT.format, used), *(lists.get("test_imports") or ())]
    script = "\n".join([*map(str, setup), row.get("test_setup_code", ""), *tests])
    task = row.get("prompt") or row.get("text", "")
    return {
        "input": "\n".join([task, "Your code should pass these tests:", "", *tests]),
        "checks": [{"type": "code", "plain": "true", "tests": script}],
        "reference": row["code"],
    }
