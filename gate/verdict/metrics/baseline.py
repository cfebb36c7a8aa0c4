"""From a history to what each metric is compared with: its current level and its best one."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby
from math import log, sqrt
from statistics import fmean

from gate.model.metrics import Positions, Scores
from gate.model.policy import Policy
from gate.model.records import Record
from gate.model.snapshots import Snapshot
from gate.model.suite import Suite
from gate.verdict.levels import POOLED_TRIALS, retired_cases
from gate.verdict.lineage import Lineage
from gate.verdict.metrics.statistics import ScorePair, error_of_mean, mean_drop
from gate.verdict.suite_edits import former_ids, predecessors
from gate.verdict.trades import Trades

# The cases that have a metric, and which of their checks do.
Carriers = Mapping[str, Positions]
Level = list[Snapshot]


class MetricPeak(Record):
    """The best earlier level of a metric, to which small drops must not add up."""

    scores: dict[str, Scores]
    # Whether its target was that of the current level.
    same_target: bool
    # How many levels it was the best of, and how much of its mean that alone can explain.
    rivals: int
    luck: float
    # What cases that only one side has gained, in exchange for the fall of those that both have.
    traded: float = 0.0


class MetricPlan(Record, kw_only=True):
    """All that is known of a metric before the first call. Cases go by today's ids."""

    # In the whole suite, also where only a part of it is run.
    cases: Carriers
    # Of the cases that are unchanged and were measured.
    before: dict[str, Scores] = {}
    # Of those that were edited, or have the metric on other checks now.
    before_edit: dict[str, Scores] = {}
    # Whether a new record adds its trials to `before`.
    pooled: bool = False
    peak: MetricPeak | None = None
    # The cases whose scores are those of a pending acceptance, and whether one resets the peak.
    waived: frozenset[str] = frozenset()
    reset: bool = False
    # The cases in which a check has lost the metric, and those in which more checks have it.
    lost: tuple[str, ...] = ()
    widened: tuple[str, ...] = ()
    # No case that had the metric is left, edited or not.
    replaced: bool = False


def plan_metrics(
    carriers: Mapping[str, Carriers],
    suite: Suite,
    policy: Policy,
    fingerprint: str,
    lineage: Lineage | None,
) -> dict[str, MetricPlan]:
    """For the suite's metrics, and those that the policy gates but the suite has lost."""
    gated = {name for name in policy.metrics if not (lineage and _removal_accepted(name, lineage))}
    return {
        name: _plan(name, carriers.get(name, {}), suite, policy, lineage, fingerprint)
        if lineage
        else MetricPlan(cases=carriers.get(name, {}))
        for name in sorted(gated.union(carriers))
    }


def _removal_accepted(name: str, lineage: Lineage) -> bool:
    known = [run.metrics[name] for run in [*lineage.line, *lineage.pending] if name in run.metrics]
    return bool(known) and not known[-1].cases


def _plan(
    name: str, cases: Carriers, suite: Suite, policy: Policy, lineage: Lineage, fingerprint: str
) -> MetricPlan:
    latest, pending, own = lineage.line[-1], lineage.pending, {i: suite[i] for i in cases}
    current, *earlier = _levels(name, lineage.line if policy.confirm else [latest]) or [[]]
    stored = latest.scores.get(name, {})
    then = {i: entry for i, entry in (latest.suite or {}).items() if i in stored}
    former = former_ids(then, own)
    origins = former | predecessors(then, own, former)
    waived = _waived(name, pending, own, cases)
    # What only another line has measured is still guarded.
    beside = _pool(name, lineage.others, own, cases)
    for accepted in pending:  # a later acceptance replaces an earlier one
        beside |= _pool(name, [accepted], own, cases)
    before = {i: each for i, each in beside.items() if i not in origins}
    before |= _pool(name, current, own, cases) | waived
    edited = {i: old for i, old in origins.items() if i not in before}
    as_it_was = {old: stored[old].checks for old in edited.values()}
    old_scores = _pool(name, current, {old: then[old] for old in as_it_was}, as_it_was)
    resetting = [run for run in pending if name in run.metrics and run.metrics[name].reset]
    unclaimed = {i: then[i] for i in then.keys() - former.values()}
    lost = _lost(name, unclaimed, {i: suite[i] for i in suite if i not in cases}, resetting)
    # Unedited cases whose metric is on other checks now. Moving it to an easier one is a loss.
    shifted = {i for i in edited.keys() & former.keys() if as_it_was[former[i]] != cases[i]}
    shifted -= _pool(name, resetting, own, cases).keys()
    widened = {i for i in shifted if set(as_it_was[former[i]]) < set(cases[i])}
    return MetricPlan(
        cases=cases,
        before=before,
        before_edit={i: old_scores.get(old, Scores()) for i, old in edited.items()},
        pooled=latest.fingerprint == fingerprint and not pending,
        peak=None if resetting else _peak(name, [current, *earlier], own, cases, before),
        waived=frozenset(waived),
        reset=bool(resetting),
        lost=tuple(sorted(lost | (shifted - widened))),
        widened=tuple(sorted(widened)),
        replaced=bool(then) and not (origins or before),
    )


