"""The report for a terminal or a CI log."""

import re
import textwrap
from collections.abc import Sequence

from tabulate import tabulate

from gate.model.result import Result
from gate.model.text import clip, counted, printable
from gate.reports import sentences as say
from gate.reports.causes import render_causes
from gate.reports.changes import class_grid
from gate.reports.failures import Trials
from gate.reports.markdown import labelled
from gate.reports.metrics import metric_grids, with_status
from gate.reports.view import View, render_scores, trend_column

MAX_CASES_A_KIND = 3
MAX_DETAIL_CHARS = 200
WIDTH = 100


def table(headers: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> str:
    cells = [[clip(printable(cell), 60) for cell in row] for row in rows]
    alignment = ["left"] * left + ["right"] * (len(headers) - left)
    return tabulate(cells, headers, disable_numparse=True, colalign=alignment)


def wrapped(text: str) -> str:
    """Wraps the text to the terminal's width. A setting in backticks stays on one line, so that it
    can be pasted."""
    glued = re.sub(r"`\w+: [^`]*`", lambda found: found[0].replace(" ", "\0"), text)
    filled = textwrap.fill(glued, WIDTH, break_long_words=False, break_on_hyphens=False)
    return filled.replace("\0", " ")


def render_terminal(result: Result, trials: Trials) -> str:
    """Returns all but the headline, which the caller prints last, where the eye lands."""
    view, blocks = View(result, trials), []
    for kind, group in view.cases.items():
        blocks.append(
            f"{counted(len(group), 'case')} {kind}"
            + (", among them:" if len(group) > MAX_CASES_A_KIND else ":")
        )
        for failure in group[:MAX_CASES_A_KIND]:
            details = textwrap.indent(labelled(failure.details, MAX_DETAIL_CHARS), "    ")
            blocks.append(f"  {printable(failure.case.id)}: {failure.tally}\n{details}")
    if result.categories:
        blocks += [
            _categories(view),
            wrapped(view.usage),
            table(*grid) if (grid := class_grid(result)) else "",
            render_scores(result, table, str),
            *map(wrapped, view.explanations),
            *(table(*each) for each in metric_grids(result, with_status, str)),
            *map(wrapped, view.metric_explanations),
        ]
    if result.explanation:
        blocks.append(render_causes(result.explanation, wrapped, str))
    lines = [wrapped(("Warning: " if note.warning else "") + note.text) for note in view.notes]
    if result.categories:
        lines += [*map(wrapped, result.advice), wrapped(say.stability(result)), view.footer]
    return "\n\n".join(filter(None, [*blocks, "\n".join(filter(None, lines))]))


def _categories(view: View) -> str:
    left = ["Status"] if view.result.is_compared else []
    usage = ["Errors", "Mean latency", "p95 latency", "Tokens"]
    columns = [*left, *view.rate_columns, *usage, *trend_column(view.rows)]
    headers = ["Category", *(column.removesuffix(" latency") for column in columns)]
    return table(headers, [[row.name, *row.pick(columns)] for row in view.rows], 1 + len(left))
