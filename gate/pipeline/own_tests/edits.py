"""What a change does to the tests themselves, and to the commands that run them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from gate.inputs.config import load_tests
from gate.model.errors import GateError
from gate.model.result import Note
from gate.model.text import counted, listing, quote
from gate.output import redacted
from gate.pipeline.moved_config import find_config
from gate.pipeline.setup import Setup
from gate.tool_reports.results import Attempt
from gate.verdict.plan import Plan


def edited_commands(setup: Setup) -> list[str]:
    """Against the base, or with none against the baseline, which knows only `command`."""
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
    return ["tests.command"] * (was not in (None, redacted(today.target.label)))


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
    """A test's table or helper stands outside its own code. New lines alone are new tests."""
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