def _lost(name: str, then: Suite, without: Suite, accepted: Sequence[Snapshot]) -> set[str]:
    """Which of the cases `without` the metric had it `then`, unless that loss was accepted."""
    renamed = former_ids(then, without)
    return {
        i
        for i in without
        if (i in then or i in renamed)
        and not any(i in (r.suite or ()) and i not in r.scores.get(name, ()) for r in accepted)
    }


def _waived(name: str, pending: Level, suite: Suite, cases: Carriers) -> dict[str, Scores]:
    """A run that was compared with nothing cannot say what got worse, so it stands as a whole."""
    scores: dict[str, Scores] = {}
    for run in pending:
        if name in run.metrics:
            waived, former = set(run.metrics[name].waived), former_ids(run.suite or {}, suite)
            own = _pool(name, [run], suite, cases)
            scores |= {i: each for i, each in own.items() if former[i] in waived or not run.parents}
    return scores


def _levels(name: str, runs: Sequence[Snapshot]) -> list[Level]:
    """Stretches of runs of one unchanged target, newest first, back to the metric's last reset."""
    levels: list[Level] = []
    trials = 0
    for run in reversed(runs):
        if (summary := run.metrics.get(name)) is None:
            break
        if not levels or trials >= POOLED_TRIALS or not _continues(name, run, levels[-1][-1]):
            levels.append([])
            trials = 0
        levels[-1].append(run)
        trials += max(1, summary.trials)
        if summary.reset:
            break
    return levels


def _continues(name: str, run: Snapshot, newer: Snapshot) -> bool:
    starts_level = newer.improved or newer.accepted or newer.metrics[name].improved
    return run.fingerprint == newer.fingerprint and not starts_level


def _peak(
    name: str, levels: list[Level], suite: Suite, cases: Carriers, current: Mapping[str, Scores]
) -> MetricPeak | None:
    """The first of the `levels` is the current one."""
    peak, best_lead, earlier = None, 0.0, levels[1:]
    trades = Trades(levels)
    for level in _contenders(name, earlier):
        shared = {i: each for i, each in _pool(name, level, suite, cases).items() if i in current}
        # The best of n equal levels lies about sqrt(2 ln n) standard errors too high.
        luck = sqrt(2 * log(len(earlier) + 1)) * (error_of_mean(shared.values()) or 0)
        lead = mean_drop([ScorePair(then, current[i]) for i, then in shared.items()]) - luck
        if lead <= best_lead:
            continue
        newer = {i: suite[i] for i in current if i not in shared}
        newer_gain = _gain(trades.added(newer, current, partial(_pool, name, cases=cases)))
        traded = (_gain_of_retired(name, level, suite, trades) + newer_gain) / len(shared)
        if lead - traded > best_lead:
            same_target = level[0].fingerprint == levels[0][0].fingerprint
            peak = MetricPeak(shared, same_target, len(earlier), luck, traded)
            best_lead = lead - traded
    return peak


def _gain_of_retired(name: str, level: Level, suite: Suite, trades: Trades) -> float:
    stored = level[0].scores.get(name, {})
    then = {i: entry for i, entry in (level[0].suite or {}).items() if i in stored}
    retired = retired_cases(then, suite)
    checks = {i: stored[i].checks for i in retired}
    return _gain(trades.retired(retired, level, partial(_pool, name, cases=checks)))


def _gain(pairs: list[tuple[Scores, Scores]]) -> float:
    """In cases' worth."""
    return max(0, sum(later.mean - earlier.mean for earlier, later in pairs))


def _contenders(name: str, levels: list[Level]) -> list[Level]:
    """The best level of each version of the suite, by its stored mean, so that few are decoded."""

    def mean(level: Level) -> float:
        return fmean([run.metrics[name].mean or 0 for run in level])

    versions = groupby(levels, lambda level: (id(level[0].suite), level[0].metrics[name].cases))
    return [max(alike, key=mean) for _, alike in versions]


def _pool(name: str, runs: Sequence[Snapshot], suite: Suite, cases: Carriers) -> dict[str, Scores]:
    """The runs' trials added up, for the cases that they scored with the very same checks."""
    pooled: dict[str, Scores] = {}
    for run in runs:
        stored = run.scores.get(name, {})
        for case_id, former in former_ids(run.suite or {}, suite).items():
            if (each := stored.get(former)) and each.trials and each.checks == cases[case_id]:
                scores = Scores(each.trials, each.mean, each.variance)
                pooled[case_id] = pooled[case_id].plus(scores) if case_id in pooled else scores
    return pooled
