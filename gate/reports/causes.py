"""What `gate explain` found, for a terminal or for markdown."""

from collections.abc import Callable

from gate.model.explanation import Cause, Edit, Explanation
from gate.model.records import Place
from gate.model.text import clip, counted, listing, printable, quote

MAX_EDITS_SHOWN = 6
MAX_EDIT_CHARS = 600


def render_causes(
    found: Explanation, as_prose: Callable[[str], str], as_diff: Callable[[str], str]
) -> str:
    blocks = (as_diff(text) if is_diff else as_prose(text) for text, is_diff in cause_blocks(found))
    return "\n\n".join(blocks)


def cause_blocks(found: Explanation) -> list[tuple[str, bool]]:
    """Each text, and whether it is a diff."""
    blocks = []
    for position, cause in enumerate(found.causes[:MAX_EDITS_SHOWN]):
        shown = cause.edits[:MAX_EDITS_SHOWN]
        what = f"{len(cause.edits)} edits that harm only together" if shown[1:] else "one edit"
        places = listing(list(dict.fromkeys(map(_place, shown))))
        opening = "Another cause" if position else "The cause"
        blocks += [
            (f"{opening} is {what}, of the {found.edits} made: {places}.", False),
            ("\n".join(map(_diff, shown)), True),
            (evidence_for(cause), False),
        ]
    if found.doubt:
        opening = "There may be another cause" if found.causes else "The cause cannot be told"
        blocks.append((f"{opening}: {quote(found.doubt, 400)}.", False))
    if found.trials:
        effort = f"{counted(found.trials, 'trial')} of {counted(found.cases, 'case')}"
        blocks.append((f"The search took {effort} that got worse.", False))
    return blocks


def evidence_for(cause: Cause) -> str:
    spared, harmed = (f"{c.passes} of {c.trials}" for c in (cause.without, cause.with_edits))
    if len(cause.edits) > 1:
        text = f"With all of them {harmed} fresh trials pass, and with one left out {spared}."
    else:
        text = f"With this edit alone {harmed} fresh trials pass, and without it {spared}."
    return text + (f" Undoing it restores {listing(cause.restored)}." if cause.restored else "")


def _place(edit: Edit) -> str:
    return str(Place(edit.file, edit.line)) if edit.file else f"target.{edit.key}"


def _diff(edit: Edit) -> str:
    label = "" if edit.line else f"{edit.key}: "
    lines = [
        f"{sign} {label}{line}"
        for sign, text in (("-", edit.old), ("+", edit.new))
        for line in printable(clip(text, MAX_EDIT_CHARS)).split("\n")
        if text
    ]
    return "\n".join(lines) or "  (white space only)"
