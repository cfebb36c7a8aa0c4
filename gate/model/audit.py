"""Which sentences of a prompt the suite guards: the content of audit.json."""

from msgspec import Struct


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

    def count(self, guarded: bool | None) -> int:
        return sum(sentence.guarded is guarded for sentence in self.sentences)
