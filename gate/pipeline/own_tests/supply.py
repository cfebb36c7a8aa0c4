"""Gets fresh attempts at the tests of one checkout, with as few runs of the tool as will do."""

import logging
from collections import defaultdict, deque
from collections.abc import Collection, Mapping, Sequence

from gate.model.text import counted
from gate.runner.caller import Caller
from gate.targets.own_tests.tool import EvalTool, NoResults
from gate.tool_reports.results import Attempt

log = logging.getLogger(__name__)


class ToolRuns:
    """Attempts that a run makes unasked are kept, and later handed out in the order they came."""

    def __init__(
        self,
        tool: EvalTool,
        caller: Caller,
        tests: Mapping[str, Attempt],
        former_ids: Mapping[str, str],
    ) -> None:
        """`tests` are today's, which this checkout may know under their `former_ids`."""
        self.tool, self.caller, self._tests, self._former_ids = tool, caller, tests, former_ids
        self._kept: defaultdict[str, deque[Attempt]] = defaultdict(deque)
        self._size = 0
        self.may_rerun = True
        # The tests that `rerun` did not give when it was asked to, and why if it gave none.
        self.out_of_reach: set[str] = set()
        self.rerun_failure = ""

    @property
    def unknown(self) -> list[str]:
        """The tests that have run here, but are none of today's."""
        ran = (i for i, kept in self._kept.items() if any(a.status != "skip" for a in kept))
        return [i for i in ran if i not in self._tests]

    async def take(self, ids: Collection[str]) -> dict[str, Attempt | None]:
        """One attempt at each test. None for one that the tool did not report."""
        if wanted := self._lacking(ids):
            await self._rerun(wanted)
            if self._lacking(wanted):
                await self.run_all()
        return {i: kept.popleft() if (kept := self._kept_for(i)) else None for i in ids}

    async def run_all(self) -> list[Attempt]:
        attempts = await self._run((), self._size or len(self._tests) or 1)
        self._size = sum(each.status != "skip" for each in attempts)
        for each in attempts:
            self._kept[each.id].append(each)
        return attempts

    async def _rerun(self, ids: list[str]) -> None:
        chosen = [self._tests[i] for i in ids]
        is_partial = len(ids) < len(self._tests)
        by_name = not any(i in self.out_of_reach or i in self._former_ids for i in ids)
        if not (self.may_rerun and is_partial and by_name and self.tool.can_choose(chosen)):
            return
        try:
            attempts = await self._run(chosen, len(ids))
        except NoResults as failure:
            self.may_rerun, self.rerun_failure = False, failure.cause
            return
        # Some runners list the tests that were not chosen as skipped.
        for each in attempts:
            if each.status != "skip":
                self._kept[each.id].append(each)
        self.out_of_reach.update(self._lacking(ids))

    async def _run(self, chosen: Sequence[Attempt], expected: int) -> list[Attempt]:
        """Each run of a test counts as a call."""
        meter = self.caller.meter
        for _ in range(expected):
            meter.reserve()
        log.debug("Running %s", counted(len(chosen), "test") if chosen else "all the tests")
        try:
            attempts = await self.tool.run(chosen)
        finally:
            for _ in range(expected):
                meter.release()
        for each in attempts:
            if each.status in ("pass", "fail"):
                meter.reserve()
                self.caller.count(each.reply)
                self.caller.trials += 1
        return attempts

    def _lacking(self, ids: Collection[str]) -> list[str]:
        return [i for i in ids if not self._kept_for(i)]

    def _kept_for(self, case_id: str) -> deque[Attempt]:
        former = self._former_ids.get(case_id, case_id)
        return self._kept[former if former in self._kept else case_id]
