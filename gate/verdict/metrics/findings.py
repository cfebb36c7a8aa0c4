"""The rules that a metric is held to, and whose fault it is when one is broken."""

from collections.abc import Iterator
from statistics import fmean

from gate.model.metrics import TOLERANCE, figure
from gate.model.result import Finding
from gate.model.text import counted, listing
from gate.verdict.drift import BASE_FELL_ALPHA, Blame
from gate.verdict.metrics.evidence import MetricEvidence
from gate.verdict.metrics.statistics import ScorePair, mean_drop, p_value_of_sampling
from gate.verdict.plan import Plan


def losses(plan: Plan, own: MetricEvidence) -> Iterator[Finding]:
    """Taking the metric off its checks is no way round it."""
    if not own.metric.cases:
        yield Finding("vanished", "regression", "is gated, but no check has it any more")
    elif lost := [i for i in own.metric.lost if i in plan.suite and not plan.is_quarantined(i)]:
        yield Finding("vanished", "regression", f"was taken off a check of {listing(lost)}")
    elif own.metric.replaced:
        yield Finding("vanished", "regression", "has none of its baseline's cases left")


def gaps(own: MetricEvidence) -> Iterator[Finding]:
    """What leaves too little measured to judge by."""
    if own.too_many_errors():
        errors = sum(each.errors for each in own.scores.values())
        attempts = errors + sum(each.trials for each in own.scores.values())
        text = f"had errors in {errors} of {counted(attempts, 'trial')}"
        yield Finding("errors", "inconclusive", text)
    elif own.metric.cases and own.mean() is None:
        yield Finding("errors", "inconclusive", "was measured on no case that gates")


def falls(own: MetricEvidence) -> Iterator[Finding]:
    """What is wrong with the mean."""
    drop = _drop(own)
    if drop:
        yield drop
    if not (drop and drop.outcome == "regression") and (creep := _creep(own)):
        yield creep
    if own.under_floor():
        text = f"is at {figure(own.mean() or 0)}, under its floor of {figure(own.floor or 0)}"
        yield Finding("floor", "regression", text)


def p_value_of_drop(own: MetricEvidence) -> float | None:
    """Of a drop that is over `max_drop`. The plain rule tests nothing."""
    if not (own.policy.confirm and own.exceeds(own.drop())):
        return None
    with_base = own.p_value(own.pairs_with_base(), own.changed) if own.worse_than_base() else 1
    return min(with_base, own.p_value(own.pairs.values(), own.changed))


def _drop(own: MetricEvidence) -> Finding | None:
    if not own.exceeds(drop := own.drop()):
        return None
    before = fmean([pair.before.mean for pair in own.pairs.values()])
    now = fmean([pair.now.mean for pair in own.pairs.values()])
    proven = (p_value_of_drop(own) or 0) <= own.alpha
    text = f"dropped {figure(drop)}, from {figure(before)} to {figure(now)}"
    return Finding("drop", "regression" if proven else "suspect", text)


def _creep(own: MetricEvidence) -> Finding | None:
    if not ((peak := own.metric.peak) and own.exceeds(own.creep())):
        return None
    pairs = own.peak_pairs()
    # Whichever earlier level had been the best would have been tested, so they share the alpha.
    proven = own.p_value(pairs, own.changed or not peak.same_target) * peak.rivals <= own.alpha
    best = fmean([pair.before.mean for pair in pairs])
    text = f"has slipped {figure(mean_drop(pairs))} in small steps from its best, {figure(best)}"
    return Finding("creep", "regression" if proven else "suspect", text)


def blame(own: MetricEvidence) -> Blame:
    """`both` is a base that fell too, and a change that is still worse, though not provably."""
    if not own.control or own.worse_than_base():
        return "change"
    base_pairs = [ScorePair(own.pairs[i].before, base) for i, base in own.control.items()]
    lost_by_change = sum(pair.drop for pair in own.pairs.values())
    shared = TOLERANCE < lost_by_change / 2 <= sum(pair.drop for pair in base_pairs) + TOLERANCE
    # Scores that never vary make the least shift provable, so it must also be what tips the scale.
    tipped = not own.exceeds(mean_drop(own.pairs_with_base()))
    if shared:
        return "drift" if tipped else "both"
    fell = own.exceeds(own.drop()) and p_value_of_sampling(base_pairs) <= BASE_FELL_ALPHA
    return "both" if fell and tipped else "change"
