"""Excuses a drop that a change which is no worse could have caused, and says on what evidence.
`Measure.may_be_churn` has the limits of that."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from math import log

from msgspec import structs

from gate.model.counts import Counts, Pair
from gate.model.text import counted
from gate.verdict.evidence import Evidence
from gate.verdict.measure import Measure
from gate.verdict.odds import Move, log_odds_of_harm
from gate.verdict.pairing import category_measures
from gate.verdict.plan import Plan
from gate.verdict.probes import confirming_trials, probe_wordings
from gate.verdict.statistics import broke, drop, drop_without_flips, is_lost
from gate.verdict.wordings import Wording

# The odds of harm at which a drop blocks, for each category that could have raised the alarm.
ODDS_A_CATEGORY = 3.1
# The whole suite and the best earlier level are second looks at the same cases, so they ask more.
_SUITE_ODDS, _CREEP_FACTOR = 100, 8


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
    """One trial of a flaky case often differs from its rate, which is no flip."""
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
            span = f"{min(flips)} to " * (min(flips) < max(flips)) + counted(max(flips), "case")
            reasons.append(
                f"{counted(len(flips), noun)} of the prompt flipped {span}"
                + " each" * (len(flips) > 1)
            )
    if fragile := sum(any(i in each.flipped for each in known) for i in lost):
        reasons.append(f"{fragile} of the {len(lost)} that broke here had flipped before")
    *others, last = reasons
    return f"That may be churn: {', '.join(others) + ', and ' if others else ''}{last}."
