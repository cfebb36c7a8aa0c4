"""Runs the base beside the change, and its probes, and knows what became of that."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec import structs

from gate.model.counts import Counts
from gate.model.errors import GateError, GitHubError, Halt
from gate.model.options import Prompt
from gate.model.snapshots import BaseState
from gate.model.target import Target
from gate.model.text import counted
from gate.model.trials import COMPARED_CHARS, Trial, abridged
from gate.project.checkouts.base import find_base
from gate.project.checkouts.differences import Differences
from gate.project.checkouts.versions import Version
from gate.project.fingerprints import fingerprint
from gate.project.prompts import respellings
from gate.project.setup import Setup
from gate.session import run_folder
from gate.session.pool import Pool
from gate.session.session import Session
from gate.verdict.plan import Plan
from gate.verdict.reruns import PROBES

log = logging.getLogger(__name__)
_KEPT_TRIALS = 3


class Base:
    """The base, which is checked out and started only once a trial of it is wanted."""

    def __init__(
        self, setup: Setup, differences: Differences, plan: Plan, session: Session, change: Pool
    ) -> None:
        self._setup, self._plan, self._session, self._change = setup, plan, session, change
        self._pool: Pool | None = None
        self._differences = differences
        self._same = False
        self.is_apart = False
        self.version: Version | None = None
        self._failure: GateError | Halt | None = None
        # A few trials of each case, with more of their replies than a pool keeps.
        self.replies: dict[str, list[Trial]] = {}

    async def pool(self) -> Pool | None:
        if self.state == "unneeded":
            try:
                await self._open()
            except GateError as error:
                self._failure = error
            log.debug("The base: %s. %s", self.state, self.obstacle)
        return self._pool

    async def _open(self) -> None:
        setup, project = self._setup, self._setup.project
        overrides = {} if setup.lineage else self._differences.base_overrides
        self.version = version = find_base(setup, overrides)
        target, todays = version.target, project.config.target
        self.is_apart = self._differences.is_apart(target)
        self._same = todays.self_contained and project.identity(target) == project.identity(todays)
        if not self._same:
            # Code that crashes every time may only lack a file that is not committed.
            answered = self._plan.marks.before if target.self_contained else ()
            self._pool = await self._session.pool(version, answered_before=answered, log=self._keep)
            self._pool.caller.finished = self._change.caller.finished

    def _keep(self, trial: Trial) -> None:
        kept = self.replies.setdefault(trial.case, [])
        if sum(each.status == trial.status for each in kept) < _KEPT_TRIALS:
            kept.append(abridged(trial, COMPARED_CHARS))

    @property
    def trials(self) -> dict[str, list[Trial]]:
        return (
            {i: trials for i, trials in self._pool.trials.items() if trials} if self._pool else {}
        )

    @property
    def state(self) -> BaseState:
        if failure := self._failed():
            is_outage = isinstance(failure, Halt | GitHubError)
            return "down" if is_outage else "absent"
        if self._pool is None:
            return "same" if self._same else "unneeded"
        lost = (
            all(t.status == "error" and not t.crashed for t in trials)
            for trials in self.trials.values()
        )
        return "down" if any(lost) else "ran"

    @property
    def obstacle(self) -> str:
        failure = self._failed()
        errors = (
            t.reason for trials in self.trials.values() for t in trials if t.status == "error"
        )
        return failure.cause if isinstance(failure, GateError) else str(failure or next(errors, ""))

    def _failed(self) -> GateError | Halt | None:
        return self._failure or (self._pool.failure if self._pool else None)


# Runs the base with its prompt respelt, and keeps the replies so that they are paid for once.


class Probes:
    """The base with its prompt respelt. Their replies are cached, and so paid for once."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._pools: list[Pool] | None = None

    @property
    def counts(self) -> list[dict[str, Counts]] | None:
        if self._pools is None:
            return None
        return [
            {i: each for i, each in pool.counts().items() if each.attempts} for pool in self._pools
        ]

    async def run(self, base: Version, wanted: Sequence[Mapping[str, int]]) -> None:
        if self._pools is None:
            self._pools = await self._open(base)
        for pool, trials in list(zip(self._pools, wanted, strict=False)):
            try:
                await pool.fill(trials, "Probing", fresh=False)
            except (GateError, Halt) as error:
                # The drop is proven already, so without this probe it simply stands.
                log.debug("A probe is void: %s", str(error))
                self._pools.remove(pool)

    async def _open(self, base: Version) -> list[Pool]:
        targets = _respelt(base.target)[:PROBES]
        log.debug("Probing with %s of the base's prompt", counted(len(targets), "respelling"))
        pools = []
        for target in targets:
            with suppress(GateError):  # recordings, for one, answer only the prompt that they had
                pools.append(await self._session.pool(Version(target, base.checkout, "probe")))
        if pools:
            run_folder.claim(folder := self._session.project.file.parent / ".gate" / "cache")
            store = self._session.store(folder / f"{fingerprint(base.target)}-probes.jsonl")
            for pool in pools:
                pool.caller.cache = store
        return pools


def _respelt(target: Target) -> list[Target]:
    """Returns the target with its prompt in other spellings. The system prompt, or else the one
    that wraps the input."""
    name = "system_prompt" if target.system_prompt else "prompt"
    prompt: Prompt | None = getattr(target, name)
    prompts = [Prompt(text, key=prompt.key) for text in respellings(prompt.text)] if prompt else []
    return [structs.replace(target, **{name: each}) for each in prompts]
