"""`gate run`, `check`, `record` and `merge`: the same pipeline, asked for more or less."""

from argparse import Namespace
from pathlib import Path

from gate.cli import console
from gate.cli.flags import project_of
from gate.cli.summary import print_summary
from gate.pipeline.options import RunOptions, base_flags, parse_shard
from gate.pipeline.run import run_locally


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
    )
    project = project_of(arguments)
    with console.progress() as progress:
        finished = run_locally(options, project, progress, base, branch)
    print_summary(finished, options.out)
    if finished.unsaved:
        raise finished.unsaved
    return finished.result.exit_code
