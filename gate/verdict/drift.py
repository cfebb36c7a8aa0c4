"""Whose fault a fall is: the change's, or that of the day on which it was measured."""

from fractions import Fraction
from typing import Literal

from gate.model.counts import Pair
from gate.verdict.categories import CategoryEvidence
from gate.verdict.statistics import cases_lost, drop, p_value_of_drop

# A base that fell by this share of the change's own fall, from the same baseline, shares its cause.
_SHARED = Fraction(1, 2)
# So does one that fell by less, but by more than chance explains at this significance level.
BASE_FELL_ALPHA = 0.02

Blame = Literal["change", "drift", "both"]


def blame(evidence: CategoryEvidence) -> Blame:
    """`both` is a base that fell too, and a change that is still worse, though not provably."""
    if not evidence.control or evidence.worse_than_base:
        return "change"
    lost_by_change = cases_lost(evidence.pairs.values())
    own_pairs = [Pair(evidence.pairs[i].before, base) for i, base in evidence.control.items()]
    shared = 0 < _SHARED * lost_by_change <= cases_lost(own_pairs)
    if not (shared or p_value_of_drop(own_pairs) <= BASE_FELL_ALPHA):
        return "change"
    within = drop(evidence.pairs_with_base) <= evidence.threshold
    return "drift" if shared and within else "both"
