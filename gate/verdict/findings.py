"""The rules that a category is held to. Each gives a finding where it is broken."""

from collections.abc import Iterator
from fractions import Fraction

from gate.model.counts import added_up, pass_rate
from gate.model.policy import Limits
from gate.model.result import Finding
from gate.model.snapshots import ControlState, Summary
from gate.model.text import counted, listing, percent, points
from gate.verdict.categories import CategoryEvidence
from gate.verdict.plan import Plan
from gate.verdict.statistics import drop, p_value_of_drop


def gaps(evidence: CategoryEvidence) -> Iterator[Finding]:
    """What leaves too little measured to judge by."""
    if evidence.too_many_errors:
        total = added_up(evidence.counts.values())
        text = f"had errors in {total.errors} of {counted(total.attempts, 'trial')}"
        yield Finding("errors", "inconclusive", text)
    elif unmeasured := [i for i in evidence.critical if not evidence.counts[i].trials]:
        yield Finding("errors", "inconclusive", f"has no result for critical {listing(unmeasured)}")


def falls(evidence: CategoryEvidence) -> Iterator[Finding]:
    """What is wrong with the pass rates."""
    fall = _drop(evidence)
    if fall:
        yield fall
    if not (fall and fall.outcome == "regression") and (creep := _creep(evidence)):
        yield creep
    if evidence.under_floor:
        rate, floor = evidence.rate or 0, evidence.limits.floor or 0
        text = f"is at {percent(rate)}, under its floor of {percent(floor)}"
        yield Finding("floor", "regression", text)
    counts = evidence.counts
    if failed := [i for i in evidence.critical if counts[i].passes < counts[i].trials]:
        yield Finding("critical", "regression", f"failed critical {listing(failed)}")


def _drop(evidence: CategoryEvidence) -> Finding | None:
    before, fall = evidence.baseline_rate, evidence.drop
    if before is None or fall is None or fall <= evidence.threshold or evidence.excuse:
        return None
    proven = (evidence.p_value or 0) <= evidence.alpha
    text = f"dropped {points(fall)}, from {percent(before)} to {percent(before - fall)}"
    return Finding("drop", "regression" if proven else "suspect", text)


def _creep(evidence: CategoryEvidence) -> Finding | None:
    if not evidence.peak or evidence.creep <= evidence.threshold:
        return None
    pairs = evidence.peak_pairs
    # Whichever earlier level had been the best would have been tested, so they share the alpha.
    proven = p_value_of_drop(pairs) * evidence.peak.rivals <= evidence.alpha
    best = pass_rate(pair.before for pair in pairs) or 0
    text = f"has slipped {points(drop(pairs))} in small steps from its best, {percent(best)}"
    return Finding("creep", "regression" if proven else "suspect", text)


def broken_limits(limits: Limits, summary: Summary) -> Iterator[Finding]:
    if limits.min_score is not None and summary.score is None:
        text = "has a `min_score`, but none of the scorecard's measures"
        yield Finding("limit", "inconclusive", text)
    elif limits.min_score is not None and summary.score and summary.score.points < limits.min_score:
        text = f"scores {summary.score.points:.4g}, under {limits.min_score:g}"
        yield Finding("limit", "regression", text)
    for name, measured, most in (
        ("p95 latency in seconds", summary.p95_latency, limits.max_p95_latency_s),
        ("mean token count", summary.per_trial(summary.tokens), limits.max_mean_tokens),
        ("mean cost in USD", summary.per_trial(summary.cost_usd), limits.max_mean_cost_usd),
    ):
        if most is not None and measured is None:
            yield Finding("limit", "inconclusive", f"has a limit on its {name}, which is unknown")
        elif most is not None and measured is not None and measured > most:
            yield Finding("limit", "regression", f"has a {name} of {measured:.4g}, over {most:g}")


def broken_cases(
    plan: Plan, evidence: CategoryEvidence, control: ControlState
) -> Iterator[Finding]:
    """Under `fail_on: [broken]`. One that the base fails too has drifted."""
    if not plan.fails_on("broken") or (plan.forgives_drift and control == "same"):
        return
    pairs = evidence.pairs_with_base if plan.forgives_drift else evidence.pairs.values()
    if ids := [
        i
        for i, pair in zip(evidence.pairs, pairs, strict=True)
        if pair.before.clean and not pair.now.passes
    ]:
        verb = "fail" if ids[1:] else "fails"
        text = f"has {counted(len(ids), 'case')} that always passed and now always {verb}"
        yield Finding("broken", "regression", f"{text}: {listing(sorted(ids))}")


def hidden_by_repairs(evidence: CategoryEvidence) -> Iterator[Finding]:
    pair = evidence.unrepaired
    if pair and drop([pair]) > evidence.threshold and p_value_of_drop([pair]) <= evidence.alpha:
        then, now = (percent(1 - Fraction(side.passes, side.trials)) for side in pair)
        text = (
            f"fails more first tries: {now} of its trials pass only after a repair, up from {then}"
        )
        yield Finding("repairs", "suspect", text)


def losses(plan: Plan, category: str, evidence: CategoryEvidence) -> Iterator[Finding]:
    """The critical cases that the suite no longer has as they were."""
    lost = plan.baseline.lost_critical if plan.baseline and plan.scope == "suite" else {}
    gone = sorted(lost.get(category, ()))
    if critical := list(filter(plan.policy.is_critical, gone)):
        yield Finding("vanished", "regression", f"has lost critical {listing(critical)}")
    if tests := [i for i in gone if i not in critical]:
        yield Finding("vanished", "regression", f"no longer runs {listing(tests)}")
    if edited := [i for i in evidence.critical if i in plan.edited_critical]:
        yield Finding("vanished", "regression", f"has an edit to critical {listing(edited)}")
