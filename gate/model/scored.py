"""Checks that give a score: a user's plain function, and any check with a `metric` or a `min`."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from fractions import Fraction
from numbers import Real
from typing import Any, TypeGuard

from msgspec import structs

from gate.model.check import Check, Exchange, Not, Wrapper, nested, result_of
from gate.model.metrics import TOLERANCE, Positions, figure
from gate.model.options import EntryPoint, Options
from gate.model.text import quote
from gate.model.trials import WORST_FIRST, CheckResult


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
    # `Not` cannot stand in for this: it would fail every float, since a float passes.
    negated: bool = False

    async def evaluate(self, exchange: Exchange) -> CheckResult:
        returned = self.function(exchange)
        value = await returned if isinstance(returned, Awaitable) else returned
        if isinstance(value, bool):
            return self.holds(value != self.negated, f"{quote(str(self.entry))} returned {value}")
        if _is_share(value):
            return CheckResult("pass", score=float(value))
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
        return f"{'not: ' * self.negated}passes {quote(str(self.entry))}"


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
    """What its author calls it."""
    if isinstance(check, Wrapper):
        return name_of(check.check)
    return str(check.entry) if isinstance(check, Function) else type(check).__name__


def metrics_of(checks: Iterable[Check]) -> dict[str, Positions]:
    """For each metric, which of the checks have it."""
    found: dict[str, Positions] = {}
    for position, check in enumerate(_flattened(checks)):
        if isinstance(check, Scored) and (name := check.scoring.metric):
            found[name] = (*found.get(name, ()), position)
    return found


def _flattened(values: Iterable[object]) -> Iterator[Check]:
    """The checks among these, each followed by those inside it."""
    for value in values:
        if isinstance(value, Check):
            yield value
            yield from _flattened(structs.astuple(unscored(value)))
        elif isinstance(value, tuple | list):
            yield from _flattened(value)


def _share(check: Check, result: CheckResult) -> float | None:
    """The result's score from 0 to 1, where more is better. None if it has no such score."""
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
