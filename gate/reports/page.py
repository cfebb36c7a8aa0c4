"""The HTML report: one file, which needs no network and may use none."""

from base64 import b64encode
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from hashlib import sha256
from typing import NamedTuple

import msgspec
from markupsafe import Markup
from msgspec import structs

from gate.model.explanation import Audit
from gate.model.metrics import figure
from gate.model.result import PRECEDENCE, Result
from gate.model.snapshots import Summary
from gate.model.text import counted, percent, printable
from gate.reports import changes
from gate.reports import sentences as say
from gate.reports.audit import audit_view
from gate.reports.causes import cause_blocks
from gate.reports.charts import HEIGHT, WIDTH, Chart, metric_charts, rate_charts, usage_charts
from gate.reports.data import Reading, ReportData, ShownRun, gap_in, verdict_label
from gate.reports.findings import DASH
from gate.reports.metrics import Grid, metric_grids, with_status
from gate.reports.page_cases import case_data, labels_of
from gate.reports.standings import COURSES, standings
from gate.reports.templating import TEMPLATES, render
from gate.reports.view import CategoryRow, View, usage_cells
from gate.reports.word_diff import stretches

_COLUMNS = ("Now", "Change", "Before", "Status", "Cases", "Errors", "p95 latency", "Cost")
_SAYS_NOTHING = (DASH, "no baseline", "unknown", "0")


class _Heading(NamedTuple):
    verdict: str
    headline: str
    facts: str


class _ChartGroup(NamedTuple):
    heading: str
    # What the list of runs calls these series, if it has them.
    kind: str
    charts: list[Chart]
    left_out: int = 0


