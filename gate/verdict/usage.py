"""Whether tokens, cost or latency moved by more than noise. That never blocks."""

from collections.abc import Callable, Mapping, Sequence
from math import sqrt
from statistics import fmean, stdev
from typing import NamedTuple

from gate.model.replies import Reply, total
from gate.model.result import UsageShift
from gate.model.snapshots import Snapshot, Summary
from gate.model.trials import Trial
from gate.verdict.plan import Plan
from gate.verdict.statistics import Z_95


class _Quantity(NamedTuple):
    of_reply: Callable[[Reply], float | None]
    of_summary: Callable[[Summary], float | None]
    # The least factor, and the least difference, that are worth a reader's time.
    factor: float
    difference: float = 0


_QUANTITIES = {
    "tokens": _Quantity(
        lambda reply: total([reply.input_tokens, reply.output_tokens]),
        lambda summary: summary.per_trial(summary.tokens),
        1.2,
    ),
    "cost": _Quantity(
        lambda reply: reply.cost_usd, lambda each: each.per_trial(each.cost_usd), 1.2
    ),
    # It also depends on the machine and the hour.
    "latency": _Quantity(lambda reply: reply.latency_s, lambda each: each.avg_latency, 1.5, 0.25),
}


def usage_shifts(
    plan: Plan, trials: Mapping[str, list[Trial]], on_base: Mapping[str, list[Trial]]
) -> tuple[UsageShift, ...]:
    """Compares the mean for a case with the baseline's, or else with the base's."""
    shifts = []
    for name, quantity in _QUANTITIES.items():
        now, base = _by_case(quantity, trials), _by_case(quantity, on_base)
        if now and base.keys() >= now.keys():
            earlier = [fmean(base[i] for i in now)]
        else:
            now = {i: now[i] for i in _comparable(plan) if i in now}
            runs = plan.marks.levels[0] if plan.marks.levels else ()
            earlier = [mean for run in runs if (mean := _recorded(quantity, plan, run, now))]
        if len(now) > 1 and earlier and _has_moved(quantity, earlier, list(now.values())):
            shifts.append(UsageShift(name, fmean(earlier), fmean(now.values())))
    return tuple(shifts)


def _has_moved(quantity: _Quantity, earlier: Sequence[float], now: Sequence[float]) -> bool:
    mean, margin = fmean(now), Z_95 * stdev(now) / sqrt(len(now))
    low, high = (max(earlier), mean) if mean > max(earlier) else (mean, min(earlier))
    return (
        high > low * quantity.factor and high - low > max(margin, quantity.difference) and low > 0
    )


def _by_case(quantity: _Quantity, trials: Mapping[str, list[Trial]]) -> dict[str, float]:
    means = {}
    for case, case_trials in trials.items():
        answered = (t.replies for t in case_trials if t.status != "error" and t.replies)
        amounts = [total([quantity.of_reply(reply) for reply in each]) for each in answered]
        if amounts and None not in amounts:
            means[case] = fmean(amounts)
    return means


def _comparable(plan: Plan) -> list[str]:
    """Returns the cases of the categories that are as in the baseline. It keeps only their sums."""
    if not (plan.baseline and (then := plan.baseline.latest.suite)):
        return []
    edited = {
        entry.category
        for ours, theirs in ((plan.suite, then), (then, plan.suite))
        for i, entry in ours.items()
        if theirs.get(i) != entry
    }
    return [i for i, entry in plan.suite.items() if entry.category not in edited]


def _recorded(
    quantity: _Quantity, plan: Plan, run: Snapshot, cases: Mapping[str, float]
) -> float | None:
    summaries = [run.results.get(plan.suite[i].category) for i in cases]
    amounts = [quantity.of_summary(each) if each else None for each in summaries]
    whole: float | None = total(amounts)
    return whole and whole / len(cases)
