"""The report for a terminal or a CI log."""

import re
import textwrap
from collections.abc import Sequence

from tabulate import tabulate

from gate.model.result import Result
from gate.model.text import clip, counted, printable
from gate.reports import sentences as say
from gate.reports.causes import render_causes
from gate.reports.failures import Trials, failures
from gate.reports.markdown import labelled
from gate.reports.metrics import metric_explanations, metric_grids, with_status
from gate.reports.scores import render_scores

MAX_CASES_A_KIND = 3
MAX_DETAIL_CHARS = 200
WIDTH = 100


def table(headers: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> str:
    cells = [[clip(printable(cell), 60) for cell in row] for row in rows]
    alignment = ["left"] * left + ["right"] * (len(headers) - left)
    return tabulate(cells, headers, disable_numparse=True, colalign=alignment)


def wrapped(text: str) -> str:
    """A setting in backticks stays on one line, so that it can be pasted."""
    glued = re.sub(r"`\w+: [^`]*`", lambda found: found[0].replace(" ", "\0"), text)
    filled = textwrap.fill(glued, WIDTH, break_long_words=False, break_on_hyphens=False)
    return filled.replace("\0", " ")


def render_terminal(result: Result, trials: Trials) -> str:
    """All but the headline, which the caller prints last, where the eye lands."""
    blocks = []
    for kind, group in failures(result, trials).items():
        blocks.append(
            f"{counted(len(group), 'case')} {kind}"
            + (", among them:" if len(group) > MAX_CASES_A_KIND else ":")
        )
        for failure in group[:MAX_CASES_A_KIND]:
            details = textwrap.indent(labelled(failure.details, MAX_DETAIL_CHARS), "    ")
            blocks.append(f"  {printable(failure.case.id)}: {failure.tally}\n{details}")
    if result.categories:
        blocks += [
            _categories(result),
            render_scores(result, table, str),
            *map(wrapped, say.explanations(result)),
            *(table(*grid) for grid in metric_grids(result, with_status, str)),
            *map(wrapped, metric_explanations(result)),
        ]
    if result.explanation:
        blocks.append(render_causes(result.explanation, wrapped, str))
    lines = [
        wrapped(("Warning: " if note.warning else "") + note.text) for note in say.all_notes(result)
    ]
    if result.categories:
        lines += [*map(wrapped, result.advice), wrapped(say.stability(result)), say.footer(result)]
    return "\n\n".join(filter(None, [*blocks, "\n".join(filter(None, lines))]))


def _categories(result: Result) -> str:
    columns = {
        "Category": list(result.categories),
        "Status": [each.status for each in result.categories.values()],
        "Cases": [say.size(each) for each in result.categories.values()],
        "Baseline": [say.rate(each.baseline_pass_rate) for each in result.categories.values()],
        "Now": [say.rate_now(each) for each in result.categories.values()],
        "Change": [say.change_now(each) for each in result.categories.values()],
        "Errors": [f"{each.errors:,}" for each in result.categories.values()],
        "Mean": [say.seconds(each.avg_latency) for each in result.categories.values()],
        "p95": [say.seconds(each.p95_latency) for each in result.categories.values()],
        "Tokens": [say.number(each.tokens) for each in result.categories.values()],
    }
    if trends := say.sparklines(result.categories.values()):
        columns["Trend"] = trends
    if not result.is_compared:
        del columns["Status"], columns["Baseline"], columns["Change"]
    headers = [name if result.is_compared or name != "Now" else "Pass rate" for name in columns]
    return table(
        headers, list(zip(*columns.values(), strict=True)), left=2 if result.is_compared else 1
    )