def render_page(data: ReportData) -> str:
    result, cases = data.result, standings(data)
    view = View(result) if result else None
    labels = Counter(label for each in cases for label in labels_of(each))
    groups = _chart_groups(data) if len(data.runs) > 1 else []
    script = (TEMPLATES / "page.js").read_text(encoding="utf-8")
    listed = case_data(cases) | {"runs": _run_names(data), "series": run_series(data)}
    return render(
        "page.html",
        product=(result and result.name) or data.name or "gate",
        heading=_heading(data),
        result=result,
        subject=data.up_to_subject[-1] if data.runs else None,
        staleness=data.staleness,
        saved_headline=view.headline if view and data.newer else "",
        error_causes=data.error_causes(),
        labels=[(n, labels[n]) for n in (*COURSES, "declining", "fragile") if labels[n]],
        categories=category_rows(data),
        with_cases={each.case.category for each in cases},
        usage=view.usage if view else "",
        changed_replies=changes.changed_replies(result) if result else {},
        class_table=changes.class_grid(result) if result else None,
        confusion=changes.confusion_matrix(result) if result and result.classes else None,
        remark=changes.remark,
        stretches=stretches,
        counted=counted,
        explanations=view.explanations if view else [],
        metric_tables=metric_tables(result) if result else [],
        metric_explanations=view.metric_explanations if view else [],
        causes=cause_blocks(result.explanation) if result and result.explanation else [],
        audit=audit_view(result.audit) if result and result.audit else None,
        notes=[note for note in data.notes if note.text != data.staleness],
        groups=groups,
        has_outage=any(chart.outages for group in groups for chart in group.charts),
        drawn=len(data.drawn),
        runs=run_rows(data),
        width=WIDTH,
        height=HEIGHT,
        say=say,
        # In a script element, only `<` can end the data or open a comment.
        data=Markup(msgspec.json.encode(listed).decode().replace("<", "\\u003c")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def render_audit_page(audit: Audit, product: str) -> str:
    return render("audit.html", product=product or "gate", audit=audit_view(audit))


def _heading(data: ReportData) -> _Heading:
    if (result := data.result) and not data.newer:
        facts = [f"Run {say.stamp_label(result.stamp)}", say.footer(result)] if result.cases else []
        facts += ["only a part of the suite"] if any(run.partial for run in data.runs) else []
        verdict = "not_saved" if result.unsaved else result.verdict
        return _Heading(verdict, say.headline(result), " · ".join(facts))
    run = data.runs[-1]
    rate = run.overall.spelled(lambda share: f"{percent(share)} of the cases pass")
    headline = f"The newest recorded run: {verdict_label(run)}; {rate}"
    return _Heading(run.verdict, headline, f"Run {say.stamp_label(run.snapshot.stamp)}")


def _chart_groups(data: ReportData) -> list[_ChartGroup]:
    rates, means = rate_charts(data), metric_charts(data)
    groups = [
        _ChartGroup("Pass rate", "category", rates, len(data.rates) - len(rates)),
        _ChartGroup("Metrics", "metric", means, len(data.means) - len(means)),
        _ChartGroup("Latency and cost", "", usage_charts(data)),
    ]
    return [group for group in groups if group.charts]


def _run_names(data: ReportData) -> list[tuple[str, bool]]:
    """Returns the names of the runs. For the marks of a case: each run's name, and whether it is a
    saved run that is outdated."""
    return [
        (
            f"{say.day(run.snapshot.timestamp)} {printable(run.snapshot.version)}".strip(),
            run.saved and bool(data.newer),
        )
        for run in data.drawn
    ]


# The rows of the page's tables: the categories, the metrics and the list of runs.


class RunRow(NamedTuple):
    run: ShownRun
    date: str
    rate: str
    verdict: str
    remarks: str


def category_rows(data: ReportData) -> list[CategoryRow]:
    """Returns the table of categories, the worst verdict first. A column that says nothing is left
    out."""
    if (result := data.result) and not data.newer:
        rows = [_judged(row) for row in View(result).rows]
    else:
        run = data.runs[-1]
        rows = [_recorded(n, each, run.categories[n]) for n, each in run.snapshot.results.items()]
    telling = {h for row in rows for h, cell in row.cells.items() if cell not in _SAYS_NOTHING}
    telling.update("Change" for row in rows if row.cells.get("Change") == "0")
    return [
        row._replace(cells={h: row.cells[h] for h in _COLUMNS if h in telling})
        for row in sorted(rows, key=lambda row: PRECEDENCE.index(row.status or "pass"))
    ]


def _judged(row: CategoryRow) -> CategoryRow:
    return row._replace(cells=row.cells | {"Status": row.cells["Status"].replace("_", " ")})


def _recorded(name: str, each: Summary, reading: Reading) -> CategoryRow:
    cells = {
        "Now": reading.spelled(percent),
        "Status": reading.status or DASH,
        "Cases": say.number(each.total),
    }
    return CategoryRow(name, reading.status, cells | usage_cells(each))


def metric_tables(result: Result) -> list[Grid]:
    blank = dict.fromkeys(("mean", "compared_mean", "change", "margin"))
    gaps = {name: gap for name, each in result.metrics.items() if (gap := gap_in(each, result))}
    unmeasured = {name: structs.replace(result.metrics[name], **blank, fallen=()) for name in gaps}
    return metric_grids(
        structs.replace(result, metrics=result.metrics | unmeasured),
        lambda name, each: f"{name} ({gaps[name]})" if name in gaps else with_status(name, each),
        str,
    )


def run_rows(data: ReportData) -> list[RunRow]:
    """Returns the table of runs, newest first."""
    return [
        RunRow(
            run,
            f"{datetime.fromtimestamp(run.snapshot.timestamp, UTC):%Y-%m-%d %H:%M}",
            run.overall.spelled(percent),
            verdict_label(run),
            _remarks(run),
        )
        for run in reversed(data.runs)
    ]


def _remarks(run: ShownRun) -> str:
    stored = run.snapshot
    remarks = {
        "the saved run": run.saved,
        "not recorded": not run.recorded,
        f"only {counted(len(stored.suite or ()), 'case')}": run.partial,
        "scheduled": stored.scheduled,
        "new model": run.change == "model",
        "new prompt or setting": run.change == "prompt",
        "new graders": run.snapshot.regraded,
        "uncommitted changes": stored.uncommitted,
    }
    return ", ".join(remark for remark, holds in remarks.items() if holds)


def run_series(data: ReportData) -> dict[str, list[tuple[str, str]]]:
    """Returns what the list of runs can show in place of the whole suite's rate: the figure of a
    category or metric in each row, with its verdict where that is bad."""

    def cell(reading: Reading, spell: Callable[[float], str]) -> tuple[str, str]:
        status = reading.status or ""
        return reading.spelled(spell), status if status in ("regression", "suspect") else ""

    runs, absent = data.runs[::-1], Reading()
    return {
        f"category:{printable(name)}": [cell(r.categories.get(name, absent), percent) for r in runs]
        for name in data.rates
    } | {
        f"metric:{printable(name)}": [cell(r.metrics.get(name, absent), figure) for r in runs]
        for name in data.means
    }
