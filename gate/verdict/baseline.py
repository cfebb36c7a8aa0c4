"""From a history to what today's cases are compared with: the current level and the best one."""

from collections import ChainMap
from collections.abc import Callable, Collection, Mapping
from fractions import Fraction
from itertools import groupby
from math import log, sqrt
from statistics import fmean

from gate.model.counts import Counts, Pair
from gate.model.policy import Policy
from gate.model.records import Record
from gate.model.snapshots import Snapshot, Summary
from gate.model.suite import Suite, SuiteEdits, ids_by_category
from gate.model.trials import GRADING
from gate.verdict.levels import last_of_each_suite, levels_of, pool_runs, retired_cases
from gate.verdict.lineage import Lineage
from gate.verdict.statistics import cases_lost, drop, observed_noise
from gate.verdict.suite_edits import former_ids, predecessors, suite_edits
from gate.verdict.wordings import EarlierWordings

_MAX_POOLED_CASES = 10_000


class Peak(Record):
    """The best earlier level of a category, to which small drops must not add up."""

    counts: dict[str, Counts]
    timestamp: float
    # How many levels it was the best of, and how much of its rate that alone can explain.
    rivals: int
    luck: Fraction
    # What cases that are no longer compared gained in exchange for the fall of those that are.
    traded: Fraction = Fraction(0)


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

    def formerly_graded(self, suite: Suite) -> dict[str, Counts]:
        """The cases whose counts are by an earlier release's graders. A new or edited one has
        none, and so is left to today's."""
        if self.latest.grading >= GRADING:
            return {}
        ids = suite.keys() if self.rates else self.counts.keys()
        accepted_since = all(run.grading >= GRADING for run in self.lineage.pending)
        return {
            i: self.counts.get(i, Counts()) for i in (ids - self.waived if accepted_since else ids)
        }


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
    last_levels = last_of_each_suite([current, *earlier])
    peaks = {
        name: peak
        for name, ids in groups.items()
        if name not in resets
        and (
            peak := _peak(
                _since_reset(name, current, earlier),
                {i: suite[i] for i in ids if i in counts},
                counts,
                last_levels,
            )
        )
    }
    return Baseline(
        lineage=lineage,
        counts=counts,
        before_edit={i: before.get(old, Counts()) for i, old in edited.items() if i not in counts},
        former_ids=former | edited,
        peaks=peaks,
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
    """A case that was let go stays so if it is edited, as by a new judge on the base."""
    counts: dict[str, Counts] = {}
    for run in pending:
        then = run.suite or {}
        by_id = {i: i for i in run.waived if i in suite and i in then and not policy.is_critical(i)}
        for case_id, old in (by_id | former_ids(then, suite)).items():
            if _waives(run, old) and run.counts(old).trials:
                counts[case_id] = run.counts(old)
    return counts


def _since_reset(
    category: str, current: list[Snapshot], earlier: list[list[Snapshot]]
) -> list[list[Snapshot]]:
    """A run that resets a category is the oldest of its level."""
    levels = [current, *earlier]
    last = next(
        (at for at, level in enumerate(levels) if category in level[-1].resets), len(earlier)
    )
    return earlier[:last]


def _peak(
    earlier: list[list[Snapshot]],
    suite: Suite,
    counts: dict[str, Counts],
    last_levels: list[list[Snapshot]],
) -> Peak | None:
    """Of one category, whose compared cases are in `suite`."""
    peak, best_lead = None, Fraction(0)
    for level in _contenders(earlier, suite):
        if shared := pool_runs(level, suite):
            # The best of n equal levels lies about sqrt(2 ln n) standard errors too high.
            luck = Fraction(sqrt(2 * log(len(earlier) + 1)) * observed_noise(shared.values()))
            lead = drop([Pair(then, counts[i]) for i, then in shared.items()]) - luck
            if lead <= best_lead:
                continue
            traded = _gain_of_retired(level, suite, last_levels) / len(shared)
            if lead - traded > best_lead:
                peak = Peak(shared, level[0].timestamp, len(earlier), luck, traded)
                best_lead = lead - traded
    return peak


def _gain_of_retired(
    level: list[Snapshot], suite: Suite, last_levels: list[list[Snapshot]]
) -> Fraction:
    """In cases' worth, from this level to their last. Retiring a case is not to undo its gain."""
    category = next(iter(suite.values())).category
    then = {i: each for i, each in (level[0].suite or {}).items() if each.category == category}
    if not (retired := retired_cases(then, suite)):
        return Fraction(0)
    last = ChainMap(*(pool_runs(each, retired) for each in last_levels))
    before = pool_runs(level, retired)
    gain = -cases_lost([Pair(each, last.get(i, each)) for i, each in before.items()])
    return max(gain, Fraction(0))


def _contenders(levels: list[list[Snapshot]], suite: Suite) -> list[list[Snapshot]]:
    """In a large history, only the best level of each version of the suite, by its stored rate."""
    if len(levels) * len(suite) <= _MAX_POOLED_CASES:
        return levels
    category = next(iter(suite.values())).category

    def rate(level: list[Snapshot]) -> float:
        summaries = (run.results[category] for run in level if category in run.results)
        return fmean([each.pass_rate or 0 for each in summaries] or [0])

    versions = groupby(levels, key=lambda level: id(level[0].suite))
    return [max(alike, key=rate) for _, alike in versions]


def _exact_rate(summary: Summary) -> Fraction | None:
    """The fraction that a stored float stands for, so that 8/20 to 7/20 is exactly 5 points."""
    if summary.pass_rate is None:
        return None
    if summary.total and isinstance(summary.passed, int):
        counted = Fraction(summary.passed, summary.total)
        if abs(counted - summary.pass_rate) <= 0.005:  # the rate may have been rounded
            return counted
    return Fraction(summary.pass_rate).limit_denominator(1_000_000)
