"""Which cases of one category are worth another trial, and when its verdict is settled.

A drop passes as soon as it has melted, which adds no false alarms. It blocks before the full number
of trials only on far stronger proof than the last trial needs.
"""

from collections.abc import Collection
from fractions import Fraction

from gate.verdict.categories import CategoryEvidence
from gate.verdict.probes import confirming_trials, is_outright, next_for_flip
from gate.verdict.statistics import Z_95, cases_lost, drop_without_flips, observed_noise

# A drop this much over the threshold will not melt, so its trials go in large batches.
HOPELESS_EXCESS = Fraction(3, 20)
# An early look gets this part of the significance level.
_EARLY_ALPHA_SHARE = 20
# After one trial, cases that vary anyway are rerun for this share of the threshold.
_FLAKY_SHARE = Fraction(3, 4)


def confirming(own: CategoryEvidence, may_stop_early: bool) -> dict[str, int]:
    """For each case that needs more trials, how many it should have in all."""
    most, fewest = own.policy.confirm_trials, _fewest(own, own.counts)
    if fewest >= most:
        return {}
    fall = max(own.unexcused_drop, own.creep)
    if own.under_floor or not own.pairs:
        if fewest > 1 and fall > own.threshold + HOPELESS_EXCESS:
            return dict.fromkeys(own.counts, most)
        in_doubt = own.under_floor or fall > melted(own.threshold, fewest)
        return dict.fromkeys(own.counts, fewest + 1) if in_doubt else {}
    if may_stop_early and _is_proven(own):
        return {}
    if own.is_deterministic:
        flips = moved_cases(own)
        if own.unexcused_drop > own.threshold and (done := _fewest(own, flips)) < most:
            several = confirming_trials(own.policy)
            trials = next_for_flip(done, several if done < several else most)
            return dict.fromkeys(flips, trials)
        if own.creep <= own.threshold and (may_stop_early or fall <= own.threshold):
            return {}
    return _confirming_noise(own, fall)


def melted(threshold: Fraction, trials: int) -> Fraction:
    """The drop that needs no further trial. One trial can understate it, so it is held to half."""
    return threshold if trials > 1 else threshold / 2


def is_test_near(own: CategoryEvidence, trials: int) -> bool:
    """Whether the drop may be tested once it has this many trials. Most drops melt, so what only
    the test needs is not paid for before: the base, and the cases that have never passed."""
    if trials >= own.policy.confirm_trials:
        return True
    is_likely = own.is_deterministic or (own.p_value or 0) <= own.alpha
    return is_likely and trials >= confirming_trials(own.policy)


def _confirming_noise(own: CategoryEvidence, fall: Fraction) -> dict[str, int]:
    threshold, most = own.threshold, own.policy.confirm_trials
    several, never_passed = confirming_trials(own.policy), _never_passed(own)
    able = [i for i in own.pairs if i not in never_passed]
    doubtful = [i for i in able if not own.pairs[i].held]
    trials, doubtful_trials = _fewest(own, able), _fewest(own, doubtful)
    if trials > 1 and fall > threshold + HOPELESS_EXCESS:
        if doubtful_trials < several:
            return dict.fromkeys([*doubtful, *sorted(never_passed)], several)
        cases, number = able, most
    elif trials < most and _may_be_thin_harm(own, fall, trials):
        cases, number = able, trials + 1
    elif doubtful_trials < most:
        # The drop sits in cases that vary anyway, and rerunning just those settles it.
        if fall <= (threshold if doubtful_trials > 1 else threshold * _FLAKY_SHARE):
            return {}
        cases, number = doubtful, doubtful_trials + 1
    elif fall > threshold:
        cases, number = able, min(trials + 1, most)
    else:
        return {}
    # A case that has never passed cannot show harm, but a fair test needs what it may have gained.
    waiting = sorted(never_passed) if is_test_near(own, number) else []
    return dict.fromkeys([*cases, *waiting], number)


def _never_passed(own: CategoryEvidence) -> set[str]:
    at_best = own.peak.counts if own.peak else {}
    return {
        i
        for i, (before, now) in own.pairs.items()
        if not (before.passes or now.passes or at_best.get(i, before).passes)
    }


def _may_be_thin_harm(own: CategoryEvidence, fall: Fraction, trials: int) -> bool:
    """Failures of cases that always passed are its sign, and only rerunning every case measures it.
    Noise from the flaky cases can hide it in the total."""
    failed = [pair for pair in own.pairs.values() if pair.before.clean and not pair.now.clean]
    loss, size = cases_lost(failed) / len(own.pairs), len(own.pairs)
    if trials == 1:
        # Only cases that failed have had a second trial, which must not water their first down.
        first_loss = Fraction(len(failed), size)
        first_fall = fall + first_loss - loss
        return first_loss > own.threshold or min(first_loss, first_fall) > melted(own.threshold, 1)
    patchy_loss = cases_lost([pair for pair in failed if pair.now.passes]) / size
    return min(loss, fall) > own.threshold or (patchy_loss > own.threshold and fall > 0)


def _is_proven(own: CategoryEvidence) -> bool:
    """Whether more trials could change neither the verdict nor who is to blame for it.

    Cases that have passed every time on both sides need no more trials. Leaving them at that
    can only understate a drop, so the exact test still holds.
    """
    if own.excuse or (p_value := own.p_value) is None:
        return False
    trials = _fewest(own, moved_cases(own))
    if trials < confirming_trials(own.policy):
        return False
    is_last = trials >= own.policy.confirm_trials
    if p_value > (own.alpha if is_last else own.alpha / _EARLY_ALPHA_SHARE):
        return False
    if own.is_deterministic:
        return True
    # Just past the threshold, noise could still pass the drop, or let a rewording excuse it.
    margin = Z_95 * observed_noise([pair.now for pair in own.pairs.values()])
    falls = (own.drop or 0, drop_without_flips(own.pairs_with_base))
    is_clear = not any(0 < fall - own.threshold <= margin for fall in falls)
    return is_clear and (own.worse_than_base or not own.control)


def moved_cases(own: CategoryEvidence) -> list[str]:
    if own.is_deterministic:
        return [i for i, pair in own.pairs.items() if is_outright(pair)]
    return [i for i, pair in own.pairs.items() if not pair.held]


def _fewest(own: CategoryEvidence, cases: Collection[str]) -> int:
    return min((own.counts[i].attempts for i in cases), default=own.policy.confirm_trials)
