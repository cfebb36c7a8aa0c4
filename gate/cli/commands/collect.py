"""`gate collect`: asks for code and keeps it, for a person to read before any of it is run."""

import asyncio
import time
from argparse import Namespace
from pathlib import Path

from msgspec import structs

from gate.cli import console
from gate.cli.commands import project_of
from gate.code.analysis.syntax import Unusable
from gate.code.submissions import Submission, SubmissionRecord, Tasks, code_tasks
from gate.model.cases import Turn
from gate.model.check import Exchange
from gate.model.errors import Halt
from gate.model.text import counted
from gate.model.trials import Trial
from gate.project.files.paths import shown
from gate.project.project import Project
from gate.project.setup import RunOptions
from gate.project.suite.reader import select
from gate.session.costs import estimate
from gate.session.pool import Pool
from gate.session.session import open_session


def main(arguments: Namespace) -> int:
    project, folder = project_of(arguments), Path(arguments.candidates)
    tasks, trials = code_tasks(project), RunOptions("run", trials=arguments.trials).trials
    cases = select([case for case, _ in tasks.values()], arguments.category, arguments.case)
    return asyncio.run(_collect(project, {c.id: tasks[c.id] for c in cases}, folder, trials))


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
            record = SubmissionRecord(
                trial.id, trial.case, project.config.target.label, round(time.time()), fault=fault
            )
            kept.append(Submission.create(folder, record, reply.text, files))

    with console.progress() as progress:
        progress.tell(estimate(project, [(case, trials) for case in unchecked], scripts))
        async with open_session(project, unchecked, progress) as session:
            pool = Pool(await session.source(session.change, scripts), unchecked, keep, progress)
            halted = await session.supervised(
                pool.fill(dict.fromkeys(tasks, trials), "Asking", fresh=True)
            )
    console.say(f"Kept {counted(len(kept), 'candidate')} in {shown(folder)}. None was run.")
    console.say(f"Read them, then run `gate score {shown(folder)}`.")
    if missing := len(tasks) * trials - len(kept):
        raise Halt(halted or f"errors left {counted(missing, 'reply', 'replies')} out")
    return 0
