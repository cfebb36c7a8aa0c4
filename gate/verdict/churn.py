"""Excuses a drop that a change which is no worse could have caused, and says on what evidence.
`Measure.may_be_churn` has the limits of that."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from math import exp, fsum, log, sqrt
from typing import NamedTuple

from msgspec import structs

from gate.model.counts import Counts, Pair
from gate.model.text import counted
from gate.verdict.evidence import Evidence
from gate.verdict.measure import Measure
from gate.verdict.pairing import category_measures
from gate.verdict.plan import Plan
from gate.verdict.probes import confirming_trials, probe_wordings
from gate.verdict.statistics import broke, drop, drop_without_flips, is_lost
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

# The odds of harm at which a drop blocks, for each category that could have raised the alarm.
ODDS_A_CATEGORY = 3.1
# The whole suite and the best earlier level are second looks at the same cases, so they ask more.
_SUITE_ODDS, _CREEP_FACTOR = 100, 8


# How much likelier a category's broken cases are as harm than as the churn of a rewording.
#
# Under churn each case flips at a rate of its own, which other wordings have shown, times one scale
# for the whole change, since a small edit flips fewer cases than a rewrite. Under harm a share of
# the category's passing cases break besides. The constants were fitted on half of the questions and
# prompts of `perf.wordings`.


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
    """Returns the log of the likelihood ratio for each group of cases."""
    odds = _flip_odds({i: move for group in groups.values() for i, move in group.items()}, wordings)
    kinds = {
        name: Counter(_Kind(*move, odds[i]) for i, move in group.items())
        for name, group in groups.items()
    }
    as_churn: dict[str, list[float]] = {name: [] for name in groups}
    as_harm: dict[str, list[float]] = {name: [] for name in groups}
    for scale, weight in _SCALES.items():
        group = {name: _likelihoods(each, scale) for name, each in kinds.items()}
        either = {
            name: _log_sum([churn, harm + log(_OTHER_ODDS), gain + log(_OTHER_ODDS)])
            for name, (churn, harm, gain) in group.items()
        }
        whole = log(weight) + fsum(either.values())
        for name, (churn, harm, _) in group.items():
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
    """Returns the two likelihoods. Their logs: under churn alone, with harm, and with an intended
    gain."""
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


def weigh(plan: Plan, evidence: Evidence) -> dict[str, Measure[Counts]]:
    """Returns each category's measure, with what churn excuses in it."""
    measures = category_measures(plan, evidence)
    if not (plan.policy.allow_churn and plan.policy.confirm):
        return measures
    excuses = excuses_for(plan, evidence, measures, known_wordings(plan, evidence))
    return {
        name: _excused(
            measure,
            excuses.get(name, ""),
            _creep_is_churn(plan, evidence, measure, len(measures), name in excuses),
        )
        for name, measure in measures.items()
    }


def _excused(measure: Measure[Counts], excuse: str, creep_is_churn: bool) -> Measure[Counts]:
    """Returns the measure with its flipped cases left out of its drop, its creep or both."""
    fall = creep = Fraction(0)
    if excuse:
        fall = measure.drop - drop_without_flips(measure.own_pairs.values())
    if creep_is_churn and measure.peak:
        pairs = measure.peak_pairs.values()
        creep = max(creep, drop(pairs) - drop_without_flips(pairs) - measure.peak.traded)
    if not (excuse or creep):
        return measure
    return structs.replace(
        measure,
        excuse=excuse,
        excused_drop=fall,
        excused_creep=creep,
        adds_to_creep=_breaks_any(measure),
    )


def known_wordings(plan: Plan, evidence: Evidence) -> Callable[[], list[Wording]]:
    return lambda: [
        *(plan.baseline.earlier.against_baseline if plan.baseline else ()),
        *probe_wordings(plan, evidence),
    ]


def lies_in_flips(measure: Measure[Counts]) -> bool:
    """Whether it is past its threshold only by flipped cases, and no further than churn may go."""
    pairs = measure.own_pairs
    if not (measure.changed and measure.drop > measure.threshold and measure.may_be_churn(pairs)):
        return False
    has_flips = any(map(is_lost, pairs.values()))
    return has_flips and drop_without_flips(pairs.values()) <= measure.threshold


