"""From a history to each case's mark: the sample that today's trials of it are compared with."""

from collections.abc import Collection
from typing import Generic

from gate.model.counts import Pair, S
from gate.model.policy import Policy
from gate.model.records import Record
from gate.model.snapshots import Snapshot
from gate.model.suite import Suite
from gate.verdict.levels import Level, Peak, find_peaks, levels_of
from gate.verdict.lineage import Lineage
from gate.verdict.series import Series
from gate.verdict.suite_edits import former_ids, predecessors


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
    """The measures whose drop a run accepts. One that was compared with nothing accepts all."""
    if accepted.parents:
        return series.resets(accepted)
    return {*series.resets(accepted), *series.measures(latest)}


def pending_resets(series: Series[S], lineage: Lineage) -> set[str]:
    return {name for run in lineage.pending for name in resets_of(series, run, lineage.line[-1])}


def waives(series: Series[S], accepted: Snapshot, case_id: str) -> bool:
    """A run that was compared with nothing cannot say what got worse, so it stands as a whole."""
    return not accepted.parents or case_id in series.waived(accepted)


def _waived(
    series: Series[S], pending: list[Snapshot], suite: Suite, policy: Policy
) -> dict[str, S]:
    """A case that was let go stays so if it is edited, as by a new judge on the base. A later
    acceptance that knew of it says how far it has recovered, and at the cost of which others."""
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
    """The cases that fell further, within a measure whose drop the earlier run accepted."""
    resets, still = series.resets(earlier), series.cases(later)
    return {
        i
        for i, entry in series.cases(earlier).items()
        if i in still
        and series.measure_of(entry) in resets
        and Pair(series.sample(earlier, i), series.sample(later, i)).worse
    }
