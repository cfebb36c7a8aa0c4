"""The prompt with each sentence marked, for the terminal, the comment and the page."""

import textwrap
from typing import NamedTuple

from gate.model.explanation import Audit, AuditedSentence
from gate.model.records import Place
from gate.model.text import counted, listing, printable, quote
from gate.reports.sentences import day, dollars

# The worst first.
_MARKS = {False: "unguarded", None: "untested", True: "guarded"}
_WIDTH = 100


class MarkedRow(NamedTuple):
    # Empty where it is that of the row above.
    line: str
    text: str
    mark: str
    cases: str

    @property
    def label(self) -> str:
        return f"guarded by {self.cases}" if self.cases else self.mark


class AuditView(NamedTuple):
    headline: str
    worst: str
    # By file, its paragraphs.
    files: dict[str, list[list[MarkedRow]]]
    notes: list[str]
    dated: str


def audit_view(audit: Audit) -> AuditView:
    worst = next((mark for guarded, mark in _MARKS.items() if audit.count(guarded)), "")
    commit = f", at commit {quote(audit.commit[:7])}" if audit.commit else ""
    dated = f"Audited on {day(audit.timestamp)}{commit}." if audit.timestamp else ""
    return AuditView(audit_headline(audit), worst, _files(audit), _notes(audit), dated)


def audit_headline(audit: Audit) -> str:
    total, kind = len(audit.sentences), "new sentence" if audit.base else "sentence"
    unguarded, untested = audit.count(False), audit.count(None)

    def some(number: int) -> str:
        return f"The {kind}" if total == 1 else f"{number:,} of the {counted(total, kind)}"

    if not total:
        same = f"The prompt has no sentence that {quote(audit.base)} lacks"
        return "The prompt was not audited" if audit.obstacle else same
    if unguarded:
        rest = f", and {untested:,} could not be tested" if untested else ""
        return f"{some(unguarded)} {'is' if unguarded == 1 else 'are'} guarded by no case{rest}"
    if untested:
        return f"{some(untested)} could not be tested"
    return f"The {kind} is guarded" if total == 1 else f"All {counted(total, kind)} are guarded"


def audit_markdown(audit: Audit, most: int) -> str:
    """Lists those that are not known to be guarded. Nothing, if there was nothing to audit."""
    if not (audit.sentences or audit.obstacle):
        return ""
    listed = [each for mark in (False, None) for each in audit.sentences if each.guarded is mark]
    lines = [f"- {_located(each)}" for each in listed[:most]]
    lines += [f"- And {len(listed) - most:,} more, on the page."] if len(listed) > most else []
    opening = f"**{audit_headline(audit)}.** {_obstacle(audit)}".rstrip()
    return "\n\n".join(filter(None, [opening, "\n".join(lines)]))


def audit_lines(audit: Audit) -> list[tuple[str, str]]:
    """Returns the audit's lines. For a terminal: each piece of text with its mark, if it has
    one."""
    view, lines = audit_view(audit), []
    for file, paragraphs in view.files.items():
        lines.append((f"\n{file}", ""))
        for position, paragraph in enumerate(paragraphs):
            lines += [("", "")] if position else []
            for row in paragraph:
                margin = f"{row.line:>4}  {row.mark:<9}  "
                text = " ".join(printable(row.text).split()) + (
                    f"  ({row.cases})" if row.cases else ""
                )
                lines.append((_filled(text, margin), row.mark))
    return lines + [(f"\n{_filled(note)}", "") for note in view.notes]


def _filled(text: str, margin: str = "") -> str:
    indent = " " * len(margin)
    return textwrap.fill(
        text, _WIDTH, initial_indent=margin, subsequent_indent=indent, break_on_hyphens=False
    )


def _located(sentence: AuditedSentence) -> str:
    place = quote(str(Place(sentence.file, sentence.line)), 200)
    mark = " (untested)" if sentence.guarded is None else ""
    return f"{place}{mark}: {quote(sentence.text, 200)}"


def _files(audit: Audit) -> dict[str, list[list[MarkedRow]]]:
    files: dict[str, list[list[MarkedRow]]] = {}
    last = None
    for each in audit.sentences:
        paragraphs = files.setdefault(each.file, [])
        above = last.line + last.text.count("\n") if last and last.file == each.file else None
        if above is None or each.line > above + 1:
            paragraphs.append([])
        line = str(each.line) if each.line and each.line != above else ""
        paragraphs[-1].append(
            MarkedRow(line, each.text, _MARKS[each.guarded], listing(each.cases, 2))
        )
        last = each
    return files


def _obstacle(audit: Audit) -> str:
    return audit.obstacle and f"The cause: {audit.obstacle}."


def _notes(audit: Audit) -> list[str]:
    notes = [_obstacle(audit)]
    if audit.unsteady:
        cases = f"{counted(len(audit.unsteady), 'case')} failed or flipped with the whole prompt"
        notes.append(f"{cases}, and so cannot guard: {listing(audit.unsteady)}.")
    if len(audit.sentences) == audit.count(False) > 1 and not audit.base:
        notes.append("No case missed any sentence. Make sure that the target uses this prompt.")
    if audit.calls:
        cost = f" and {dollars(audit.cost_usd)}" if audit.cost_usd else ""
        notes.append(f"The audit took {counted(audit.calls, 'call')}{cost}.")
    return list(filter(None, notes))
