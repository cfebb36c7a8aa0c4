"""What a check is. Its fields are the options that users write."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from fractions import Fraction
from math import inf
from numbers import Real
from typing import Any, ClassVar, TypeGuard

from msgspec import structs

from gate.model.errors import GateError
from gate.model.messages import MessageDict
from gate.model.metrics import TOLERANCE, Positions, figure
from gate.model.options import EntryPoint, Options
from gate.model.records import Record
from gate.model.replies import Reply
from gate.model.sandbox import Sandbox
from gate.model.text import as_text, quote
from gate.model.trials import WORST_FIRST, CheckResult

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
    # For a check on the whole conversation: all that was said and called, in order.
    transcript: str = ""
    # For a function as a check: the `expected` that the case gives it.
    expected: Any = None

    @property
    def text(self) -> str:
        return self.reply.text

    def charge(self, cost_usd: float) -> None:
        """Adds what a check's own call to a model cost to the run's cost and budget."""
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
    # Whether its score is the share of several things that it found. `not-` then forbids each.
    finds_several: ClassVar[bool] = False
    # Raised when the way of grading changes, which makes the check's cases count as edited.
    revision: ClassVar[int] = 1

    def evaluate(self, exchange: Exchange) -> CheckResult | Awaitable[CheckResult]:
        raise NotImplementedError

    def flaw(self, messages: list[MessageDict]) -> str | None:
        """Returns why the check could never fail for these opening messages, if that is so."""
        return None

    def briefing(self, short: bool) -> list[str]:
        """Sections for the end of the request, which tell the model what it is held to."""
        return []

    def prepare(self, sandbox: Sandbox) -> None:
        """Raises ValueError if the check cannot work in this sandbox."""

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

    @property
    def expected_class(self) -> str:
        """The class that a classifier must name, for precision and recall."""
        return ""

    def holds(
        self, passed: bool, otherwise: str, score: float | None = None, *, at: int = 0
    ) -> CheckResult:
        """Returns a pass, or a failure for the reason `otherwise`. `at` is where in the reply it
        looked."""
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
        found_some = self.check.finds_several and result.status == "fail" and bool(result.score)
        extent = " in part" if found_some else ""
        why = f" ({result.reason})" if result.status == "pass" and result.reason else ""
        return self.holds(
            result.status == "fail" and not found_some,
            f"{self.check.claim}{extent}, which it must not{why}",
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
    """Yields the checks, and all those inside them."""
    for value in values:
        if isinstance(value, Check):
            yield value
            yield from nested(structs.astuple(value))
        elif isinstance(value, tuple | list):
            yield from nested(value)


# Checks that give a score: a user's plain function, and any check with a `metric` or a `min`.


class Scoring(Options):
    """Any check also takes these, unless it has a key of the same name itself."""

    metric: str = ""
    """Keep the check's score, from 0 to 1, under this name. Reports show its mean, and `metrics` in
    the config can gate it."""
    min: Fraction | None = None
    """Also fail a reply that scores lower than this. It needs a `metric` beside it, unless the
    check is a function of your own."""


class OneToFive(Check):
    """A check whose score is from 1 to 5."""


class Function(Check):
    """A user's plain function of the exchange."""

    entry: EntryPoint
    function: Callable[[Exchange], Any]
    # `Not` cannot stand in for this: it would fail every float that only gives a score.
    negated: bool = False
    # The lowest float that passes. With a `metric` or a `min`, those decide instead.
    least: float = 0
    expected: Any = None

    async def evaluate(self, exchange: Exchange) -> CheckResult:
        returned = self.function(structs.replace(exchange, expected=self.expected))
        value = await returned if isinstance(returned, Awaitable) else returned
        if isinstance(value, bool):
            return self.holds(value != self.negated, f"{quote(str(self.entry))} returned {value}")
        if _is_share(value):
            passed = (1 - value if self.negated else value) >= self.least
            reason = f"{quote(str(self.entry))} returned {figure(float(value))}"
            return self.holds(passed, reason, float(value))
        if not _is_result(value):
            cause = f"{quote(str(self.entry))} returned {quote(repr(value))}"
            return CheckResult(
                "error", f"{cause}, not a bool, a float from 0 to 1 or a CheckResult"
            )
        score = None if value.score is None else float(value.score)
        if self.negated and value.status != "error":
            reason = f"passes {quote(str(self.entry))}, which it must not"
            return self.holds(value.status == "fail", reason, score)
        return structs.replace(value, score=score)

    @property
    def claim(self) -> str:
        given = "" if self.expected is None else f" for {quote(as_text(self.expected))}"
        return f"{'not: ' if self.negated else ''}passes {quote(str(self.entry))}{given}"


