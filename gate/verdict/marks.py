"""From a history to each case's mark: the sample that today's trials of it are compared with."""

from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from itertools import groupby
from math import log, sqrt
from statistics import fmean
from typing import Generic

from gate.model.cases import Suite
from gate.model.counts import Pair, S
from gate.model.policy import Policy
from gate.model.records import Record
from gate.model.snapshots import Snapshot
from gate.verdict.lineage import Lineage, former_ids, predecessors
from gate.verdict.series import Series

# Enough for the baseline's own noise to matter little, few enough to follow a changing target.
POOLED_TRIALS = 20
_MAX_POOLED_CASES = 10_000
# Its runs, newest first.
Level = list[Snapshot]


class Peak(Record, Generic[S]):
    samples: dict[str, S]
    # Whether its target was that of the current level.
    same_target: bool
    # How many levels it was the best of, and how much of its mean that alone can explain.
    rivals: int
    luck: Fraction
    # What cases that only one side has gained, in exchange for the fall of those that both have.
    traded: Fraction


def levels_of(series: Series[S], runs: Sequence[Snapshot]) -> list[Level]:
    """Returns the levels of a line of runs, newest first."""
    levels: list[Level] = []
    trials = 0
    for run in filter(series.is_in, reversed(runs)):
        newer = levels[-1][-1] if levels else None
        same = newer and newer.fingerprint == run.fingerprint and not _starts_level(series, newer)
        if not same or trials >= POOLED_TRIALS:
            levels.append([])
            trials = 0
        levels[-1].append(run)
        trials += max(1, series.trials(run))
    return levels


def _starts_level(series: Series[S], run: Snapshot) -> bool:
    return series.improved(run) or run.regraded or bool(run.accepted or series.resets(run))


def find_peaks(
    series: Series[S], levels: list[Level], compared: Mapping[str, Suite], current: Mapping[str, S]
) -> dict[str, Peak[S]]:
    """Returns the peak of each measure that has one. `compared` has each measure's cases, and
    `current` their samples in the first of the `levels`."""
    found = {name: _peak(series, name, levels, suite, current) for name, suite in compared.items()}
    return {name: peak for name, peak in found.items() if peak}


def _peak(
    series: Series[S], name: str, levels: list[Level], suite: Suite, current: Mapping[str, S]
) -> Peak[S] | None:
    # A run that resets a measure is the oldest of its level.
    resets = (at for at, level in enumerate(levels) if name in series.resets(level[-1]))
    earlier = levels[1 : next(resets, len(levels)) + 1]
    peak, best_lead = None, Fraction(0)
    for level in _contenders(series, name, earlier, len(suite)):
        if not (shared := series.pool(level, suite)):
            continue
        # The best of n equal levels lies about sqrt(2 ln n) standard errors too high.
        luck = Fraction(sqrt(2 * log(len(earlier) + 1)) * series.noise(shared.values()))
        lead = series.drop([Pair(then, current[i]) for i, then in shared.items()]) - luck
        if lead <= best_lead:
            continue
        newer = {i: entry for i, entry in suite.items() if i not in shared}
        gained = _gain_of_retired(series, name, levels, level, suite)
        traded = (gained + _gain_of_added(series, levels, newer, current)) / len(shared)
        if lead - traded > best_lead:
            same_target = level[0].fingerprint == levels[0][0].fingerprint
            peak, best_lead = Peak(shared, same_target, len(earlier), luck, traded), lead - traded
    return peak


def _contenders(series: Series[S], name: str, levels: list[Level], cases: int) -> list[Level]:
    """Returns the levels that may be the best. In a large history, only the best level of each
    version of the suite, by its stored mean."""
    if len(levels) * cases <= _MAX_POOLED_CASES:
        return levels

    def mean(level: Level) -> float:
        return fmean([series.stored_mean(run, name) or 0 for run in level])

    versions = groupby(levels, key=lambda level: id(level[0].suite))
    return [max(alike, key=mean) for _, alike in versions]


def _gain_of_retired(
    series: Series[S], name: str, levels: list[Level], level: Level, suite: Suite
) -> Fraction:
    """Returns what the level's cases that were edited or removed since had gained by their last
    run. Retiring a case is not to undo its gain."""
    then = {
        i: each for i, each in series.cases(level[0]).items() if series.measure_of(each) == name
    }
    kept = set(former_ids(then, suite).values())
    if not (retired := {i: entry for i, entry in then.items() if i not in kept}):
        return Fraction(0)
    last = ChainMap(*(series.pool(each, retired) for each in _last_of_each_suite(levels)))
    pairs = [Pair(old, last.get(i, old)) for i, old in series.pool(level, retired).items()]
    return max(-series.lost(pairs), Fraction(0))


def _gain_of_added(
    series: Series[S], levels: list[Level], added: Suite, current: Mapping[str, S]
) -> Fraction:
    """Returns what cases have gained since they were added or edited. Adding an easy case is no
    gain."""
    if not added:
        return Fraction(0)
    first = ChainMap(*(series.pool([run], added) for run in _first_of_each_suite(levels)))
    return max(-series.lost([Pair(old, current[i]) for i, old in first.items()]), Fraction(0))


