"""The parts of a code task's result that come from running it."""

from functools import partial

from gate.checks.code.calls import Call
from gate.checks.code.differential import Duel
from gate.checks.code.layout import tree_with
from gate.checks.code.task import Task
from gate.coding.syntax import roots_of
from gate.model.sandbox import OpenBox, Program, Sandbox, Tested
from gate.model.trials import Part

Groups = dict[str, list[Tested]]


def part_names(task: Task) -> list[str]:
    """Those that `exercise` gives."""
    groups = dict.fromkeys([*task.groups, *[task.command_group] * bool(task.test_command)])
    further = {"differential": task.differential, "growth": task.growth}
    return [*groups, *filter(further.get, further), *["contract"] * task.needs_sandbox]


async def exercise(
    task: Task, files: dict[str, str], reference: dict[str, str] | None, sandbox: Sandbox
) -> dict[str, Part]:
    """`contract` sums up the others, and its score is the share of all tests that passed."""
    groups: Groups = {}
    further: dict[str, Part] = {}
    if task.groups or task.differential or task.growth:
        groups, further = await sandbox.run(partial(_run_ours, task, files))
    if task.test_command:
        from gate.checks.code.command import run_tests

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
