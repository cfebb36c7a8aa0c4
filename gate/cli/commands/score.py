"""`gate score`: tests the collected code that a person has read and approved."""

import asyncio
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from gate.cli import console
from gate.cli.commands import project_of
from gate.code.check import Code
from gate.code.submissions import SubmissionRecord, Tasks, code_tasks, read_submissions
from gate.lint.self_test import SelfTest
from gate.model.errors import GateError
from gate.model.sandbox import BrokenTest
from gate.model.text import clip, counted, quote
from gate.project.project import Project
from gate.reports.terminal import table
from gate.session.pool import Silent
from gate.session.session import open_session

_SHOWN_PARTS = ("complete", "scope", "contract", "safe")
_GROUP_OPTIONS = {"basic": "tests", "edge": "edge_tests", "hidden": "hidden_tests"}


def main(arguments: Namespace) -> int:
    project, folder = project_of(arguments), Path(arguments.candidates)
    tasks = code_tasks(project)
    return asyncio.run(_score(project, tasks, folder, arguments.approve, arguments.group))


async def _score(
    project: Project, tasks: Tasks, folder: Path, approvals: list[str], group: str | None
) -> int:
    submissions = read_submissions(folder, tasks.keys())
    if unknown := set(approvals) - {"all", *(submission.hash for submission in submissions)}:
        raise GateError(
            "--approve",
            f"no candidate has the hash {min(unknown)}",
            "It has changed: read it again",
        )
    cases = [
        tasks[case_id][0] for case_id in dict.fromkeys(each.record.case for each in submissions)
    ]
    if group and (whole := [case for case in cases if tasks[case.id][1].test_command]):
        cause = f"case {quote(whole[0].id)} has a `test_command`, which runs all its tests at once"
        raise GateError(whole[0].place, cause, "Leave out `--group`")
    rows = []
    async with open_session(project, cases, Silent()) as session:
        await SelfTest(project.scripts(cases), session.sandbox).require(cases)
        for submission in submissions:
            record = structs.replace(
                submission.record, passed=None, results={}, reason="", sandbox=""
            )
            if {"all", submission.hash} & set(approvals):
                record = structs.replace(record, approved=submission.hash)
            record = structs.replace(record, edited=record.generated != submission.hash)
            if record.approved == submission.hash:
                task = _only(tasks[record.case][1], group)
                try:
                    files, reference = submission.files_for(task), tasks[record.case][0].reference
                    result = await task.assess(files, session.sandbox, reference)
                except BrokenTest as broken:
                    raise GateError(
                        tasks[record.case][0].place, str(broken), "Fix the test"
                    ) from None
                record = structs.replace(
                    record,
                    passed=None if group and result.status == "pass" else result.status == "pass",
                    results={name: part.passed for name, part in result.parts.items()},
                    reason=result.reason,
                    sandbox=session.sandbox.isolation if session.sandbox else "",
                )
            replace(submission, record=record).save()
            rows.append((record, submission.hash))
    return _report(rows, group)


def _only(task: Code, group: str | None) -> Code:
    if group is None:
        return task
    others = {option: () for name, option in _GROUP_OPTIONS.items() if name != group}
    return structs.replace(task, **others, differential=None, growth=None)


def _report(rows: list[tuple[SubmissionRecord, str]], group: str | None) -> int:
    def outcome(record: SubmissionRecord) -> str:
        if record.passed is None:
            return f"{group} tests only" if record.results else "not approved"
        return "fail" if not record.passed else "pass, edited" if record.edited else "pass"

    marks = {True: "yes", False: "no", None: ""}
    cells = [
        [
            record.case,
            record.trial_id,
            hash_,
            outcome(record),
            *(marks[record.results.get(n)] for n in _SHOWN_PARTS),
        ]
        for record, hash_ in rows
    ]
    console.say(
        table(["Case", "Attempt", "Hash", "Result", *map(str.capitalize, _SHOWN_PARTS)], cells, 8)
    )
    records = [record for record, _ in rows]
    for record in records:
        if record.reason:
            console.say(f"\n{record.case} {record.trial_id}: {clip(record.reason, 600)}")
    unaided = sum(bool(record.passed) and not record.edited for record in records)
    console.say(
        f"\n{unaided} of {counted(len(records), 'candidate')} passed as the model wrote them."
    )
    if any(not record.results for record in records):
        console.say("To run one that you have read, add `--approve HASH`.")
    outcomes = {record.passed for record in records}
    return 1 if False in outcomes else 3 if None in outcomes else 0
