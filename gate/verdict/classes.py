"""The precision and recall of each class, over all the cases that have a `label` check.

A class's precision can halve while the pass rate hardly moves, so its fall is a rule of its own.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import takewhile
from typing import NamedTuple

from msgspec import structs

from gate.model.counts import Counts, Pair, as_float
from gate.model.result import ClassResult, Finding, Outcome
from gate.model.snapshots import Snapshot
from gate.verdict.evidence import Evidence
from gate.verdict.lineage import former_ids
from gate.verdict.measure import alpha_for, is_within_churn
from gate.verdict.plan import Plan
from gate.verdict.probes import confirming_trials, is_outright
from gate.verdict.statistics import p_value_of_drop

# By case, how many trials named each class. A reply that named none counts under "".
Named = Mapping[str, Counter[str]]


class PrecisionFall(NamedTuple):
    finding: Finding
    # Of most of the cases that are now wrongly given the class.
    category: str
    # The cases whose further trials could settle it.
    moved: list[str]


def class_results(plan: Plan, evidence: Evidence) -> dict[str, ClassResult]:
    now = _named(plan, evidence.counts, evidence.mistakes)
    before = _before(plan, evidence, now)
    # Figures of different cases do not compare.
    before = before if before.keys() == now.keys() else {}
    results = {}
    for name in sorted({plan.classes[i] for i in now}):
        cases = [i for i in now if plan.classes[i] == name]
        named = sorted({each for i in cases for each in now[i]})
        results[name] = ClassResult(
            cases=len(cases),
            precision=as_float(_precision(plan, name, now)),
            recall=float(_times(name, now, cases) / len(cases)),
            baseline_precision=as_float(_precision(plan, name, before)),
            baseline_recall=float(_times(name, before, cases) / len(cases)) if before else None,
            named={each: float(_times(each, now, cases)) for each in named},
        )
    return results


def precision_falls(plan: Plan, evidence: Evidence) -> Iterator[PrecisionFall]:
    """Yields each class whose precision is past the threshold. A part of the suite shows none."""
    if not (plan.classes and plan.gating and plan.scope in ("suite", "base")):
        return
    now = _named(plan, evidence.counts, evidence.mistakes)
    before = _before(plan, evidence, now)
    now = {i: now[i] for i in before}
    on_base = _named(plan, evidence.on_base, evidence.base_mistakes)
    if evidence.base_state == "same":
        on_base = now
    is_proven = {i: evidence.base_is_apart or i in (plan.failing_on_main or ()) for i in before}
    drifted = {i: on_base[i] if is_proven[i] and i in on_base else before[i] for i in before}
    classes = sorted({plan.classes[i] for i in now})
    earlier = _earlier_levels(plan, before)

    def fall_from(named: Named, name: str) -> PrecisionFall | None:
        def precision(each: Named) -> Fraction:
            return _precision(plan, name, each) or Fraction(0)

        if fall := _fall(plan, name, named, now, len(classes)):
            return fall
        # Small falls add up. A change that takes no part in them is not to blame.
        if not earlier or precision(now) >= precision(named):
            return None
        return _fall(plan, name, max(earlier, key=precision), now, len(classes) * len(earlier))

    for name in classes:
        if fall := fall_from(before, name):
            if plan.forgives_drift and not fall_from(drifted, name):
                finding = structs.replace(fall.finding, outcome="suspect", rule="drift")
                fall = fall._replace(finding=finding)
            yield fall


def confirming_classes(plan: Plan, evidence: Evidence) -> dict[str, int]:
    """Returns the trials that such cases should have: until the fall is gone, or it is proven."""
    several, most = confirming_trials(plan.policy), plan.policy.confirm_trials
    wanted: dict[str, int] = {}
    for fall in precision_falls(plan, evidence):
        done = min(evidence.counts[i].attempts for i in fall.moved)
        enough = several if fall.finding.rule != "unproven" else most
        wanted |= dict.fromkeys(fall.moved, done + 1 if done < several else enough)
    return wanted


def _fall(plan: Plan, name: str, before: Named, now: Named, tests: int) -> PrecisionFall | None:
    was, today = _precision(plan, name, before), _precision(plan, name, now)
    pairs = {i: Pair(_right(plan, name, i, before[i]), _right(plan, name, i, now[i])) for i in now}
    wrong = [i for i, pair in pairs.items() if pair.worse and plan.classes[i] != name]
    if was is None or today is None or not wrong:
        return None
    [(category, _)] = Counter(plan.suite[i].category for i in wrong).most_common(1)
    threshold = plan.limits(category).threshold or 0
    if was - today <= threshold:
        return None
    rule = ""
    if plan.policy.confirm and p_value_of_drop(pairs.values()) > alpha_for(tests, plan.policy):
        rule = "unproven"
    elif plan.policy.allow_churn and threshold and _may_be_churn(plan, name, wrong, before, now):
        rule = "churn"
    outcome: Outcome = "suspect" if rule else "regression"
    figures = {"before": float(was), "now": float(today)}
    finding = Finding("precision", outcome, "", rule, tuple(wrong), figures, subject=name)
    moved = [i for i, pair in pairs.items() if not (pair.before.clean and pair.now.clean)]
    return PrecisionFall(finding, category, moved)


def _may_be_churn(plan: Plan, name: str, wrong: list[str], before: Named, now: Named) -> bool:
    """Whether so few cases flipped, beside one that flipped the other way, that any rewording
    might have done it."""
    size = sum(plan.classes[i] == name for i in now)
    if plan.same_target or not is_within_churn(len(wrong), size):
        return False
    pairs = (Pair(*(_right(plan, plan.classes[i], i, s[i]) for s in (before, now))) for i in now)
    return any(pair.now.clean and is_outright(pair) for pair in pairs)


def _right(plan: Plan, name: str, case: str, named: Counter[str]) -> Counts:
    """Returns how often the case was right about this class: in naming it, or in not naming it."""
    trials = named.total()
    return Counts(named[name] if plan.classes[case] == name else trials - named[name], trials)


def _precision(plan: Plan, name: str, named: Named) -> Fraction | None:
    times = _times(name, named, named)
    return (
        _times(name, named, [i for i in named if plan.classes[i] == name]) / times
        if times
        else None
    )


def _times(name: str, named: Named, cases: Collection[str]) -> Fraction:
    """Returns how many of the cases named the class. Each weighs one, however often it was run."""
    return sum(
        (Fraction(named[i][name], named[i].total()) for i in cases if named[i][name]), Fraction(0)
    )


def _named(
    plan: Plan, counts: Mapping[str, Counts], mistakes: Mapping[str, Mapping[str, int]]
) -> dict[str, Counter[str]]:
    named = {}
    for case, expected in plan.classes.items():
        is_gated = case in plan.suite and not plan.is_quarantined(case)
        if is_gated and (trials := counts.get(case, Counts()).trials):
            wrong = Counter(mistakes.get(case, {}))
            named[case] = wrong + Counter({expected: trials - wrong.total()})
    return named


def _before(plan: Plan, evidence: Evidence, now: Named) -> dict[str, Counter[str]]:
    """Returns what the cases named in the baseline or where a drop was accepted, or else what the
    base names."""
    recorded = _recorded(plan, plan.marks.levels[0] if plan.marks.levels else ())
    for run in plan.baseline.lineage.pending if plan.baseline else ():
        former = former_ids(run.suite or {}, plan.suite)
        recorded |= {i: n for i, n in _recorded(plan, [run]).items() if former[i] in run.waived}
    on_base = _named(plan, evidence.on_base, evidence.base_mistakes)
    return {i: each for i, each in (on_base | recorded).items() if i in now}


def _earlier_levels(plan: Plan, before: Named) -> list[Named]:
    """Returns what the cases named at each earlier level since the last accepted drop. A case that
    a level lacks is as in the baseline."""
    if not plan.baseline or plan.baseline.lineage.pending:
        return []
    levels = plan.marks.levels
    unaccepted = list(takewhile(lambda level: not level[-1].accepted, levels))
    recorded = (_recorded(plan, level) for level in levels[1 : len(unaccepted) + 1])
    return [{i: named.get(i, each) for i, each in before.items()} for named in recorded]


def _recorded(plan: Plan, runs: Sequence[Snapshot]) -> dict[str, Counter[str]]:
    """Returns what today's cases named in these runs together."""
    recorded: dict[str, Counter[str]] = {}
    for run in runs:
        former = former_ids(run.suite or {}, plan.suite).items()
        counts = {i: run.counts(was) for i, was in former}
        named = _named(plan, counts, {i: run.mistakes.get(was, {}) for i, was in former})
        recorded |= {i: recorded.get(i, Counter()) + each for i, each in named.items()}
    return recorded
