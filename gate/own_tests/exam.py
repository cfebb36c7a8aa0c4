"""Runs the base's tests on the change's code, and the change's new tests on the base's."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from msgspec import structs

from gate.model.cases import Case, Suite
from gate.model.errors import GateError
from gate.model.records import Place
from gate.model.result import Note
from gate.model.text import counted, listing, quote
from gate.output import redacted
from gate.own_tests.cases import cases_from
from gate.own_tests.source import OwnTests
from gate.own_tests.tool import NoResults
from gate.project.checkouts.base import base_in, find_config, without_target
from gate.project.checkouts.checkout import CommitCheckout, File, Files, check_out, write_as_mode
from gate.project.checkouts.differences import Differences
from gate.project.checkouts.sources import read_file
from gate.project.checkouts.versions import Copies, Version
from gate.project.config import load_tests
from gate.project.files.paths import expand
from gate.project.setup import Setup
from gate.session.exam import Exam, old_version
from gate.tool_reports.results import Attempt
from gate.verdict.baseline import is_let_go
from gate.verdict.lineage import former_ids, predecessors
from gate.verdict.plan import Plan

# Besides the files that define tests: their fixtures, and the code and tables in their folders.
_OF_THE_TESTS = re.compile(
    r"(.*/)?(conftest\.py|test_[^/]*\.py|[^/]*_test\.py|[^/]*\.(test|spec|eval)\.[cm]?[jt]sx?"
    r"|tests?\.(csv|jsonl?|ya?ml)|(tests?|evals?|__tests__)/.*\.(py|[cm]?[jt]sx?|csv|jsonl?|ya?ml))"
)
_PROMPTFOO = re.compile(r"(.*/)?promptfooconfig[^/]*\.(ya?ml|json)")
# Of a promptfoo config, which holds the prompts and providers too.
_PROMPTFOO_TESTS = ("tests", "defaultTest", "scenarios", "assertionTemplates")


async def tests_exam(
    setup: Setup, differences: Differences, own_tests: OwnTests, stack: AsyncExitStack
) -> Exam | None:
    """Returns the base's tests, run once, if the change edits them and something else too."""
    project, lineage, start = setup.project, setup.lineage, differences.start
    recorded = (lineage.line[-1].suite if lineage else None) or {}
    edited = predecessors(recorded, project.suite, former_ids(recorded, project.suite))
    # A test that is data, and is edited all the same, lies in a file that is not known as a test's.
    data = {was: recorded[was] for i, was in edited.items() if own_tests.tests[i].is_data}
    if not (start and differences.files is not None):
        is_same = lineage is None or lineage.line[-1].fingerprint == project.fingerprint
        return None if is_same else Exam(missing={was: recorded[was] for was in edited.values()})
    tests = _test_files(setup, differences.files)
    then = _versions(start, tests)
    others = set(differences.files) - set(tests)
    if not (others or _edits_target(setup, then)):
        return None
    if not tests:
        return Exam(missing=data) if data else None
    own_tests.base_with_todays_tests = partial(_base_with_todays_tests, setup, start, tests)
    files = {name: _with_tests_of(name, then[name], _today(setup, name)) for name in tests}
    version = Version(project.config.target, project.workspace, "mixture", files)
    version = Copies(setup, start).lay_out(version, stack)
    copy = version.checkout
    tool_runs = own_tests.with_base_tests = await own_tests.runs_of(version)
    try:
        attempts = await tool_runs.run_all()
    except NoResults:
        return Exam(missing=recorded or project.suite)
    there = replace(
        project, file=copy.root / project.workspace.name_of(project.file), workspace=copy
    )
    known = [lineage.line[-1]] if lineage else []
    old = {case.id: case for case in cases_from(attempts, there, known, setup.policy.metrics)}
    cases = [
        old_version(structs.replace(case, place=Place("")), case.id in project.suite)
        for case in old.values()
        if not setup.policy.is_quarantined(case.id)
        and not (lineage and is_let_go(lineage, case.id))
        and _is_chosen(setup, case)
    ]
    by_id = {each.id: each for each in attempts}
    own_tests.tests.update({case.id: by_id[case.original] for case in cases})
    own_tests.former_ids.update({case.id: case.original for case in cases})
    own_tests.old_tests.update(case.id for case in cases)
    digests = {case.digest for case in old.values()}
    return Exam(cases=cases, missing=_lacking(data, digests))


def _lacking(tests: Suite, digests: Collection[str]) -> Suite:
    return {i: entry for i, entry in tests.items() if entry.digest not in digests}


def _is_chosen(setup: Setup, case: Case) -> bool:
    options = setup.options
    if case.category in options.categories or not (options.categories or options.cases):
        return True
    return any(case.id == name or fnmatchcase(case.id, name) for name in options.cases)


