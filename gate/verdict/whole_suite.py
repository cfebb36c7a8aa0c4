"""One test over all the categories, for harm that is spread too thin to prove in any of them."""

from collections.abc import Mapping
from fractions import Fraction

from gate.model.policy import Limits
from gate.model.result import Finding
from gate.model.text import percent, points
from gate.verdict.categories import CategoryEvidence
from gate.verdict.churn import excuses_suite
from gate.verdict.evidence import Evidence
from gate.verdict.plan import Plan

# It is a second look at the same trials, so it gets this part of the significance level.
_ALPHA_SHARE = 4


def whole_suite(
    plan: Plan, evidence: Evidence, gathered: Mapping[str, CategoryEvidence]
) -> CategoryEvidence | None:
    """The suite as one category, which may lose what all of them together may. None unless one of
    them is past its threshold, since otherwise it cannot be either."""
    compared = [own for own in gathered.values() if own.pairs and not own.too_many_errors]
    if (
        len(compared) < 2
        or not plan.policy.confirm
        or all((own.drop or 0) <= own.threshold for own in compared)
    ):
        return None
    allowed = sum(own.threshold * len(own.pairs) for own in compared)
    whole = CategoryEvidence(
        policy=plan.policy,
        limits=Limits(threshold=Fraction(allowed) / sum(len(own.pairs) for own in compared)),
        alpha=float(plan.policy.significance) / _ALPHA_SHARE,
        counts={i: pair.now for own in compared for i, pair in own.pairs.items()},
        pairs={i: pair for own in compared for i, pair in own.pairs.items()},
        edited={i: source for own in compared for i, source in own.edited.items()},
        control={i: counts for own in compared for i, counts in own.control.items()},
    )
    return None if excuses_suite(plan, evidence, whole) else whole


def suite_drop(whole: CategoryEvidence | None) -> Finding | None:
    """Tested only once every case has all its trials: which ones were rerun depends on results."""
    if whole is None or any(
        each.attempts < whole.policy.confirm_trials for each in whole.counts.values()
    ):
        return None
    before, fall, p_value = whole.baseline_rate or 0, whole.drop or 0, whole.p_value
    if p_value is None or p_value > whole.alpha:
        return None
    span = f"from {percent(before)} to {percent(before - fall)}"
    text = f"is part of a drop of {points(fall)} over the whole suite, {span}"
    return Finding("suite", "regression", text)
