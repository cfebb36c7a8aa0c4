"""Which cases need more trials for the sake of a metric. As for pass rates, reruns stop early only
to pass, so looking at the scores on the way adds no false alarms."""

from collections.abc import Mapping

from gate.model.counts import Counts
from gate.model.metrics import TOLERANCE, Scores
from gate.verdict.evidence import Evidence
from gate.verdict.metrics.evidence import MetricEvidence, gather
from gate.verdict.metrics.statistics import error_of_drop
from gate.verdict.plan import Plan


def with_metric_trials(plan: Plan, evidence: Evidence, wanted: Mapping[str, int]) -> dict[str, int]:
    """`wanted`, raised to the number of trials that the metrics want of each case."""
    raised = dict(wanted)
    for name in plan.metrics:
        own = gather(plan, evidence, name)
        if own.too_many_errors():
            continue
        confirming = _confirming(gather(plan, evidence, name, at_worst=True), evidence.counts)
        for more in (confirming, _recording(plan, own)):
            raised |= {i: max(number, raised.get(i, 0)) for i, number in more.items()}
    return raised


def metric_controls(
    plan: Plan, evidence: Evidence, change: Mapping[str, int], after_trials: int
) -> dict[str, int]:
    """The base keeps step on edited cases, and on all once a fall has lasted `after_trials`."""
    wanted: dict[str, int] = {}
    for name in plan.metrics:
        own = gather(plan, evidence, name, at_worst=True)
        if not own.gated or gather(plan, evidence, name).too_many_errors():
            continue
        trials = {i: change.get(i, evidence.counts[i].attempts) for i in own.scores}
        enough = min(after_trials + 1, plan.policy.confirm_trials)
        has_fallen = own.exceeds(max(own.drop(), own.creep())) or own.under_floor()
        has_lasted = has_fallen and min(trials.values(), default=0) >= enough
        wanted |= {
            i: number
            for i, number in trials.items()
            if i in own.metric.before_edit or (has_lasted and i in own.pairs)
        }
    return {i: n for i, n in wanted.items() if n > evidence.control.get(i, Counts()).attempts}


def _confirming(own: MetricEvidence, counts: Mapping[str, Counts]) -> dict[str, int]:
    most = own.policy.confirm_trials
    fewest = min((counts[i].attempts for i in own.scores), default=most)
    if fewest >= most or not (own.under_floor() or _in_doubt(own, fewest)):
        return {}
    return dict.fromkeys(own.scores, fewest + 1)


def _in_doubt(own: MetricEvidence, trials: int) -> bool:
    """Few trials can understate a drop. It is settled within half of `max_drop` or, once it has
    been repeated, a standard error short of the whole."""
    fall = max(own.drop(), own.creep())
    if own.max_drop is None or fall <= own.max_drop / 2 + TOLERANCE:
        return False
    return trials == 1 or own.exceeds(fall + (error_of_drop(own.pairs.values()) or 0))


def _recording(plan: Plan, own: MetricEvidence) -> dict[str, int]:
    """A record makes up a full baseline, also for a metric that is new to an old target."""
    if plan.mode != "record":
        return {}
    pooled = own.metric.before if own.metric.pooled and not (plan.accepting or own.rose()) else {}
    return {i: plan.policy.baseline_trials - pooled.get(i, Scores()).trials for i in own.scores}
