"""One call to a target: stored replies, pacing, the timeout, retries, latency and cost."""

import asyncio
import logging
import random
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from threading import Thread
from time import monotonic
from typing import TypeVar

from msgspec import structs

from gate.model.errors import Crash, Halt, Outage
from gate.model.policy import Budget
from gate.model.replies import Reply, Request, total
from gate.model.target import Connection, Target
from gate.model.text import quote
from gate.output import holds_secret, redacted
from gate.session.grading import without_thinking
from gate.session.journal import ReplyStore
from gate.session.pacing import MAX_WAIT_S, Call, Throttle
from gate.targets.prices import cost_of

FIRST_BACKOFF_S = 0.5
MAX_BACKOFF_S = 8.0
# Being told to slow down is expected, so it uses up only this share of a retry.
THROTTLED_RETRY_SHARE = 0.5
_log = logging.getLogger(__name__)

T = TypeVar("T")


class Meter:
    """What a run has spent on its target, its judge and its checks together."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._calls = 0
        self._known_cost_usd = 0.0
        self.tokens: int | None = 0
        self._all_known = True
        self._checks_spend = False

    @property
    def cost_usd(self) -> float | None:
        return self._known_cost_usd if self._all_known else None

    def reserve(self) -> None:
        if (calls := self._budget.calls) is not None and self._calls >= calls:
            raise Halt(f"the budget of {calls:,} calls is used up")
        self._require_funds()
        self._calls += 1

    def allow_checks(self) -> None:
        """Checks that spend must be stopped too, since a cached reply reserves nothing."""
        if self._checks_spend:
            self._require_funds()

    def _require_funds(self) -> None:
        cost_usd = self._budget.cost_usd
        if cost_usd is not None and not self._all_known:
            raise Halt("a reply's cost is unknown, so the budget for cost cannot be kept")
        if cost_usd is not None and self._known_cost_usd >= cost_usd:
            raise Halt(f"the budget of ${cost_usd:g} is used up")

    def release(self) -> None:
        self._calls -= 1

    def charge(self, reply: Reply) -> None:
        self._all_known &= reply.cost_usd is not None
        self._known_cost_usd += reply.cost_usd or 0
        self.tokens = total([self.tokens, reply.input_tokens, reply.output_tokens])

    def charge_checks(self, cost_usd: float) -> None:
        self._checks_spend |= cost_usd > 0
        self._known_cost_usd += cost_usd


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
        """Returns the target's reply, or a stored one. `case` tells the versions of a case apart,
        which the target knows by one id."""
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
        """Returns the reply, and the seconds that it took as seen from here."""
        # A later turn of a session has its worker already.
        if self.connection.ready and not (self.connection.end and request.starts):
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


# Runs a connection on an event loop of its own.
#
# A user's check may block the run's loop for seconds. An answer would wait unread behind it, and
# the wait would count as the answer's latency.


@asynccontextmanager
async def in_background(
    opening: AbstractAsyncContextManager[Connection],
) -> AsyncIterator[Connection]:
    stack = AsyncExitStack()
    inner = await _there(stack.enter_async_context(opening))
    answer_tool, ready, end = inner.answer_tool, inner.ready, inner.end
    try:
        yield Connection(
            lambda request: _there(inner.ask(request)),
            (lambda call: _there(answer_tool(call))) if answer_tool else None,
            inner.max_steps,
            (lambda: _there(ready())) if ready else None,
            inner.hang_is_crash,
            partial(_tell, end) if end else None,
        )
    finally:
        await _there(stack.aclose())


def _tell(end: Callable[[str], None], conversation: str) -> None:
    _loop().call_soon_threadsafe(end, conversation)


async def _there(work: Awaitable[T]) -> T:
    async def finish() -> T:
        return await work

    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(finish(), _loop()))


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="calls", daemon=True).start()
    return loop
