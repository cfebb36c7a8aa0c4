"""Whose fault a regression is, given a fresh run of the base's own prompt and settings."""

from collections.abc import Iterable, Mapping

from msgspec import structs

from gate.model.counts import Counts, Pair
from gate.verdict.decide import CategoryVerdict, Verdict, overall
from gate.verdict.evidence import Evidence
from gate.verdict.statistics import cases_lost

_EXCUSABLE = ("drop", "creep", "floor")


def worse_cases(categories: Iterable[str], gathered: Mapping[str, Evidence]) -> dict[str, Pair]:
    return {
        case_id: pair
        for name in categories
        if name in gathered
        for case_id, pair in gathered[name].pairs.items()
        if pair.worse
    }


def attribute(
    verdict: Verdict, gathered: Mapping[str, Evidence], base: Mapping[str, Counts]
) -> Verdict:
    categories = dict(verdict.categories)
    for name in verdict.having("regression"):
        if name in gathered and _drifted(gathered[name], base):
            categories[name] = _excused(categories[name], gathered[name].policy.drift_blocks)
    return structs.replace(verdict, outcome=overall(categories), categories=categories)


def _drifted(evidence: Evidence, base: Mapping[str, Counts]) -> bool:
    """The base shows most of the loss too, and what is left is within the threshold."""
    retried = {i: pair for i, pair in evidence.pairs.items() if i in base and base[i].trials}
    lost_by_change = cases_lost(list(retried.values()))
    lost_by_base = cases_lost([Pair(pair.before, base[i]) for i, pair in retried.items()])
    left = cases_lost(list(evidence.pairs.values())) - lost_by_base
    return 0 < lost_by_change <= 2 * lost_by_base and left <= evidence.policy.threshold * len(
        evidence.pairs
    )


def _excused(category: CategoryVerdict, blocks: bool) -> CategoryVerdict:
    hard = [
        each
        for each in category.findings
        if each.outcome == "regression" and each.kind not in _EXCUSABLE
    ]
    if any(each.kind in ("vanished", "limit") for each in hard):
        return category
    status = "regression" if blocks or hard else "suspect"
    return structs.replace(category, status=status, drifted=True)
