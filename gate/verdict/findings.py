"""The rules that a measure is held to. Each gives a finding where it is broken."""

from collections.abc import Iterator, Mapping
from fractions import Fraction

from gate.model.counts import Counts, Pair, S
from gate.model.metrics import Scores
from gate.model.policy import Limits
from gate.model.result import Finding
from gate.model.snapshots import Summary
from gate.model.text import counted, listing, percent
from gate.verdict.evidence import Evidence
from gate.verdict.measure import Measure
from gate.verdict.plan import Plan
from gate.verdict.statistics import drop, p_value_of_drop

# A dip that chance brings about somewhere in more than this share of runs is not worth a warning.
_QUIET_CHANCE = 0.5

# Of any measure


def gaps(measure: Measure[S]) -> Iterator[Finding]:
    """Yields what leaves too little measured to judge by."""
    if measure.too_many_errors:
        trials = counted(sum(each.attempts for each in measure.samples.values()), "trial")
        yield Finding("errors", "inconclusive", f"had errors in {measure.errors} of {trials}")
    elif unmeasured := [i for i in measure.critical if not measure.samples[i].trials]:
        yield Finding("errors", "inconclusive", f"has no result for critical {listing(unmeasured)}")


def falls(measure: Measure[S]) -> Iterator[Finding]:
    """Yields what is wrong with the samples."""
    fall, level = _drop(measure), measure.series.level
    if fall:
        yield fall
    if not (fall and fall.outcome == "regression") and (creep := _creep(measure)):
        yield creep
    mean, floor = measure.mean, measure.floor
    if mean is not None and floor is not None and mean < floor:
        yield Finding(
            "floor", "regression", f"is at {level(mean)}, under its floor of {level(floor)}"
        )
    critical = {i: measure.series.mean([measure.samples[i]]) for i in measure.critical}
    if failed := [i for i, rate in critical.items() if rate is not None and rate < 1]:
        yield Finding("critical", "regression", f"failed critical {listing(failed)}")


def span(measure: Measure[S]) -> str:
    """Words the two ends of its drop."""
    before, level = measure.baseline_mean or Fraction(0), measure.series.level
    return f"from {level(before)} to {level(before - measure.drop)}"


def _drop(measure: Measure[S]) -> Finding | None:
    if measure.drop <= measure.threshold:
        return None
    text = f"dropped {measure.series.amount(measure.drop)}, {span(measure)}"
    if measure.excuse and not measure.has_drifted:
        return Finding("churn", "suspect", text)
    if (measure.p_value or 0) <= measure.alpha:
        return Finding("drop", "regression", text)
    return None if _is_noise(measure, measure.pairs, 1) else Finding("drop", "suspect", text)


def _creep(measure: Measure[S]) -> Finding | None:
    if not (peak := measure.peak) or measure.creep + measure.excused_creep <= measure.threshold:
        return None
    series, pairs = measure.series, measure.peak_pairs
    best = series.level(series.total(pair.before for pair in pairs.values()) / len(pairs))
    fall = series.amount(series.drop(pairs.values()))
    text = f"has slipped {fall} in small steps from its best, {best}"
    if measure.creep <= measure.threshold:
        return (
            Finding("churn", "suspect", text)
            if measure.adds_to_creep and not measure.excuse
            else None
        )
    # Whichever earlier level had been the best would have been tested, so they share the alpha.
    if (
        measure.chance(pairs, measure.changed or not peak.same_target) * peak.rivals
        <= measure.alpha
    ):
        return Finding("creep", "regression", text)
    return None if _is_noise(measure, pairs, peak.rivals) else Finding("creep", "suspect", text)


def _is_noise(measure: Measure[S], pairs: Mapping[str, Pair[S]], looks: int) -> bool:
    """Whether an unproven dip is what sampling alone does in most runs."""
    return measure.series.p_value(pairs.values()) * measure.rivals * looks > _QUIET_CHANCE


# Of a category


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


