"""`gate validate`: checks the config and suite, and says what a check can see and will cost."""

from argparse import Namespace

from gate.cli import console
from gate.cli.commands import project_of
from gate.lint.validation import validate_project
from gate.model.text import counted, listing, points
from gate.reports.terminal import table, wrapped


def main(arguments: Namespace) -> int:
    found = validate_project(project_of(arguments))
    if not found.categories:
        console.say("Valid. No test was run: `gate record` shows which there are.", exit_code=0)
        return 0
    rows = []
    for name, size in found.categories.items():
        on_these, real = found.detectable_drops[name], found.real_drops[name]
        real = max(on_these, real) if on_these and real else None
        drops = (points(round(drop, 2)) if drop else "none: add cases" for drop in (on_these, real))
        rows.append([name, f"{size:,}", *drops])
    headers = ["Category", "Cases", "Drop caught on these cases", "Drop caught of a real change"]
    console.say(table(headers, rows) + "\n")
    noise = (
        "at the baseline's own noise"
        if found.noise_measured
        else "if a quarter of the cases are flaky"
    )
    least, most = found.check_trials
    lines = [
        f"The first is caught nine times in ten, {noise}. But a real change harms questions that "
        "the suite does not ask too, so it must be as large as the second to show reliably. Only "
        "more cases make that smaller.",
        f"A check costs {counted(least, 'call')} if nothing moves. Confirming a drop takes a few "
        f"more for each case that moved, and at worst {most:,} in all and as many on the old "
        "version. "
        f"The next record costs {found.record_trials:,} or more. Tools, further turns, probes and "
        "a judge add calls of their own.",
    ]
    lines += (f"For {listing(ids, 3)} the model gets {text}" for text, ids in found.sent.items())
    if found.references or found.faulty:
        lines.append(
            f"{counted(found.references, 'reference passes', 'references pass')}, and "
            f"{counted(found.faulty, 'faulty reply fails', 'faulty replies fail')}."
        )
    for line in [*lines, *(f"Warning: {warning}" for warning in found.warnings)]:
        console.say(wrapped(line))
    console.say(f"\nValid: {counted(least, 'case')}. No model was called.", exit_code=0)
    return 0
