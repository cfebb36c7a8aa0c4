"""The rows of the page's tables: the categories, the metrics and the list of runs."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec import structs

from gate.model.metrics import figure
from gate.model.result import PRECEDENCE, Result
from gate.model.snapshots import Summary
from gate.model.text import counted, percent, printable
from gate.reports import sentences as say
from gate.reports.data import ReportData, verdict_label
from gate.reports.figures import DASH
from gate.reports.metrics import Grid, metric_grids, with_status
from gate.reports.runs import Reading, ShownRun, gap_in
from gate.reports.view import CategoryRow, View, usage_cells

_COLUMNS = ("Now", "Change", "Baseline", "Status", "Cases", "Errors", "p95 latency", "Cost")
_SAYS_NOTHING = (DASH, "no baseline", "unknown", "0")


class RunRow(NamedTuple):
    run: ShownRun
    date: str
    rate: str
    verdict: str
    remarks: str


def category_rows(data: ReportData) -> list[CategoryRow]:
    """The worst verdict first. A column that says nothing is left out."""
    if result := data.result:
        rows = [_judged(row, result) for row in View(result).rows]
    else:
        run = data.runs[-1]
        rows = [_recorded(n, each, run.categories[n]) for n, each in run.snapshot.results.items()]
    telling = {h for row in rows for h, cell in row.cells.items() if cell not in _SAYS_NOTHING}
    telling.update("Change" for row in rows if row.cells.get("Change") == "0")
    # Figures that newer runs have overtaken are not those of now.
    headers = {"Now": "Saved run"} if data.newer else {}
    return [
        row._replace(cells={headers.get(h, h): row.cells[h] for h in _COLUMNS if h in telling})
        for row in sorted(rows, key=lambda row: PRECEDENCE.index(row.status or "pass"))
    ]


def _judged(row: CategoryRow, result: Result) -> CategoryRow:
    cells = row.cells | {"Status": row.cells["Status"].replace("_", " ")}
    if gap := gap_in(result.categories[row.name], result):
        cells |= {"Now": gap, "Change": DASH}
    return row._replace(cells=cells)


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
    """Newest first."""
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
    """What the list of runs can show in place of the whole suite's rate: the figure of a category
    or metric in each row, with its verdict where that is bad."""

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
