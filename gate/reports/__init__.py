"""Turns a Result into text for people."""

from typing import NamedTuple


class Format(NamedTuple):
    """What `gate report --format` can write."""

    file: str
    # Takes a ReportData, and returns text or bytes. Imported only when it is used.
    renderer: str
    # A pattern that such a report has near its start, so that no other file is overwritten.
    mark: str
    needs_run: bool = False


FORMATS = {
    "html": Format(
        "report.html",
        "gate.reports.page:render_page",
        "default-src 'none'; img-src data:; style-src",
    ),
    "xlsx": Format(
        "report.xlsx",
        "gate.reports.workbook:render_workbook",
        'name="Summary".*name="Cases".*name="Trend".*name="Notes"',
    ),
    "junit": Format(
        "junit.xml", "gate.reports.junit:render_junit", '<testsuites name="gate"', needs_run=True
    ),
    "markdown": Format(
        "report.md",
        "gate.reports.comment:render_saved_comment",
        r"\A### (❌|❓|⚠️|✅|🆕|⏭️|📋|🛑) ",
        needs_run=True,
    ),
    "svg": Format(
        "trend.svg", "gate.reports.charts:render_trend", "<title>Pass rate by category, and"
    ),
    "badge": Format("badge.svg", "gate.reports.charts:render_badge", "<title>gate: "),
}
