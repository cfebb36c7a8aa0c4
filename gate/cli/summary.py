"""Prints a finished run."""

from pathlib import Path

from gate.cli import console
from gate.project.files.paths import shown
from gate.reports.sentences import headline
from gate.reports.terminal import render_terminal
from gate.session import run_folder
from gate.session.run_folder import FinishedRun


def print_summary(finished: FinishedRun, out: Path) -> None:
    result = finished.result
    console.say(
        f"\n{render_terminal(result, finished.trials)}\nReport: {shown(out / run_folder.REPORT)}\n"
    )
    warned = result.verdict != "pass" and result.mode != "run" and not result.recorded
    console.say(headline(result), exit_code=result.exit_code or (3 if warned else 0))
