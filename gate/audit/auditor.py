"""Takes sentences out of the prompt, to see which of them no case would miss."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec import structs

from gate.audit.files import AUDIT
from gate.audit.guards import GuardSearch, Query, Tell, expected_trials
from gate.audit.sampler import VariantSampler
from gate.audit.variants import Variants, plain, sentence_texts
from gate.model.cases import Case
from gate.model.errors import GateError
from gate.model.explanation import Audit, AuditedSentence
from gate.model.messages import readable
from gate.model.snapshots import Run
from gate.model.text import as_text, counted, digest
from gate.project.checkouts.base import base_target
from gate.project.checkouts.checkout import CommitCheckout, NoPatch, check_out
from gate.project.files.paths import shown
from gate.project.setup import Setup
from gate.session.pool import Progress
from gate.session.run_folder import write_record
from gate.session.session import Session
from gate.targets.replay import Replay
from gate.verdict.decide import Verdict
from gate.verdict.plan import Plan

MAX_SENTENCES = 1000
# A long history has the odd failure of any case.
_STEADY_RATE = 0.9


@dataclass(frozen=True)
class AuditPlan:
    variants: Variants
    # The positions of the sentences to report on.
    positions: Sequence[int]
    # The cases to try, and those that the history shows to be flaky or fragile.
    cases: Mapping[str, Case]
    unsteady: Sequence[str]
    base: str

    @property
    def subject(self) -> str:
        return counted(len(self.positions), "new sentence" if self.base else "sentence")

    @property
    def trials(self) -> int:
        return expected_trials(len(self.positions), len(self.cases))


def plan_audit(setup: Setup, plan: Plan) -> AuditPlan:
    project, target = setup.project, setup.project.config.target
    variants, place = Variants(project), shown(project.file)
    if not variants.sentences:
        remedy = "Name it, as in `system_prompt: prompt.md` or `system_prompt: prompts.py:SYSTEM`"
        raise GateError(place, "the target names no prompt with a sentence in it", remedy)
    if isinstance(target, Replay):
        remedy = "Use a live model: `target: {type: openai, model: NAME}`"
        raise GateError(place, "recorded replies cannot show what a sentence does", remedy)
    start = start_of_change(setup)
    measured = plan.baseline.latest.fingerprint if plan.baseline else ""
    old_target = start and base_target(start, project, measured)
    old = sentence_texts(old_target) if old_target else set()
    positions = [at for at, each in enumerate(variants.sentences) if plain(each.text) not in old]
    if len(positions) > MAX_SENTENCES:
        cause = f"the prompt has more than {MAX_SENTENCES:,} sentences to audit"
        raise GateError(place, cause, "Audit a change to it, with `--base`")
    unsteady = _known_unsteady(plan, project.fingerprint)
    cases = [case for case in project.cases if not setup.policy.is_quarantined(case.id)]
    project.scripts(cases)
    steady = {case.id: case for case in cases if case.id not in unsteady}
    base = ref.name if (ref := setup.repository.base()) else ""
    return AuditPlan(variants, positions, steady, [c.id for c in cases if c.id in unsteady], base)


class Auditor:
    """`audit` holds what is known so far, in case a signal or the budget ends the search."""

    def __init__(
        self, setup: Setup, plan: AuditPlan, session: Session, sampler: VariantSampler
    ) -> None:
        self._project, self._plan = setup.project, plan
        self._session, self._sampler, self._before = session, sampler, session.usage
        self._obstacle, self._started = "", round(time.time(), 3)
        self._commit = (head.commit or "") if (head := setup.repository.head()) else ""
        sentences = plan.variants.sentences
        self._tested = {at: sentences[at].text for at in plan.positions if self._can_remove(at)}
        cases = {case.id: words_of(case) for case in plan.cases.values()}
        self.search = GuardSearch(self._tested, cases, self._sample)

    async def run(self) -> None:
        if self._tested:
            self._obstacle = await self._session.supervised(self.search.run()) or self._obstacle

    @property
    def audit(self) -> Audit:
        before, now = self._before, self._session.usage
        audit = Audit(
            calls=now.calls + now.judge_calls - before.calls - before.judge_calls,
            cost_usd=now.cost_usd and now.cost_usd - (before.cost_usd or 0),
            sentences=tuple(map(self._marked, self._plan.positions)),
            base=self._plan.base,
            unsteady=(*self._plan.unsteady, *self.search.unsteady),
            fingerprint=self._project.fingerprint,
            suite=digest(self._project.suite),
            timestamp=self._started,
            commit=self._commit,
        )
        error = self._sampler.last_error
        if not self.search.any_passed:
            error = "no case passes with the whole prompt" + (f", and {error}" if error else "")
        obstacle = (self._obstacle or error) if audit.count(None) else ""
        return structs.replace(audit, obstacle=obstacle)

    def _marked(self, position: int) -> AuditedSentence:
        sentence = self._plan.variants.sentences[position]
        marked = partial(AuditedSentence, sentence.place.file, sentence.place.line, sentence.text)
        if position not in self._tested:
            return marked()
        return marked(self.search.is_guarded(position), tuple(self.search.guards_of(position)))

    def _can_remove(self, position: int) -> bool:
        try:
            self._plan.variants.files([position], 0)
        except NoPatch as obstacle:
            self._obstacle = str(obstacle)
            return False
        return True

    async def _sample(self, batch: Sequence[Query], tell: Tell) -> None:
        found = sum(bool(self.search.guards_of(position)) for position in self._tested)
        purpose = f"Auditing, with {found} of {len(self._tested)} found guarded"
        await self._sampler.sample(self._plan.cases, purpose, batch, tell)


async def audit_change(
    setup: Setup, plan: Plan, run: Run, verdict: Verdict, session: Session, progress: Progress
) -> Audit | None:
    """Audits the change's new sentences after the check of a change, from what is left of its
    budget. Nothing here can fail it."""
    if plan.mode != "check" or run.halted or verdict.outcome == "inconclusive":
        return None
    try:
        if not (setup.base or setup.repository.base()):
            return None
        planned = plan_audit(setup, plan)
        known = {
            i: trials[0]
            for i, trials in run.trials.items()
            if trials and trials[0].status != "error"
        }
        sampler = VariantSampler(setup, planned.variants, session, progress, known=known)
        auditor = Auditor(setup, planned, session, sampler)
        if planned.positions:
            progress.begin(f"Expected for the audit of {planned.subject}", planned.trials)
        await auditor.run()
        write_record(setup.options.out / AUDIT, audit := auditor.audit)
        return audit
    except (GateError, OSError) as error:
        cause = error.cause if isinstance(error, GateError) else str(error)
        return Audit(obstacle=cause)


def words_of(case: Case) -> str:
    inputs = [
        text
        for turn in case.turns
        for text in (
            [turn.input]
            if isinstance(turn.input, str)
            else [readable(message.get("content") or "") for message in turn.input]
        )
    ]
    inputs += [case.user.goal] if case.user else []
    claims = [check.claim for check in case.checks]
    return " ".join([case.id, case.category, *inputs, *map(as_text, case.vars.values()), *claims])


def start_of_change(setup: Setup) -> CommitCheckout | None:
    """Returns the base as it was when the change set out from it."""
    repository = setup.repository
    if (base := repository.base()) is None:
        return None
    return check_out(repository.fork_point(base), setup.project.workspace, repository.scratch)


def _known_unsteady(plan: Plan, fingerprint: str) -> set[str]:
    """Returns the cases that the history shows to be flaky or fragile. Only from a baseline of this
    very prompt: a new sentence may be what steadies a case."""
    if not (plan.baseline and (counts := plan.baseline.pooled_with(fingerprint))):
        return set()
    flaky = {i for i, each in counts.items() if 0 < each.passes < _STEADY_RATE * each.trials}
    return flaky.union(*(each.flipped for each in plan.baseline.earlier.against_baseline))
