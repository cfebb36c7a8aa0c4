"""What `gate explain` and `gate audit` found: the harmful edits, and the guarded sentences."""

from msgspec import Struct

from gate.model.counts import Counts
from gate.model.records import Record


class Edit(Record):
    """One part of a change: a sentence of a prompt, a setting, or lines of a source file."""

    key: str
    old: str = ""
    new: str = ""
    # Where the new text stands, or where the old one stood, in today's file.
    # The edit of a whole file has no line.
    file: str = ""
    line: int = 0
    # The key of the config under which a setting stands.
    section: str = "target"


class Cause(Record):
    """The smallest set of edits that does harm. Several do it only together."""

    edits: tuple[Edit, ...]
    # Fresh trials of the most telling cases: the base with just these edits, and the base itself.
    with_edits: Counts
    without: Counts
    # The cases that pass again once this and the earlier causes are undone.
    restored: tuple[str, ...] = ()
    # Whether the edits cannot be undone apart, as opposed to harming only together.
    tied: bool = False
    # How many other edits were in the trials on both sides, because these are tied to them.
    beside: int = 0


class Fix(Record):
    """A patch that was written, and its proof."""

    file: str
    command: str
    # For reading: it may be clipped.
    diff: str
    # The cases that were tried, their fresh trials with the patch, and their trials in the check.
    cases: int
    with_patch: Counts
    today: Counts


class Explanation(Record):
    edits: int = 0
    # How many of the cases that got worse were looked at.
    cases: int = 0
    trials: int = 0
    causes: tuple[Cause, ...] = ()
    # Why there is no cause, or why there may be another.
    doubt: str = ""
    fix: Fix | None = None
    # Why there is no patch, though there is a cause.
    no_fix: str = ""


class AuditedSentence(Struct, frozen=True):
    file: str
    # 0 for a prompt that stands in no file.
    line: int
    text: str
    # None if it could not be tested.
    guarded: bool | None = None
    # The cases that were proven to fail without it. Others may too.
    cases: tuple[str, ...] = ()


class Audit(Struct, frozen=True, kw_only=True):
    # The target's and the judge's, with those that a resumed audit took over.
    calls: int = 0
    cost_usd: float | None = None
    sentences: tuple[AuditedSentence, ...] = ()
    # The base, if only the sentences that it lacks were audited.
    base: str = ""
    # The cases that were seen to fail or flip with the whole prompt, and so guard nothing.
    unsteady: tuple[str, ...] = ()
    # Why sentences were left untested.
    obstacle: str = ""
    # Digests of the target and of the suite.
    fingerprint: str = ""
    suite: str = ""
    timestamp: float = 0.0
    commit: str = ""

    def count(self, guarded: bool | None) -> int:
        return sum(sentence.guarded is guarded for sentence in self.sentences)
