"""Warnings that come with a run: on what the suite leaves unmeasured, and on a retiring model."""

from collections.abc import Iterator

from msgspec import structs

from gate.model.cases import Case
from gate.model.result import Note
from gate.model.snapshots import Run
from gate.model.text import counted, quote
from gate.project.files.documents import is_table
from gate.project.options import plain_name
from gate.project.project import Project
from gate.project.prompts import names_used, scripts_for
from gate.project.suite.layouts import columns_line
from gate.project.suite.shapes import names_files
from gate.verdict.plan import Plan


async def suite_notes(project: Project, plan: Plan, run: Run) -> list[Note]:
    """Returns the warnings on the suite. A record gets every warning, and any other run those about
    what is not being measured."""
    texts = [*unmeasured(project)]
    if plan.mode == "record" and not project.config.tests:
        from gate.lint.soundness import flaws  # which loads checks that a suite may not use

        texts += await flaws(project, scripts_for(project.cases, project.config.target), run.counts)
    return [Note(text, True) for text in texts]


def unmeasured(project: Project) -> Iterator[str]:
    if cases := _with_missing_files(project):
        yield (
            "The column `attachments` names no image or PDF that is there, so nothing is attached "
            f"to {counted(len(cases), 'case')}, such as {quote(cases[0].vars['attachments'])} at "
            f"{cases[0].place}. Paths are relative to the config file. If it is only text, say so "
            f"there: {_line_with_attachments(project)}."
        )


def _with_missing_files(project: Project) -> list[Case]:
    cases = [
        case
        for case in project.cases
        if isinstance(cell := case.vars.get("attachments"), str)
        and names_files(cell)
        and is_table(case.place)
    ]
    declared = map(plain_name, project.config.columns.vars)
    is_meant = not cases or "attachments" in {*declared, *names_used(project.config.target)}
    return [] if is_meant else cases


def _line_with_attachments(project: Project) -> str:
    columns = project.config.columns
    return columns_line(structs.replace(columns, vars=(*columns.vars, "attachments")), ())


def retirement_warnings(project: Project) -> Iterator[str]:
    from gate.targets.openai_chat import shutdown_date  # its HTTP client is slow to load

    for key, target in (("target", project.config.target), ("judge", project.config.judge)):
        if target and (day := shutdown_date(target, project.env)):
            yield (
                f"The provider retires {quote(target.label)} on {day}. Change `{key}.model` in a "
                "pull request before then, while the gate can still run both."
            )
