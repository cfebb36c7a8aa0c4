"""One call to a target: stored replies, pacing, the timeout, retries, latency and cost."""

import asyncio
import logging
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic

from msgspec import structs

from gate.model.errors import Crash, Halt, Outage
from gate.model.replies import Reply, Request
from gate.model.target import Connection, Target
from gate.model.text import quote
from gate.output import holds_secret, redacted
from gate.runner.journal import ReplyStore
from gate.runner.meter import Meter
from gate.runner.pacing import MAX_WAIT_S, Call, Throttle
from gate.runner.prices import cost_of
from gate.runner.thinking import without_thinking

FIRST_BACKOFF_S = 0.5
MAX_BACKOFF_S = 8.0
# Being told to slow down is expected, so it uses up only this share of a retry.
THROTTLED_RETRY_SHARE = 0.5
_log = logging.getLogger(__name__)


@dataclass
class Caller:
    target: Target
    connection: Connection
    # Sets this target's stored replies apart from any other's.
    scope: str
    throttle: Throttle
    meter: Meter
    # Where the calls go, which decides what they cost.
    address: str = ""
    # The calls of an interrupted run, which are as good as new, and the cache, which is not.
    finished: ReplyStore | None = None
    cache: ReplyStore | None = None
    replies: int = 0
    trials: int = 0
    # A trial that is retried after an error keeps its replies: it is not paid or drawn twice.
    _answered: dict[tuple[str, int], dict[str, Reply]] = field(default_factory=dict)

    async def ask(
        self,
        request: Request,
        fresh: bool,
        usable: Callable[[Reply], bool] = lambda _: True,
        case: str = "",
    ) -> Reply:
        """`case` tells the versions of a case apart, which the target knows by one id."""
        key = request.key(self.scope)
        answered = self._answered.setdefault((case or request.case, request.trial), {})
        if reply := answered.get(key):
            return reply
        if not (self.finished and (reply := self.finished.get(key))):
            if self.cache and not fresh and (reply := self.cache.get(key)):
                return structs.replace(reply, cached=True)
            reply = await self._with_retries(request)
            if usable(reply) and not holds_secret(reply):
                for store in filter(None, (self.finished, self.cache)):
                    store.put(key, reply)
        self.count(reply)
        if usable(reply):
            answered[key] = reply
        return reply

    def forget(self, case: str, trial: int) -> None:
        """Lets go of the replies of a trial that will not be retried."""
        self._answered.pop((case, trial), None)

    def count(self, reply: Reply) -> None:
        self.replies += reply.steps
        self.meter.charge(reply)

    async def _with_retries(self, request: Request) -> Reply:
        retries = 0.0
        while True:
            try:
                return await self._once(request)
            except Outage as outage:
                if not (outage.retry and self._may_retry(outage, retries)):
                    raise
                backoff_s = min(MAX_BACKOFF_S, FIRST_BACKOFF_S * 2 ** min(retries, 30))
                jittered_s = backoff_s * random.uniform(0.5, 1)
                wait_s = jittered_s if outage.wait_s is None else outage.wait_s
                self._log_retry(request, outage, wait_s)
                retries += THROTTLED_RETRY_SHARE if outage.throttled else 1
                await asyncio.sleep(wait_s)

    def _may_retry(self, outage: Outage, retries: float) -> bool:
        if retries < self.target.retries:
            return True
        # A limit that names no wait is most often one for the minute, which is worth sitting out.
        is_vague = outage.throttled and outage.wait_s is None
        return is_vague and self.target.retries > 0 and self.throttle.may_clear

    def _log_retry(self, request: Request, outage: Outage, wait_s: float) -> None:
        case, cause = quote(request.case), quote(redacted(str(outage)), 300)
        _log.debug("case %s, trial %d: %s; retry in %.2f s", case, request.trial, cause, wait_s)

    async def _once(self, request: Request) -> Reply:
        call = await self.throttle.start()
        try:
            reply, wall_s = await self._sent(request, call)
        finally:
            self.throttle.end(call)
        reply = structs.replace(
            reply,
            latency_s=round(min(reply.latency_s or wall_s, wall_s), 4),
            cost_usd=cost_of(reply, self.target, self.address),
            billed=(),
            rate_limits=(),
        )
        return without_thinking(reply)

    async def _sent(self, request: Request, call: Call) -> tuple[Reply, float]:
        """The reply, and the seconds that it took as seen from here."""
        if self.connection.ready:
            await self.connection.ready()
        sent = request.with_bytes() if self.target.reads_attachments else request
        self.meter.reserve()
        started = monotonic()
        try:
            async with asyncio.timeout(self.target.timeout_s):
                reply = await self.connection.ask(sent)
        except TimeoutError:
            kind = Crash if self.connection.hang_is_crash else Outage
            raise kind(f"no reply within {self.target.timeout_s:g} s") from None
        except Outage as outage:
            self.meter.release()
            if (outage.wait_s or 0) > MAX_WAIT_S:
                wait = f"the provider asks for a wait of {outage.wait_s:,.0f} s"
                raise Halt(f"the quota is used up: {wait} ({outage})") from None
            if outage.throttled:
                self.throttle.refused(call, outage)
            raise
        self.throttle.answered(call, reply)
        return reply, monotonic() - started
