"""The markdown report, which is also the pull request comment."""

from collections.abc import Sequence
from functools import partial

from tabulate import tabulate

from gate.model.result import PRECEDENCE, CategoryResult, MetricResult, Result
from gate.model.text import clip, counted, fenced, printable, quote
from gate.reports import sentences as say
from gate.reports.causes import render_causes
from gate.reports.failures import Failure, Trials, failures
from gate.reports.metrics import metric_explanations, metric_grids
from gate.reports.scores import render_scores

# GitHub refuses comments over 65,536 characters. Counting bytes is safe however it counts them.
MAX_BYTES = 60_000
MAX_CATEGORIES = 30
MAX_CASES_A_KIND = 25
MAX_DETAIL_CHARS = 600
ICONS = {
    "regression": "❌",
    "inconclusive": "❓",
    "suspect": "⚠️",
    "pass": "✅",
    "no_baseline": "🆕",
    "skipped": "⏭️",
}


def render_markdown(result: Result, trials: Trials) -> str:
    icon = "📋" if result.mode == "run" and result.ok else ICONS[result.verdict]
    opening = [f"### {icon} {say.headline(result)}"]
    closing = []
    if result.categories:
        opening += [_rates(result), *say.explanations(result), *_metrics(result)]
        if result.explanation:
            as_diff = partial(fenced, language="diff")
            opening.append(render_causes(result.explanation, str, as_diff, with_patch=True))
        opening.append(render_scores(result, table, quote))
        closing = [_measurements(result), _reproduce(result), f"<sub>{say.footer(result)}</sub>"]
    if notes := say.all_notes(result):
        opening.append("\n".join(f"- {'⚠️ ' * note.warning}{note.text}" for note in notes))
    # Whole blocks are dropped, never cut, so that every fence and fold stays closed.
    while _bytes(opening + closing) > MAX_BYTES - 1000:
        (opening if len(opening) > 2 else closing).pop()
    room = MAX_BYTES - _bytes(opening + closing)
    for kind, group in failures(result, trials).items():
        opening.append(_folded_cases(kind, group, room - 600))
        room -= _bytes(opening[-1:])
    return "\n\n".join(filter(None, opening + closing)) + "\n"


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


def _bytes(blocks: list[str]) -> int:
    return sum(len(block.encode()) + 2 for block in blocks)


def _shown(result: Result) -> list[tuple[str, CategoryResult]]:
    return sorted(result.categories.items(), key=lambda item: PRECEDENCE.index(item[1].status))[
        :MAX_CATEGORIES
    ]


def _rates(result: Result) -> str:
    if not result.baseline:
        rows = [
            [quote(name, 60), say.size(each), say.rate(each.pass_rate)]
            for name, each in _shown(result)
        ]
        text = table(["Category", "Cases", "Pass rate"], rows)
    else:
        rows = [
            [
                f"{ICONS[each.status]} {quote(name, 60)}",
                say.size(each),
                say.rate(each.baseline_pass_rate),
                say.rate_now(each),
                ("**{}**" if each.status == "regression" else "{}").format(
                    say.change(each.change, each.margin)
                ),
            ]
            for name, each in _shown(result)
        ]
        headers = ["Category", "Cases", "Baseline", "Now", "Change (points)"]
        if trends := say.sparklines(each for _, each in _shown(result)):
            headers.append("Trend")
            rows = [[*row, trend] for row, trend in zip(rows, trends, strict=True)]
        text = table(headers, rows)
    hidden = len(result.categories) - len(rows)
    return text + (
        f"\n\n{counted(hidden, 'more category is', 'more categories are')} in `result.json`."
        if hidden
        else ""
    )


def _metrics(result: Result) -> list[str]:
    def label(name: str, metric: MetricResult) -> str:
        has_icon = metric.gated and (result.baseline or metric.findings)
        return f"{ICONS[metric.status]} {quote(name, 60)}" if has_icon else quote(name, 60)

    tables = [table(*grid) for grid in metric_grids(result, label, partial(quote, limit=60))]
    return [*tables[:1], *metric_explanations(result), *tables[1:]]


def _fold(summary: str, blocks: list[str]) -> str:
    return "\n\n".join(
        [f"<details><summary>{summary}</summary>", *filter(None, blocks), "</details>"]
    )


def _folded_cases(kind: str, group: list[Failure], room: int) -> str:
    blocks: list[str] = []
    for failure in group[:MAX_CASES_A_KIND]:
        block = (
            f"{quote(failure.case.id, 200)}: {failure.tally}\n\n{fenced(labelled(failure.details))}"
        )
        if _bytes([*blocks, block]) > room:
            break
        blocks.append(block)
    if left_out := len(group) - len(blocks):
        blocks.append(f"{left_out:,} more left out. Every trial is in `trials.jsonl`.")
    return _fold(f"{counted(len(group), 'case')} {kind}", blocks)


def labelled(details: dict[str, str], limit: int = MAX_DETAIL_CHARS) -> str:
    """Indented, so that a line of a reply cannot pass for one of the labels."""
    lines = (
        f"{label + ':':<10}{printable(clip(text.strip(), limit))}"
        for label, text in details.items()
    )
    return "\n".join(line.replace("\n", "\n" + " " * 10) for line in lines)


def _measurements(result: Result) -> str:
    rows = [
        [
            quote(name, 60),
            f"{each.errors:,}",
            say.seconds(each.avg_latency),
            say.seconds(each.p95_latency),
            say.number(each.tokens),
            say.dollars(each.cost_usd),
        ]
        for name, each in _shown(result)
    ]
    figures = table(["Category", "Errors", "Mean latency", "p95 latency", "Tokens", "Cost"], rows)
    changes = "\n".join(f"- {line}" for line in (*say.case_changes(result), *result.advice))
    margins = "A change's ± is its 95% interval." if result.baseline else ""
    return _fold(
        "Flaky cases, latency and cost", [changes, say.stability(result), figures, margins]
    )


def _reproduce(result: Result) -> str:
    return (
        f"Reproduce it:\n\n{fenced(printable(result.reproduce), 'sh')}" if result.reproduce else ""
    )
