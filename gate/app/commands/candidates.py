"""`gate collect` and `gate score`: code that a person reads before any of it is run."""

import asyncio
import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from gate.app import console
from gate.app.attempts import Attempt, Sheet, read_attempts
from gate.app.commands.check import project_of
from gate.app.job import Job
from gate.app.project import Project
from gate.app.proofs import Proofs
from gate.app.session import open_session
from gate.checks.code.check import Code
from gate.coding.syntax import Unusable
from gate.core.cases import Case, Turn
from gate.core.errors import GateError, Halt
from gate.core.execution import BrokenTest
from gate.core.plugins import Exchange
from gate.core.records import Trial
from gate.core.text import clip, counted
from gate.inputs.files import shown
from gate.inputs.suite import select
from gate.reports.terminal import table

_FOUR = ("complete", "scope", "contract", "safe")
_GROUP_OPTIONS = {"basic": "tests", "edge": "edge_tests", "hidden": "hidden_tests"}


def main(arguments: Namespace) -> int:
    project, folder = project_of(arguments), Path(arguments.candidates)
    tasks = {
        case.id: (case, check)
        for case in project.cases
        for check in case.checks
        if isinstance(check, Code) and len(case.turns) == 1
    }
    if not tasks:
        raise GateError(
            shown(project.file), "the suite has no code task", "Give a case a `code` check"
        )
    if arguments.command == "score":
        return asyncio.run(_score(project, tasks, folder, arguments.approve, arguments.group))
    job = Job("run", trials=arguments.trials)
    cases = select([case for case, _ in tasks.values()], arguments.category, arguments.case)
    return asyncio.run(_collect(project, {c.id: tasks[c.id] for c in cases}, folder, job.trials))


Tasks = dict[str, tuple[Case, Code]]


async def _collect(project: Project, tasks: Tasks, folder: Path, trials: int) -> int:
    scripts = project.scripts([case for case, _ in tasks.values()])
    unchecked = [
        structs.replace(case, turns=(Turn(case.turns[0].input, ()),)) for case, _ in tasks.values()
    ]
    kept = []

    def keep(trial: Trial) -> None:
        for reply in trial.replies:
            task = tasks[trial.case][1]
            try:
                after, fault = task.files_in(Exchange([], reply)), ""
            except Unusable as unusable:
                after, fault = {}, str(unusable)
            files = {path: text for path, text in after.items() if task.given.get(path) != text}
            sheet = Sheet(
                trial.id, trial.case, project.config.target.label, round(time.time()), fault=fault
            )
            kept.append(Attempt.create(folder, sheet, reply.text, files))

    with console.progress() as progress:
        async with open_session(project, unchecked, progress) as session:
            pool = session.pool(await session.open(project.config.target), unchecked, scripts, keep)
            halted = await session.supervised(
                pool.fill(dict.fromkeys(tasks, trials), "Asking", (), True)
            )
    console.say(f"Kept {counted(len(kept), 'candidate')} in {shown(folder)}. None was run.")
    console.say(f"Read them, then run `gate score {shown(folder)}`.")
    if missing := len(tasks) * trials - len(kept):
        raise Halt(halted or f"errors left {counted(missing, 'reply', 'replies')} out")
    return 0


async def _score(
    project: Project, tasks: Tasks, folder: Path, approvals: list[str], group: str | None
) -> int:
    attempts = read_attempts(folder, tasks.keys())
    if unknown := set(approvals) - {"all", *(attempt.hash for attempt in attempts)}:
        raise GateError(
            "--approve",
            f"no candidate has the hash {min(unknown)}",
            "It has changed: read it again",
        )
    cases = [tasks[case_id][0] for case_id in dict.fromkeys(each.sheet.case for each in attempts)]
    rows = []
    async with open_session(project, cases, console.Silent()) as session:
        await Proofs(project.scripts(cases), session.sandbox).require(cases)
        for attempt in attempts:
            sheet = structs.replace(attempt.sheet, passed=None, results={}, reason="", sandbox="")
            if {"all", attempt.hash} & set(approvals):
                sheet = structs.replace(sheet, approved=attempt.hash)
            sheet = structs.replace(sheet, edited=sheet.generated != attempt.hash)
            if sheet.approved == attempt.hash:
                task = _only(tasks[sheet.case][1], group)
                try:
                    result = await task.assess(attempt.files_for(task), session.sandbox)
                except BrokenTest as broken:
                    raise GateError(
                        tasks[sheet.case][0].place, str(broken), "Mend the test"
                    ) from None
                sheet = structs.replace(
                    sheet,
                    passed=None if group and result.status == "pass" else result.status == "pass",
                    results={name: part.passed for name, part in result.parts.items()},
                    reason=result.reason,
                    sandbox=session.sandbox.level if session.sandbox else "",
                )
            replace(attempt, sheet=sheet).save()
            rows.append((sheet, attempt.hash))
    return _report(rows, group)


def _only(task: Code, group: str | None) -> Code:
    if group is None:
        return task
    others = {option: () for name, option in _GROUP_OPTIONS.items() if name != group}
    return structs.replace(task, **others, differential=None, growth=None)


def _report(rows: list[tuple[Sheet, str]], group: str | None) -> int:
    def outcome(sheet: Sheet) -> str:
        if sheet.passed is None:
            return f"{group} tests only" if sheet.results else "not approved"
        return "fail" if not sheet.passed else "pass, edited" if sheet.edited else "pass"

    marks = {True: "yes", False: "no", None: ""}
    cells = [
        [
            sheet.case,
            sheet.trial_id,
            hash_,
            outcome(sheet),
            *(marks[sheet.results.get(n)] for n in _FOUR),
        ]
        for sheet, hash_ in rows
    ]
    console.say(table(["Case", "Attempt", "Hash", "Result", *map(str.capitalize, _FOUR)], cells, 8))
    sheets = [sheet for sheet, _ in rows]
    for sheet in sheets:
        if sheet.reason:
            console.say(f"\n{sheet.case} {sheet.trial_id}: {clip(sheet.reason, 600)}")
    unaided = sum(bool(sheet.passed) and not sheet.edited for sheet in sheets)
    console.say(
        f"\n{unaided} of {counted(len(sheets), 'candidate')} passed as the model wrote them."
    )
    if any(not sheet.results for sheet in sheets):
        console.say("To run one that you have read, add `--approve HASH`.")
    outcomes = {sheet.passed for sheet in sheets}
    return 1 if False in outcomes else 3 if None in outcomes else 0
