"""Runs the base beside the change, and knows what became of that."""

import logging

from gate.github.errors import GitHubError
from gate.model.errors import GateError, Halt
from gate.model.snapshots import ControlState
from gate.model.trials import Trial
from gate.pipeline.control import find_control
from gate.pipeline.differences import Differences
from gate.pipeline.session import Session
from gate.pipeline.setup import Setup
from gate.pipeline.versions import Version
from gate.runner.pool import Pool
from gate.verdict.plan import Plan

log = logging.getLogger(__name__)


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

    async def pool(self) -> Pool | None:
        if self.state == "unneeded":
            try:
                await self._open()
            except GateError as error:
                self._failure = error
            log.debug("The base as a control: %s. %s", self.state, self.obstacle)
        return self._pool

    async def _open(self) -> None:
        setup, project = self._setup, self._setup.project
        overrides = {} if setup.lineage else self._differences.base_overrides
        self.version = version = find_control(setup, overrides)
        target, own = version.target, project.config.target
        self.is_apart = self._differences.is_apart(target)
        self._same = own.self_contained and project.identity(target) == project.identity(own)
        if not self._same:
            # Code that crashes every time may only lack a file that is not committed.
            answered = self._plan.marks.before if target.self_contained else ()
            self._pool = await self._session.pool(version, answered_before=answered)
            self._pool.caller.finished = self._change.caller.finished

    @property
    def trials(self) -> dict[str, list[Trial]]:
        return {i: own for i, own in self._pool.trials.items() if own} if self._pool else {}

    @property
    def state(self) -> ControlState:
        if failure := self._failed():
            is_outage = isinstance(failure, Halt | GitHubError)
            return "down" if is_outage else "absent"
        if self._pool is None:
            return "same" if self._same else "unneeded"
        lost = (
            all(t.status == "error" and not t.crashed for t in own) for own in self.trials.values()
        )
        return "down" if any(lost) else "ran"

    @property
    def obstacle(self) -> str:
        failure = self._failed()
        errors = (t.reason for own in self.trials.values() for t in own if t.status == "error")
        return failure.cause if isinstance(failure, GateError) else str(failure or next(errors, ""))

    def _failed(self) -> GateError | Halt | None:
        return self._failure or (self._pool.failure if self._pool else None)
