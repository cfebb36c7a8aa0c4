"""Applies a turn's checks to a reply."""

from collections.abc import Awaitable, Iterable

from gate.core.cases import Claim
from gate.core.errors import GateError, Halt, Outage
from gate.core.execution import BrokenTest
from gate.core.plugins import Exchange
from gate.core.records import WORST_FIRST, CheckResult

CUT_OFF = CheckResult(
    "fail", "was cut off by the token limit", feedback="It was cut off. Be brief."
)


async def grade(
    claims: Iterable[Claim], exchange: Exchange, allow_truncated: bool
) -> tuple[CheckResult, ...]:
    if exchange.reply.cut_off and not allow_truncated:
        own = (claim for claim in claims if claim.check.sees_cut_off and not claim.negated)
        return tuple([await _evaluate(claim, exchange) for claim in own]) or (CUT_OFF,)
    results: list[CheckResult] = []
    # A judge costs money, so it comes last, and only while the reply can still pass.
    for claim in sorted(claims, key=lambda claim: claim.check.needs_judge):
        if not (claim.check.needs_judge and overall(results).status == "fail"):
            results.append(await _evaluate(claim, exchange))
    return tuple(results)


def overall(results: Iterable[CheckResult]) -> CheckResult:
    """One failed check settles it, even if another could not be made."""
    ranked = sorted(results, key=lambda result: WORST_FIRST.index(result.status))
    if not ranked or ranked[0].status == "pass":
        return CheckResult("pass")
    worst = ranked[0].status
    return CheckResult(worst, "; ".join(each.reason for each in ranked if each.status == worst))


async def _evaluate(claim: Claim, exchange: Exchange) -> CheckResult:
    name = type(claim.check).__name__
    try:
        outcome = claim.check.evaluate(exchange)
        result = await outcome if isinstance(outcome, Awaitable) else outcome
    except (GateError, Halt):
        raise
    except BrokenTest as broken:
        return CheckResult("error", f"the suite is at fault: {broken}")
    except Outage as outage:
        return CheckResult("error", str(outage))
    except Exception as error:  # a user's own check can raise anything
        return CheckResult("error", f"the check {name} raised {type(error).__name__}: {error}")
    if not isinstance(result, CheckResult):
        raise GateError(
            name, "`evaluate` gave no CheckResult", "Return `self.holds(passed, reason)`"
        )
    return claim.judged(result)
