"""The pieces of markdown that the comment and the job summary share."""

from collections.abc import Sequence

from tabulate import tabulate

from gate.model.result import PRECEDENCE, CategoryResult, MetricResult, Note, Result
from gate.model.text import clip, counted, printable, quote
from gate.reports import sentences as say
from gate.reports.metrics import metric_grids

ICONS = {
    "regression": "❌",
    "inconclusive": "❓",
    "suspect": "⚠️",
    "pass": "✅",
    "no_baseline": "🆕",
    "skipped": "⏭️",
}


def heading(result: Result) -> str:
    icon = "📋" if result.mode == "run" and result.ok else ICONS[result.verdict]
    name = f"{quote(result.name, 60)} · " if result.name else ""
    return f"### {'🛑' if result.unsaved else icon} {name}{say.headline(result)}"


def table(headers: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """The first `left` columns are aligned left, and the others right."""
    cells = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    alignment = ["left"] * left + ["right"] * (len(headers) - left)
    return tabulate(
        cells,
        [name.replace("|", "\\|") for name in headers],
        "pipe",
        disable_numparse=True,
        colalign=alignment,
    )


def worst_categories(result: Result, most: int) -> list[tuple[str, CategoryResult]]:
    return sorted(
        result.categories.items(),
        key=lambda item: (
            PRECEDENCE.index(item[1].status),
            (item[1].change or 0) * bool(item[1].findings),
        ),
    )[:most]


def rates_table(result: Result, most: int) -> str:
    shown = worst_categories(result, most)
    if result.is_compared:
        headers = ["Category", "Cases", "Baseline", "Now", "Change (points)"]
        rows = [_compared_row(name, each) for name, each in shown]
        if trends := say.sparklines(each for _, each in shown):
            headers.append("Trend")
            rows = [[*row, trend] for row, trend in zip(rows, trends, strict=True)]
    else:
        headers = ["Category", "Cases", "Pass rate"]
        rows = [[quote(name, 60), say.size(each), say.rate_now(each)] for name, each in shown]
    hidden = len(result.categories) - len(rows)
    more = f"\n\nAnd {counted(hidden, 'more category', 'more categories')}." if hidden else ""
    return table(headers, rows) + more


def _compared_row(name: str, category: CategoryResult) -> list[str]:
    change = say.change_now(category)
    return [
        f"{ICONS[category.status]} {quote(name, 60)}",
        say.size(category),
        say.rate(category.baseline_pass_rate),
        say.rate_now(category),
        f"**{change}**" if category.status == "regression" else change,
    ]


def metric_tables(result: Result, most: int) -> list[str]:
    """That of the means, and then that of the cases whose score fell most, if any did."""

    def label(name: str, metric: MetricResult) -> str:
        has_icon = metric.gated and (result.is_compared or metric.findings)
        return f"{ICONS[metric.status]} {quote(name, 60)}" if has_icon else quote(name, 60)

    grids = metric_grids(result, label, lambda name: quote(name, 60))
    return [table(headers, rows[:most], left) for headers, rows, left in grids]


def bullets(notes: Sequence[Note]) -> str:
    return "\n".join(f"- {'⚠️ ' * note.warning}{note.text}" for note in notes)


def fold(summary: str, blocks: list[str]) -> str:
    return "\n\n".join(
        [f"<details><summary>{summary}</summary>", *filter(None, blocks), "</details>"]
    )


def labelled(details: dict[str, str], limit: int = 600) -> str:
    """Indented, so that a line of a reply cannot pass for one of the labels."""
    lines = (
        f"{label + ':':<10}{printable(clip(text.strip(), limit))}"
        for label, text in details.items()
    )
    return "\n".join(line.replace("\n", "\n" + " " * 10) for line in lines)
