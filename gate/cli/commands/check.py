"""`gate run`, `check`, `record` and `merge`: the same pipeline, asked for more or less."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from gate.cli import console
from gate.cli.commands import project_of
from gate.cli.summary import print_summary
from gate.model.errors import GateError
from gate.model.text import listing
from gate.pipeline.run import run_locally
from gate.project.files.paths import shown
from gate.project.project import Project
from gate.project.setup import RunOptions, base_flags, parse_shard
from gate.project.suite.reader import select
from gate.session.run_folder import unpassed_cases


def main(arguments: Namespace) -> int:
    given = vars(arguments)
    base, branch = given.get("base"), given.get("history_branch")
    options = RunOptions(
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
        diff=given.get("diff", False),
    )
    project = project_of(arguments)
    if given.get("failed"):
        if not (failed := _failed_cases(options, project)):
            console.say(f"No case to run: none failed in {shown(options.out)}.", exit_code=0)
            return 0
        options = replace(options, categories=(), cases=failed)
    with console.progress() as progress:
        finished = run_locally(options, project, progress, base, branch)
    print_summary(finished, options.out)
    if finished.unsaved:
        raise finished.unsaved
    return finished.result.exit_code


def _failed_cases(options: RunOptions, project: Project) -> list[str]:
    """Returns the cases that failed in the last run, among those that `--category` and `--case`
    name."""
    failed = set(unpassed_cases(options.out))
    chosen = select(project.cases, options.categories, options.cases)
    if gone := sorted(failed - project.suite.keys()):
        cause = f"the suite no longer has {listing(gone)}"
        remedy = "A case with no `id` gets a new one when its input is edited"
        if len(gone) == len(failed):
            raise GateError("--failed", cause, f"{remedy}. Run the whole suite")
        console.say(f"Warning: {cause}. {remedy}.", error=True)
    return [case.id for case in chosen if case.id in failed]
