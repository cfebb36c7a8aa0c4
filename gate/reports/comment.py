"""The pull request comment, which is also `report.md`: what a reviewer reads in ten seconds."""

from collections.abc import Hashable
from functools import cache
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from gate.model.result import Result
from gate.model.text import counted, fenced, printable, quote
from gate.reports import sentences as say
from gate.reports.audit import audit_markdown
from gate.reports.causes import finding_blocks, fix_blocks
from gate.reports.failures import ChangedReply, Failure, Trials
from gate.reports.markdown import (
    class_table,
    labelled,
    metric_tables,
    rates_table,
    table,
)
from gate.reports.sentences import next_step
from gate.reports.view import View, render_scores

if TYPE_CHECKING:
    from gate.reports.data import ReportData

# The action adds a few lines of its own, and the comment stays under 100.
MAX_LINES = 95
# GitHub refuses comments over 65,536 characters. Counting bytes is safe however it counts them.
MAX_BYTES = 60_000
MAX_CATEGORIES = 10
MAX_METRICS = 5
MAX_PARAGRAPHS = 4
MAX_NOTES = 8
MAX_CASES = 3
MAX_SENTENCES = 5
MAX_DETAIL_CHARS = 240
MAX_DIFF_LINES = 14


def render_comment(result: Result, trials: Trials, suggested: bool = False) -> str:
    """Returns the comment, with as many of its parts as there is room for. `suggested` says that
    the patch is offered on the pull request's own lines."""
    values = _values(View(result, trials), suggested)
    shown: set[Hashable] = set()
    text = _template().render(values, shown=shown)
    # Whole parts are left out, never cut, so that every fence and fold stays closed.
    for part, content in _by_importance(values):
        longer = _template().render(values, shown=shown | {part}) if content else text
        if content and longer.count("\n") <= MAX_LINES and len(longer.encode()) <= MAX_BYTES:
            shown.add(part)
            text = longer
    return text


def render_saved_comment(data: "ReportData") -> str:
    assert data.result
    return render_comment(data.result, data.trials)


def _by_importance(values: dict[str, Any]) -> list[tuple[Hashable, object]]:
    """Returns the name of each part that the template may leave out, with its content."""

    def parts(*names: str) -> list[tuple[Hashable, object]]:
        return [(name, values[name]) for name in names]

    essentials = [*parts("warnings"), ("next", values["next_step"])]
    if not values["view"].result.categories:
        return [*essentials, *parts("notes")]
    paragraphs = [(("paragraph", text), text) for text in values["paragraphs"]]
    cases = [(("case", each.case.id), each) for each in values["cases"]]
    return [
        *essentials,
        ("footer", True),
        *parts("rates", "classes"),
        ("metrics", values["metric_tables"][:1]),
        *paragraphs[:1],
        *parts("causes"),
        *cases[:1],
        *parts("patch", "audit"),
        *paragraphs[1:],
        ("fallen", values["metric_tables"][1:]),
        *cases[1:],
        *parts("scores", "notes"),
    ]


def _values(view: View, suggested: bool) -> dict[str, Any]:
    result, found = view.result, view.result.explanation
    notes = say.run_notes(result)
    others = [note.text for note in notes if not note.warning]
    if result.categories:
        others = [*_at_most(others), *say.case_changes(result)]
        if result.reproduce:
            others.append(f"Reproduce it with {quote(result.reproduce, 1000)}")
        if result.accept_by_comment:
            others.append(f"Or accept it in a terminal, with {quote(result.accept_with, 1000)}")
    return {
        "view": view,
        "rates": rates_table(view, MAX_CATEGORIES) if result.categories else "",
        "metric_tables": metric_tables(result, MAX_METRICS),
        "paragraphs": [*view.explanations[:MAX_PARAGRAPHS], *view.metric_explanations[:2]],
        "scores": render_scores(result, table, quote),
        "causes": finding_blocks(found, most=2) if found else [],
        "patch": fix_blocks(found, with_patch=True) if found and not suggested else [],
        "cases": _few_cases(view),
        "classes": class_table(result, MAX_CATEGORIES),
        "audit": audit_markdown(result.audit, MAX_SENTENCES) if result.audit else "",
        "warnings": _at_most([note.text for note in notes if note.warning]),
        "next_step": next_step(result, suggested),
        "notes": others,
    }


def _few_cases(view: View) -> list[Failure | ChangedReply]:
    """Returns the first few failures, and then one or two of each other kind."""
    failed = [each for group in view.failures.values() for each in group][:MAX_CASES]
    most = 1 if failed else MAX_CASES if len(view.changed_replies) == 1 else 2
    return [*failed, *(each for group in view.changed_replies.values() for each in group[:most])]


def _at_most(notes: list[str]) -> list[str]:
    if len(notes) <= MAX_NOTES:
        return notes
    return [*notes[:MAX_NOTES], f"And {len(notes) - MAX_NOTES} more, on the page."]


def _first_lines(text: str) -> str:
    lines = text.split("\n")
    return "\n".join(lines if len(lines) <= MAX_DIFF_LINES else [*lines[: MAX_DIFF_LINES - 1], "…"])


def _short_details(details: dict[str, str]) -> str:
    return labelled({label: _one_line(text) for label, text in details.items()}, MAX_DETAIL_CHARS)


def _one_line(text: str) -> str:
    return " ⏎ ".join(filter(None, map(str.strip, printable(text).split("\n"))))


@cache
def _template() -> Template:
    # Markdown has no escaping of its own: foreign text goes through `quote` or `fenced`.
    environment = Environment(
        loader=PackageLoader("gate.reports"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    filters = (counted, fenced, quote, _first_lines, _short_details)
    environment.filters |= {each.__name__.lstrip("_"): each for each in filters}
    return environment.get_template("comment.md")
