"""A result as its readers see it. The terminal, the comment and the page all show parts of this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from gate.model.result import PRECEDENCE, CategoryResult, Note, Outcome, Result
from gate.model.scorecards import band
from gate.model.snapshots import Summary
from gate.reports import changes
from gate.reports import sentences as say
from gate.reports.comparison import Table
from gate.reports.data import gap_in
from gate.reports.failures import ChangedReply, Failure, Trials, failures
from gate.reports.findings import DASH
from gate.reports.metrics import metric_explanations

ICONS = {
    "regression": "❌",
    "inconclusive": "❓",
    "suspect": "⚠️",
    "pass": "✅",
    "no_baseline": "🆕",
    "skipped": "⏭️",
}

_HEURISTICS = ("efficiency", "style")
MAX_ROWS = 30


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
        return [_row(name, each, self.result) for name, each in self.result.categories.items()]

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
            return ["Cases", "Before", "Now", "Change"]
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
    def usage(self) -> str:
        return changes.usage(self.result)

    @cached_property
    def changed_replies(self) -> dict[str, list[ChangedReply]]:
        """The cases with an old reply to read, other than those among the failures."""
        failed = {each.case.id for group in self.failures.values() for each in group}
        groups = {
            kind: [ChangedReply(case) for case in cases if case.id not in failed]
            for kind, cases in changes.changed_replies(self.result).items()
        }
        return {kind: group for kind, group in groups.items() if group}

    @cached_property
    def cases(self) -> dict[str, Sequence[Failure | ChangedReply]]:
        """All the cases to look at, by kind."""
        kinds = self.failures | self.changed_replies
        return {k: [*self.failures.get(k, ()), *self.changed_replies.get(k, ())] for k in kinds}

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


def _row(name: str, category: CategoryResult, result: Result) -> CategoryRow:
    cells = {
        "Status": category.status,
        "Cases": say.size(category),
        "Before": say.rate(category.baseline_pass_rate),
        "Now": say.rate_now(category),
        "Pass rate": say.rate_now(category),
        "Change": say.change_now(category),
        "Trend": say.sparkline(category),
    }
    if gap := gap_in(category, result):
        # The few trials that got through are no measurement, nor are their cases the suite.
        before = say.rate(category.whole_baseline_pass_rate)
        cells |= {"Before": before, "Now": gap, "Pass rate": gap, "Change": DASH}
    return CategoryRow(name, category.status, cells | usage_cells(category))


def render_scores(result: Result, table: Table, as_name: Callable[[str], str]) -> str:
    """Returns the table of scores and repair results. Nothing, for a run with no scorecard and no
    repair rounds."""
    shown = {
        name: each
        for name, each in list(result.categories.items())[:MAX_ROWS]
        if each.score or each.first_try_pass_rate is not None
    }
    if not shown:
        return ""
    columns = {"Category": [as_name(name) for name in shown]}
    if any(each.first_try_pass_rate is not None for each in shown.values()):
        columns["First try"] = [say.rate(each.first_try_pass_rate) for each in shown.values()]
        columns["After repair"] = [say.rate(each.pass_rate) for each in shown.values()]
    scores = [each.score for each in shown.values()]
    measures = list(dict.fromkeys(name for each in scores if each for name in each.measures))
    if measures:
        columns["Score"] = [f"{s.points:.0f} ({band(s.points)})" if s else DASH for s in scores]
        columns["SD"] = [f"{s.spread:.0f}" if s else DASH for s in scores]
    for name in measures:
        columns[as_name(name)] = [say.rate(s.measures.get(name) if s else None) for s in scores]
    text = table(list(columns), list(zip(*columns.values(), strict=True)), 1)
    guessed = " and ".join(name for name in _HEURISTICS if name in measures)
    return text + (f"\n\nHeuristics, read off the syntax tree: {guessed}." if guessed else "")
