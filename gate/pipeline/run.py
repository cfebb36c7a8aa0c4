"""A whole check, from top to bottom. Each step runs once and returns a finished value."""

from dataclasses import replace

from gate.model.target import NothingRan
from gate.pipeline.execute import execute
from gate.pipeline.follow_up import follow_up
from gate.pipeline.load import load
from gate.pipeline.record import record
from gate.pipeline.result import build_result, unchanged_result, unstarted_result
from gate.pipeline.start import start
from gate.project.checkouts.differences import Differences
from gate.project.checkouts.repository import local_repository, usual_history_branch
from gate.project.project import Project
from gate.project.setup import RunOptions, Setup
from gate.session.pool import Progress
from gate.session.run_folder import FinishedRun, clear, reserved, write_reports, write_without_run
from gate.session.session import run_to_end
from gate.verdict.decide import decide


def run_pipeline(setup: Setup, progress: Progress) -> FinishedRun:
    """Runs a check from its setup to its reports. `load` makes the setup. Its caller may look at
    it, and decide to skip the run."""
    with reserved(setup.options.out):
        if setup.is_unchanged:
            return write_without_run(setup.options.out, unchanged_result(setup))
        try:
            return run_to_end(_steps(setup, progress))
        except NothingRan as halt:
            clear(setup.options.out, keep_trials=setup.options.resume)
            return write_reports(setup.options.out, unstarted_result(setup, str(halt)), {})


async def _steps(setup: Setup, progress: Progress) -> FinishedRun:
    differences = Differences(setup)
    async with start(setup, differences, progress) as (setup, plan, session):
        run, evidence, base = await execute(setup, differences, plan, session)
        verdict = decide(plan, evidence)
        found = await follow_up(setup, differences, plan, run, verdict, session, base)
    recording = record(setup, plan, run, verdict)
    result = build_result(setup, plan, run, session, verdict, found, recording)
    finished = write_reports(setup.options.out, result, run.all_trials, recording.error)
    return replace(finished, acceptable=recording.acceptable)


def run_locally(
    options: RunOptions,
    project: Project,
    progress: Progress,
    base: str | None = None,
    history_branch: str | None = None,
) -> FinishedRun:
    """Loads and runs a check. On a developer's machine, the base comes from git and the history is
    on disk."""
    branch = history_branch or usual_history_branch(project.file, project.history)
    with local_repository(project.file, base, branch) as repository:
        return run_pipeline(load(options, project, repository), progress)
