"""The Excel report: a summary, the cases and the trend, with charts of Excel's own."""

from datetime import UTC, datetime
from typing import Any

from openpyxl import Workbook
from openpyxl.chart import BarChart, LineChart, Reference
from openpyxl.worksheet.worksheet import Worksheet

from gate.model.messages import last_user_text
from gate.model.trials import WORST_FIRST
from gate.reports import sentences as say
from gate.reports.charts import MAX_CHARTS
from gate.reports.data import ReportData
from gate.reports.failures import spoken
from gate.reports.sheets import add_sheet, as_xlsx, new_workbook
from gate.verdict.trends import course_of

_SHARE = "0.0%"
_SCORE = "0.000"


def render_workbook(data: ReportData) -> bytes:
    book = new_workbook()
    rows = _summary(data)
    summary = add_sheet(book, "Summary", _SUMMARY, rows)
    _add_chart(summary, BarChart(), "Pass rate by category", len(rows), range(2, 4))
    cases = add_sheet(book, "Cases", _CASES, _cases(data))
    cases.auto_filter.ref = cases.dimensions
    timeline = data.timeline
    names = list(timeline.categories)[:MAX_CHARTS]
    columns = [
        ("Date (UTC)", 17, "yyyy-mm-dd hh:mm"),
        *((name, 12, _SHARE) for name in names),
        *((name, 16, "") for name in ("Version", "Target", "Changed", "Verdict")),
    ]
    rows = [
        [
            datetime.fromtimestamp(run.timestamp, UTC).replace(tzinfo=None),
            *(timeline.categories[name][at].rate for name in names),
            *(run.version, run.target, timeline.changes[at], run.verdict),
        ]
        for at, run in enumerate(timeline.runs)
    ]
    trend = add_sheet(book, "Trend", columns, rows)
    _add_chart(trend, LineChart(), "Pass rate by run", len(rows), range(2, 2 + len(names)))
    if timeline.metrics:
        _add_metrics(book, data)
    headline = [say.headline(data.result)] if data.result else []
    lines = [*headline, *(note.text for note in data.notes)]
    add_sheet(book, "Notes", [("Notes", 120, "")], ([line] for line in lines))
    return as_xlsx(book)


_SUMMARY = [
    ("Category", 24, ""),
    ("Baseline", 10, _SHARE),
    ("Pass rate", 10, _SHARE),
    ("Change", 10, "+0.0%;-0.0%;0.0%"),
    ("Status", 13, ""),
    ("Cases", 8, "0"),
    ("Errors", 8, "0"),
    ("Mean latency (s)", 10, "0.00"),
    ("p95 latency (s)", 10, "0.00"),
    ("Tokens", 11, "#,##0"),
    ("Cost (USD)", 10, "0.0000"),
]


def _summary(data: ReportData) -> list[list[Any]]:
    judged, rows = data.result.categories if data.result else {}, []
    for name, each in (judged or data.latest.results).items():
        own = judged.get(name)
        before, change, status = (
            (own.baseline_pass_rate, own.change, own.status) if own else [None] * 3
        )
        usage = (each.avg_latency, each.p95_latency, each.tokens, each.cost_usd)
        rows.append([name, before, each.pass_rate, change, status, each.total, each.errors, *usage])
    return rows


_CASES = [
    ("Case", 22, ""),
    ("Category", 14, ""),
    ("Course", 14, ""),
    *((name, 8, "0") for name in ("Passes", "Trials", "Errors")),
    *((name, 45, "") for name in ("Input", "Reply", "Reason")),
]


def _cases(data: ReportData) -> list[list[Any]]:
    rows = []
    for case_id, listed in (data.latest.suite or {}).items():
        series, texts = data.timeline.cases[case_id], ["", "", ""]
        if trials := data.trials.get(case_id):
            worst = min(trials, key=lambda trial: WORST_FIRST.index(trial.status))
            reply = spoken(worst.replies[-1]) if worst.replies else ""
            texts = [last_user_text(worst.rounds[0].messages), reply, worst.reason]
        rows.append([case_id, listed.category, course_of(series), *series[-1], *texts])
    return rows


_METRICS = [
    ("Metric", 24, ""),
    ("Baseline", 10, _SCORE),
    ("Mean", 10, _SCORE),
    ("Change", 10, "+0.000;-0.000;0.000"),
    ("Status", 13, ""),
    ("Cases", 8, "0"),
    ("Max drop", 10, _SCORE),
    ("Floor", 10, _SCORE),
]


def _add_metrics(book: Workbook, data: ReportData) -> None:
    add_sheet(book, "Metrics", _METRICS, _metrics(data))
    timeline = data.timeline
    names = list(timeline.metrics)[:MAX_CHARTS]
    columns = [("Date (UTC)", 17, "yyyy-mm-dd hh:mm"), *((name, 14, _SCORE) for name in names)]
    rows = [
        [
            datetime.fromtimestamp(run.timestamp, UTC).replace(tzinfo=None),
            *(timeline.metrics[name][at].rate for name in names),
        ]
        for at, run in enumerate(timeline.runs)
    ]
    trend = add_sheet(book, "Metric trend", columns, rows)
    _add_chart(trend, LineChart(), "Mean by run", len(rows), range(2, 2 + len(names)), "0.00")


def _metrics(data: ReportData) -> list[list[Any]]:
    if data.result is None:
        stored = data.latest.metrics.items()
        return [
            [name, None, each.mean, None, None, each.cases, None, None] for name, each in stored
        ]
    return [
        [
            *(name, each.baseline_mean, each.mean, each.change),
            each.status if each.gated else "not gated",
            *(each.total, each.max_drop, each.floor),
        ]
        for name, each in data.result.metrics.items()
    ]


def _add_chart(
    sheet: Worksheet, chart: Any, title: str, rows: int, columns: range, form: str = "0%"
) -> None:
    chart.add_data(Reference(sheet, columns[0], 1, columns[-1], rows + 1), titles_from_data=True)
    chart.set_categories(Reference(sheet, 1, 2, 1, rows + 1))
    chart.title, chart.width, chart.height = title, 24, 10
    chart.title.overlay = chart.x_axis.delete = chart.y_axis.delete = False
    chart.y_axis.scaling.min, chart.y_axis.scaling.max, chart.y_axis.number_format = 0, 1, form
    for series in chart.series:
        series.smooth = False
    sheet.add_chart(chart, f"A{rows + 3}")
