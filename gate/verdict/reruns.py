"""Which cases need more trials before a verdict: a pure function of the counts so far.

Reruns stop early only to pass. A drop is tested only after every case has had its full number
of trials, so looking at the counts on the way adds no false alarms.
"""

from fractions import Fraction

from gate.verdict.evidence import CategoryEvidence, Evidence, by_category
from gate.verdict.findings import falls, gaps
from gate.verdict.plan import Plan
from gate.verdict.statistics import cases_lost

# A drop this much over the threshold will not melt, so the remaining trials go in one batch.
HOPELESS_EXCESS = Fraction(3, 20)


def further_trials(plan: Plan, evidence: Evidence) -> dict[str, int]:
    """For each case that needs more trials, how many it should have in all."""
    if not (plan.gating and plan.policy.confirm):
        return {}
    gathered = by_category(plan, evidence).values()
    wanted: dict[str, int] = {}
    for each in gathered:
        wanted |= _confirming(each)
    if plan.mode == "record" and not wanted and any(each.rose for each in gathered):
        # A better run starts a level of its own, with no older trials to lean on.
        wanted = dict.fromkeys(plan.suite, plan.policy.baseline_trials)
    return {i: number for i, number in wanted.items() if number > evidence.counts[i].attempts}


def control_trials(plan: Plan, evidence: Evidence) -> dict[str, int]:
    """The trials on the base that tell a harmful change from drift."""
    if not (plan.mode == "check" and plan.policy.confirm):
        return {}
    return {
        case_id: plan.policy.baseline_trials
        for each in by_category(plan, evidence).values()
        if not any(gaps(each)) and any(fall.outcome == "regression" for fall in falls(each))
        for case_id, pair in each.pairs.items()
        if pair.worse
    }


def _confirming(evidence: CategoryEvidence) -> dict[str, int]:
    threshold, counts = evidence.threshold, evidence.counts
    if not counts or evidence.too_many_errors:
        return {}
    most = evidence.policy.confirm_trials
    fewest_trials = min(each.attempts for each in counts.values())
    if fewest_trials >= most:
        return {}
    fall = max(evidence.drop or Fraction(0), evidence.creep)
    if fewest_trials > 1 and fall > threshold + HOPELESS_EXCESS:
        return dict.fromkeys(counts, most)
    whole = dict.fromkeys(counts, fewest_trials + 1)
    if evidence.under_floor:
        return whole
    if not evidence.pairs:
        return whole if fall > _melted(threshold, fewest_trials) else {}

    # Failures of cases that always passed are the sign of harm spread thin, which only rerunning
    # every case can measure. Noise from the flaky cases can hide it in the total.
    steady_loss = cases_lost([pair for pair in evidence.pairs.values() if pair.before.clean])
    steady_fall = steady_loss / len(evidence.pairs)
    if fewest_trials == 1 and (
        steady_fall > threshold or (fall > 0 and steady_fall > _melted(threshold, 1))
    ):
        return whole
    if min(steady_fall, fall) > _melted(threshold, fewest_trials):
        return whole

    # Otherwise the drop sits in cases that vary anyway, and rerunning just those settles it.
    doubtful = [
        i for i, pair in evidence.pairs.items() if not (pair.before.clean and pair.now.clean)
    ]
    doubtful_trials = min((counts[i].attempts for i in doubtful), default=most)
    if doubtful_trials < most:
        unsettled = fall > _melted(threshold, doubtful_trials)
        return dict.fromkeys(doubtful, doubtful_trials + 1) if unsettled else {}
    return whole if fall > threshold else {}


def _melted(threshold: Fraction, trials: int) -> Fraction:
    """The drop that needs no further trial. One trial can understate it, so it is held to half."""
    return threshold if trials > 1 else threshold / 2
