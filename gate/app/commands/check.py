"""`gate run`, `check`, `record` and `merge`: the same pipeline, asked for more or less."""

import os
from argparse import Namespace
from pathlib import Path

from gate.app import console, saved
from gate.app.job import Job, base_flags, parse_shard
from gate.app.local import conduct_locally
from gate.app.pipeline.conducting import Outcome
from gate.app.project import Project, load_project
from gate.core.text import quote
from gate.inputs.config import parse_override
from gate.inputs.files import shown
from gate.reports.sentences import headline
from gate.reports.terminal import render_terminal


def project_of(arguments: Namespace) -> Project:
    return load_project(
        Path(arguments.config), dict(map(parse_override, arguments.set)), os.environ
    )


def main(arguments: Namespace) -> int:
    given = vars(arguments)
    base, branch = given.get("base"), given.get("history_branch")
    job = Job(
        mode="check" if arguments.command == "merge" else arguments.command,
        out=Path(arguments.out),
        categories=given.get("category", ()),
        cases=given.get("case", ()),
        trials=arguments.trials,
        cache=given.get("cache", False),
        resume=arguments.resume,
        accept=given.get("accept"),
        shard=parse_shard(given["shard"], "--shard") if given.get("shard") else None,
        merge=[Path(folder) for folder in given.get("folders", ())],
        base_flags=base_flags(base, branch),
    )
    project = project_of(arguments)
    with console.progress() as progress:
        outcome = conduct_locally(job, project, progress, base, branch)
    show(outcome, job.out)
    if outcome.unsaved:
        raise outcome.unsaved
    return outcome.result.exit_code


def show(outcome: Outcome, out: Path) -> None:
    result = outcome.result
    console.say(
        f"\n{render_terminal(result, outcome.trials)}\nReport: {shown(out / saved.REPORT)}\n"
    )
    for name in result.having("regression") if not result.accepted else ():
        for finding in result.categories[name].findings:
            console.say(f"regression: {quote(name)} {finding.text}", error=True)
    warned = result.verdict != "pass" and result.mode != "run" and not result.recorded
    console.say(headline(result), exit_code=result.exit_code or (3 if warned else 0))
