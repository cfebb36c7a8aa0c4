"""One test over all the categories, for harm that is spread too thin to prove in any of them."""

from collections.abc import Mapping
from fractions import Fraction

from gate.model.counts import Counts
from gate.model.result import Finding, Outcome
from gate.verdict.churn import excuses_suite
from gate.verdict.evidence import Evidence
from gate.verdict.findings import drop_figures
from gate.verdict.measure import Measure
from gate.verdict.plan import Plan
from gate.verdict.series import PASS_RATES

# It is a second look at the same trials, so it gets this part of the significance level.
_ALPHA_SHARE = 4


def whole_suite(
    plan: Plan, evidence: Evidence, measures: Mapping[str, Measure[Counts]]
) -> Measure[Counts] | None:
    """The suite as one category, which may lose what all of them together may. None unless one of
    them is past its threshold, since otherwise it cannot be either."""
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
        control={i: counts for measure in compared for i, counts in measure.control.items()},
        drift={i: counts for measure in compared for i, counts in measure.drift.items()},
        inexcusable={i for measure in compared for i in measure.inexcusable},
    )
    return None if excuses_suite(plan, evidence, whole) else whole


def suite_drop(whole: Measure[Counts] | None) -> Finding | None:
    """Tested only once every case has all its trials: which ones were rerun depends on results."""
    if whole is None or any(
        each.attempts < whole.policy.confirm_trials for each in whole.samples.values()
    ):
        return None
    if whole.p_value is None:
        return None
    outcome: Outcome = "regression" if whole.p_value <= whole.alpha else "suspect"
    return Finding("suite", outcome, figures=drop_figures(whole))
