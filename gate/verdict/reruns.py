"""Which trials come next, of the change, the base and the probes: a pure function of the counts."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from gate.model.counts import Counts, Pair, S
from gate.model.metrics import Scores
from gate.verdict.churn import excuses_for, lies_in_flips, weigh
from gate.verdict.classes import confirming_classes
from gate.verdict.confirming import (
    confirming,
    confirming_scores,
    doubt_limit,
    held,
    is_deterministic,
    is_test_near,
    moved_cases,
)
from gate.verdict.evidence import Evidence, steady_cases
from gate.verdict.findings import (
    broken_cases,
    confirming_harms,
    falls,
    gaps,
    harms,
    hidden_by_repairs,
    losses,
    unrepaired,
)
from gate.verdict.measure import Measure
from gate.verdict.pairing import metric_measures
from gate.verdict.plan import Plan
from gate.verdict.probes import (
    MAX_PROBED,
    confirming_trials,
    is_outright,
    next_for_flip,
    probe_pairs,
    probed_cases,
)
from gate.verdict.ruling import blame, whole_suite
from gate.verdict.statistics import drop, is_lost
from gate.verdict.wordings import Wording

STEADY_CASES_TO_ASK = 3
# The share of trials that must newly need a repair for that alone to be worth a rerun.
REPAIRS_WORTH_A_RERUN = Fraction(1, 2)

# This many trials show whether the base may prove a drop that the history could not.
_TRIALS_TO_TELL = 3
_TRIALS_OF_A_LASTING_FALL = 6

PROBES = 4
# A respelling can be hoped to flip one case in this many.
_HOPED_ONE_IN = 10
# That hope is given up after this many trials with no flip.
_TRIALS_WITHOUT_FLIP = 80
_FIRST_STEP = 15


class Batch(NamedTuple):
    """For each case that needs more trials, how many it should have in all."""

    change: dict[str, int]
    on_base: dict[str, int]
    # One for each respelling of the base's prompt.
    probes: Sequence[dict[str, int]] = ()

    def __bool__(self) -> bool:
        return bool(self.change or self.on_base or any(self.probes))


def first_batch(plan: Plan) -> Batch:
    """Returns the trials that a run starts with. The history has nothing on a new or edited case,
    so the base is run on it from the start."""
    on_base: dict[str, int] = {}
    for exam in plan.exams if plan.has_base and not plan.only_suite else ():
        gated = [metric.marks for name, metric in exam.metrics.items() if exam.metric_limits(name)]
        edited = set[str]().union(*(marks.before_edit for marks in gated))
        on_base |= {
            i: number
            for i, number in exam.opening.items()
            if (i in edited or i not in exam.marks.before) and not exam.is_quarantined(i)
        }
    change = most_of(*(exam.opening for exam in plan.exams))
    return Batch(change, _with_witnesses(plan, plan.marks.before, {}, on_base))


def next_batch(plan: Plan, evidence: Evidence) -> Batch:
    if not (plan.gating and plan.policy.confirm):
        return Batch({}, {})
    batches = [_next_batch(exam, evidence) for exam in plan.exams]
    change, on_base = most_of(*(b.change for b in batches)), most_of(*(b.on_base for b in batches))
    if change or on_base:
        return Batch(change, on_base)
    return next(filter(None, batches), Batch({}, {}))


def _next_batch(plan: Plan, evidence: Evidence) -> Batch:
    measures, pessimistic = weigh(plan, evidence), evidence.errors_as_failures
    at_worst = measures if pessimistic is evidence else weigh(plan, pessimistic)
    categories = _measurable(measures, at_worst)
    metrics = _measurable(metric_measures(plan, evidence), metric_measures(plan, pessimistic))

    def batch_for(wanted: Mapping[str, int], doubted: Iterable[Measure[Counts]]) -> Batch:
        return _batch(plan, evidence, wanted, doubted, metrics.values(), classes)

    classes = {
        i: n
        for i, n in confirming_classes(plan, evidence).items()
        if plan.category_of(i) in categories
    }
    wanted = most_of(
        classes,
        *(
            confirming(each, may_stop_early=not plan.accepting)
            or _confirming_repairs(each, unrepaired(plan, evidence, name, each))
            for name, each in categories.items()
        ),
        _confirming_flips(plan, measures.values()),
        *(confirming_harms(plan, evidence, measures[name]) for name in categories),
        *(confirming_scores(each) for each in metrics.values() if each.is_gated),
    )
    if batch := batch_for(wanted, categories.values()):
        return batch
    if any(probes := probe_trials(plan, evidence, measures)):
        return Batch({}, {}, probes)
    proven = any(f.outcome == "regression" for each in categories.values() for f in falls(each))
    whole = None if proven else whole_suite(plan, evidence, measures)
    if whole and (batch := batch_for(_confirming_suite(whole, evidence.first_trials), [whole])):
        return batch
    if plan.mode == "record" and (wanted := _full_baseline(plan, measures.values(), metrics)):
        return batch_for(wanted, categories.values())
    return Batch({}, {})


def most_of(*wishes: Mapping[str, int]) -> dict[str, int]:
    """Returns for each case the most trials that any of these wants."""
    most: dict[str, int] = {}
    for wish in wishes:
        most |= {i: number for i, number in wish.items() if number > most.get(i, 0)}
    return most


def _measurable(
    measures: Mapping[str, Measure[S]], at_worst: Mapping[str, Measure[S]]
) -> dict[str, Measure[S]]:
    """Errors could hide a drop, so they are rerun as failures. An outage is not rerun."""
    return {name: at_worst[name] for name, each in measures.items() if not each.too_many_errors}


def _full_baseline(
    plan: Plan, categories: Iterable[Measure[Counts]], metrics: Mapping[str, Measure[Scores]]
) -> dict[str, int]:
    """Returns the trials that a record needs where it has no older ones to lean on: for a metric
    that is new to an old target, and for everything once a gain starts a level of its own."""
    usual, wishes = plan.policy.baseline_trials, []
    for name, measure in metrics.items():
        metric = plan.metrics[name]
        pooled = metric.marks.before if metric.pooled and not plan.accepting else {}
        wishes.append({i: usual - pooled.get(i, Scores()).trials for i in measure.samples})
    measures: list[Measure[Any]] = [*categories, *metrics.values()]
    for measure in (each for each in measures if each.rose):
        wishes.append(dict.fromkeys(plan.suite, usual))
        # An unchanged target mostly rises by luck, and later runs would be blocked for lacking it.
        if plan.same_target:
            wishes.append(dict.fromkeys(measure.samples, plan.policy.confirm_trials))
    return most_of(*wishes)


def _batch(
    plan: Plan,
    evidence: Evidence,
    wanted: Mapping[str, int],
    categories: Iterable[Measure[Counts]],
    metrics: Iterable[Measure[Scores]],
    classes: Mapping[str, int],
) -> Batch:
    change = {i: number for i, number in wanted.items() if number > evidence.counts[i].attempts}
    if evidence.base_state not in ("unneeded", "ran"):
        return Batch(change, {})
    beside = most_of(
        # The base is asked once a fall of a class's precision has lasted.
        {i: n for i, n in classes.items() if n >= confirming_trials(plan.policy)},
        *(base_trials(each, change, plan.fails_on("broken")) for each in categories),
        *(base_trials_for_scores(each, change) for each in metrics if each.is_gated),
    )
    on_base = {i: n for i, n in beside.items() if n > evidence.on_base.get(i, Counts()).attempts}
    return Batch(change, _with_witnesses(plan, evidence.counts, evidence.on_base, on_base))


def _confirming_flips(plan: Plan, measures: Iterable[Measure[Counts]]) -> dict[str, int]:
    """Returns the trials that tell a flip from chance. Once a case has broken, the report names it
    and the cases that were fixed in exchange."""
    flips = {
        i: pair
        for measure in measures
        if not measure.too_many_errors
        for i, pair in measure.pairs.items()
        if is_outright(pair)
    }
    if not any(pair.worse for pair in flips.values()):
        return {}
    usual = confirming_trials(plan.policy)
    blocking = plan.policy.confirm_trials if plan.fails_on("broken") else usual
    return {
        i: next_for_flip(pair.now.attempts, blocking if pair.worse else usual)
        for i, pair in flips.items()
    }


def _confirming_suite(whole: Measure[Counts], first_trials: Mapping[str, Counts]) -> dict[str, int]:
    """Reruns stop where a category looks well, which hides most of a thin drop. So until every case
    has had several trials, it is the first trial of each that says whether to go on."""
    fewest = min(each.attempts for each in whole.samples.values())
    most = whole.policy.confirm_trials
    several = confirming_trials(whole.policy)
    if fewest >= several:
        return dict.fromkeys(whole.samples, most) if whole.drop > whole.threshold else {}
    firsts = [Pair(pair.before, first_trials.get(i, pair.now)) for i, pair in whole.pairs.items()]
    fall = max(whole.drop, drop([pair for pair in firsts if pair.now.trials]))
    return dict.fromkeys(whole.samples, several) if fall > doubt_limit(whole.threshold, 1) else {}


def _with_witnesses(
    plan: Plan, counts: Mapping[str, Counts], done: Mapping[str, Counts], on_base: dict[str, int]
) -> dict[str, int]:
    """Adds a few cases that show whether the base works at all, best from those in doubt."""
    if not (plan.runs_code and on_base):
        return on_base
    doubted = set(map(plan.category_of, on_base))
    steady = [i for i in steady_cases(plan, counts) if i in plan.suite]
    steady.sort(key=lambda i: plan.suite[i].category not in doubted)
    return {
        i: 1 for i in steady[:STEADY_CASES_TO_ASK] if not done.get(i, Counts()).attempts
    } | on_base


def _confirming_repairs(measure: Measure[Counts], pair: Pair[Counts] | None) -> dict[str, int]:
    if not pair or drop([pair]) < REPAIRS_WORTH_A_RERUN or any(hidden_by_repairs(measure, pair)):
        return {}
    fewest = min(each.attempts for each in measure.samples.values())
    return dict.fromkeys(measure.samples, min(fewest + 1, measure.policy.confirm_trials))


# Which trials of the base could change a measure's verdict, or who is to blame for it.


def base_trials(
    measure: Measure[Counts], change: Mapping[str, int], strict: bool
) -> dict[str, int]:
    """Returns how many trials the base should have of each case, while the change is brought up to
    `change`. With `strict`, any broken case blocks."""
    in_step = {i: change.get(i, measure.samples[i].attempts) for i in measure.pairs}
    edited = {i: in_step[i] for i in _marked_by_base(measure)}
    rerun = [change[i] for i in measure.pairs if i in change]
    if rerun and not is_test_near(measure, max(rerun)):
        return edited
    broken = {
        i: in_step[i]
        for i, pair in measure.pairs.items()
        if (strict and pair.before.clean and not pair.now.passes) or i in measure.inexcusable
    }
    if measure.creep > measure.threshold or measure.under_floor:
        return {i: in_step[i] for i in _telling_cases(measure)} | broken | edited
    if measure.unexcused_drop <= measure.threshold:
        return broken | edited
    cases = moved_cases(measure) if is_deterministic(measure) else _telling_cases(measure)
    is_last = not rerun or max(rerun) >= measure.policy.confirm_trials
    most = _trials_for_drop(measure, cases, is_last)
    return {i: min(in_step[i], most) for i in cases} | broken | edited


def base_trials_for_scores(measure: Measure[Scores], change: Mapping[str, int]) -> dict[str, int]:
    """Returns the base's trials for a metric. It keeps step on all cases once a fall has lasted."""
    in_step = {i: change.get(i, each.attempts) for i, each in measure.samples.items()}
    has_fallen = max(measure.drop, measure.creep) > measure.threshold or measure.under_floor
    enough = min(_TRIALS_OF_A_LASTING_FALL, measure.policy.confirm_trials)
    has_lasted = has_fallen and min(in_step.values(), default=0) >= enough
    return {i: in_step[i] for i in (measure.pairs if has_lasted else _marked_by_base(measure))}