class Scored(Wrapper):
    """A check with a `metric` or a `min`. Around it, so that no user's class gains a field."""

    scoring: Scoring

    async def evaluate(self, exchange: Exchange) -> CheckResult:
        result, least = await result_of(self.check, exchange), self.scoring.min
        if result.status == "error":
            return result
        if (score := _share(self.check, result)) is None:
            cause = f"the check {name_of(self)} gave the score {quote(repr(result.score))}"
            return CheckResult("error", f"{cause}, which is not from 0 to 1")
        if self.scoring.metric:
            exchange.scores.append((self.scoring.metric, score))
        if result.status == "pass" and least is not None and score < least - TOLERANCE:
            reason = f"scores {figure(score)} on {self._subject}, under {figure(least)}"
            return structs.replace(result, status="fail", reason=reason)
        return result

    @property
    def sees_cut_off(self) -> bool:  # type: ignore[override]
        return self.check.sees_cut_off

    @property
    def faulty(self) -> tuple[str, ...]:
        return self.check.faulty

    @property
    def expected_class(self) -> str:
        return self.check.expected_class

    @property
    def claim(self) -> str:
        if (least := self.scoring.min) is None:
            return self.check.claim
        return f"{self.check.claim}, with a score of {figure(least)} or more"

    @property
    def _subject(self) -> str:
        return quote(self.scoring.metric or name_of(self))


def unscored(check: Check) -> Check:
    return check.check if isinstance(check, Scored) else check


def has_users_code(checks: Iterable[Check]) -> bool:
    return any(
        isinstance(check, Function) or not type(check).__module__.startswith("gate.")
        for check in nested(checks)
    )


def name_of(check: Check) -> str:
    """Returns what its author calls it."""
    if isinstance(check, Wrapper):
        return name_of(check.check)
    return str(check.entry) if isinstance(check, Function) else type(check).__name__


def metrics_of(checks: Iterable[Check]) -> dict[str, Positions]:
    """Returns, for each metric, which of the checks have it."""
    found: dict[str, Positions] = {}
    for position, check in enumerate(_flattened(checks)):
        if isinstance(check, Scored) and (name := check.scoring.metric):
            found[name] = (*found.get(name, ()), position)
    return found


def _flattened(values: Iterable[object]) -> Iterator[Check]:
    """Yields the checks among these, each followed by those inside it."""
    for value in values:
        if isinstance(value, Check):
            yield value
            yield from _flattened(structs.astuple(unscored(value)))
        elif isinstance(value, tuple | list):
            yield from _flattened(value)


def _share(check: Check, result: CheckResult) -> float | None:
    """Returns the result's score from 0 to 1, where more is better. None if it has no such
    score."""
    if (score := result.score) is None:
        return float(result.status == "pass")
    negated = isinstance(check, Not) or (isinstance(check, Function) and check.negated)
    if isinstance(check.check if isinstance(check, Not) else check, OneToFive):
        score = (score - 1) / 4
    if not _is_share(score):
        return None
    return 1 - float(score) if negated else float(score)


def _is_share(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= 1


def _is_result(value: object) -> TypeGuard[CheckResult]:
    return (
        isinstance(value, CheckResult)
        and value.status in WORST_FIRST
        and (value.score is None or isinstance(value.score, Real))
    )
