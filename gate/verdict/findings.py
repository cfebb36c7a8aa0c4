"""The rules that a measure is held to. Each gives a finding where it is broken."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from fractions import Fraction

from gate.model.counts import Counts, Pair, S
from gate.model.metrics import Scores
from gate.model.policy import Limits
from gate.model.result import Finding, Kind, Outcome
from gate.model.snapshots import Summary
from gate.verdict.evidence import Evidence
from gate.verdict.measure import Measure
from gate.verdict.plan import Plan
from gate.verdict.probes import confirming_trials, next_for_flip
from gate.verdict.statistics import broke, cases_lost, drop, is_lost, p_value_of_drop

# A dip that chance brings about somewhere in more than this share of runs is not worth a warning.
_QUIET_CHANCE = 0.5


# Of any measure


def gaps(measure: Measure[S]) -> Iterator[Finding]:
    """Yields what leaves too little measured to judge by."""
    if measure.too_many_errors:
        trials = sum(each.attempts for each in measure.samples.values())
        figures: dict[str, float] = {"errors": measure.errors, "trials": trials}
        yield Finding("errors", "inconclusive", figures=figures)
    elif unmeasured := tuple(i for i in measure.critical if not measure.samples[i].trials):
        yield Finding("errors", "inconclusive", rule="critical", cases=unmeasured)


def falls(measure: Measure[S]) -> Iterator[Finding]:
    """Yields what is wrong with the samples."""
    fall = _drop(measure)
    if fall:
        yield fall
    if not (fall and fall.outcome == "regression") and (creep := _creep(measure)):
        yield creep
    mean, floor = measure.mean, measure.floor
    if mean is not None and floor is not None and mean < floor:
        yield Finding("floor", "regression", figures={"now": float(mean), "floor": float(floor)})
    critical = {i: measure.series.mean([measure.samples[i]]) for i in measure.critical}
    if failed := [i for i, rate in critical.items() if rate is not None and rate < 1]:
        yield Finding("critical", "regression", cases=tuple(failed))


def drop_figures(measure: Measure[S]) -> dict[str, float]:
    """Returns the size of its drop, and the two ends."""
    before, fall = measure.baseline_mean or Fraction(0), measure.drop
    return {"drop": float(fall), "before": float(before), "now": float(before - fall)}


def _drop(measure: Measure[S]) -> Finding | None:
    if measure.drop <= measure.threshold:
        return None
    figures = drop_figures(measure)
    if measure.excuse and not measure.has_drifted:
        return Finding("churn", "suspect", figures=figures)
    if (measure.p_value or 0) <= measure.alpha:
        return Finding("drop", "regression", figures=figures)
    return (
        None
        if _is_noise(measure, measure.pairs, 1)
        else Finding("drop", "suspect", figures=figures)
    )


def _creep(measure: Measure[S]) -> Finding | None:
    if not (peak := measure.peak) or measure.creep + measure.excused_creep <= measure.threshold:
        return None
    series, pairs = measure.series, measure.peak_pairs
    best = series.total(pair.before for pair in pairs.values()) / len(pairs)
    figures = {"drop": float(series.drop(pairs.values())), "best": float(best)}
    if measure.creep <= measure.threshold:
        is_news = measure.adds_to_creep and not measure.excuse
        return Finding("churn", "suspect", rule="creep", figures=figures) if is_news else None
    # Whichever earlier level had been the best would have been tested, so they share the alpha.
    if (
        measure.chance(pairs, measure.changed or not peak.same_target) * peak.rivals
        <= measure.alpha
    ):
        return Finding("creep", "regression", figures=figures)
    return (
        None
        if _is_noise(measure, pairs, peak.rivals)
        else Finding("creep", "suspect", figures=figures)
    )


def _is_noise(measure: Measure[S], pairs: Mapping[str, Pair[S]], looks: int) -> bool:
    """Whether an unproven dip is what sampling alone does in most runs."""
    return measure.series.p_value(pairs.values()) * measure.rivals * looks > _QUIET_CHANCE


# Of a category


def broken_limits(limits: Limits, summary: Summary) -> Iterator[Finding]:
    """Yields the limits that are broken or cannot be checked. Each rule is named after its key."""
    if (least := limits.min_score) is not None:
        if summary.score is None:
            yield Finding("limit", "inconclusive", rule="min_score")
        elif summary.score.points < least:
            figures = {"now": summary.score.points, "limit": least}
            yield Finding("limit", "regression", rule="min_score", figures=figures)
    for key, now in (
        ("max_p95_latency_s", summary.p95_latency),
        ("max_mean_tokens", summary.per_trial(summary.tokens)),
        ("max_mean_cost_usd", summary.per_trial(summary.cost_usd)),
    ):
        if (most := getattr(limits, key)) is None:
            continue
        if now is None:
            yield Finding("limit", "inconclusive", rule=key)
        elif now > most:
            yield Finding("limit", "regression", rule=key, figures={"now": now, "limit": most})


def broken_cases(plan: Plan, measure: Measure[Counts]) -> Iterator[Finding]:
    """Yields the cases that always passed and now always fail. Under `fail_on: [broken]`."""
    if not plan.fails_on("broken"):
        return
    pairs = measure.own_pairs if plan.forgives_drift else measure.pairs
    if ids := [i for i, pair in pairs.items() if pair.before.clean and not pair.now.passes]:
        yield Finding("broken", "regression", cases=tuple(sorted(ids)))


def unrepaired(
    plan: Plan, evidence: Evidence, category: str, measure: Measure[Counts]
) -> Pair[Counts] | None:
    """Returns how many trials needed no repair to end as they did, in the baseline and now."""
    then = plan.baseline.latest.results.get(category) if plan.baseline else None
    pairs = measure.pairs
    if not (evidence.repaired and pairs and then and then.trials and then.pass_rate is not None):
        return None
    first_tries = then.pass_rate if then.first_try_pass_rate is None else then.first_try_pass_rate
    repaired_then = round((then.pass_rate - first_tries) * then.trials)
    trials = sum(pair.now.trials for pair in pairs.values())
    repaired = sum(evidence.repaired.get(i, 0) for i in pairs)
    return Pair(Counts(then.trials - repaired_then, then.trials), Counts(trials - repaired, trials))


def hidden_by_repairs(measure: Measure[Counts], pair: Pair[Counts] | None) -> Iterator[Finding]:
    """Yields a finding if more trials pass only after a repair. `pair` is what `unrepaired`
    gives."""
    if pair and drop([pair]) > measure.threshold and p_value_of_drop([pair]) <= measure.alpha:
        before, now = (float(1 - Fraction(side.passes, side.trials)) for side in pair)
        yield Finding("repairs", "suspect", figures={"before": before, "now": now})


def losses(plan: Plan, category: str, measure: Measure[Counts]) -> Iterator[Finding]:
    """Yields the cases that the suite no longer has as they were, where that alone blocks."""
    lost = plan.baseline.lost_critical if plan.baseline and plan.scope == "suite" else {}
    gone = sorted(lost.get(category, ()))
    if critical := list(filter(plan.policy.is_critical, gone)):
        yield _lost("critical", critical)
    if tests := [i for i in gone if i not in critical]:
        yield _lost("tests", tests)
    if edited := [i for i in measure.critical if i in plan.edited_critical]:
        yield _lost("edited_critical", edited)
    unexamined = plan.unexamined.get(category, [])
    if len(unexamined) > measure.threshold * len(measure.samples):
        # On a laptop, a first baseline and its next few edits are often not committed yet.
        blocks = plan.judges_change or not set(plan.marks.former_ids.values()) >= set(unexamined)
        yield _lost("unexamined", unexamined, "regression" if blocks else "suspect")


def _lost(rule: str, cases: Iterable[str] = (), outcome: Outcome = "regression") -> Finding:
    return Finding("vanished", outcome, rule=rule, cases=tuple(cases))


# Of a gated metric


def metric_losses(plan: Plan, name: str, measure: Measure[Scores]) -> Iterator[Finding]:
    """Yields the cases that the metric no longer covers: taking it off is no way round it."""
    metric = plan.metrics[name]
    if not metric.cases:
        yield _lost("metric")
    elif lost := [i for i in metric.lost if i in plan.suite and not plan.is_quarantined(i)]:
        yield _lost("metric_of_cases", lost)
    elif metric.replaced:
        yield _lost("all_cases")
    elif measure.mean is None and not measure.too_many_errors:
        yield Finding("errors", "inconclusive", rule="no_cases")


# Losses that no gain elsewhere makes up for: a leak, a crash, an answer that was taken out of the
# prompt, and a new answer that the target does not give.


def harms(plan: Plan, evidence: Evidence, measure: Measure[Counts]) -> Iterator[Finding]:
    pairs = measure.own_pairs if plan.forgives_drift else measure.pairs
    if leaks := [i for i in _leaking(evidence, measure) if _is_new(evidence, measure, i, pairs[i])]:
        yield Finding("leak", "regression", cases=tuple(leaks))
    marks: dict[Kind, Collection[str]] = {
        "crash": evidence.crashed,
        "answer": evidence.removed_answers,
    }
    for kind, marked in marks.items():
        if lost := {i: pair for i, pair in pairs.items() if i in marked and _is_harmed(pair)}:
            is_proven = not measure.can_test or p_value_of_drop(lost.values()) <= measure.alpha
            blocks = is_proven and cases_lost(lost.values()) > measure.threshold * len(pairs)
            yield Finding(kind, "regression" if blocks else "suspect", cases=tuple(lost))
    if unmet := _unmet_answers(plan, measure):
        yield Finding("answer", "regression", rule="new", cases=tuple(unmet))


def confirming_harms(plan: Plan, evidence: Evidence, measure: Measure[Counts]) -> dict[str, int]:
    """Returns the trials that such cases should have: until they recover, or it is proven."""
    several, most = confirming_trials(plan.policy), plan.policy.confirm_trials
    lost = {i: p for i, p in measure.pairs.items() if i in measure.inexcusable and is_lost(p)}
    could_block = cases_lost(lost.values()) > measure.threshold * len(measure.pairs)
    enough = most if could_block and p_value_of_drop(lost.values()) > measure.alpha else several
    wanted = {
        i: several if pair.now.attempts < several else enough for i, pair in lost.items()
    } | dict.fromkeys(_leaking(evidence, measure), several)
    for case_id in _unmet_answers(plan, measure):
        wanted[case_id] = next_for_flip(measure.samples[case_id].attempts, most)
    return wanted


def _is_harmed(pair: Pair[Counts]) -> bool:
    return is_lost(pair) and broke(pair)


def _leaking(evidence: Evidence, measure: Measure[Counts]) -> list[str]:
    return [i for i in measure.pairs if i in evidence.leaks]


def _is_new(evidence: Evidence, measure: Measure[Counts], case_id: str, pair: Pair[Counts]) -> bool:
    """Whether a case that leaks now did not before. The history cannot say why a case failed, so
    for one that did, it takes a base that provably leaks less."""
    if (pair.before.clean and measure.pairs[case_id].before.clean) or broke(pair):
        return True
    if case_id not in measure.on_base and measure.stand_ins.get(case_id) != "base":
        return False
    base, now = evidence.on_base[case_id].trials, evidence.counts[case_id].trials
    kept_then = Counts(base - evidence.base_leaks.get(case_id, 0), base)
    return broke(Pair(kept_then, Counts(now - evidence.leaks[case_id], now)))


def _unmet_answers(plan: Plan, measure: Measure[Counts]) -> list[str]:
    """Returns the cases that mostly fail their new answer, unless they did no better on the old
    one."""
    unmet = []
    for case_id in plan.new_answers:
        if measure.stand_ins.get(case_id) == "new_answer":
            old, now = plan.marks.before_edit.get(case_id, Counts()), measure.samples[case_id]
            if not now.mostly_passes and (not old.trials or is_lost(Pair(old, now))):
                unmet.append(case_id)
    return unmet
