"""Runs the trials that an audit asks for, each on its own variant of the prompt."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from functools import cached_property

from gate.audit.guards import Query, Sentences, Tell
from gate.audit.variants import Variants
from gate.model.cases import Case
from gate.model.errors import GateError, Halt
from gate.model.target import Target
from gate.model.text import digest, quote
from gate.model.trials import Status, Trial
from gate.project.checkouts.checkout import Files, NoPatch
from gate.project.checkouts.sources import sources_digest
from gate.project.checkouts.versions import Copies, Version
from gate.project.fingerprints import fingerprint
from gate.project.prompts import scripts_for
from gate.project.setup import Setup
from gate.session.caller import Caller
from gate.session.journal import ReplyStore
from gate.session.pool import OUTAGES_IN_A_ROW, Progress, side_by_side
from gate.session.session import Session

# Copies of the workspace at a time, each with processes of its own.
_MAX_COPIES = 3


class VariantSampler:
    """`known` are trials of the whole prompt that need not be paid for again. `crash_is_miss` says
    whether a variant that crashes has missed its sentence."""

    def __init__(
        self,
        setup: Setup,
        variants: Variants,
        session: Session,
        progress: Progress,
        store: ReplyStore | None = None,
        known: Mapping[str, Trial] | None = None,
        crash_is_miss: bool = True,
    ) -> None:
        self._setup, self._project, self._variants = setup, setup.project, variants
        self._session, self._progress, self._store = session, progress, store
        self._known, self._copies = known or {}, Copies(setup)
        self._crash_is_miss = crash_is_miss
        self._shared: Caller | None = None
        self._errors_in_a_row = 0
        # Of the last trial that met an error or crashed, with its case.
        self.last_error = ""

    async def sample(
        self, cases: Mapping[str, Case], purpose: str, batch: Sequence[Query], tell: Tell
    ) -> None:
        by_variant: dict[tuple[Sentences, int], list[Query]] = defaultdict(list)
        for query in batch:
            if _is_first(query) and (trial := self._known.get(query.case)):
                tell(query, trial.status, _reply_of(trial))
            else:
                by_variant[query.without, query.spelling].append(query)
        if not by_variant:
            return
        self._progress.begin(purpose, sum(map(len, by_variant.values())))
        concurrency = self._project.config.concurrency
        if any(map(self._is_shared, by_variant)):
            self._shared = self._shared or await self._open(self._project.config.target)
        if not all(map(self._is_shared, by_variant)):
            concurrency = min(concurrency, _MAX_COPIES)
        await side_by_side(
            by_variant.values(), lambda queries: self._run(queries, cases, tell), concurrency
        )

    def _is_shared(self, variant: tuple[Sentences, int]) -> bool:
        """Whether today's target can serve the variant, so that none need be started for it."""
        return not any(variant) or self._variants.differs_only_in_messages(variant[0])

    async def _open(
        self, target: Target, files: Files | None = None, stack: AsyncExitStack | None = None
    ) -> Caller:
        version = Version(target, self._project.workspace, "variant", files)
        version = self._copies.lay_out(version, stack or self._session.stack)
        caller = await self._session.connect(version, stack)
        # Requests hold the rendered prompt, and an agent may read the template or a document.
        contents = {name: file and file.content for name, file in (files or {}).items()}
        caller.scope = digest([self._scope, fingerprint(target), contents])
        caller.finished = self._store
        return caller

    async def _run(self, queries: list[Query], cases: Mapping[str, Case], tell: Tell) -> None:
        """Runs the queries and tells their results. The queries are all of one variant."""
        variant = queries[0].without, queries[0].spelling
        target = self._variants.target(*variant)
        try:
            files = self._variants.files(*variant)
            scripts = scripts_for([cases[query.case] for query in queries], target)
        except (NoPatch, GateError) as obstacle:
            self.last_error = obstacle.cause if isinstance(obstacle, GateError) else str(obstacle)
            for query in queries:
                tell(query, "error", "")
            return
        async with AsyncExitStack() as stack:
            shared = self._is_shared(variant) and self._shared
            caller = shared or await self._open(target, files or None, stack)
            source = self._session.suite_source(caller, scripts)

            async def run_one(query: Query) -> None:
                trial = await source.trial(cases[query.case], query.number, fresh=True)
                self._progress.advance(trial)
                tell(query, self._status(query, trial), _reply_of(trial))

            await side_by_side(queries, run_one, self._project.config.concurrency)

    def _status(self, query: Query, trial: Trial) -> Status:
        """Returns the status that the trial counts as. A crash is how an agent may miss a sentence,
        and how a case may fail from the start. But one that crashes where it used to pass may be
        down."""
        if trial.status == "error":
            reason = quote(trial.reason, 300)
            self.last_error = f"case {quote(query.case)} met an error, {reason}"
        is_failure = trial.crashed and (query.without or _is_first(query))
        status = "fail" if is_failure else trial.status
        if trial.crashed and query.without and not self._crash_is_miss:
            status = "pass"
        self._errors_in_a_row = self._errors_in_a_row + 1 if status == "error" else 0
        if self._errors_in_a_row >= OUTAGES_IN_A_ROW:
            raise Halt(f"{OUTAGES_IN_A_ROW} trials in a row failed, and {self.last_error}")
        return status

    @cached_property
    def _scope(self) -> list[str]:
        """What its saved replies belong to. As `Project.identity`, but the audit's own output is no
        source, wherever it lies."""
        project, target = self._project, self._project.config.target
        others = [*project.own_files, self._setup.options.out]
        code = "" if target.self_contained else sources_digest(project.workspace, others)
        return [project.fingerprint, target.address(project.env), code]


def _is_first(query: Query) -> bool:
    return not (query.without or query.spelling or query.number)


def _reply_of(trial: Trial) -> str:
    return " ".join(reply.text for reply in trial.replies)