def _test_files(setup: Setup, changed: list[str]) -> list[str]:
    """Returns those of the changed files that belong to the tests, and not to what they test."""
    project = setup.project
    name_of = project.workspace.name_of
    defining = {name_of(Path(case.place.file)) for case in project.cases if case.place.file}
    watched = {name_of(file) for file in expand(project.config.target.watch)}
    return [
        name
        for name in changed
        if name in defining
        or _PROMPTFOO.fullmatch(name)
        or (_OF_THE_TESTS.fullmatch(name) and name not in watched)
    ]


def _versions(start: CommitCheckout, names: list[str]) -> Files:
    for name in names:
        start.fetch(start.root / name)
    return {name: read_file(start.root / name) for name in names}


def _today(setup: Setup, name: str) -> File | None:
    return read_file(setup.project.workspace.root / name)


def _edits_target(setup: Setup, then: Files) -> bool:
    """Whether the command was edited, or the prompts or providers of a promptfoo config."""
    configs = [name for name in then if _PROMPTFOO.fullmatch(name)]
    return bool(edited_commands(setup)) or any(
        _but_tests(then[name]) != _but_tests(_today(setup, name)) for name in configs
    )


def _settings(file: File | None) -> dict[str, Any]:
    with suppress(yaml.YAMLError):
        if file and isinstance(settings := yaml.safe_load(file.content), dict):
            return settings
    return {}


def _but_tests(file: File | None) -> dict[str, Any]:
    return {key: value for key, value in _settings(file).items() if key not in _PROMPTFOO_TESTS}


def _with_tests_of(name: str, source: File | None, other: File | None) -> File | None:
    """Returns the version of a file that has the tests of `source`, and all else of `other`."""
    if not (source and other and _PROMPTFOO.fullmatch(name)):
        return source
    tests = {key: value for key, value in _settings(source).items() if key in _PROMPTFOO_TESTS}
    return File(json.dumps(_but_tests(other) | tests, default=str).encode(), other.mode)


def _base_with_todays_tests(setup: Setup, start: CommitCheckout, tests: list[str]) -> Version:
    """Returns the base's code with the change's tests. Raises GateError."""
    checkout = check_out(start.revision, setup.project.workspace, setup.repository.scratch)
    for name, old in _versions(start, tests).items():
        if file := _with_tests_of(name, _today(setup, name), old):
            (checkout.root / name).parent.mkdir(parents=True, exist_ok=True)
            write_as_mode(checkout.root / name, file.content, file.mode)
    return base_in(checkout, setup.project, without_target(setup.project.overrides))


# What a change does to the tests themselves, and to the commands that run them.


def edited_commands(setup: Setup) -> list[str]:
    """Returns the commands that the change edits. Against the base, or with none against the
    baseline, which knows only `command`."""
    project, base = setup.project, setup.base
    today = project.config.tests
    assert today
    with suppress(GateError):
        if base and (config := find_config(base, project)):
            old = load_tests(config, {})
            return [
                f"tests.{key}"
                for key in ("command", "rerun")
                if _words(old, key) != _words(today, key)
            ]
    was = setup.lineage.line[-1].target if setup.lineage else None
    return ["tests.command"] if was not in (None, redacted(today.target.label)) else []


def _words(tests: object, key: str) -> tuple[str, ...]:
    command = getattr(tests, key, None)
    return command.words if command else ()


def edit_notes(setup: Setup, plan: Plan, skipped: Mapping[str, Attempt]) -> Iterator[Note]:
    if keys := edited_commands(setup):
        text = f"This change edits {listing(keys)}"
        yield Note(f"{text}. Make sure that it still runs the tests on what you ship.", True)
    baseline = plan.baseline
    edited = sorted(baseline.marks.before_edit.keys() & plan.suite.keys()) if baseline else []
    if changed := edited or _rewritten_files(setup):
        text = f"This change edits the tests themselves: {listing(changed)}"
        yield Note(f"{text}. A looser test passes more easily, so read that edit.", True)
    if skipped:
        lost = {i for ids in baseline.lost_critical.values() for i in ids} if baseline else set()
        ids = sorted(skipped, key=lambda i: (i not in lost, i))
        why = quote(skipped[ids[0]].reason, 200)
        text = f"{counted(len(ids), 'test was', 'tests were')} skipped: {listing(ids)}"
        yield Note(f"{text}. The first one's reason: {why}.", ids[0] in lost)


def _rewritten_files(setup: Setup) -> list[str]:
    """Returns the test files that were edited outside their tests. A test's table or helper stands
    outside its own code. New lines alone are new tests."""
    if not (base := setup.base):
        return []
    root = setup.project.workspace.root.resolve()
    files = {Path(case.place.file).resolve() for case in setup.project.cases if case.place.file}
    fixtures = {folder / "conftest.py" for file in files for folder in file.parents}
    rewritten = []
    for file in sorted(each for each in files | fixtures if each.is_relative_to(root)):
        base.fetch(then := base.path_of(file))
        old, new = _lines(then), _lines(file)
        if old != new if file in fixtures else not old <= new:
            rewritten.append(str(file.relative_to(root)))
    return rewritten


def _lines(file: Path) -> set[bytes]:
    return set(map(bytes.strip, file.read_bytes().splitlines())) if file.is_file() else set()
