"""Prints a finished run."""

from pathlib import Path

from gate.cli import console
from gate.inputs.files import shown
from gate.model.text import quote
from gate.pipeline import run_folder
from gate.pipeline.run_folder import FinishedRun
from gate.reports.sentences import headline
from gate.reports.terminal import render_terminal


def print_summary(finished: FinishedRun, out: Path) -> None:
    result = finished.result
    console.say(
        f"\n{render_terminal(result, finished.trials)}\nReport: {shown(out / run_folder.REPORT)}\n"
    )
    for name in result.having("regression") if not result.accepted else ():
        for finding in result.categories[name].findings:
            console.say(f"regression: {quote(name)} {finding.text}", error=True)
    for name in result.metrics_having("regression") if not result.accepted else ():
        for finding in result.metrics[name].findings:
            console.say(f"regression: the metric {quote(name)} {finding.text}", error=True)
    warned = result.verdict != "pass" and result.mode != "run" and not result.recorded
    console.say(headline(result), exit_code=result.exit_code or (3 if warned else 0))
