"""How much likelier a category's broken cases are as harm than as the churn of a rewording.

Under churn each case flips at a rate of its own, which other wordings have shown, times one scale
for the whole change, since a small edit flips fewer cases than a rewrite. Under harm a share of
the category's passing cases break besides. The constants were fitted on half of the questions and
prompts of `perf.wordings`.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import exp, fsum, log, sqrt
from typing import NamedTuple

from gate.verdict.wordings import Wording

# Before any wording is known: a rewrite breaks this share of a suite, and fixes as many.
_USUAL_BREAKS = 0.045
# How many wordings that guess is worth, and how many the suite's rate is worth for one case.
_GUESS_WEIGHT, _SUITE_WEIGHT = 0.5, 2.7
_MOST_HARMED = 0.2
# An intended gain fixes this share of a category's failing cases, and is no sign of churn.
_GAINED = 0.5
# The odds that some other category was harmed, or improved, and so says nothing about the scale.
_OTHER_ODDS = 0.03
# Most changes flip about as much as other wordings did, and some flip far less.
_SCALES = {exp(z / 2): exp(-((z / 2 / 0.4) ** 2) / 2) + 0.01 * (z < 0) for z in range(-8, 4)}


class Move(NamedTuple):
    passed_before: bool
    flipped: bool


class _Kind(NamedTuple):
    """Cases that are alike to the model."""

    passed_before: bool
    flipped: bool
    odds_of_flipping: float


def log_odds_of_harm(
    groups: Mapping[str, Mapping[str, Move]], wordings: Sequence[Wording]
) -> dict[str, float]:
    """The log of the likelihood ratio for each group of cases."""
    odds = _flip_odds({i: move for own in groups.values() for i, move in own.items()}, wordings)
    kinds = {
        name: Counter(_Kind(*move, odds[i]) for i, move in own.items())
        for name, own in groups.items()
    }
    as_churn: dict[str, list[float]] = {name: [] for name in groups}
    as_harm: dict[str, list[float]] = {name: [] for name in groups}
    for scale, weight in _SCALES.items():
        own = {name: _likelihoods(each, scale) for name, each in kinds.items()}
        either = {
            name: _log_sum([churn, harm + log(_OTHER_ODDS), gain + log(_OTHER_ODDS)])
            for name, (churn, harm, gain) in own.items()
        }
        whole = log(weight) + fsum(either.values())
        for name, (churn, harm, _) in own.items():
            as_churn[name].append(whole - either[name] + churn)
            as_harm[name].append(whole - either[name] + harm)
    return {name: _log_sum(as_harm[name]) - _log_sum(as_churn[name]) for name in groups}


def _flip_odds(moves: Mapping[str, Move], wordings: Sequence[Wording]) -> dict[str, float]:
    odds = {}
    for passed in (True, False):
        ids = [i for i, move in moves.items() if move.passed_before == passed]
        flips = {i: sum(i in each.flipped for each in wordings) for i in ids}
        tries = {i: sum(i in each.measured for each in wordings) for i in ids}
        guessed = _GUESS_WEIGHT * _USUAL_BREAKS * len(moves)
        chances = sum(tries.values()) + _GUESS_WEIGHT * max(1, len(ids))
        usual = min(0.5, (sum(flips.values()) + guessed) / chances)
        for case_id in ids:
            rate = (flips[case_id] + _SUITE_WEIGHT * usual) / (tries[case_id] + _SUITE_WEIGHT)
            odds[case_id] = rate / (1 - rate)
    return odds


def _likelihoods(kinds: Counter[_Kind], scale: float) -> tuple[float, float, float]:
    """Their logs: under churn alone, with harm, and with an intended gain."""
    # A larger category can show a smaller harm.
    harmed = min(_MOST_HARMED, 1 / sqrt(max(1, kinds.total())))

    def likelihood(breaking: float, fixing: float) -> float:
        terms = []
        for (passed, flipped, odds), cases in kinds.items():
            stays = (1 - (breaking if passed else fixing)) / (1 + scale * odds)
            terms.append(cases * log(1 - stays if flipped else stays))
        return fsum(terms)

    return likelihood(0, 0), likelihood(harmed, 0), likelihood(0, _GAINED)


def _log_sum(logs: Sequence[float]) -> float:
    most = max(logs)
    return most + log(fsum(exp(each - most) for each in logs))
