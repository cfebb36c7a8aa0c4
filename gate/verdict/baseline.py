"""From a history to what today's cases are compared with: the current level and the best one."""

from collections.abc import Callable, Collection, Mapping
from fractions import Fraction

from gate.model.counts import Counts, Pair
from gate.model.policy import Policy
from gate.model.records import Record
from gate.model.snapshots import Snapshot, Summary
from gate.model.suite import Suite, SuiteEdits, ids_by_category
from gate.verdict.levels import levels_of, pool_runs
from gate.verdict.lineage import Lineage
from gate.verdict.peaks import Peak, find_peaks
from gate.verdict.suite_edits import former_ids, predecessors, suite_edits
from gate.verdict.wordings import EarlierWordings


class Baseline(Record, kw_only=True):
    lineage: Lineage
    # By today's ids, and only for cases that are unchanged and were measured.
    counts: dict[str, Counts] = {}
    # How each edited case did before the edit.
    before_edit: dict[str, Counts] = {}
    # The id that each of today's cases had, edited or not.
    former_ids: dict[str, str] = {}
    # By category, where the history has no cases.
    rates: dict[str, Fraction] = {}
    peaks: dict[str, Peak] = {}
    edits: SuiteEdits = SuiteEdits()
    vanished: tuple[str, ...] = ()
    # By category, the critical cases, or a team's own tests, that the suite no longer has.
    lost_critical: dict[str, list[str]] = {}
    earlier: EarlierWordings = EarlierWordings([], {})
    # The cases whose counts are those of a pending acceptance.
    waived: frozenset[str] = frozenset()

    @property
    def latest(self) -> Snapshot:
        return self.lineage.line[-1]

    def pooled_with(self, fingerprint: str) -> Mapping[str, Counts]:
        """The trials to which a new record of this target adds its own."""
        same = self.latest.fingerprint == fingerprint and not self.lineage.pending
        return {i: each for i, each in self.counts.items() if i in self.former_ids} if same else {}


def build_baseline(lineage: Lineage, suite: Suite, policy: Policy) -> Baseline:
    latest, groups = lineage.line[-1], ids_by_category(suite)
    resets = {name for run in lineage.pending for name in resets_of(run, latest)}
    dropped = {name for name in resets if any(name not in run.results for run in lineage.pending)}
    vanished = tuple(sorted(latest.results.keys() - groups.keys() - dropped))
    waived = _waived_counts(lineage.pending, suite, policy)
    if latest.suite is None:
        results = latest.results.items()
        rates = {name: rate for name, each in results if (rate := _exact_rate(each)) is not None}
        return Baseline(lineage=lineage, counts=waived, rates=rates, vanished=vanished)
    current, *earlier = levels_of(lineage.line if policy.confirm else [latest])
    former = former_ids(latest.suite, suite)
    edited = predecessors(latest.suite, suite, former)
    before = (
        pool_runs(current, {old: latest.suite[old] for old in edited.values()}) if edited else {}
    )
    # What only another line has measured is still guarded.
    beside = pool_runs(lineage.others, suite)
    for accepted in lineage.pending:  # a later acceptance replaces an earlier one
        beside |= pool_runs([accepted], suite)
    counts = (
        {i: each for i, each in beside.items() if i not in edited}
        | pool_runs(current, suite)
        | waived
    )
    compared = {
        name: {i: suite[i] for i in ids if i in counts}
        for name, ids in groups.items()
        if name not in resets
    }
    return Baseline(
        lineage=lineage,
        counts=counts,
        before_edit={i: before.get(old, Counts()) for i, old in edited.items() if i not in counts},
        former_ids=former | edited,
        peaks=find_peaks([current, *earlier], compared, counts),
        edits=suite_edits(latest.suite, suite),
        vanished=vanished,
        lost_critical=lost_cases(lineage, suite, policy.is_critical),
        earlier=EarlierWordings([current, *earlier], suite),
        waived=frozenset(waived),
    )


def lost_cases(
    lineage: Lineage, suite: Suite, is_guarded: Callable[[str], bool]
) -> dict[str, list[str]]:
    """By category, the guarded cases that are gone from the suite without that being accepted."""
    lost = {
        i: entry
        for i, entry in (lineage.line[-1].suite or {}).items()
        if i not in suite
        and is_guarded(i)
        and not any(_waives(run, i) and i not in (run.suite or ()) for run in lineage.pending)
    }
    return ids_by_category(lost)


def resets_of(accepted: Snapshot, latest: Snapshot) -> Collection[str]:
    return accepted.resets if accepted.parents else latest.results.keys()


def _waives(accepted: Snapshot, case_id: str) -> bool:
    """A run that was compared with nothing cannot say what got worse, so it stands as a whole."""
    return not accepted.parents or case_id in accepted.waived


def _waived_counts(pending: list[Snapshot], suite: Suite, policy: Policy) -> dict[str, Counts]:
    """A case that was let go stays so if it is edited, as by a new judge on the base. A later
    acceptance that knew of it says how far it has recovered, and at the cost of which others."""
    counts: dict[str, Counts] = {}
    waived_by: dict[str, str] = {}
    for run in pending:
        then = run.suite or {}
        known = [each for each in pending if each.id in run.acceptances]
        by_id = {i: i for i in run.waived if i in suite and i in then and not policy.is_critical(i)}
        for case_id, old in (by_id | former_ids(then, suite)).items():
            knew = waived_by.get(case_id) in run.acceptances
            revises = knew or any(_fell_since(each, run, old) for each in known)
            if (revises or _waives(run, old)) and run.counts(old).trials:
                counts[case_id], waived_by[case_id] = run.counts(old), run.id
    return counts


def _fell_since(earlier: Snapshot, later: Snapshot, case_id: str) -> bool:
    """Within a category whose drop the earlier run accepted."""
    entry = (earlier.suite or {}).get(case_id)
    if not (entry and entry.category in earlier.resets):
        return False
    return Pair(earlier.counts(case_id), later.counts(case_id)).worse


def _exact_rate(summary: Summary) -> Fraction | None:
    """The fraction that a stored float stands for, so that 8/20 to 7/20 is exactly 5 points."""
    if summary.pass_rate is None:
        return None
    if summary.total and isinstance(summary.passed, int):
        counted = Fraction(summary.passed, summary.total)
        if abs(counted - summary.pass_rate) <= 0.005:  # the rate may have been rounded
            return counted
    return Fraction(summary.pass_rate).limit_denominator(1_000_000)
