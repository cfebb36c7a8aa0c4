"""`gate calibrate`: how far the judge and the checks agree with a file of labelled replies."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from gate.cli import console
from gate.cli.commands import project_of
from gate.model.cases import Case
from gate.model.check import AskJudge, Check, Exchange
from gate.model.errors import GateError
from gate.model.messages import ToolCall
from gate.model.options import Document, Options, Rows
from gate.model.records import Place
from gate.model.replies import Passage, Reply
from gate.model.text import as_text, clip, counted, percent, quote, suggestion
from gate.model.trials import CheckResult
from gate.project.files.tables import Cell
from gate.project.options import Spot, convert
from gate.project.prompts import scripts_for
from gate.reports.terminal import table
from gate.session.grading import grade, overall
from gate.session.session import judge_each
from gate.verdict.statistics import cohens_kappa

MAX_SHOWN = 10
_LABELS = dict.fromkeys(["pass", "true", "yes", "1"], True) | dict.fromkeys(
    ["fail", "false", "no", "0"], False
)

_SHEET_COLUMNS = {"case": "id", "after": "output", "pass_or_fail": "label"}


class _Passage(Options):
    text: str
    id: str = ""


class _Sources(Options):
    """What `faithful` holds a reply against."""

    context: tuple[str | _Passage, ...] | None = None
    tool_calls: tuple[Document, ...] = ()


def main(arguments: Namespace) -> int:
    project = project_of(arguments)
    given = convert(arguments.labels, Rows, Spot(Place(arguments.labels), Path())).rows
    rows = [(place, _from_sheet(row)) for place, row in given if not _is_unmarked(row)]
    if not rows:
        remedy = "Fill in the column `Pass or fail`, or write rows of `{id, output, label}`"
        raise GateError(arguments.labels, "holds no labelled replies", remedy)
    known = {case.id: case for case in project.cases if _checks_of(case)}
    cases, replies, labels = zip(
        *(_labelled(place, row, known) for place, row in rows), strict=True
    )
    scripts = scripts_for(list(cases), project.config.target)

    async def judge_reply(position: int, judge: AskJudge) -> CheckResult:
        case = cases[position]
        exchange = Exchange(
            [m for added in scripts[case.id] for m in added], replies[position], judge
        )
        return overall(await grade(_checks_of(case), exchange, False))

    results = judge_each(project, [case.id for case in cases], judge_reply)
    ratings = [
        (label, each.status == "pass")
        for label, each in zip(labels, results, strict=True)
        if each.status != "error"
    ]
    odd = [
        f"{place}: labelled {'pass' if label else 'fail'}, judged {each.status}. {each.reason}"
        for (place, _), label, each in zip(rows, labels, results, strict=True)
        if each.status != ("pass" if label else "fail")
    ]
    for line in odd[:MAX_SHOWN]:
        console.say(clip(" ".join(line.split()), 200))
    cells = [
        [name, *(str(ratings.count((label, passed))) for passed in (True, False))]
        for name, label in (("Labelled pass", True), ("Labelled fail", False))
    ]
    console.say(f"\n{table(['', 'Judged pass', 'Judged fail'], cells)}\n")
    errors = len(rows) - len(ratings)
    if ratings:
        agreement, kappa = sum(a == b for a, b in ratings) / len(ratings), cohens_kappa(ratings)
        shown_kappa = "undefined, as nothing varies" if kappa is None else f"{kappa:.2f}"
        console.say(
            f"Agreement {percent(agreement)} on {counted(len(ratings), 'reply', 'replies')}; "
            f"Cohen's kappa {shown_kappa}."
        )
    if errors:
        console.say(f"The judge gave no usable answer for {counted(errors, 'reply', 'replies')}.")
    return 3 if errors > project.config.max_error_rate * len(rows) else 0


def _is_unmarked(row: dict[str, Any]) -> bool:
    """Whether it is a row of a reviewer's sheet that was left blank."""
    return "case" in row and not str(row.get("pass_or_fail", row.get("label", ""))).strip()


def _from_sheet(row: dict[str, Any]) -> dict[str, Any]:
    """Returns a row of a reviewer's sheet under the usual names, and any other as it is."""
    renamed = {_SHEET_COLUMNS.get(key, key): each for key, each in row.items()}
    return {"output": "", **renamed} if "case" in row else row


def _checks_of(case: Case) -> list[Check]:
    """Returns the checks to measure: the judge's, or else all that run no code."""
    checks = [check for check in case.last_checks if not check.needs_sandbox]
    return [check for check in checks if check.needs_judge] or checks


def _labelled(
    place: Place, row: dict[str, Any], judged: dict[str, Case]
) -> tuple[Case, Reply, bool]:
    case_id, label = str(row.get("id", "")), str(row.get("label", "")).strip().lower()
    if case_id not in judged:
        cause = f"the suite has no case {quote(case_id)} whose checks can be measured"
        raise GateError(place, cause, suggestion(case_id, judged))
    if label not in _LABELS or "output" not in row:
        raise GateError(
            place, "a row needs an `output`, and a `label` of `pass` or `fail`", "Fill them in"
        )
    return judged[case_id], _reply(place, row), _LABELS[label]


def _reply(place: Place, row: dict[str, Any]) -> Reply:
    # A table spells a list out in JSON.
    given = {
        key: Cell(value) if isinstance(value, str) else value
        for key, value in row.items()
        if key in _Sources.__struct_fields__
    }
    sources = convert(given, _Sources, Spot(place, Path()))
    passages = (
        Passage(each) if isinstance(each, str) else Passage(each.text, each.id)
        for each in sources.context or ()
    )
    return Reply(
        as_text(row["output"]),
        tuple(map(ToolCall.read, sources.tool_calls)),
        context=None if sources.context is None else tuple(passages),
    )
