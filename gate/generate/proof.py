"""Runs drafts against the target and its variants, and says what each is worth."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from gate.audit.guards import RESPELLINGS, Proofs, Query, Tell
from gate.audit.sampler import VariantSampler
from gate.generate.author import Draft
from gate.generate.sources import HARMLESS_EDITS, Sources
from gate.model.cases import Case
from gate.model.trials import Status

Worth = Literal[
    "removed",  # it fails without its passage
    "falsified",  # it fails with its passage falsified
    "unproven",  # it passes steadily, and no version could be run that would show more
    "failing",
    "flaky",
    "idle",  # it passes whatever the passage says
    "unknown",
]
KEPT = ("removed", "falsified", "unproven")


class Tried(NamedTuple):
    draft: Draft
    case: Case
    worth: Worth
    # Today's first reply.
    reply: str


class Prover:
    def __init__(self, sources: Sources, sampler: VariantSampler) -> None:
        self._sources, self._sampler = sources, sampler
        self._spellings: Sequence[int] = () if sources.has_prompts else (0,)
        # The files for which a variant has been seen to make a difference.
        self._read: set[str] = set()

    async def tried(self, drafts: Sequence[tuple[Draft, Case]]) -> list[Tried]:
        cases = {case.id: case for _, case in drafts}
        replies: dict[str, str] = {}

        async def sample(batch: Sequence[Query], tell: Tell) -> None:
            def note(query: Query, status: Status, reply: str) -> None:
                if not (query.without or query.spelling or query.number):
                    replies[query.case] = reply
                tell(query, status, reply)

            await self._sampler.sample(cases, "Proving drafts", batch, note)

        respellings = RESPELLINGS + len(HARMLESS_EDITS)
        proofs = Proofs(dict.fromkeys(cases, ""), sample, self._spellings, respellings)
        leads = self._leads(drafts)
        await proofs.prove(leads)
        proven = {i: at for i, each in leads.items() for at in each if proofs.guards(i, at)}
        self._read.update(draft.point.passage.file for draft, case in drafts if case.id in proven)
        unprovable = {
            case.id: ()
            for draft, case in drafts
            if draft.stands_in_source and (not leads[case.id] or self._is_unread(draft))
        }
        await proofs.prove(unprovable)
        if len(proofs.spellings) > 1:
            self._spellings = proofs.spellings

        def worth(case: str) -> Worth:
            if (standing := proofs.standing(case)) != "steady":
                return standing
            if case in proven:
                return "falsified" if self._sources.sentences[proven[case]].instead else "removed"
            return "unproven" if case in unprovable else "idle"

        return [Tried(d, case, worth(case.id), replies.get(case.id, "")) for d, case in drafts]

    def _leads(self, drafts: Sequence[tuple[Draft, Case]]) -> Mapping[str, list[int]]:
        """Returns, for each case, the variants to try. Drafts of one point share theirs."""
        by_point: dict[object, list[int]] = {}
        for draft, _ in drafts:
            passage, key = draft.point.passage, (draft.point, draft.falsified)
            if key not in by_point and self._sources.can_vary(passage):
                # A secret that is gone cannot leak, and a tool that is gone cannot be called.
                is_moot = draft.point.kind == "misuse" or draft.grading.get("match") == "canary"
                removed = [] if is_moot and draft.falsified else [passage.position]
                by_point[key] = removed + self._sources.falsified(passage, draft.falsified)
        return {case.id: by_point.get((d.point, d.falsified), []) for d, case in drafts}

    def _is_unread(self, draft: Draft) -> bool:
        passage = draft.point.passage
        return self._sources.may_be_unread(passage) and passage.file not in self._read
