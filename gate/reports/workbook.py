"""The Excel report: a summary, the cases and the trend, with charts of Excel's own."""

import io
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from openpyxl import Workbook
from openpyxl.chart import BarChart, LineChart, Reference
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.properties import PageSetupProperties
from openpyxl.worksheet.worksheet import Worksheet

from gate.model.messages import last_user_text
from gate.model.result import PRECEDENCE
from gate.model.text import clip, printable
from gate.model.trials import WORST_FIRST
from gate.output import redacted
from gate.reports import sentences as say
from gate.reports.charts import MAX_CHARTS
from gate.reports.data import Reading, ReportData, Series, gap_in, verdict_label
from gate.reports.failures import spoken
from gate.reports.standings import standings

_SHARE = "0.0%"
_SCORE = "0.000"

# Excel's limit is 32,767 UTF-16 units, and one character may take two.
MAX_CELL_CHARS = 16_000
_LINE_POINTS, _MAX_LINES = 15, 20


def render_workbook(data: ReportData) -> bytes:
    book = new_workbook()
    rows = _summary(data)
    summary = add_sheet(book, "Summary", _SUMMARY, rows)
    _add_chart(summary, bars := BarChart(), "Pass rate by category", len(rows), range(2, 4))
    # Excel's second colour is red, which would read as a verdict.
    for series, colour in zip(bars.series, ("AFB8C1", "0969DA"), strict=False):
        series.graphicalProperties.solidFill = colour
    cases = add_sheet(book, "Cases", _CASES, _cases(data))
    cases.auto_filter.ref = cases.dimensions
    _add_trend(book, data, "Trend", "Pass rate by run", data.rates, _SHARE)
    if data.means:
        add_sheet(book, "Metrics", _METRICS, _metrics(data))
        _add_trend(book, data, "Metric trend", "Mean by run", data.means, _SCORE)
    headline = [say.headline(data.result)] if data.result else []
    lines = [*headline, *data.error_causes(), *(note.text for note in data.notes)]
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
    ("No result", 45, ""),
]


def _summary(data: ReportData) -> list[list[Any]]:
    """Returns the rows of the summary sheet. A gap is an empty cell with the reason beside it,
    since a chart draws any text as 0."""
    result, rows = data.result, []
    judged = result.categories if result else {}
    for name, each in (judged if result else data.runs[-1].snapshot.results).items():
        before, rate, change, status, gap = None, each.pass_rate, None, None, ""
        if result:
            judged_category = judged[name]
            before = judged_category.baseline_pass_rate
            change = judged_category.change
            status = judged_category.status
            if gap := gap_in(judged_category, result):
                rate, change, gap = None, None, " ".join(data.error_causes(name)) or gap
        else:
            status = data.runs[-1].categories[name].status
        usage = (each.avg_latency, each.p95_latency, each.tokens, each.cost_usd)
        rows.append([name, before, rate, change, status, each.total, each.errors, *usage, gap])
    return sorted(rows, key=lambda row: PRECEDENCE.index(row[4] or "pass"))


_CASES = [
    ("Case", 22, ""),
    ("Category", 14, ""),
    ("Course", 14, ""),
    *((name, 8, "0") for name in ("Passes", "Trials", "Errors")),
    *((name, 45, "") for name in ("Input", "Reply", "Reason")),
    *((name, 11, "") for name in ("Fragile", "Declining")),
]


def _cases(data: ReportData) -> list[list[Any]]:
    rows = []
    for each in standings(data):
        case, texts = each.case, ["", "", ""]
        if each.trials:
            worst = min(each.trials, key=lambda trial: WORST_FIRST.index(trial.status))
            asked = last_user_text(worst.rounds[0].messages) if worst.rounds else ""
            texts = [asked, spoken(worst.replies[-1]) if worst.replies else "", worst.reason]
        counts = (case.passes, case.trials, case.errors)
        flags = (("fragile" if case.fragile else ""), ("declining" if each.declining else ""))
        rows.append([case.id, case.category, each.course, *counts, *texts, *flags])
    return rows