def _marked_by_base(measure: Measure[S]) -> list[str]:
    """Returns the cases whose mark the base gives, or may yet."""
    return [i for i, kind in measure.stand_ins.items() if kind != "new_answer"]


def _telling_cases(measure: Measure[Counts]) -> list[str]:
    # Picking the steady cases that happened to fail would flatter the base, so it gets them all.
    if any(pair.before.clean and pair.now.mixed for pair in measure.pairs.values()):
        return list(measure.pairs)
    return [i for i, pair in measure.pairs.items() if not held(pair)]


def _trials_for_drop(measure: Measure[Counts], cases: list[str], is_last: bool) -> int:
    done = min(
        (measure.on_base.get(i, Counts()).attempts for i in cases if i not in measure.stand_ins),
        default=0,
    )
    if is_deterministic(measure):
        return max(1, done) if measure.worse_than_base else done + 1
    is_unproven = is_last and (measure.p_value or 0) > measure.alpha
    if is_unproven and (
        done < _TRIALS_TO_TELL or drop(measure.pairs_with_base.values()) <= measure.threshold
    ):
        return _TRIALS_TO_TELL
    return measure.policy.confirm_trials


# Which trials of the probes are worth their calls: only those that could change the verdict.


def probe_trials(
    plan: Plan, evidence: Evidence, measures: Mapping[str, Measure[Counts]]
) -> list[dict[str, int]]:
    """Returns, for each probe, the trials that its cases should have in all. The broken cases come
    first, then others that flipped, then the rest in steps, as long as the drop may yet be
    excused."""
    if evidence.base_state != "ran" or (plan.baseline and plan.baseline.earlier.were_probed):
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
    """Returns the categories that block only by a drop. Nothing if the run fails for another reason
    too, whatever a probe shows."""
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
    """Returns the wordings, if the cases that have not been probed yet all turn out kindly."""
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
