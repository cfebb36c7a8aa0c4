"""`gate review`: exports a saved run for people to grade, and imports the scores of code."""

from argparse import Namespace
from collections.abc import Collection
from pathlib import Path

from openpyxl.utils import get_column_letter

from gate.cli import console
from gate.model.errors import GateError
from gate.model.scorecards import CRITERIA, MAX_POINTS, PRESETS, REVIEWERS, Review, measures_of
from gate.model.text import counted, listing, quote
from gate.output import write_text
from gate.project.files.paths import shown
from gate.project.files.values import Bare
from gate.project.files.workbooks import read_sheets
from gate.reports import markdown, terminal
from gate.reports.review import answer_sheet, render_reviews, review_workbook
from gate.session import run_folder

REVIEW = "review.md"


def main(arguments: Namespace) -> int:
    run, files = Path(arguments.out), [Path(name) for name in arguments.workbooks]
    result = run_folder.read_result(run)
    answered = {
        case: [t for t in trials if t.status != "error" and t.replies]
        for case, trials in run_folder.trials_by_case(run).items()
    }
    trials = sorted((each[0] for each in answered.values() if each), key=lambda trial: trial.case)
    is_code = bool(result.sandbox) or any(t.rounds[-1].parts for t in trials)
    if not trials:
        raise GateError(shown(run), "the run has no reply to review", "Run the suite again")
    if arguments.step == "export":
        for file in files:
            if file.exists():
                raise GateError(shown(file), "exists, and may hold scores", "Choose another name")
            file.write_bytes(review_workbook(trials) if is_code else answer_sheet(result, answered))
            use = (
                "Each reviewer fills in one sheet."
                if is_code
                else f"Once it is filled in, run `gate calibrate {shown(file)}`."
            )
            console.say(f"Wrote {counted(len(trials), 'case')} to {shown(file)}. {use}")
        return 0
    totals: dict[str, dict[str, float]] = {}
    for file in files:
        for reviewer, scores in _scores_in(file, [trial.id for trial in trials]).items():
            if totals.setdefault(reviewer, scores) != scores:
                cause = f"another file has other scores on the sheet {quote(reviewer)}"
                raise GateError(
                    shown(file), cause, "Have each reviewer fill in a sheet of their own"
                )
    reviews = [
        Review(
            trial.case,
            PRESETS["repository"].points(measures_of(trial)) or 0,
            {reviewer: scores[trial.id] for reviewer, scores in totals.items()},
        )
        for trial in trials
    ]
    write_text(run / REVIEW, render_reviews(reviews, markdown.table, quote) + "\n")
    console.say(f"{render_reviews(reviews, terminal.table, str)}\nReport: {shown(run / REVIEW)}")
    return 0


def _scores_in(file: Path, attempts: Collection[str]) -> dict[str, dict[str, float]]:
    """Returns the workbook's scores, by reviewer and attempt. A sheet with no score at all is
    simply not in yet."""
    sheets = read_sheets(file, REVIEWERS)
    if not sheets:
        raise GateError(
            shown(file),
            "has no reviewer's sheet",
            "For a sheet of pass or fail, run `gate calibrate`. For scores, export a run of code",
        )
    found = {}
    for reviewer, rows in sheets.items():
        place, wanted = f"{shown(file)}, sheet {quote(reviewer)}", ("Attempt", *CRITERIA)
        top = next((n for n, (_, cells) in enumerate(rows) if set(wanted) <= set(cells)), None)
        if top is None:
            raise GateError(
                place, f"lacks one of the columns {listing(wanted)}", "Restore its header"
            )
        attempt_at, *score_at = map(rows[top][1].index, wanted)
        cells = {
            row[attempt_at].strip(): {
                f"{get_column_letter(at + 1)}{line}": row[at].strip() for at in score_at
            }
            for line, row in rows[top + 1 :]
            if row[attempt_at].strip()
        }
        typed = {name: text for each in cells.values() for name, text in each.items()}
        if not any(typed.values()):
            continue
        if cells.keys() != set(attempts):
            raise GateError(
                place,
                "its attempts are not those of this run",
                "Name the exported run with --out, and keep every row",
            )
        if empty := [name for name, text in typed.items() if not text]:
            raise GateError(place, f"these cells are empty: {listing(empty, 40)}", "Fill them in")
        found[reviewer] = {
            a: sum(_points(text, f"{place}, cell {name}") for name, text in each.items())
            for a, each in cells.items()
        }
    return found


def _points(text: str, place: str) -> float:
    points = Bare(text.replace(",", ".")).resolved()
    if type(points) not in (int, float) or not 0 <= points <= MAX_POINTS:
        raise GateError(place, f"{quote(text)} is no score", f"Give 0 to {MAX_POINTS} points")
    return float(points)