def _add_trend(
    book: Workbook, data: ReportData, name: str, title: str, series: Series, form: str
) -> None:
    columns = [
        ("Date (UTC)", 17, "yyyy-mm-dd hh:mm"),
        *((each, 14, form) for each in series),
        *((each, 16, "") for each in ("Version", "Target", "Changed", "Verdict")),
        *((each, 30, "") for each in ("Accepted drop", "No result")),
    ]
    rows = []
    for at, run in enumerate(data.drawn):
        stored, readings = run.snapshot, {each: of_series[at] for each, of_series in series.items()}
        rows.append(
            [
                datetime.fromtimestamp(stored.timestamp, UTC).replace(tzinfo=None),
                *(reading.value for reading in readings.values()),
                *(stored.version, stored.target, run.change, verdict_label(run), stored.accepted),
                _gaps(readings),
            ]
        )
    sheet, drawn = add_sheet(book, name, columns, rows), min(len(series), MAX_CHARTS)
    axis = "0%" if form == _SHARE else "0.00"
    _add_chart(sheet, LineChart(), title, len(rows), range(2, 2 + drawn), axis)


def _gaps(readings: Mapping[str, Reading]) -> str:
    return "; ".join(f"{name}: {each.gap}" for name, each in readings.items() if each.gap)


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


def _metrics(data: ReportData) -> list[list[Any]]:
    if (result := data.result) is None:
        stored = data.runs[-1].snapshot.metrics.items()
        return [
            [name, None, each.mean, None, None, each.cases, None, None] for name, each in stored
        ]
    return [
        [
            *(name, each.baseline_mean),
            *((gap, None) if (gap := gap_in(each, result)) else (each.mean, each.change)),
            each.status if each.gated else "not gated",
            *(each.total, each.max_drop, each.floor),
        ]
        for name, each in result.metrics.items()
    ]


def _add_chart(
    sheet: Worksheet, chart: Any, title: str, rows: int, columns: range, form: str = "0%"
) -> None:
    if not (rows and columns):
        return
    chart.add_data(Reference(sheet, columns[0], 1, columns[-1], rows + 1), titles_from_data=True)
    chart.set_categories(Reference(sheet, 1, 2, 1, rows + 1))
    chart.title, chart.width, chart.height = title, 24, 10
    chart.title.overlay = chart.x_axis.delete = chart.y_axis.delete = False
    chart.y_axis.scaling.min, chart.y_axis.scaling.max, chart.y_axis.number_format = 0, 1, form
    for series in chart.series:
        series.smooth = False
        if isinstance(chart, LineChart):  # a run between two gaps has no line to show it
            series.marker.symbol, series.marker.size = "circle", 4
    sheet.add_chart(chart, f"A{rows + 3}")


# Writes worksheets in which text stays text.


class Formula(str):
    """The only text that a sheet will work out."""


def new_workbook() -> Workbook:
    book = Workbook()
    book.remove(book.worksheets[0])
    return book


def as_xlsx(book: Workbook) -> bytes:
    book.save(content := io.BytesIO())
    return content.getvalue()


def add_sheet(
    book: Workbook,
    title: str,
    columns: Sequence[tuple[str, int, str]],
    rows: Iterable[Sequence[Any]],
) -> Worksheet:
    """Adds a sheet with these rows. Each column is a name, a width and a number format."""
    sheet: Worksheet = book.create_sheet(title)
    wrapped = Alignment(vertical="top", wrap_text=True)
    bold = Font(name="Calibri", size=11, bold=True)
    for number, row in enumerate([[name for name, _, _ in columns], *rows], 1):
        for position, (value, (_, _, form)) in enumerate(zip(row, columns, strict=True), 1):
            is_text = isinstance(value, str) and not isinstance(value, Formula)
            cell = sheet.cell(
                number,
                position,
                clip(printable(redacted(value)), MAX_CELL_CHARS) if is_text else value,
            )
            if is_text:
                cell.data_type = "s"
            if form:
                cell.number_format = form
            if number == 1:
                cell.font = bold
            cell.alignment = wrapped
        # LibreOffice does not fit a row to its wrapped text, and Excel fits it to a whole screen.
        lines = max(_lines(value, width) for value, (_, width, _) in zip(row, columns, strict=True))
        sheet.row_dimensions[number].height = _LINE_POINTS * min(lines, _MAX_LINES)
    for position, (_, width, _) in enumerate(columns, 1):
        sheet.column_dimensions[get_column_letter(position)].width = width
    sheet.freeze_panes = "B2"
    sheet.page_setup.orientation = "landscape"
    sheet.page_setup.fitToHeight = 0
    sheet.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=True)
    return sheet


def _lines(value: Any, width: int) -> int:
    if isinstance(value, Formula) or not isinstance(value, str):
        return 1
    return sum(1 + len(line) // width for line in value[:MAX_CELL_CHARS].split("\n"))
