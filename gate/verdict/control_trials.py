"""Which trials of the base could change a measure's verdict, or who is to blame for it."""

from collections.abc import Mapping

from gate.model.counts import Counts, S
from gate.model.metrics import Scores
from gate.verdict.confirming import held, is_deterministic, is_test_near, moved_cases
from gate.verdict.measure import Measure
from gate.verdict.statistics import drop

# This many trials show whether the base may prove a drop that the history could not.
_TRIALS_TO_TELL = 3
_TRIALS_OF_A_LASTING_FALL = 6


def control_trials(
    measure: Measure[Counts], change: Mapping[str, int], strict: bool
) -> dict[str, int]:
    """How many trials the base should have of each case, while the change is brought up to
    `change`. With `strict`, any broken case blocks."""
    in_step = {i: change.get(i, measure.samples[i].attempts) for i in measure.pairs}
    edited = {i: in_step[i] for i in _marked_by_base(measure)}
    rerun = [change[i] for i in measure.pairs if i in change]
    if rerun and not is_test_near(measure, max(rerun)):
        return edited
    broken = {
        i: in_step[i]
        for i, pair in measure.pairs.items()
        if (strict and pair.before.clean and not pair.now.passes) or i in measure.inexcusable
    }
    if measure.creep > measure.threshold or measure.under_floor:
        return {i: in_step[i] for i in _telling_cases(measure)} | broken | edited
    if measure.unexcused_drop <= measure.threshold:
        return broken | edited
    cases = moved_cases(measure) if is_deterministic(measure) else _telling_cases(measure)
    is_last = not rerun or max(rerun) >= measure.policy.confirm_trials
    most = _trials_for_drop(measure, cases, is_last)
    return {i: min(in_step[i], most) for i in cases} | broken | edited


def control_trials_for_scores(
    measure: Measure[Scores], change: Mapping[str, int]
) -> dict[str, int]:
    """The same for a metric: the base keeps step on all its cases once a fall has lasted."""
    in_step = {i: change.get(i, each.attempts) for i, each in measure.samples.items()}
    has_fallen = max(measure.drop, measure.creep) > measure.threshold or measure.under_floor
    enough = min(_TRIALS_OF_A_LASTING_FALL, measure.policy.confirm_trials)
    has_lasted = has_fallen and min(in_step.values(), default=0) >= enough
    return {i: in_step[i] for i in (measure.pairs if has_lasted else _marked_by_base(measure))}


def _marked_by_base(measure: Measure[S]) -> list[str]:
    """The cases whose mark the base gives, or may yet."""
    return [i for i, kind in measure.stand_ins.items() if kind != "new_answer"]


def _telling_cases(measure: Measure[Counts]) -> list[str]:
    # Picking the steady cases that happened to fail would flatter the base, so it gets them all.
    if any(pair.before.clean and pair.now.mixed for pair in measure.pairs.values()):
        return list(measure.pairs)
    return [i for i, pair in measure.pairs.items() if not held(pair)]


def _trials_for_drop(measure: Measure[Counts], cases: list[str], is_last: bool) -> int:
    done = min(
        (measure.control.get(i, Counts()).attempts for i in cases if i not in measure.stand_ins),
        default=0,
    )
    if is_deterministic(measure):
        return max(1, done) if measure.worse_than_base else done + 1
    is_unproven = is_last and (measure.p_value or 0) > measure.alpha
    if is_unproven and (
        done < _TRIALS_TO_TELL or drop(measure.pairs_with_base.values()) <= measure.threshold
    ):
        return _TRIALS_TO_TELL
    return measure.policy.confirm_trials