def broken_cases(plan: Plan, measure: Measure[Counts]) -> Iterator[Finding]:
    """Under `fail_on: [broken]`."""
    if not plan.fails_on("broken"):
        return
    pairs = measure.own_pairs if plan.forgives_drift else measure.pairs
    if ids := [i for i, pair in pairs.items() if pair.before.clean and not pair.now.passes]:
        verb = "fail" if ids[1:] else "fails"
        text = f"has {counted(len(ids), 'case')} that always passed and now always {verb}"
        yield Finding("broken", "regression", f"{text}: {listing(sorted(ids))}")


def unrepaired(
    plan: Plan, evidence: Evidence, category: str, measure: Measure[Counts]
) -> Pair[Counts] | None:
    """Returns how many trials needed no repair to end as they did, in the baseline and now."""
    then, pairs = (
        plan.baseline.latest.results.get(category) if plan.baseline else None,
        measure.pairs,
    )
    if not (evidence.repaired and pairs and then and then.trials and then.pass_rate is not None):
        return None
    first_tries = then.pass_rate if then.first_try_pass_rate is None else then.first_try_pass_rate
    repaired_then = round((then.pass_rate - first_tries) * then.trials)
    trials = sum(pair.now.trials for pair in pairs.values())
    repaired = sum(evidence.repaired.get(i, 0) for i in pairs)
    return Pair(Counts(then.trials - repaired_then, then.trials), Counts(trials - repaired, trials))


def hidden_by_repairs(measure: Measure[Counts], pair: Pair[Counts] | None) -> Iterator[Finding]:
    """`pair` is what `unrepaired` gives."""
    if pair and drop([pair]) > measure.threshold and p_value_of_drop([pair]) <= measure.alpha:
        then, now = (percent(1 - Fraction(side.passes, side.trials)) for side in pair)
        text = (
            f"fails more first tries: {now} of its trials pass only after a repair, up from {then}"
        )
        yield Finding("repairs", "suspect", text)


def losses(plan: Plan, category: str, measure: Measure[Counts]) -> Iterator[Finding]:
    """Yields the cases that the suite no longer has as they were, where that alone blocks."""
    lost = plan.baseline.lost_critical if plan.baseline and plan.scope == "suite" else {}
    gone = sorted(lost.get(category, ()))
    if critical := list(filter(plan.policy.is_critical, gone)):
        yield Finding("vanished", "regression", f"has lost critical {listing(critical)}")
    if tests := [i for i in gone if i not in critical]:
        yield Finding("vanished", "regression", f"no longer runs {listing(tests)}")
    if edited := [i for i in measure.critical if i in plan.edited_critical]:
        yield Finding("vanished", "regression", f"has an edit to critical {listing(edited)}")
    unexamined = plan.unexamined.get(category, [])
    if len(unexamined) > measure.threshold * len(measure.samples):
        # On a laptop, a first baseline and its next few edits are often not committed yet.
        blocks = plan.judges_change or not set(plan.marks.former_ids.values()) >= set(unexamined)
        text = f"changes along with the target, and cannot be run as it was: {listing(unexamined)}"
        yield Finding("vanished", "regression" if blocks else "suspect", text)


# Of a gated metric


def metric_losses(plan: Plan, name: str, measure: Measure[Scores]) -> Iterator[Finding]:
    """Yields the cases that the metric no longer covers: taking it off is no way round it."""
    metric = plan.metrics[name]
    if not metric.cases:
        yield Finding("vanished", "regression", "is gated, but no check has it any more")
    elif lost := [i for i in metric.lost if i in plan.suite and not plan.is_quarantined(i)]:
        yield Finding("vanished", "regression", f"was taken off a check of {listing(lost)}")
    elif metric.replaced:
        yield Finding("vanished", "regression", "has none of its baseline's cases left")
    elif measure.mean is None and not measure.too_many_errors:
        yield Finding("errors", "inconclusive", "was measured on no case that gates")
