"""Applies a turn's checks to a reply."""

from collections.abc import Iterable

from msgspec import structs

from gate.model.check import Check, Exchange, nested, result_of
from gate.model.errors import GateError, Halt, Outage
from gate.model.sandbox import BrokenTest
from gate.model.scored import metrics_of, name_of
from gate.model.trials import WORST_FIRST, CheckResult
from gate.runner.thinking import names_wrapper

CUT_OFF = CheckResult(
    "fail", "was cut off by the token limit", feedback="It was cut off. Be brief."
)


async def grade(
    checks: Iterable[Check], exchange: Exchange, allow_truncated: bool
) -> tuple[CheckResult, ...]:
    if malformed := exchange.reply.malformed:
        return (CheckResult("fail", f"was malformed ({malformed})"),)
    if exchange.reply.cut_off and not allow_truncated:
        own = (check for check in checks if check.sees_cut_off)
        return tuple([await evaluate(check, exchange) for check in own]) or (CUT_OFF,)
    results: list[CheckResult] = []
    # A judge costs money, so it comes last, and only while the reply can still pass. A mean
    # needs the scores of failing replies too.
    for check in sorted(checks, key=lambda check: check.needs_judge):
        if not (check.needs_judge and overall(results).status == "fail") or metrics_of([check]):
            results.append(await evaluate(check, exchange))
    return tuple(results)


def _reads_tags(check: Check) -> bool:
    """A prompt may ask for `<reasoning>`. A check that names the tag has to see it, and so does a
    user's own class, which may parse it."""
    return names_wrapper(check.claim) or any(
        not type(each).__module__.startswith("gate.") for each in nested([check])
    )


def overall(results: Iterable[CheckResult]) -> CheckResult:
    """One failed check settles it, even if another could not be made."""
    ranked = sorted(results, key=lambda result: WORST_FIRST.index(result.status))
    if not ranked or ranked[0].status == "pass":
        return CheckResult("pass")
    worst = ranked[0].status
    return CheckResult(worst, "; ".join(each.reason for each in ranked if each.status == worst))


async def evaluate(check: Check, exchange: Exchange) -> CheckResult:
    try:
        if exchange.reply.tagged and _reads_tags(check):
            whole = structs.replace(exchange.reply, text=exchange.reply.tagged, tagged="")
            exchange = structs.replace(exchange, reply=whole)
        return await result_of(check, exchange)
    except (GateError, Halt):
        raise
    except BrokenTest as broken:
        return CheckResult("error", f"the suite is at fault: {broken}")
    except Outage as outage:
        return CheckResult("error", str(outage))
    except Exception as error:  # a user's own check can raise anything
        name = name_of(check)
        return CheckResult("error", f"the check {name} raised {type(error).__name__}: {error}")
