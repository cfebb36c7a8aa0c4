"""Which cases of one measure are worth another trial, and when its verdict is settled.

A drop passes as soon as it has melted, which adds no false alarms. It blocks before the full number
of trials only on far stronger proof than the last trial needs.
"""

from collections.abc import Collection
from fractions import Fraction

from gate.model.counts import Counts, Pair, S
from gate.model.metrics import STORED_DIGITS, Scores
from gate.verdict.measure import Measure
from gate.verdict.probes import confirming_trials, is_outright, next_for_flip
from gate.verdict.series import error_of_drop
from gate.verdict.statistics import Z_95, cases_lost, drop_without_flips, observed_noise

# A drop this much over the threshold will not go away, so its trials go in large batches.
HOPELESS_EXCESS = Fraction(3, 20)
# An early look gets this part of the significance level.
_EARLY_ALPHA_SHARE = 20
# After one trial, cases that vary anyway are rerun for this share of the threshold.
_FLAKY_SHARE = Fraction(3, 4)


def confirming(measure: Measure[Counts], may_stop_early: bool) -> dict[str, int]:
    """Returns, for each case that needs more trials, how many it should have in all."""
    most, fewest = measure.policy.confirm_trials, _fewest(measure, measure.samples)
    if fewest >= most:
        return {}
    fall = max(measure.unexcused_drop, measure.creep)
    if measure.under_floor or not measure.pairs:
        if fewest > 1 and fall > measure.threshold + HOPELESS_EXCESS:
            return dict.fromkeys(measure.samples, most)
        in_doubt = measure.under_floor or fall > doubt_limit(measure.threshold, fewest)
        return dict.fromkeys(measure.samples, fewest + 1) if in_doubt else {}
    if may_stop_early and _is_proven(measure):
        return {}
    if is_deterministic(measure):
        flips = moved_cases(measure)
        if measure.unexcused_drop > measure.threshold and (done := _fewest(measure, flips)) < most:
            several = confirming_trials(measure.policy)
            trials = next_for_flip(done, several if done < several else most)
            return dict.fromkeys(flips, trials)
        if measure.creep <= measure.threshold and (may_stop_early or fall <= measure.threshold):
            return {}
    return _confirming_noise(measure, fall)


def confirming_scores(measure: Measure[Scores]) -> dict[str, int]:
    """Returns the trials that a metric's cases should have. They are rerun in step, and stop early
    only to pass."""
    fewest, fall = _fewest(measure, measure.samples), max(measure.drop, measure.creep)
    # Few trials can understate a drop. Once repeated, it is settled a standard error short.
    noise = error_of_drop(measure.pairs.values()) or 0
    in_doubt = fall > doubt_limit(measure.threshold, 1) and (
        fewest == 1 or round(fall + Fraction(noise), STORED_DIGITS) > measure.threshold
    )
    if fewest >= measure.policy.confirm_trials or not (measure.under_floor or in_doubt):
        return {}
    return dict.fromkeys(measure.samples, fewest + 1)


def doubt_limit(threshold: Fraction, trials: int) -> Fraction:
    """Returns the drop that needs no further trial. One trial can understate it, so it is held to
    half."""
    return threshold if trials > 1 else threshold / 2


def is_test_near(measure: Measure[Counts], trials: int) -> bool:
    """Whether the drop may be tested once it has this many trials. Most drops vanish, so what only
    the test needs is not paid for before: the base, and the cases that have never passed."""
    if trials >= measure.policy.confirm_trials:
        return True
    is_likely = is_deterministic(measure) or (measure.p_value or 0) <= measure.alpha
    return is_likely and trials >= confirming_trials(measure.policy)


def _confirming_noise(measure: Measure[Counts], fall: Fraction) -> dict[str, int]:
    threshold, most = measure.threshold, measure.policy.confirm_trials
    several, never_passed = confirming_trials(measure.policy), _never_passed(measure)
    able = [i for i in measure.pairs if i not in never_passed]
    doubtful = [i for i in able if not held(measure.pairs[i])]
    trials, doubtful_trials = _fewest(measure, able), _fewest(measure, doubtful)
    if trials > 1 and fall > threshold + HOPELESS_EXCESS:
        if doubtful_trials < several:
            return dict.fromkeys([*doubtful, *sorted(never_passed)], several)
        cases, number = able, most
    elif trials < most and _may_be_thin_harm(measure, fall, trials):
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
    waiting = sorted(never_passed) if is_test_near(measure, number) else []
    return dict.fromkeys([*cases, *waiting], number)


def _never_passed(measure: Measure[Counts]) -> set[str]:
    at_best = measure.peak.samples if measure.peak else {}
    return {
        i
        for i, (before, now) in measure.pairs.items()
        if not (before.passes or now.passes or at_best.get(i, before).passes)
    }


def _may_be_thin_harm(measure: Measure[Counts], fall: Fraction, trials: int) -> bool:
    """Failures of cases that always passed are its sign, and only rerunning every case measures it.
    Noise from the flaky cases can hide it in the total."""
    failed = [pair for pair in measure.pairs.values() if pair.before.clean and not pair.now.clean]
    loss, size = cases_lost(failed) / len(measure.pairs), len(measure.pairs)
    if trials == 1:
        # Only cases that failed have had a second trial, which must not water their first down.
        first_loss = Fraction(len(failed), size)
        first_fall = fall + first_loss - loss
        return first_loss > measure.threshold or min(first_loss, first_fall) > doubt_limit(
            measure.threshold, 1
        )
    patchy_loss = cases_lost([pair for pair in failed if pair.now.passes]) / size
    return min(loss, fall) > measure.threshold or (patchy_loss > measure.threshold and fall > 0)


def _is_proven(measure: Measure[Counts]) -> bool:
    """Whether more trials could change neither the verdict nor who is to blame for it.

    Cases that have passed every time on both sides need no more trials. Leaving them at that
    can only understate a drop, so the exact test still holds.
    """
    trials = _fewest(measure, moved_cases(measure))
    if measure.excuse or trials < confirming_trials(measure.policy):
        return False
    if (p_value := measure.p_value) is None:
        return False
    is_last = trials >= measure.policy.confirm_trials
    if p_value > (measure.alpha if is_last else measure.alpha / _EARLY_ALPHA_SHARE):
        return False
    if is_deterministic(measure):
        return True
    # Just past the threshold, noise could still pass the drop, or let a rewording excuse it.
    margin = Z_95 * observed_noise([pair.now for pair in measure.pairs.values()])
    falls = (measure.drop, drop_without_flips(measure.pairs_with_base.values()))
    is_clear = not any(0 < fall - measure.threshold <= margin for fall in falls)
    return is_clear and (measure.worse_than_base or not measure.on_base)


def is_deterministic(measure: Measure[Counts]) -> bool:
    """Whether each case has been repeated in the baseline, and none has varied on any side."""
    return all(
        before.trials > 1 and not (before.mixed or now.mixed)
        for before, now in measure.pairs.values()
    ) and not any(each.mixed for each in measure.on_base.values())


def held(pair: Pair[Counts]) -> bool:
    """Whether it passed every time, on both sides."""
    return pair.before.clean and pair.now.clean


def moved_cases(measure: Measure[Counts]) -> list[str]:
    if is_deterministic(measure):
        return [i for i, pair in measure.pairs.items() if is_outright(pair)]
    return [i for i, pair in measure.pairs.items() if not held(pair)]


def _fewest(measure: Measure[S], cases: Collection[str]) -> int:
    return min((measure.samples[i].attempts for i in cases), default=measure.policy.confirm_trials)
