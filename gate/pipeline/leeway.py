"""Keeps a suite as its baseline read it, so that a stricter reading turns no project red."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from gate.inputs.suite import Leeway
from gate.model.snapshots import Snapshot
from gate.model.text import counted
from gate.pipeline.project import Project
from gate.verdict.lineage import in_order


def as_recorded(project: Project, history: Callable[[], Sequence[Snapshot]]) -> Project:
    """The project with only the leeway that its history has used. Raises any other fault."""
    leeway = project.leeway
    if not (leeway.plain_cases or leeway.faults):
        return project
    suites = [run.suite for run in in_order(history()) if run.is_baseline and run.suite]
    recorded = {entry.digest for suite in suites[-1:] for entry in suite.values()}
    kept = {
        i: case
        for i, case in leeway.plain_cases.items()
        if case.digest in recorded and project.suite[i].digest not in recorded
    }
    cases = [kept.get(case.id, case) for case in project.cases]
    known = {case.id for case in cases if case.digest in recorded}
    for case_id, fault in leeway.faults:
        if not (case_id in known if case_id else known):
            raise fault
    return replace(project, cases=cases, leeway=Leeway(kept, leeway.faults))


def leeway_warnings(project: Project) -> Iterator[str]:
    if kept := [*project.leeway.plain_cases.values()]:
        is_all = len(kept) == len(project.cases)
        yield (
            f"{counted(len(kept), 'case has', 'cases have')} options, but the baseline was "
            f"recorded without reading them as multiple choice, such as at {kept[0].place}. "
            + (
                "To ask and grade them so, add `defaults: {match: choice}` to the config"
                if is_all
                else "To ask and grade them so, add a column `match` that says `choice`"
            )
            + ", and record again."
        )
    faults = project.leeway.faults
    yield from (f"{str(fault).rstrip('.')}.".replace("?.", "?") for i, fault in faults if not i)
    if rows := [fault for case_id, fault in faults if case_id]:
        yield f"The options of {counted(len(rows), 'case')} are not asked, such as at {rows[0]}."