def excuses_for(
    plan: Plan,
    evidence: Evidence,
    measures: Mapping[str, Measure[Counts]],
    wordings: Callable[[], list[Wording]],
) -> dict[str, str]:
    doubted = [name for name, measure in measures.items() if lies_in_flips(measure)]
    if not doubted:
        return {}
    groups, known = {name: _moves(measure) for name, measure in measures.items()}, wordings()
    fixed = _fixed(measures.values())
    if not (fixed or any(each.flipped for each in known)):
        return {}
    odds, cutoff = log_odds_of_harm(groups, known), log(ODDS_A_CATEGORY * len(measures))
    return {name: _sentence(groups[name], fixed, known) for name in doubted if odds[name] < cutoff}


def excuses_suite(plan: Plan, evidence: Evidence, whole: Measure[Counts]) -> bool:
    if not lies_in_flips(whole):
        return False
    known = known_wordings(plan, evidence)()
    if not (_fixed([whole]) or any(each.flipped for each in known)):
        return False
    return log_odds_of_harm({"": _moves(whole)}, known)[""] < log(_SUITE_ODDS)


def _creep_is_churn(
    plan: Plan, evidence: Evidence, measure: Measure[Counts], categories: int, is_excused: bool
) -> bool:
    """Rewordings go back and forth, so the best level is no further off than any other. Drops that
    were excused one by one and never came back do add up."""
    if not (plan.baseline and measure.peak and 0 < measure.threshold < measure.creep):
        return False
    earlier, probes = plan.baseline.earlier, probe_wordings(plan, evidence)
    known = [*earlier.against_baseline, *probes]
    if not (is_excused or earlier.excused_any or any(each.flipped for each in known)):
        return False
    if not _breaks_any(measure):
        return True  # this change added nothing to it
    if measure.has_inexcusable(measure.own_pairs):
        return False
    moves = {i: _move(pair) for i, pair in measure.peak_pairs.items()}
    odds = log_odds_of_harm({"": moves}, [*earlier.for_creep, *probes])[""]
    return odds < log(ODDS_A_CATEGORY * categories * measure.peak.rivals * _CREEP_FACTOR)


def _breaks_any(measure: Measure[Counts]) -> bool:
    return any(map(broke, measure.own_pairs.values()))


def _move(pair: Pair[Counts]) -> Move:
    passed = 2 * pair.before.passes >= pair.before.trials
    return Move(passed, is_lost(pair if passed else pair.swapped))


def _moves(measure: Measure[Counts]) -> dict[str, Move]:
    """Returns how each case moved. One trial of a flaky case often differs from its rate, which is
    no flip."""
    return {
        i: _move(pair) if pair.now.trials > 1 else Move(_move(pair).passed_before, False)
        for i, pair in measure.own_pairs.items()
    }


def _fixed(measures: Iterable[Measure[Counts]]) -> int:
    return sum(
        pair.now.trials >= confirming_trials(measure.policy) and broke(pair.swapped)
        for measure in measures
        for pair in measure.own_pairs.values()
    )


def _sentence(moves: Mapping[str, Move], fixed: int, known: Sequence[Wording]) -> str:
    lost = [i for i, move in moves.items() if move.passed_before and move.flipped]
    reasons = [f"this change also fixed {counted(fixed, 'case')}"] if fixed else []
    for is_probe, noun in ((False, "earlier wording"), (True, "respelling")):
        if any(flips := [len(each.flipped) for each in known if each.is_probe == is_probe]):
            span = (f"{min(flips)} to " if min(flips) < max(flips) else "") + counted(
                max(flips), "case"
            )
            reasons.append(
                f"{counted(len(flips), noun)} of the prompt flipped {span}"
                + (" each" if len(flips) > 1 else "")
            )
    if fragile := sum(any(i in each.flipped for each in known) for i in lost):
        reasons.append(f"{fragile} of the {len(lost)} that broke here had flipped before")
    *others, last = reasons
    return (
        f"Any rewording may do that much: {', '.join(others) + ', and ' if others else ''}{last}."
    )
