"""`gate calibrate`: how far the judge agrees with a file of labelled replies."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from gate.cli import console
from gate.cli.commands import project_of
from gate.model.cases import Case
from gate.model.check import AskJudge, Exchange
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
from gate.session.session import judge_each, require_judge
from gate.verdict.statistics import cohens_kappa

MAX_SHOWN = 10
_LABELS = dict.fromkeys(["pass", "true", "yes", "1"], True) | dict.fromkeys(
    ["fail", "false", "no", "0"], False
)


class _Passage(Options):
    text: str
    id: str = ""


class _Sources(Options):
    """What `faithful` holds a reply against."""

    context: tuple[str | _Passage, ...] | None = None
    tool_calls: tuple[Document, ...] = ()


def main(arguments: Namespace) -> int:
    project = project_of(arguments)
    require_judge(project)
    rows = convert(arguments.labels, Rows, Spot(Place(arguments.labels), Path())).rows
    if not rows:
        raise GateError(
            arguments.labels, "holds no labelled replies", "Write rows of `{id, output, label}`"
        )
    judged = {
        case.id: case for case in project.cases if any(c.needs_judge for c in case.turns[-1].checks)
    }
    cases, replies, labels = zip(
        *(_labelled(place, row, judged) for place, row in rows), strict=True
    )
    scripts = scripts_for(list(cases), project.config.target)

    async def judge_reply(position: int, judge: AskJudge) -> CheckResult:
        case = cases[position]
        exchange = Exchange(
            [m for added in scripts[case.id] for m in added], replies[position], judge
        )
        return overall(
            await grade((c for c in case.turns[-1].checks if c.needs_judge), exchange, False)
        )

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


def _labelled(
    place: Place, row: dict[str, Any], judged: dict[str, Case]
) -> tuple[Case, Reply, bool]:
    case_id, label = str(row.get("id", "")), str(row.get("label", "")).strip().lower()
    if case_id not in judged:
        remedy = (
            suggestion(case_id, judged)
            if judged
            else "Give a case a check that needs a judge, such as `judge` or `faithful`"
        )
        raise GateError(place, f"the suite has no judged case {quote(case_id)}", remedy)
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
