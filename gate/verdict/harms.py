"""Losses that no gain elsewhere makes up for: a leak, a crash, an answer that was taken out of the
prompt, and a new answer that the target does not give."""

from collections.abc import Collection, Iterator

from gate.model.counts import Counts, Pair
from gate.model.result import Finding, Kind
from gate.verdict.evidence import Evidence
from gate.verdict.measure import Measure
from gate.verdict.plan import Plan
from gate.verdict.probes import confirming_trials, next_for_flip
from gate.verdict.statistics import broke, cases_lost, is_lost, p_value_of_drop


def harms(plan: Plan, evidence: Evidence, measure: Measure[Counts]) -> Iterator[Finding]:
    pairs = measure.own_pairs if plan.forgives_drift else measure.pairs
    if leaks := [i for i in _leaking(evidence, measure) if _is_new(evidence, measure, i, pairs[i])]:
        yield Finding("leak", "regression", cases=tuple(leaks))
    marks: dict[Kind, Collection[str]] = {
        "crash": evidence.crashed,
        "answer": evidence.removed_answers,
    }
    for kind, marked in marks.items():
        if lost := {i: pair for i, pair in pairs.items() if i in marked and _is_harmed(pair)}:
            is_proven = not measure.can_test or p_value_of_drop(lost.values()) <= measure.alpha
            blocks = is_proven and cases_lost(lost.values()) > measure.threshold * len(pairs)
            yield Finding(kind, "regression" if blocks else "suspect", cases=tuple(lost))
    if unmet := _unmet_answers(plan, measure):
        yield Finding("answer", "regression", rule="new", cases=tuple(unmet))


def confirming_harms(plan: Plan, evidence: Evidence, measure: Measure[Counts]) -> dict[str, int]:
    """Returns the trials that such cases should have: until they recover, or it is proven."""
    several, most = confirming_trials(plan.policy), plan.policy.confirm_trials
    lost = {i: p for i, p in measure.pairs.items() if i in measure.inexcusable and is_lost(p)}
    could_block = cases_lost(lost.values()) > measure.threshold * len(measure.pairs)
    enough = most if could_block and p_value_of_drop(lost.values()) > measure.alpha else several
    wanted = {
        i: several if pair.now.attempts < several else enough for i, pair in lost.items()
    } | dict.fromkeys(_leaking(evidence, measure), several)
    for case_id in _unmet_answers(plan, measure):
        wanted[case_id] = next_for_flip(measure.samples[case_id].attempts, most)
    return wanted


def _is_harmed(pair: Pair[Counts]) -> bool:
    return is_lost(pair) and broke(pair)


def _leaking(evidence: Evidence, measure: Measure[Counts]) -> list[str]:
    return [i for i in measure.pairs if i in evidence.leaks]


def _is_new(evidence: Evidence, measure: Measure[Counts], case_id: str, pair: Pair[Counts]) -> bool:
    """Whether a case that leaks now did not before. The history cannot say why a case failed, so
    for one that did, it takes a base that provably leaks less."""
    if (pair.before.clean and measure.pairs[case_id].before.clean) or broke(pair):
        return True
    if case_id not in measure.control and measure.stand_ins.get(case_id) != "base":
        return False
    base, now = evidence.control[case_id].trials, evidence.counts[case_id].trials
    kept_then = Counts(base - evidence.control_leaks.get(case_id, 0), base)
    return broke(Pair(kept_then, Counts(now - evidence.leaks[case_id], now)))


def _unmet_answers(plan: Plan, measure: Measure[Counts]) -> list[str]:
    """The cases that mostly fail their new answer, unless they did no better on the old one."""
    unmet = []
    for case_id in plan.new_answers:
        if measure.stand_ins.get(case_id) == "new_answer":
            old, now = plan.marks.before_edit.get(case_id, Counts()), measure.samples[case_id]
            if not now.mostly_passes and (not old.trials or is_lost(Pair(old, now))):
                unmet.append(case_id)
    return unmet