def _last_of_each_suite(levels: list[Level]) -> list[Level]:
    """Returns the levels in which some version of the suite was last run, newest first."""
    seen: set[int] = set()
    found = []
    for level in levels:
        if versions := {id(run.suite) for run in level} - seen:
            seen |= versions
            found.append(level)
    return found


def _first_of_each_suite(levels: list[Level]) -> list[Snapshot]:
    """Returns the first run of each version of the suite, oldest first."""
    found: dict[int, Snapshot] = {}
    for level in reversed(levels):
        for run in reversed(level):
            found.setdefault(id(run.suite), run)
    return list(found.values())


class Marks(Record, Generic[S], kw_only=True):
    """What the history says of one series. Cases go by today's ids."""

    # Of the cases that are unchanged and were measured.
    before: dict[str, S] = {}
    # How each edited case did before the edit.
    before_edit: dict[str, S] = {}
    # The id that each of today's cases had, edited or not.
    former_ids: dict[str, str] = {}
    # By measure.
    peaks: dict[str, Peak[S]] = {}
    # The cases whose mark is that of a pending acceptance.
    waived: frozenset[str] = frozenset()
    # Those, and the ones that the baseline itself accepts. If they recover, that offsets nothing.
    accepted: frozenset[str] = frozenset()
    # Newest first.
    levels: list[Level] = []


def marks_of(series: Series[S], lineage: Lineage, suite: Suite, policy: Policy) -> Marks[S]:
    latest, then = lineage.line[-1], series.cases(lineage.line[-1])
    line = lineage.line if policy.confirm else [latest]
    levels = levels_of(series, line) if series.is_in(latest) else [[]]
    former = former_ids(then, suite)
    edited = predecessors(then, suite, former)
    old = series.pool(levels[0], {i: then[i] for i in edited.values()}) if edited else {}
    waived = _waived(series, lineage.pending, suite, policy)
    # What only another line has measured is still guarded.
    beside = series.pool(lineage.others, suite)
    for accepted in lineage.pending:  # a later acceptance replaces an earlier one
        beside |= series.pool([accepted], suite)
    before = {i: each for i, each in beside.items() if i not in edited}
    before |= series.pool(levels[0], suite) | waived
    resets = pending_resets(series, lineage)
    compared: dict[str, Suite] = {}
    for case_id, entry in suite.items():
        if case_id in before and (name := series.measure_of(entry)) not in resets:
            compared.setdefault(name, {})[case_id] = entry
    return Marks(
        before=before,
        before_edit={i: old.get(was, series.empty) for i, was in edited.items() if i not in before},
        former_ids=former | edited,
        peaks=find_peaks(series, levels, compared, before) if levels[1:] else {},
        waived=frozenset(waived),
        accepted=frozenset([*waived, *series.waived(latest)]),
        levels=levels,
    )


def resets_of(series: Series[S], accepted: Snapshot, latest: Snapshot) -> Collection[str]:
    """Returns the measures whose drop a run accepts. One that was compared with nothing accepts
    all."""
    if accepted.parents:
        return series.resets(accepted)
    return {*series.resets(accepted), *series.measures(latest)}


def pending_resets(series: Series[S], lineage: Lineage) -> set[str]:
    return {name for run in lineage.pending for name in resets_of(series, run, lineage.line[-1])}


def waives(series: Series[S], accepted: Snapshot, case_id: str) -> bool:
    """Whether the run accepts a drop in the case. A run that was compared with nothing cannot say
    what got worse, so it stands as a whole."""
    return not accepted.parents or case_id in series.waived(accepted)


def _waived(
    series: Series[S], pending: list[Snapshot], suite: Suite, policy: Policy
) -> dict[str, S]:
    """Returns the marks of the cases whose drop was accepted. A case that was let go stays so if it
    is edited, as by a new judge on the base. A later acceptance that knew of it says how far it has
    recovered, and at the cost of which others."""
    samples: dict[str, S] = {}
    waived_by: dict[str, str] = {}
    for run in pending:
        then = series.cases(run)
        known = [each for each in pending if each.id in run.acceptances]
        fallen = set[str]().union(*(_fallen_since(series, each, run) for each in known))
        by_id = {
            i: i
            for i in series.waived(run)
            if i in suite and i in then and not policy.is_critical(i)
        }
        for case_id, old in (by_id | former_ids(then, suite)).items():
            revises = waived_by.get(case_id) in run.acceptances or old in fallen
            if (revises or waives(series, run, old)) and (sample := series.sample(run, old)).trials:
                samples[case_id], waived_by[case_id] = sample, run.id
    return samples


def _fallen_since(series: Series[S], earlier: Snapshot, later: Snapshot) -> set[str]:
    """Returns the cases that fell further, within a measure whose drop the earlier run accepted."""
    resets, still = series.resets(earlier), series.cases(later)
    return {
        i
        for i, entry in series.cases(earlier).items()
        if i in still
        and series.measure_of(entry) in resets
        and Pair(series.sample(earlier, i), series.sample(later, i)).worse
    }
