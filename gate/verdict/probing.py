"""Which trials of the probes are worth their calls: only those that could change the verdict."""

from collections.abc import Mapping

from gate.model.counts import Counts
from gate.verdict.churn import excuses_for, lies_in_flips
from gate.verdict.evidence import Evidence
from gate.verdict.findings import broken_cases, falls, gaps, losses
from gate.verdict.harms import harms
from gate.verdict.measure import Measure
from gate.verdict.plan import Plan
from gate.verdict.probes import (
    MAX_PROBED,
    confirming_trials,
    is_outright,
    next_for_flip,
    probe_pairs,
    probed_cases,
)
from gate.verdict.ruling import blame
from gate.verdict.statistics import is_lost
from gate.verdict.wordings import Wording

PROBES = 4
# A respelling can be hoped to flip one case in this many.
_HOPED_ONE_IN = 10
# That hope is given up after this many trials with no flip.
_TRIALS_WITHOUT_FLIP = 80
_FIRST_STEP = 15


def probe_trials(
    plan: Plan, evidence: Evidence, measures: Mapping[str, Measure[Counts]]
) -> list[dict[str, int]]:
    """For each probe, the trials that its cases should have in all. The broken cases come first,
    then others that flipped, then the rest in steps, as long as the drop may yet be excused."""
    if evidence.control_state != "ran" or (plan.baseline and plan.baseline.earlier.were_probed):
        return []
    done = [{}] * PROBES if evidence.probes is None else evidence.probes
    if any(unconfirmed := [_unconfirmed(plan, evidence, counts) for counts in done]):
        return unconfirmed
    if not (blocked := _blocked_by_drops(plan, evidence, measures)):
        return []
    lost = [i for name in blocked for i, pair in measures[name].pairs.items() if is_lost(pair)]
    if not all(i in counts for counts in done for i in lost):
        return [{i: 1 for i in lost if i not in counts} for counts in done]
    probed = [pair for counts in done for pair in probe_pairs(plan, evidence, counts).values()]
    if len(probed) >= _TRIALS_WITHOUT_FLIP and not any(map(is_outright, probed)):
        return []
    at_best = excuses_for(plan, evidence, measures, lambda: _at_best(plan, evidence, measures))
    if not blocked <= at_best.keys():
        return []
    nearest = sorted(measures, key=lambda name: name not in blocked)
    compared = probed_cases(plan, evidence)
    cases = [i for name in nearest for i in measures[name].samples if i in compared]
    flips = [
        i for measure in measures.values() for i, pair in measure.pairs.items() if is_outright(pair)
    ]
    wanted = list(dict.fromkeys([*lost, *flips, *cases]))[: max(MAX_PROBED, len(lost))]
    left = [i for i in wanted if not all(i in counts for counts in done)]
    step = [i for i in left if i in flips] or left[: max(_FIRST_STEP, len(wanted) - len(left))]
    return [{i: 1 for i in step if i not in counts} for counts in done]


def _blocked_by_drops(
    plan: Plan, evidence: Evidence, measures: Mapping[str, Measure[Counts]]
) -> set[str]:
    """Nothing if the run fails for another reason too, whatever a probe shows."""
    blocked = set()
    for name, measure in measures.items():
        findings = [
            *losses(plan, name, measure),
            *gaps(measure),
            *broken_cases(plan, measure),
            *(each for each in harms(plan, evidence, measure) if each.outcome == "regression"),
        ]
        kinds = {each.kind for each in falls(measure) if each.outcome == "regression"}
        if kinds and blame(measure, measure.drift) != "change" and plan.forgives_drift:
            continue
        if findings or kinds - {"drop"} or (kinds and not lies_in_flips(measure)):
            return set()
        if kinds:
            blocked.add(name)
    return blocked


def _unconfirmed(plan: Plan, evidence: Evidence, counts: Mapping[str, Counts]) -> dict[str, int]:
    return {
        i: number
        for i, pair in probe_pairs(plan, evidence, counts).items()
        if is_outright(pair)
        and (number := next_for_flip(pair.now.attempts, confirming_trials(plan.policy)))
        > pair.now.attempts
    }


def _at_best(
    plan: Plan, evidence: Evidence, measures: Mapping[str, Measure[Counts]]
) -> list[Wording]:
    """The wordings, if the cases that have not been probed yet all turn out kindly."""
    pairs = {i: pair for measure in measures.values() for i, pair in measure.pairs.items()}
    hoped = []
    for counts in evidence.probes or ():
        seen = {i for i, pair in probe_pairs(plan, evidence, counts).items() if is_outright(pair)}
        others = [i for i in pairs if i not in counts]
        moved = [i for i in others if is_outright(pairs[i])]
        hoped.append(
            Wording(
                frozenset([*seen, *moved, *others[_HOPED_ONE_IN // 2 :: _HOPED_ONE_IN]]),
                pairs,
                True,
            )
        )
    return [*(plan.baseline.earlier.against_baseline if plan.baseline else ()), *hoped]
