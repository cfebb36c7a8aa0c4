"""Spares a judge the replies on which another opinion would add nothing."""

import asyncio
from collections.abc import Callable, Mapping
from weakref import WeakValueDictionary

from gate.model.replies import Reply, Request
from gate.model.text import digest
from gate.model.trials import Status
from gate.runner.caller import Caller

_PASSES_TO_SETTLE = 2


class Judgements:
    """A reply that passed twice passes again, as long as the judge has never wavered in this run.

    A failure is always judged afresh. It can block a build, and one bad draw that was counted ten
    times would look like proof.
    """

    def __init__(self, judge: Caller) -> None:
        self._judge = judge
        # By the digest of a case and what the judge was asked.
        self._passes: dict[str, list[Reply]] = {}
        self._failures: set[str] = set()
        self._has_wavered = False
        self._turns: WeakValueDictionary[tuple[str, int], asyncio.Lock] = WeakValueDictionary()

    async def ask(
        self,
        request: Request,
        fresh: bool,
        usable: Callable[[Reply], bool],
        drawn: dict[str, Reply],
    ) -> Reply:
        """A fresh answer goes into `drawn`, for `note`."""
        subject = digest([request.case, request.digested])
        passes = self._passes.get(subject, [])
        if len(passes) >= _PASSES_TO_SETTLE and not self._has_wavered:
            return passes[-1]
        # Where the base and the change gave the same reply, the second gets the first one's answer.
        async with self._turns.setdefault((subject, request.trial), asyncio.Lock()):
            reply = await self._judge.ask(request, fresh, usable)
        if not reply.cached and usable(reply):
            drawn[subject] = reply
        return reply

    def note(self, drawn: Mapping[str, Reply], status: Status) -> None:
        """How the reply did that these answers were about."""
        for subject, reply in drawn.items():
            passes = self._passes.get(subject, [])
            if status == "fail":
                self._failures.add(subject)
            elif status == "pass" and all(reply is not each for each in passes):
                self._passes[subject] = [*passes, reply]
            self._has_wavered |= subject in self._failures and subject in self._passes
