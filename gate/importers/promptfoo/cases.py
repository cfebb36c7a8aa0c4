"""promptfoo's tests and scenarios as cases."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from gate.importers.promptfoo import asserts
from gate.importers.promptfoo.python_code import ASSERTION_TYPE
from gate.importers.promptfoo.sources import (
    DATA_FORMATS,
    Losses,
    Unconvertible,
    content_of,
    files_named,
    is_file,
    listed,
    loaded,
    mapping,
    render_nunjucks,
)
from gate.model.text import as_json, listing, quote
from gate.project.files.documents import read_rows
from gate.project.files.paths import format_of
from gate.project.files.values import MAX_ROWS, Bare

Test = dict[str, Any]
UNCHECKED = "unchecked"
_KNOWN_KEYS = {"description", "vars", "assert", "threshold", "metadata", "options"}
_KNOWN_OPTIONS = {"transform", "disableDefaultAsserts", "disableVarExpansion"}


def convert_tests(
    config: dict[str, Any],
    folder: Path,
    into: Path,
    losses: Losses,
    fault_of: Callable[[Test], str],
) -> list[dict[str, Any]]:
    """Returns promptfoo's tests as cases. `fault_of` says why a check cannot be used, if it
    cannot."""
    cases: list[dict[str, Any]] = []
    names: Counter[str] = Counter()
    for position, test in enumerate(_all_tests(config, folder, losses), 1):
        slug = "-".join(re.findall(r"\w+", str(test.get("description") or "").lower()))[:60]
        name = slug or f"test-{position}"
        try:
            for variables in _combinations(test, folder, MAX_ROWS - len(cases)):
                case_id = _unused(name, names)
                tell = partial(losses.add, case_id)
                converter = asserts.Converter(folder, into, variables, tell)
                cases.append({"id": case_id} | _case(test, converter, fault_of))
        except Unconvertible as cause:
            losses.add(name, f"Left out altogether: {cause}")
    return cases


def _unused(name: str, uses: Counter[str]) -> str:
    uses[name] += 1
    return name if uses[name] == 1 else f"{name}.{uses[name]}"


def _all_tests(config: dict[str, Any], folder: Path, losses: Losses) -> Iterator[Test]:
    default = mapping(loaded(config.get("defaultTest"), folder))
    # The default grader becomes the config's judge. A test's own has no counterpart.
    options = {k: v for k, v in mapping(default.get("options")).items() if k != "provider"}
    default = default | {"options": options}
    tests = list(_read(config.get("tests"), folder, losses))
    keys = {key for test in tests for key in test} - {"description"}
    if keys and keys.isdisjoint({*_KNOWN_KEYS, "provider"}):
        raise Unconvertible(f"its tests have {listing(sorted(keys))}, and no `vars` or `assert`")
    for scenario in _read(config.get("scenarios"), folder, losses):
        settings, scenario_tests = (
            list(_read(scenario.get(k), folder, losses)) for k in ("config", "tests")
        )
        tests += (_joined(setting, test) for setting in settings for test in scenario_tests or [{}])
    return (_joined(default, test) for test in tests or ([] if "tests" in config else [{}]))


def _read(given: Any, folder: Path, losses: Losses, nested: bool = False) -> Iterator[Test]:
    for item in listed(given):
        try:
            if isinstance(item, str) and not nested:
                for file in files_named(item, folder):
                    rows = _from_csv(file) if format_of(file) == ".csv" else content_of(file)
                    yield from _read(rows, file.parent, losses, nested=True)
            elif item is None:
                continue
            elif "path" in mapping(item):
                raise Unconvertible("they are made by code")
            elif isinstance(item.get("vars"), str | list):
                files = (
                    file for name in listed(item["vars"]) for file in files_named(name, folder)
                )
                yield item | {
                    "vars": {k: v for f in files for k, v in mapping(content_of(f)).items()}
                }
            else:
                yield item
        except Unconvertible as cause:
            losses.add("tests", f"Some tests are left out: {cause}")


def _from_csv(file: Path) -> list[Test]:
    tests = []
    for row in read_rows(file, is_column=None):
        cells = {name: str(cell) for name, cell in row.items()}
        test: Test = {"vars": {n: cell for n, cell in cells.items() if not n.startswith("__")}}
        special = {name[2:]: cell for name, cell in cells.items() if name.startswith("__") and cell}
        test["metadata"] = {"category": special.get("metadata:category") or special.get("metric")}
        for name, cell in special.items():
            if name.startswith("expected"):
                test.setdefault("assert", []).append(asserts.from_cell(cell))
            elif not name.startswith(("metadata", "metric")):
                test[name] = Bare(cell).resolved() if name == "threshold" else cell
        tests.append(test)
    return tests


def _joined(default: Test, test: Test) -> Test:
    merged = {
        k: mapping(default.get(k)) | mapping(test.get(k)) for k in ("vars", "options", "metadata")
    }
    inherited = (
        [] if merged["options"].get("disableDefaultAsserts") else listed(default.get("assert"))
    )
    return default | test | merged | {"assert": [*inherited, *listed(test.get("assert"))]}


def _combinations(test: Test, folder: Path, room: int) -> Iterator[dict[str, Any]]:
    choices = {}
    for name, value in test["vars"].items():
        spread = isinstance(value, list) and value and isinstance(value[0], str)
        items = value if spread and not test["options"].get("disableVarExpansion") else [value]
        choices[name] = [each for item in items for each in _values(item, folder)]
    if prod(map(len, choices.values())) > room:
        raise Unconvertible(f"its lists expand past the limit of {MAX_ROWS:,} cases")
    for values in product(*choices.values()):
        given = dict(zip(choices, values, strict=True))
        yield {
            name: render_nunjucks(value, given).removesuffix("\n")
            if isinstance(value, str)
            else value
            for name, value in given.items()
        }


def _values(value: Any, folder: Path) -> list[Any]:
    if not is_file(value):
        return [value]
    return [
        as_json(content_of(file)) if format_of(file) in DATA_FORMATS else content_of(file)
        for file in files_named(value, folder)
    ]


def _case(
    test: Test, converter: asserts.Converter, fault_of: Callable[[Test], str]
) -> dict[str, Any]:
    tell = converter.tell
    for key in sorted((test.keys() - _KNOWN_KEYS) | (test["options"].keys() - _KNOWN_OPTIONS)):
        tell(f"The setting {quote(key)} is left out")
    checks = []
    if "transform" in test["options"] and test["assert"]:
        tell("Not converted: all assertions, since they follow a `transform`, which is code")
    else:
        for check in converter.checks(test["assert"], test.get("threshold")):
            # The adapter is not written yet, so it cannot be loaded.
            fault = "" if check["type"] == ASSERTION_TYPE else fault_of(check)
            if fault:
                tell(f"Not converted: {quote(check['type'])}, since {fault}")
            else:
                checks.append(check)
    metrics = (mapping(each).get("metric") for each in test["assert"])
    category = test["metadata"].get("category") or next(filter(None, metrics), "general")
    if not checks:
        tell(f"With no check, it only has to give a reply, and is in the category `{UNCHECKED}`")
    return {
        "category": str(category).lower() if checks else UNCHECKED,
        **({"description": str(test["description"])} if test.get("description") else {}),
        "vars": dict(converter.variables),
        "checks": checks or [{"type": "length", "min": 1}],
    }
