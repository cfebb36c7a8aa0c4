"""What `gate explain` found, for a terminal or for markdown."""

from collections.abc import Callable

from gate.model.explanation import Cause, Edit, Explanation, Fix
from gate.model.records import Place
from gate.model.text import clip, counted, listing, printable, quote

MAX_EDITS_SHOWN = 6
MAX_EDIT_CHARS = 600


def render_causes(
    found: Explanation,
    as_prose: Callable[[str], str],
    as_diff: Callable[[str], str],
    with_patch: bool = False,
) -> str:
    blocks = cause_blocks(found, with_patch)
    return "\n\n".join(as_diff(text) if is_diff else as_prose(text) for text, is_diff in blocks)


def cause_blocks(found: Explanation, with_patch: bool = False) -> list[tuple[str, bool]]:
    """Returns each text, and whether it is set as code. `with_patch` is for readers without the
    file."""
    blocks = [*finding_blocks(found, MAX_EDITS_SHOWN), *fix_blocks(found, with_patch)]
    if found.trials:
        effort = f"{counted(found.trials, 'trial')} of {counted(found.cases, 'case')}"
        blocks.append((f"The search took {effort} that got worse.", False))
    return blocks


def finding_blocks(found: Explanation, most: int) -> list[tuple[str, bool]]:
    blocks = []
    for position, cause in enumerate(found.causes[:most]):
        shown = cause.edits[:MAX_EDITS_SHOWN]
        how = "can only be undone together" if cause.tied else "harm only together"
        what = f"{len(cause.edits)} edits that {how}" if shown[1:] else "one edit"
        places = listing(list(dict.fromkeys(map(_place, shown))))
        opening = "Another cause" if position else "The cause"
        blocks += [
            (f"{opening} is {what}, of the {found.edits} made: {places}.", False),
            ("\n".join(map(_diff, shown)), True),
            (evidence_for(cause), False),
        ]
    if found.causes[most:]:
        blocks.append((f"And {counted(len(found.causes) - most, 'more cause')}.", False))
    if found.doubt:
        opening = "There may be another cause" if found.causes else "The cause cannot be told"
        blocks.append((f"{opening}: {quote(found.doubt, 400)}.", False))
    return blocks


def evidence_for(cause: Cause) -> str:
    spared, harmed = (f"{c.passes} of {c.trials}" for c in (cause.without, cause.with_edits))
    if cause.tied:
        text = f"With these edits {harmed} fresh trials pass, and without them {spared}."
    elif len(cause.edits) > 1:
        text = f"With all of them {harmed} fresh trials pass, and with one left out {spared}."
    else:
        edit = "this edit" if cause.beside else "this edit alone"
        text = f"With {edit} {harmed} fresh trials pass, and without it {spared}."
    if cause.beside:
        text += f" Both sides had {counted(cause.beside, 'related edit')}."
    return text + (f" Undoing it restores {listing(cause.restored)}." if cause.restored else "")


def fix_blocks(found: Explanation, with_patch: bool) -> list[tuple[str, bool]]:
    if not (fix := found.fix):
        return (
            [(f"No patch was written: {quote(found.no_fix, 400)}.", False)] if found.no_fix else []
        )
    proof = _proof(fix, f"the patch {quote(fix.file, 400)}")
    if with_patch:
        command = quote(fix.command, 400)
        return [(f"{proof} Apply it with {command}.", False), (printable(fix.diff), True)]
    return [(f"{proof} To apply it:", False), (printable(fix.command), True)]


def suggestion_text(name: str, fix: Fix, suggestions: int) -> str:
    what = "this change" if suggestions == 1 else f"all {suggestions} suggested changes"
    return f"This undoes the edit that made {quote(name, 60)} worse. {_proof(fix, what)}"


def _proof(fix: Fix, what: str) -> str:
    patched, today = (f"{c.passes} of {c.trials}" for c in (fix.with_patch, fix.today))
    cases = counted(fix.cases, "case")
    return f"With {what}, {patched} fresh trials of {cases} pass, against {today} without it."


def _place(edit: Edit) -> str:
    return str(Place(edit.file, edit.line)) if edit.file else f"{edit.section}.{edit.key}"


def _diff(edit: Edit) -> str:
    label = "" if edit.line or edit.file else f"{edit.key}: "
    lines = [
        f"{sign} {label}{line}"
        for sign, text in (("-", edit.old), ("+", edit.new))
        for line in printable(clip(text, MAX_EDIT_CHARS)).split("\n")
        if text
    ]
    return "\n".join(lines) or "  (white space only)"
