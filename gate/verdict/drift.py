"""Whose fault a regression is, given a fresh run of the base's own prompt and settings."""

from gate.model.counts import Pair
from gate.verdict.evidence import CategoryEvidence
from gate.verdict.statistics import cases_lost


def drifted(evidence: CategoryEvidence) -> bool:
    """The base shows most of the loss too, and what is left is within the threshold."""
    control = evidence.control
    retried = {i: pair for i, pair in evidence.pairs.items() if i in control and control[i].trials}
    lost_by_change = cases_lost(list(retried.values()))
    lost_by_base = cases_lost([Pair(pair.before, control[i]) for i, pair in retried.items()])
    left = cases_lost(list(evidence.pairs.values())) - lost_by_base
    return 0 < lost_by_change <= 2 * lost_by_base and left <= evidence.threshold * len(
        evidence.pairs
    )
