"""Which trials come next, of the change, the base and the probes: a pure function of the counts."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from gate.model.counts import Counts, Pair
from gate.verdict.categories import CategoryEvidence
from gate.verdict.churn import weigh
from gate.verdict.confirming import confirming, melted
from gate.verdict.control_trials import control_trials
from gate.verdict.evidence import Evidence, witnesses
from gate.verdict.findings import falls, hidden_by_repairs
from gate.verdict.metrics.reruns import metric_controls, with_metric_trials
from gate.verdict.plan import Plan
from gate.verdict.probes import confirming_trials, is_outright, next_for_flip
from gate.verdict.probing import probe_trials
from gate.verdict.statistics import drop
from gate.verdict.whole_suite import whole_suite

# The base joins once a metric's fall has lasted this many trials.
CONTROL_AFTER_TRIALS = 5
WITNESSES = 3
# The share of trials that must newly need a repair for that alone to be worth a rerun.
REPAIRS_WORTH_A_RERUN = Fraction(1, 2)


class Batch(NamedTuple):
    """For each case that needs more trials, how many it should have in all."""

    change: dict[str, int]
    control: dict[str, int]
    # One for each respelling of the base's prompt.
    probes: Sequence[dict[str, int]] = ()

    def __bool__(self) -> bool:
        return bool(self.change or self.control or any(self.probes))


def first_batch(plan: Plan) -> Batch:
    """The history has nothing on an edited case, so the base is run on it from the start."""
    edited = plan.baseline.before_edit if plan.baseline else {}
    control = {i: n for i, n in plan.opening.items() if i in edited and not plan.is_quarantined(i)}
    return Batch(
        plan.opening,
        _with_witnesses(plan, plan.baseline.counts, {}, control) if plan.baseline else {},
    )


def next_batch(plan: Plan, evidence: Evidence) -> Batch:
    if not (plan.gating and plan.policy.confirm):
        return Batch({}, {})
    gathered, pessimistic = weigh(plan, evidence), evidence.errors_as_failures
    at_worst = gathered if pessimistic is evidence else weigh(plan, pessimistic)
    measurable = [at_worst[name] for name, each in gathered.items() if not each.too_many_errors]
    wanted: dict[str, int] = {}
    for each in measurable:
        wanted |= confirming(each, may_stop_early=not plan.accepting) or _confirming_repairs(each)
    wanted |= {
        i: n for i, n in _confirming_flips(plan, gathered.values()).items() if n > wanted.get(i, 0)
    }
    if batch := _batch(plan, evidence, with_metric_trials(plan, evidence, wanted), measurable):
        return batch
    if any(probes := probe_trials(plan, evidence, gathered)):
        return Batch({}, {}, probes)
    proven = any(fall.outcome == "regression" for each in measurable for fall in falls(each))
    whole = None if proven else whole_suite(plan, evidence, gathered)
    if whole and (
        batch := _batch(plan, evidence, _confirming_suite(whole, evidence.first_trials), [whole])
    ):
        return batch
    if plan.mode == "record" and (wanted := _starting_level(plan, gathered.values())):
        return _batch(plan, evidence, wanted, measurable)
    return Batch({}, {})


def _starting_level(plan: Plan, gathered: Iterable[CategoryEvidence]) -> dict[str, int]:
    """A record that starts a level of its own has no older trials to lean on."""
    usual, risen = plan.policy.baseline_trials, [each for each in gathered if each.rose]
    if not risen:
        return {}
    # An unchanged target mostly rises by luck, and later runs would be blocked for lacking it.
    doubted = (i for each in risen for i in each.counts if plan.same_target)
    return dict.fromkeys(plan.suite, usual) | dict.fromkeys(
        doubted, max(usual, plan.policy.confirm_trials)
    )


def _batch(
    plan: Plan, evidence: Evidence, wanted: Mapping[str, int], doubted: Iterable[CategoryEvidence]
) -> Batch:
    change = {i: number for i, number in wanted.items() if number > evidence.counts[i].attempts}
    if evidence.control_state not in ("unneeded", "ran"):
        return Batch(change, {})
    control = {
        case_id: number
        for each in doubted
        for case_id, number in control_trials(each, change, plan.fails_on("broken")).items()
        if number > evidence.control.get(case_id, Counts()).attempts
    }
    control |= metric_controls(plan, evidence, change, CONTROL_AFTER_TRIALS)
    return Batch(change, _with_witnesses(plan, evidence.counts, evidence.control, control))


def _confirming_flips(plan: Plan, gathered: Iterable[CategoryEvidence]) -> dict[str, int]:
    """Once a case has broken, the report names it and the cases that were fixed in exchange."""
    flips = {
        i: pair
        for own in gathered
        if not own.too_many_errors
        for i, pair in own.pairs.items()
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


def _confirming_suite(
    whole: CategoryEvidence, first_trials: Mapping[str, Counts]
) -> dict[str, int]:
    """Reruns stop where a category looks well, which hides most of a thin drop. So until every case
    has had several trials, it is the first trial of each that says whether to go on."""
    fewest, most = min(each.attempts for each in whole.counts.values()), whole.policy.confirm_trials
    several = confirming_trials(whole.policy)
    if fewest >= several:
        return dict.fromkeys(whole.counts, most) if (whole.drop or 0) > whole.threshold else {}
    firsts = [Pair(pair.before, first_trials.get(i, pair.now)) for i, pair in whole.pairs.items()]
    fall = max(whole.drop or 0, drop([pair for pair in firsts if pair.now.trials]))
    return dict.fromkeys(whole.counts, several) if fall > melted(whole.threshold, 1) else {}


def _with_witnesses(
    plan: Plan, counts: Mapping[str, Counts], done: Mapping[str, Counts], control: dict[str, int]
) -> dict[str, int]:
    """Adds a few cases that show whether the base works at all, best from those in doubt."""
    if not (plan.runs_code and control):
        return control
    doubted = {plan.suite[i].category for i in control}
    steady = [i for i in witnesses(plan, counts) if i in plan.suite]
    steady.sort(key=lambda i: plan.suite[i].category not in doubted)
    return {i: 1 for i in steady[:WITNESSES] if not done.get(i, Counts()).attempts} | control


def _confirming_repairs(evidence: CategoryEvidence) -> dict[str, int]:
    pair, fewest = (
        evidence.unrepaired,
        min((c.attempts for c in evidence.counts.values()), default=0),
    )
    if not pair or drop([pair]) < REPAIRS_WORTH_A_RERUN or any(hidden_by_repairs(evidence)):
        return {}
    return dict.fromkeys(evidence.counts, min(fewest + 1, evidence.policy.confirm_trials))
