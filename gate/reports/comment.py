"""The pull request comment, which is also `report.md`: what a reviewer reads in ten seconds."""

from gate.model.explanation import Explanation
from gate.model.result import Note, Result
from gate.model.text import counted, fenced, printable, quote
from gate.reports import sentences as say
from gate.reports.audit import audit_markdown
from gate.reports.causes import finding_blocks, fix_blocks
from gate.reports.failures import Failure, Trials, failures
from gate.reports.markdown import (
    bullets,
    fold,
    heading,
    labelled,
    metric_tables,
    rates_table,
    table,
)
from gate.reports.metrics import metric_explanations
from gate.reports.next_step import next_step
from gate.reports.scores import render_scores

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
# The order in which the parts are read.
_PARTS = (
    "top",
    "table",
    "why",
    "scores",
    "cause",
    "cases",
    "audit",
    "warnings",
    "next",
    "more",
    "footer",
)


def render_comment(result: Result, trials: Trials, suggested: bool = False) -> str:
    """`suggested` says that the patch is offered on the pull request's own lines."""
    chosen: dict[str, list[str]] = {part: [] for part in _PARTS}
    text = ""
    # Whole blocks are left out, never cut, so that every fence and fold stays closed.
    for part, block in _by_importance(result, trials, suggested):
        longer = chosen | {part: [*chosen[part], block]}
        joined = "\n\n".join(each for blocks in longer.values() for each in blocks) + "\n"
        if block and joined.count("\n") <= MAX_LINES and len(joined.encode()) <= MAX_BYTES:
            chosen, text = longer, joined
    return text


def _by_importance(result: Result, trials: Trials, suggested: bool) -> list[tuple[str, str]]:
    notes, step = say.run_notes(result), next_step(result, suggested)
    essentials = [
        ("top", heading(result)),
        ("warnings", bullets(_at_most([note for note in notes if note.warning]))),
        ("next", step and f"**Next:** {step}"),
    ]
    others = [note for note in notes if not note.warning]
    if not result.categories:
        return [*essentials, ("more", bullets(others))]
    why = [*say.explanations(result)[:MAX_PARAGRAPHS], *metric_explanations(result)[:2]]
    cases, metrics = _cases(result, trials), metric_tables(result, MAX_METRICS)
    cause, patch = _cause(result.explanation) if result.explanation else ("", "")
    return [
        *essentials,
        ("footer", f"<sub>{say.footer(result)}</sub>"),
        ("table", rates_table(result, MAX_CATEGORIES)),
        *(("table", each) for each in metrics[:1]),
        *(("why", each) for each in why[:1]),
        ("cause", cause),
        *(("cases", each) for each in cases[:1]),
        ("cause", "" if suggested else patch),
        ("audit", audit_markdown(result.audit, MAX_SENTENCES) if result.audit else ""),
        *(("why", each) for each in why[1:]),
        *(("scores", each) for each in metrics[1:]),
        *(("cases", each) for each in cases[1:]),
        ("scores", render_scores(result, table, quote)),
        ("more", _more(result, others)),
    ]


def _at_most(notes: list[Note]) -> list[Note]:
    rest = notes[MAX_NOTES:]
    more = [Note(f"And {len(rest)} more, on the page.", rest[0].warning)] if rest else []
    return notes[:MAX_NOTES] + more


def _cause(found: Explanation) -> tuple[str, str]:
    """The causes, and apart from them the patch."""
    causes, fix = finding_blocks(found, most=2), fix_blocks(found, with_patch=True)
    return _as_markdown(causes), _as_markdown(fix)


def _as_markdown(blocks: list[tuple[str, bool]]) -> str:
    return "\n\n".join(
        fenced(_first_lines(text), "diff") if is_diff else text for text, is_diff in blocks
    )


def _first_lines(text: str) -> str:
    lines = text.split("\n")
    return "\n".join(lines if len(lines) <= MAX_DIFF_LINES else [*lines[: MAX_DIFF_LINES - 1], "…"])


def _cases(result: Result, trials: Trials) -> list[str]:
    """The first block also has the count of each kind."""
    groups = failures(result, trials)
    shown = [failure for group in groups.values() for failure in group][:MAX_CASES]
    if not shown:
        return []
    counts = ", ".join(f"{counted(len(group), 'case')} {kind}" for kind, group in groups.items())
    first, *others = map(_case, shown)
    return [f"**{counts}**\n\n{first}", *others]


def _case(failure: Failure) -> str:
    details = {label: _one_line(text) for label, text in failure.details.items()}
    block = fenced(labelled(details, MAX_DETAIL_CHARS))
    return f"{quote(failure.case.id, 200)}: {failure.tally}\n{block}"


def _one_line(text: str) -> str:
    return " ⏎ ".join(filter(None, map(str.strip, printable(text).split("\n"))))


def _more(result: Result, notes: list[Note]) -> str:
    lines = [*_at_most(notes), *map(Note, say.case_changes(result))]
    if result.reproduce:
        lines.append(Note(f"Reproduce it with {quote(result.reproduce, 1000)}"))
    return fold("Notes", [bullets(lines)]) if lines else ""
