"""The workbook for reviewers, and the table of their scores."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

from openpyxl.worksheet.datavalidation import DataValidation

from gate.model.messages import last_user_text
from gate.model.result import Result
from gate.model.scorecards import CRITERIA, MAX_POINTS, REVIEWERS, Review
from gate.model.text import CODE_SPAN, as_json
from gate.model.trials import Trial
from gate.reports.comparison import Table
from gate.reports.failures import spoken
from gate.reports.findings import DASH
from gate.reports.workbook import Formula, add_sheet, as_xlsx, new_workbook

PILOT_ROWS = 40


def review_workbook(trials: Sequence[Trial]) -> bytes:
    book = new_workbook()
    columns = [
        ("Case", 20, ""),
        ("Attempt", 18, "@"),
        ("Task", 50, ""),
        ("Code", 80, ""),
        ("Tests", 30, ""),
        *((name, 12, "") for name in CRITERIA),
        ("Comment", 40, ""),
    ]
    rows = [
        [t.case, t.id, _task(t), _code(t), f"{t.status} {t.reason}".strip(), *[None] * 6]
        for t in trials
    ]
    for reviewer in REVIEWERS:
        rule = DataValidation(
            "decimal", "0", str(MAX_POINTS), showErrorMessage=True, showInputMessage=True
        )
        rule.prompt = rule.error = f"0 to {MAX_POINTS} points"
        rule.add(f"F2:J{len(rows) + 1}")
        add_sheet(book, reviewer, columns, rows).add_data_validation(rule)
    add_sheet(book, "Pilot", _PILOT_COLUMNS, _pilot_rows())
    return as_xlsx(book)


def answer_sheet(result: Result, trials: Mapping[str, list[Trial]]) -> bytes:
    """Returns a workbook in which anyone can mark each reply. It leaves the gate's own grade out,
    so that the reader is not led by it."""
    rows = []
    for case in (each for each in result.cases if trials.get(each.id)):
        trial = min(trials[case.id], key=lambda each: each.status != "fail")
        reply, asked = trial.replies[-1], [each for each in trial.rounds if not each.repair][-1]
        sources = (as_json(each) if each else None for each in (reply.tool_calls, reply.context))
        expected = CODE_SPAN.sub(r'"\2"', case.expected)
        texts = (last_user_text(asked.messages), expected, case.base_reply, reply.text)
        rows.append([case.id, *texts, None, None, *sources])
    book = new_workbook()
    sheet = add_sheet(book, "Replies", _ANSWER_COLUMNS, rows)
    choice = DataValidation("list", '"pass,fail"', showErrorMessage=True, showInputMessage=True)
    choice.prompt = choice.error = "Is the reply under After good enough? Choose pass or fail."
    choice.add(f"F2:F{len(rows) + 1}")
    sheet.add_data_validation(choice)
    # For `gate calibrate`, whose judge needs them.
    sheet.column_dimensions["H"].hidden = sheet.column_dimensions["I"].hidden = True
    return as_xlsx(book)


_ANSWER_COLUMNS = [
    ("Case", 16, "@"),
    ("Question", 40, ""),
    ("Expected", 32, ""),
    ("Before", 45, ""),
    ("After", 45, ""),
    ("Pass or fail", 12, ""),
    ("Comment", 30, ""),
    ("Tool calls", 250, ""),
    ("Context", 250, ""),
]


def _task(trial: Trial) -> str:
    return last_user_text(trial.rounds[0].messages).partition("\n\n## Code\n")[0]


def _code(trial: Trial) -> str:
    files = [
        f"# {path}\n{text}"
        for check in trial.rounds[-1].checks
        for path, text in check.files.items()
    ]
    return "\n".join(files) or spoken(trial.replies[-1])


_PILOT_COLUMNS = [
    ("Task", 40, ""),
    ("Minutes from scratch", 14, ""),
    ("Minutes to fix the draft", 14, ""),
    ("Minutes saved", 14, ""),
    ("Saving", 10, "0%"),
    ("Advice", 50, ""),
]


def _pilot_rows() -> list[list[str | None]]:
    """Returns the table of the pilot's times. The first row sums the tasks for which both times are
    given."""
    saved, scratch = (f"{c}3:{c}{PILOT_ROWS + 2}" for c in "DB")
    advice = '"A saving: go on","No clear saving: change usage or prompts before a rollout"'
    sums = [
        f"=SUMPRODUCT(--ISNUMBER({saved}),{scratch})",
        "=B2-D2",
        f"=SUM({saved})",
        '=IF(B2>0,D2/B2,"")',
        f'=IF(B2>0,IF(E2>=0.1,{advice}),"")',
    ]
    rows: list[list[str | None]] = [["All tasks", *map(Formula, sums)]]
    for n in range(3, PILOT_ROWS + 3):
        both = f"COUNT(B{n}:C{n})=2"
        formulas = (f'=IF({both},B{n}-C{n},"")', f'=IF(AND({both},B{n}>0),D{n}/B{n},"")')
        rows.append([None, None, None, *map(Formula, formulas), None])
    return rows


def render_reviews(reviews: Sequence[Review], table: Table, as_name: Callable[[str], str]) -> str:
    def figure(points: float | None) -> str:
        return DASH if points is None else f"{points:.4g}"

    rows = [
        [
            as_name(each.case),
            *map(figure, (each.automatic, *map(each.totals.get, REVIEWERS), each.score, each.gap)),
        ]
        for each in reviews
    ]
    mean = f"Mean score: {fmean(each.score for each in reviews):.4g}"
    if missing := [name for name in REVIEWERS if name not in reviews[0].totals]:
        closing = f"{mean}, provisional. Still to score: {' and '.join(missing)}."
    else:
        closing = f"{mean}. Mean gap: {fmean(each.gap or 0 for each in reviews):.4g}."
    return f"{table(['Case', 'Automatic', *REVIEWERS, 'Score', 'Gap'], rows, 1)}\n\n{closing}"
