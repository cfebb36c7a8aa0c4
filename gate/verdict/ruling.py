"""From the findings on one measure to its status, which depends on whose fault a fall is."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Generic, Literal, NamedTuple

from gate.model.counts import Counts, Pair, S
from gate.model.result import PRECEDENCE, Finding, Outcome
from gate.verdict.churn import excuses_suite
from gate.verdict.evidence import Evidence
from gate.verdict.findings import drop_figures, falls, gaps
from gate.verdict.measure import Measure
from gate.verdict.plan import Plan
from gate.verdict.series import PASS_RATES

# A base that fell by this share of the change's own fall, from the same baseline, shares its cause.
_SHARED = Fraction(1, 2)
# So does one that fell by less, but by more than chance explains at this significance level.
_BASE_FELL_ALPHA = 0.02

Blame = Literal["change", "drift", "both"]

# It is a second look at the same trials, so it gets this part of the significance level.
_ALPHA_SHARE = 4


class Ruling(NamedTuple):
    status: Outcome
    findings: list[Finding]
    # The base does as badly, and it is proven that the change is not why.
    drifted: bool = False
    # A fall that would have blocked, were it the change's.
    excused: bool = False
    # The base does as badly, with no such proof.
    base_fails_too: bool = False


class Ruled(NamedTuple, Generic[S]):
    measure: Measure[S]
    ruling: Ruling
    # Whether the measure is of the base's cases.
    on_base_cases: bool = False


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=PRECEDENCE.index)


def rule_on(
    plan: Plan,
    evidence: Evidence,
    measure: Measure[S],
    at_worst: Measure[S],
    lost: Sequence[Finding],
    broken: Iterable[Finding] = (),
) -> Ruling:
    """Rules on a measure. `at_worst` is the same, had every error been a failure. `lost` is what
    the suite no longer has of it, and `broken` are the findings of its kind's own rules."""
    unmeasured = list(gaps(measure))
    if unmeasured or evidence.halted:
        findings = [*lost, *unmeasured]
        return Ruling(worst(["inconclusive", *(each.outcome for each in findings)]), findings)
    fall, others = rule_on_fall(plan, evidence, measure, list(falls(measure))), [*lost, *broken]
    if evidence.base_state == "down" and any(
        measure.series.total([sample]) < 1
        for i, sample in measure.samples.items()
        if i not in measure.pairs and i not in plan.marks.before and sample.trials
    ):
        others.append(Finding("errors", "inconclusive", rule="no_mark"))
    status = worst([fall.status, *(each.outcome for each in others)])
    if measure.errors:
        feared = rule_on_fall(plan, evidence, at_worst, list(falls(at_worst)))
        if feared.findings and worst([status, feared.status]) != status:
            status = "suspect" if feared.status == "suspect" else "inconclusive"
            figures: dict[str, float] = {"errors": measure.errors}
            worst_case = feared.findings[0]
            others.insert(
                0, Finding("errors", status, rule="at_worst", figures=figures, at_worst=worst_case)
            )
    findings = sorted(
        fall.findings + others,
        key=lambda each: (each.outcome != status, PRECEDENCE.index(each.outcome), each not in lost),
    )
    is_own_fault = any(each.outcome == "regression" for each in others)
    return fall._replace(
        status=status, findings=findings, drifted=fall.drifted and not is_own_fault
    )


def rule_on_fall(
    plan: Plan, evidence: Evidence, measure: Measure[S], findings: list[Finding]
) -> Ruling:
    """Rules on the findings that drift can excuse."""
    usual: Outcome = "pass" if measure.is_compared or measure.only_edited else "no_baseline"
    status = worst([usual, *(each.outcome for each in findings)])
    if all(each.kind == "churn" for each in findings):
        return Ruling(status, findings)
    is_critical = any(each.kind == "critical" for each in findings)
    may_drift = plan.forgives_drift and (evidence.base_is_apart or bool(plan.failing_on_main))
    if evidence.base_state == "down" and not is_critical and (may_drift or measure.stand_ins):
        return Ruling("inconclusive", [Finding("errors", "inconclusive", rule="base_down")])
    cause = "both" if measure.excuse and measure.has_drifted else blame(measure, measure.drift)
    excused = cause != "change" and plan.forgives_drift and not is_critical
    is_same = evidence.base_state == "same" and measure.drop > 0
    fails_too = cause == "change" and (is_same or blame(measure, measure.on_base) != "change")
    return Ruling("suspect" if excused else status, findings, cause == "drift", excused, fails_too)


def blame(measure: Measure[S], base: Mapping[str, S]) -> Blame:
    """Says whose fault a fall is, going by these samples of the base. `both` is a base that fell
    too, and a change that is still worse, though not provably or only by churn."""
    if not base or measure.is_worse_than(base):
        return "change"
    series = measure.series
    base_pairs = [Pair(measure.pairs[i].before, sample) for i, sample in base.items()]
    within = series.drop(measure.beside(base).values()) <= measure.threshold
    if 0 < _SHARED * series.lost(measure.pairs.values()) <= series.lost(base_pairs):
        return "drift" if within else "both"
    # Scores that never vary make the least shift provable, so it must also be what tips the scale.
    tips = within and measure.drop > measure.threshold
    return "both" if tips and series.p_value(base_pairs) <= _BASE_FELL_ALPHA else "change"


def whole_suite(
    plan: Plan, evidence: Evidence, measures: Mapping[str, Measure[Counts]]
) -> Measure[Counts] | None:
    """Returns the suite as one category, which may lose what all of them together may. None unless
    one of them is past its threshold, since otherwise it cannot be either."""
    compared = [
        measure for measure in measures.values() if measure.pairs and not measure.too_many_errors
    ]
    if (
        len(compared) < 2
        or not plan.policy.confirm
        or all(measure.drop <= measure.threshold for measure in compared)
    ):
        return None
    allowed = sum(measure.threshold * len(measure.pairs) for measure in compared)
    pairs = {i: pair for measure in compared for i, pair in measure.pairs.items()}
    whole = Measure(
        series=PASS_RATES,
        policy=plan.policy,
        threshold=Fraction(allowed) / len(pairs),
        alpha=float(plan.policy.significance) / _ALPHA_SHARE,
        changed=compared[0].changed,
        samples={i: pair.now for i, pair in pairs.items()},
        pairs=pairs,
        stand_ins={i: kind for measure in compared for i, kind in measure.stand_ins.items()},
        on_base={i: counts for measure in compared for i, counts in measure.on_base.items()},
        drift={i: counts for measure in compared for i, counts in measure.drift.items()},
        inexcusable={i for measure in compared for i in measure.inexcusable},
    )
    return None if excuses_suite(plan, evidence, whole) else whole


def suite_drop(whole: Measure[Counts] | None) -> Finding | None:
    """Returns the finding on the whole suite, if there is one. Tested only once every case has all
    its trials: which ones were rerun depends on results."""
    if whole is None or any(
        each.attempts < whole.policy.confirm_trials for each in whole.samples.values()
    ):
        return None
    if whole.p_value is None:
        return None
    outcome: Outcome = "regression" if whole.p_value <= whole.alpha else "suspect"
    return Finding("suite", outcome, figures=drop_figures(whole))
