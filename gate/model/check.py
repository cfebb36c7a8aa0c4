"""What a check is. Its fields are the options that users write."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from math import inf
from typing import ClassVar

from msgspec import structs

from gate.model.errors import GateError
from gate.model.messages import MessageDict
from gate.model.options import Options
from gate.model.records import Record
from gate.model.replies import Reply
from gate.model.sandbox import Sandbox
from gate.model.trials import CheckResult

# The second argument tells a usable judgement from one that must not be cached.
AskJudge = Callable[[list[MessageDict], Callable[[Reply], bool]], Awaitable[Reply]]


class Exchange(Record):
    """What a check gets to see: the conversation so far and the reply to it."""

    messages: list[MessageDict]
    reply: Reply
    judge: AskJudge | None = None
    sandbox: Sandbox | None = None
    # Checks with a `metric` add their scores here, however deep inside another they are.
    scores: list[tuple[str, float]] = []
    # What was said on the way to the reply, for the checks that cover steps.
    asides: tuple[str, ...] = ()
    costs_usd: list[float] = []
    # The case's own right reply, on its last turn.
    reference: str | None = None

    @property
    def text(self) -> str:
        return self.reply.text

    def charge(self, cost_usd: float) -> None:
        """Add what a check's own call to a model cost to the run's cost and budget."""
        if not 0 <= cost_usd < inf:
            raise ValueError(f"{cost_usd} is no cost. Give `charge` dollars, from 0 up")
        self.costs_usd.append(float(cost_usd))


class Check(Options):
    """A test of a reply. Subclass it, list the options as fields and write `evaluate`."""

    # What stored digests call a built-in check, whatever its class is called.
    digest_name: ClassVar[str]
    needs_judge: ClassVar[bool] = False
    # How often it asks the judge about one reply, for the estimate of a run's cost.
    judge_calls: ClassVar[int] = 0
    # Whether it gives a result of its own for a reply that the token limit cut off.
    sees_cut_off: ClassVar[bool] = False
    # Whether it forbids something, so that what is said beside a tool call must pass it too.
    covers_steps: ClassVar[bool] = False
    # Whether it looks for a text anywhere in the reply, so that with `not-` it forbids that text.
    finds_text: ClassVar[bool] = False
    # Raised when the way of grading changes, which makes the check's cases count as edited.
    revision: ClassVar[int] = 1

    def evaluate(self, exchange: Exchange) -> CheckResult | Awaitable[CheckResult]:
        raise NotImplementedError

    def flaw(self, messages: list[MessageDict]) -> str | None:
        """Why the check could never fail for these opening messages, if that is so."""
        return None

    def briefing(self, short: bool) -> list[str]:
        """Sections for the end of the request, which tell the model what it is held to."""
        return []

    def prepare(self, sandbox: Sandbox) -> None:
        """Raise ValueError if the check cannot work in this sandbox."""

    @property
    def needs_sandbox(self) -> bool:
        return False

    @property
    def parts(self) -> tuple[str, ...]:
        """The names of the parts that its results have."""
        return ()

    @property
    def faulty(self) -> tuple[str, ...]:
        """Replies that it must fail, whatever the case lists."""
        return ()

    @property
    def claim(self) -> str:
        """What a passing reply does, for reports."""
        options = (f"{name}={getattr(self, name)!r}" for name in self.__struct_fields__)
        return f"{type(self).__name__}({', '.join(options)})"

    @property
    def tools(self) -> tuple[str, ...]:
        """The tools that it speaks of, which the target must have."""
        return ()

    def holds(
        self, passed: bool, otherwise: str, score: float | None = None, *, at: int = 0
    ) -> CheckResult:
        """A pass, or a failure for the reason `otherwise`. `at` is where in the reply it looked."""
        return CheckResult("pass" if passed else "fail", "" if passed else otherwise, score, at=at)


class Wrapper(Check):
    """A check around another, whose needs and names it takes over."""

    check: Check

    def flaw(self, messages: list[MessageDict]) -> str | None:
        return self.check.flaw(messages)

    def briefing(self, short: bool) -> list[str]:
        return self.check.briefing(short)

    def prepare(self, sandbox: Sandbox) -> None:
        self.check.prepare(sandbox)

    @property
    def needs_judge(self) -> bool:  # type: ignore[override]
        return self.check.needs_judge

    @property
    def needs_sandbox(self) -> bool:
        return self.check.needs_sandbox

    @property
    def parts(self) -> tuple[str, ...]:
        return self.check.parts

    @property
    def tools(self) -> tuple[str, ...]:
        return self.check.tools


class Not(Wrapper):
    """A check that is written with `not-` before its name."""

    async def evaluate(self, exchange: Exchange) -> CheckResult:
        result = await result_of(self.check, exchange)
        if result.status == "error":
            return result
        return self.holds(
            result.status == "fail",
            f"{self.check.claim}, which it must not",
            result.score,
            at=result.at,
        )

    @property
    def covers_steps(self) -> bool:  # type: ignore[override]
        return self.check.finds_text

    @property
    def claim(self) -> str:
        return f"not: {self.check.claim}"


async def result_of(check: Check, exchange: Exchange) -> CheckResult:
    result = await _evaluated(check, exchange)
    for text in exchange.asides if check.covers_steps and result.status == "pass" else ():
        aside = structs.replace(exchange, reply=Reply(text), asides=())
        if (found := await _evaluated(check, aside)).status != "pass":
            return structs.replace(found, reason=f"before its reply: {found.reason}", at=0)
    return result


async def _evaluated(check: Check, exchange: Exchange) -> CheckResult:
    """Whether its `evaluate` is async or not."""
    returned = check.evaluate(exchange)
    result = await returned if isinstance(returned, Awaitable) else returned
    if not isinstance(result, CheckResult):
        raise GateError(
            type(check).__name__,
            "`evaluate` gave no CheckResult",
            "Return `self.holds(passed, reason)`",
        )
    return result


def nested(values: Iterable[object]) -> Iterator[Check]:
    """The checks, and all those inside them."""
    for value in values:
        if isinstance(value, Check):
            yield value
            yield from nested(structs.astuple(value))
        elif isinstance(value, tuple | list):
            yield from nested(value)
