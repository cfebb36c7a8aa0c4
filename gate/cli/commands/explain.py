"""`gate explain`: a check that goes on to find the edits that did the harm."""

from argparse import Namespace
from pathlib import Path

from gate.cli import console
from gate.cli.commands import project_of
from gate.model.errors import GateError
from gate.model.text import digest
from gate.pipeline.run import run_locally
from gate.project.files.paths import shown
from gate.project.project import Project
from gate.project.setup import RunOptions, base_flags
from gate.reports.causes import render_causes
from gate.reports.sentences import headline
from gate.reports.terminal import wrapped
from gate.session import run_folder


def main(arguments: Namespace) -> int:
    if not arguments.base:
        raise GateError("gate explain", "has no base to start from", "Add `--base origin/main`")
    if arguments.calls < 1:
        raise GateError("--calls", f"{arguments.calls} is out of range", "Allow 1 or more")
    project, out = project_of(arguments), Path(arguments.out)
    options = RunOptions(
        "check",
        out,
        arguments.category,
        arguments.case,
        resume=_holds_this_check(out, project),
        base_flags=base_flags(arguments.base, arguments.history_branch),
        explain_calls=arguments.calls,
    )
    with console.progress() as progress:
        result = run_locally(
            options, project, progress, arguments.base, arguments.history_branch
        ).result
    console.say(f"\n{headline(result)}\n", exit_code=result.exit_code)
    if result.explanation is None:
        console.say("No case got worse in a way that an edit could explain.")
        return 3 if result.verdict == "inconclusive" else 0
    console.say(render_causes(result.explanation, wrapped, str))
    console.say(f"\nReport: {shown(out / run_folder.REPORT)}")
    return 0 if result.explanation.causes else 3


def _holds_this_check(out: Path, project: Project) -> bool:
    """Whether the folder holds a check of this very target and suite. Then its trials need not be
    paid for again."""
    try:
        result = run_folder.read_result(out)
    except GateError:
        return False
    same_suite = bool(project.config.tests) or result.suite == digest(project.suite)
    same = same_suite and result.stamp.fingerprint == project.fingerprint
    return same and run_folder.is_of(out, project)
