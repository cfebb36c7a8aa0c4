"""The job summary: all that the comment has no room for."""

from collections.abc import Sequence
from functools import partial

from gate.model.result import Result
from gate.model.text import counted, fenced, printable, quote
from gate.reports import sentences as say
from gate.reports.audit import audit_markdown
from gate.reports.causes import render_causes
from gate.reports.failures import ChangedReply, Failure, Trials
from gate.reports.markdown import (
    bullets,
    class_table,
    fold,
    labelled,
    metric_tables,
    rates_table,
    table,
)
from gate.reports.view import View, render_scores

# GitHub drops the whole summary of a step if it is over 1 MiB.
MAX_BYTES = 1_000_000
MAX_ROWS = 200
MAX_CASES_A_KIND = 100


def render_job_summary(result: Result, trials: Trials) -> str:
    view = View(result, trials)
    name = f"{quote(result.name, 60)} · " if result.name else ""
    opening, closing = [f"### {view.icon} {name}{view.headline}"], []
    if result.categories:
        metrics = metric_tables(result, MAX_ROWS)
        opening += [
            view.usage,
            rates_table(view, MAX_ROWS),
            class_table(result, MAX_ROWS),
            *view.explanations,
            *metrics[:1],
        ]
        opening += [*view.metric_explanations, *metrics[1:]]
        if result.explanation:
            as_diff = partial(fenced, language="diff")
            opening.append(render_causes(result.explanation, str, as_diff, with_patch=True))
        if result.audit:
            opening.append(audit_markdown(result.audit, MAX_ROWS))
        opening.append(render_scores(result, table, quote))
        closing = [_measurements(view), _reproduce(result), f"<sub>{view.footer}</sub>"]
    opening.append(bullets(view.notes))
    for kind, group in view.cases.items():
        opening.append(_folded_cases(kind, group, MAX_BYTES - _bytes(opening + closing)))
    return "\n\n".join(filter(None, opening + closing)) + "\n"


def _bytes(blocks: list[str]) -> int:
    return sum(len(block.encode()) + 2 for block in blocks)


def _folded_cases(kind: str, group: Sequence[Failure | ChangedReply], room: int) -> str:
    blocks: list[str] = []
    for failure in group[:MAX_CASES_A_KIND]:
        block = (
            f"{quote(failure.case.id, 200)}: {failure.tally}\n\n{fenced(labelled(failure.details))}"
        )
        if _bytes([*blocks, block]) > room:
            break
        blocks.append(block)
    if left_out := len(group) - len(blocks):
        blocks.append(f"{left_out:,} more left out. The page has them all.")
    return fold(f"{counted(len(group), 'case')} {kind}", blocks)


def _measurements(view: View) -> str:
    result, columns = view.result, ["Errors", "Mean latency", "p95 latency", "Tokens", "Cost"]
    rows = [[quote(row.name, 60), *row.pick(columns)] for row in view.worst_first[:MAX_ROWS]]
    figures = table(["Category", *columns], rows)
    changes = "\n".join(f"- {line}" for line in (*say.case_changes(result), *result.advice))
    return fold("Flaky cases, latency and cost", [changes, say.stability(result), figures])


def _reproduce(result: Result) -> str:
    return (
        f"Reproduce it:\n\n{fenced(printable(result.reproduce), 'sh')}" if result.reproduce else ""
    )
