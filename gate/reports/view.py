"""A result as its readers see it. The terminal, the comment and the page all show parts of this."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from gate.model.result import PRECEDENCE, CategoryResult, Note, Outcome, Result
from gate.model.snapshots import Summary
from gate.reports import sentences as say
from gate.reports.failures import Failure, Trials, failures
from gate.reports.metrics import metric_explanations

ICONS = {
    "regression": "❌",
    "inconclusive": "❓",
    "suspect": "⚠️",
    "pass": "✅",
    "no_baseline": "🆕",
    "skipped": "⏭️",
}


class CategoryRow(NamedTuple):
    name: str
    status: Outcome | None
    # By the column's header.
    cells: dict[str, str]

    def pick(self, columns: Sequence[str]) -> list[str]:
        return [self.cells[column] for column in columns]


@dataclass(frozen=True)
class View:
    result: Result
    trials: Trials = field(default_factory=dict)

    @cached_property
    def headline(self) -> str:
        return say.headline(self.result)

    @property
    def icon(self) -> str:
        result = self.result
        if result.unsaved:
            return "🛑"
        return "📋" if result.mode == "run" and result.ok else ICONS[result.verdict]

    @cached_property
    def rows(self) -> list[CategoryRow]:
        """The table of categories, in the suite's order, with every column that any report has."""
        return [_row(name, each) for name, each in self.result.categories.items()]

    @cached_property
    def worst_first(self) -> list[CategoryRow]:
        def rank(row: CategoryRow) -> tuple[int, float]:
            category = self.result.categories[row.name]
            fall = (category.change or 0) if category.findings else 0
            return PRECEDENCE.index(category.status), fall

        return sorted(self.rows, key=rank)

    @property
    def rate_columns(self) -> list[str]:
        if self.result.is_compared:
            return ["Cases", "Baseline", "Now", "Change"]
        return ["Cases", "Pass rate"]

    @cached_property
    def explanations(self) -> list[str]:
        return say.explanations(self.result)

    @cached_property
    def metric_explanations(self) -> list[str]:
        return metric_explanations(self.result)

    @cached_property
    def failures(self) -> dict[str, list[Failure]]:
        return failures(self.result, self.trials)

    @cached_property
    def notes(self) -> list[Note]:
        """Warnings come first, and the next step last."""
        return say.all_notes(self.result)

    @cached_property
    def footer(self) -> str:
        return say.footer(self.result)


def trend_column(rows: Sequence[CategoryRow]) -> list[str]:
    """Returns the trend's header, if any of the rows has one."""
    return ["Trend"] if any(row.cells["Trend"] for row in rows) else []


def usage_cells(summary: Summary) -> dict[str, str]:
    return {
        "Errors": say.number(summary.errors),
        "Mean latency": say.seconds(summary.avg_latency),
        "p95 latency": say.seconds(summary.p95_latency),
        "Tokens": say.number(summary.tokens),
        "Cost": say.dollars(summary.cost_usd),
    }


def _row(name: str, category: CategoryResult) -> CategoryRow:
    cells = {
        "Status": category.status,
        "Cases": say.size(category),
        "Baseline": say.rate(category.baseline_pass_rate),
        "Now": say.rate_now(category),
        "Pass rate": say.rate_now(category),
        "Change": say.change_now(category),
        "Trend": say.sparkline(category),
    }
    return CategoryRow(name, category.status, cells | usage_cells(category))
