"""The pieces of markdown that the comment and the job summary share."""

from collections.abc import Sequence

from tabulate import tabulate

from gate.model.result import MetricResult, Note, Result
from gate.model.text import clip, counted, printable, quote
from gate.reports.changes import class_grid
from gate.reports.metrics import metric_grids
from gate.reports.view import ICONS, View, trend_column


def table(headers: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Returns a markdown table. The first `left` columns are aligned left, and the others right."""
    cells = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    alignment = ["left"] * left + ["right"] * (len(headers) - left)
    return tabulate(
        cells,
        [name.replace("|", "\\|") for name in headers],
        "pipe",
        disable_numparse=True,
        colalign=alignment,
    )


def rates_table(view: View, most: int) -> str:
    """Returns the table of the `most` worst categories."""
    shown, is_compared = view.worst_first[:most], view.result.is_compared
    columns = view.rate_columns + (trend_column(shown) if is_compared else [])
    rows = []
    for row in shown:
        if row.status == "regression":
            row = row._replace(cells=row.cells | {"Change": f"**{row.cells['Change']}**"})
        icon = f"{ICONS[row.status]} " if is_compared and row.status else ""
        rows.append([icon + quote(row.name, 60), *row.pick(columns)])
    headers = ["Change (points)" if column == "Change" else column for column in columns]
    text = table(["Category", *headers], rows)
    if hidden := len(view.rows) - len(rows):
        text += f"\n\nAnd {counted(hidden, 'more category', 'more categories')}."
    return text


def metric_tables(result: Result, most: int) -> list[str]:
    """Returns the metrics' tables: that of the means, and then that of the cases whose score fell
    most, if any did."""

    def label(name: str, metric: MetricResult) -> str:
        has_icon = metric.gated and (result.is_compared or metric.findings)
        return f"{ICONS[metric.status]} {quote(name, 60)}" if has_icon else quote(name, 60)

    grids = metric_grids(result, label, lambda name: quote(name, 60))
    return [table(headers, rows[:most], left) for headers, rows, left in grids]


def class_table(result: Result, most: int) -> str:
    if not (grid := class_grid(result)):
        return ""
    headers, rows, left = grid
    return table(headers, [[quote(name, 60), *cells] for name, *cells in rows[:most]], left)


def bullets(notes: Sequence[Note]) -> str:
    return "\n".join(f"- ⚠️ {note.text}" if note.warning else f"- {note.text}" for note in notes)


def fold(summary: str, blocks: list[str]) -> str:
    return "\n\n".join(
        [f"<details><summary>{summary}</summary>", *filter(None, blocks), "</details>"]
    )


def labelled(details: dict[str, str], limit: int = 600) -> str:
    """Returns the details, one under the other. Indented, so that a line of a reply cannot pass for
    one of the labels."""
    lines = (
        f"{label + ':':<10}{printable(clip(text.strip(), limit))}"
        for label, text in details.items()
    )
    return "\n".join(line.replace("\n", "\n" + " " * 10) for line in lines)
