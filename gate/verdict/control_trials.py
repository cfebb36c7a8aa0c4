"""Which trials of the base could change a category's verdict, or who is to blame for it."""

from collections.abc import Mapping

from gate.model.counts import Counts
from gate.verdict.categories import CategoryEvidence
from gate.verdict.confirming import is_test_near, moved_cases
from gate.verdict.statistics import drop

# This many trials show whether the base may prove a drop that the history could not.
_TRIALS_TO_TELL = 3


def control_trials(
    own: CategoryEvidence, change: Mapping[str, int], strict: bool
) -> dict[str, int]:
    """How many trials the base should have of each case, while the change is brought up to
    `change`. With `strict`, any broken case blocks."""
    in_step = {i: change.get(i, own.counts[i].attempts) for i in own.pairs}
    edited = {i: in_step[i] for i in own.edited}
    rerun = [change[i] for i in own.pairs if i in change]
    if rerun and not is_test_near(own, max(rerun)):
        return edited
    broken = {
        i: in_step[i]
        for i, pair in own.pairs.items()
        if strict and pair.before.clean and not pair.now.passes
    }
    if own.creep > own.threshold or own.under_floor:
        return {i: in_step[i] for i in _telling_cases(own)} | edited
    if own.unexcused_drop <= own.threshold:
        return broken | edited
    cases = moved_cases(own) if own.is_deterministic else _telling_cases(own)
    is_last = not rerun or max(rerun) >= own.policy.confirm_trials
    most = _trials_for_drop(own, cases, is_last)
    return {i: min(in_step[i], most) for i in cases} | broken | edited


def _telling_cases(own: CategoryEvidence) -> list[str]:
    # Picking the steady cases that happened to fail would flatter the base, so it gets them all.
    if any(pair.before.clean and pair.now.mixed for pair in own.pairs.values()):
        return list(own.pairs)
    return [i for i, pair in own.pairs.items() if not pair.held]


def _trials_for_drop(own: CategoryEvidence, cases: list[str], is_last: bool) -> int:
    done = min(
        (own.control.get(i, Counts()).attempts for i in cases if i not in own.edited), default=0
    )
    if own.is_deterministic:
        return max(1, done) if own.worse_than_base else done + 1
    is_unproven = is_last and (own.p_value or 0) > own.alpha
    if is_unproven and (done < _TRIALS_TO_TELL or drop(own.pairs_with_base) <= own.threshold):
        return _TRIALS_TO_TELL
    return own.policy.confirm_trials
