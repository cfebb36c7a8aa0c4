"""The parts of a code task's result that come from running it."""

from gate.checks.code.calls import Call
from gate.checks.code.differential import Duel
from gate.checks.code.task import Task
from gate.model.sandbox import OpenBox, Program, Tested
from gate.model.trials import Part


def part_names(task: Task) -> list[str]:
    """Those that `exercise` gives."""
    further = {"differential": task.differential, "growth": task.growth}
    return [*task.groups, *filter(further.get, further), *["contract"] * task.needs_sandbox]


def exercise(task: Task, files: dict[str, str], open_box: OpenBox) -> dict[str, Part]:
    """`contract` sums up the others, and its score is the share of all tests that passed."""
    main = None if task.repository else task.file
    program = Program(files, main, bool(task.packages), task.timeout_s, task.memory_mb)
    parts, outcomes = {}, []
    with open_box(program) as box:
        for name, tests in task.groups.items():
            results: list[Tested] = []
            for test in tests:
                if isinstance(test, Call):
                    results.append(test.run(box, task.function, task.compare, task.keep_input))
                else:
                    results += box.test(test.text)
            parts[name] = _group(results)
            outcomes += [not each.failure for each in results]
        if task.differential:
            duel = Duel(task.differential, task.function, task.compare, task.keep_input)
            parts["differential"] = duel.run(open_box, box, program)
            outcomes.append(parts["differential"].passed)
        if task.growth:
            parts["growth"] = task.growth.run(open_box, box, program, task.function)
            outcomes.append(parts["growth"].passed)
    tally = f"{sum(outcomes)} of {len(outcomes)} tests pass"
    return parts | {"contract": Part(all(outcomes), tally, sum(outcomes) / len(outcomes))}


def _group(results: list[Tested]) -> Part:
    failures = [each.failure for each in results if each.failure]
    return Part(not failures, "\n".join(dict.fromkeys(failures)), 1 - len(failures) / len(results))
