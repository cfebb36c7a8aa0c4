"""Decides by fresh trials whether a patch restores the cases that got worse."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from math import ceil

from gate.explain.bisection import ALPHA, HOPELESS, most_telling
from gate.explain.files import NoPatch
from gate.model.counts import Counts, Pair, added_up
from gate.model.text import listing
from gate.verdict.statistics import drop, p_value_of_drop

MAX_CASES = 30
_LOOKS, _TRIALS_A_LOOK = 4, 12
# A case that is this far below its old rate is still broken, whatever the others do.
_STILL_BROKEN = 0.6


async def prove(
    worse: Mapping[str, Pair[Counts]],
    sample: Callable[[Sequence[str], int], Awaitable[Mapping[str, Counts]]],
) -> tuple[int, Counts, Counts]:
    """How many cases were tried, and their counts with the patch and today. Or raises NoPatch."""
    cases = most_telling(worse)[:MAX_CASES]
    fresh = dict.fromkeys(cases, Counts())
    for _ in range(_LOOKS):
        more = await sample(cases, max(2, ceil(_TRIALS_A_LOOK / len(cases))))
        fresh = {case: fresh[case].plus(more[case]) for case in cases}
        if unmeasured := [case for case in cases if not fresh[case].trials]:
            raise NoPatch(f"with the revert, {listing(unmeasured)} met errors only")
        left = {case: Pair(worse[case].before, fresh[case]) for case in cases}
        broken = [case for case in cases if drop([left[case]]) >= _STILL_BROKEN]
        # These cases were picked for a bad day, so they do a little better without any patch.
        mostly_back = 2 * drop(left.values()) < drop([worse[case] for case in cases])
        p_value = p_value_of_drop(Pair(fresh[case], worse[case].now) for case in cases)
        if p_value <= ALPHA / _LOOKS and mostly_back and not broken:
            return len(cases), added_up(fresh.values()), added_up(worse[i].now for i in cases)
        if p_value > HOPELESS:
            break
    if broken:
        raise NoPatch(f"the revert does not restore {listing(broken)}")
    raise NoPatch("fresh trials do not prove that the revert restores the cases")
