"""The parts of a code task's result that come from running it."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from gate.code.analysis.syntax import roots_of
from gate.code.calls import Call
from gate.code.differential import Duel
from gate.code.layout import tree_with
from gate.code.task import Task
from gate.model.sandbox import BrokenTest, CommandRun, Finished, OpenBox, Program, Sandbox, Tested
from gate.model.text import clip, counted
from gate.model.trials import Part
from gate.tool_reports.junit import read_junit
from gate.tool_reports.results import Attempt, BadReport, counted_tests, last_line, listed_tests

Groups = dict[str, list[Tested]]

_CANNOT_START = (126, 127)
_COMMAND = "the test command"
_SHOWN_LINES = 4


def part_names(task: Task) -> list[str]:
    """Returns the names of the parts that `exercise` gives."""
    groups = dict.fromkeys([*task.groups, *([task.command_group] if task.test_command else [])])
    further = {"differential": task.differential, "growth": task.growth}
    return [*groups, *filter(further.get, further), *(["contract"] if task.needs_sandbox else [])]


async def exercise(
    task: Task, files: dict[str, str], reference: dict[str, str] | None, sandbox: Sandbox
) -> dict[str, Part]:
    """Runs the code, and returns the parts of its result. `contract` sums up the others, and its
    score is the share of all tests that passed."""
    groups: Groups = {}
    further: dict[str, Part] = {}
    if task.groups or task.differential or task.growth:
        groups, further = await sandbox.run(partial(_run_ours, task, files))
    if task.test_command:
        results = await run_tests(task, files, reference, sandbox)
        groups.setdefault(task.command_group, []).extend(results)
    outcomes = [not each.failure for results in groups.values() for each in results]
    outcomes += [part.passed for part in further.values()]
    tally = f"{sum(outcomes)} of {len(outcomes)} tests pass"
    return {
        **{name: _group(results) for name, results in groups.items()},
        **further,
        "contract": Part(all(outcomes), tally, sum(outcomes) / len(outcomes)),
    }


def _run_ours(
    task: Task, files: dict[str, str], open_box: OpenBox
) -> tuple[Groups, dict[str, Part]]:
    program, further = _program(task, files), {}
    groups: Groups = {name: [] for name in task.groups}
    with open_box(program) as box:
        for name, tests in task.groups.items():
            for test in tests:
                if isinstance(test, Call):
                    groups[name].append(test.run(box, task.function, task.compare, task.keep_input))
                else:
                    groups[name] += box.test(test.text)
        if task.differential:
            duel = Duel(task.differential, task.function, task.compare, task.keep_input)
            further["differential"] = duel.run(open_box, box, program)
        if task.growth:
            further["growth"] = task.growth.run(open_box, box, program, task.function)
    return groups, further


def _program(task: Task, files: dict[str, str]) -> Program:
    limits = bool(task.packages), task.timeout_s, task.memory_mb
    if not task.repository:
        return Program(files, task.file, *limits)
    return Program(
        {}, None, *limits, tree_with(task, files), frozenset(roots_of({*files, *task.given}))
    )


def _group(results: list[Tested]) -> Part:
    failures = [each.failure for each in results if each.failure]
    return Part(not failures, "\n".join(dict.fromkeys(failures)), 1 - len(failures) / len(results))


# Runs a repository's own tests on the edited copy, and holds them to a run that is known.


async def run_tests(
    task: Task, files: Mapping[str, str], reference: Mapping[str, str] | None, sandbox: Sandbox
) -> list[Tested]:
    """Runs the repository's tests, and returns how each did. The tests that are expected are those
    of the reference, or else of the unchanged code."""
    known_files = reference or task.given
    known = await sandbox.run_command(_run(task, known_files), remember=True)
    if known.code in _CANNOT_START:
        raise BrokenTest(f"`test_command` cannot be started: {_last_words(known)}")
    if reference and known.code == 0 and not (known.output.strip() or known.report):
        raise BrokenTest("`test_command` prints nothing, so it cannot show that its tests ran")
    run = known if files == known_files else await sandbox.run_command(_run(task, files))
    results = _compared(_attempts(known), _attempts(run))
    failed = any(each.failure for each in results)
    if run.fault:
        return [Tested(_COMMAND, f"{_COMMAND} {run.fault}"), *results]
    if run.code and not (failed and _reasons_in(run)):
        cause = f"{_COMMAND} exited with code {run.code}: {_last_words(run)}"
        return [Tested(_COMMAND, cause), *results]
    return results or [Tested(_COMMAND, _shortfall(known, run, bool(reference)))]


def _run(task: Task, files: Mapping[str, str]) -> CommandRun:
    assert task.repository
    origin = task.repository.path
    installed = [
        each.name
        for each in sorted(origin.iterdir())
        if each.name == "node_modules" or (each / "pyvenv.cfg").is_file()
    ]
    tree = tree_with(task, files)
    return CommandRun(
        task.test_command, tree, origin, tuple(installed), task.command_timeout_s, task.memory_mb
    )


def _attempts(run: Finished) -> list[Attempt]:
    if not run.report:
        return listed_tests(run.output)
    with suppress(BadReport):
        report = read_junit([run.report], lambda _: None)
        return [each for each in report.attempts if each.status != "skip"]
    return []


def _reasons_in(run: Finished) -> bool:
    return any(each.reason for each in _attempts(run))


def _compared(expected: list[Attempt], attempts: list[Attempt]) -> list[Tested]:
    passed = {each.id for each in expected if each.status == "pass"}
    results = [
        Tested(each.id, f"{each.id} ran no test")
        if each.status == "pass" and _is_file(each) and each.id not in passed
        else Tested(each.id, "" if each.status == "pass" else _failure(each))
        for each in attempts
    ]
    wanted = Counter(each.id for each in expected if not _is_file(each))
    missing = wanted - Counter(each.id for each in attempts)
    return results + [Tested(name, f"{name} did not run") for name in missing.elements()]


def _is_file(attempt: Attempt) -> bool:
    """Whether the test's name is that of a file. Node lists a file in which no test ran as a test
    of its own."""
    return " " not in attempt.id and attempt.id.endswith((".js", ".mjs", ".cjs", ".ts"))


def _failure(attempt: Attempt) -> str:
    return f"{attempt.id} failed: {clip(' '.join(attempt.reason.split()), 500)}".removesuffix(": ")


def _shortfall(known: Finished, run: Finished, is_reference: bool) -> str:
    """Returns why a run that exited with 0 and names no test is no pass, or nothing if it is
    one."""
    wanted, ran = counted_tests(known.output), counted_tests(run.output)
    if wanted or ran:
        return "" if ran >= wanted else f"only {ran} of {counted(wanted, 'test')} ran"
    if is_reference:
        same = last_line(run.output) == last_line(known.output)
        return "" if same else f"{_COMMAND} ended early: {_last_words(run)}"
    if known.code and (not run.output.strip() or known.report):
        return "no test ran"
    raise BrokenTest(
        "`test_command` does not show which tests ran. Give the case a `reference`, or have the "
        "command write JUnit XML to `{report}`"
    )


def _last_words(run: Finished) -> str:
    lines = [line for each in run.output.splitlines() if (line := each.strip(" \t=-_"))]
    telling = [line for line in lines if "error" in line.lower() or "assert" in line.lower()]
    return clip(" | ".join((telling or lines)[-_SHOWN_LINES:]), 500) or "it printed nothing"
