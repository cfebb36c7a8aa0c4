"""What `gate explain` found: which edits do the harm, and the evidence for that."""

from gate.model.counts import Counts
from gate.model.records import Record


class Edit(Record):
    """One part of a change: a sentence of a prompt, the model or a parameter."""

    key: str
    old: str = ""
    new: str = ""
    # Where the new text stands, or where the old one stood, in today's prompt file.
    file: str = ""
    line: int = 0


class Cause(Record):
    """The smallest set of edits that does harm. Several do it only together."""

    edits: tuple[Edit, ...]
    # Fresh trials of the most telling cases: the base with just these edits, and the base itself.
    with_edits: Counts
    without: Counts
    # The cases that pass again once this and the earlier causes are undone.
    restored: tuple[str, ...] = ()


class Explanation(Record):
    edits: int = 0
    # How many of the cases that got worse were looked at.
    cases: int = 0
    trials: int = 0
    causes: tuple[Cause, ...] = ()
    # Why there is no cause, or why there may be another.
    doubt: str = ""
