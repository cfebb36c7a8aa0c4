"""From a history to what today's cases are compared with: the current level and the best one."""

from collections.abc import Sequence
from fractions import Fraction
from math import log, sqrt

from gate.core.cases import Roster, ids_by_category
from gate.core.edits import SuiteEdits, former_ids, suite_edits
from gate.core.policy import Policy
from gate.core.records import Record
from gate.core.snapshot import Snapshot, Summary
from gate.core.statistics import Counts, Pair, drop, observed_noise

# Enough for the baseline's own noise to matter little, few enough to follow a changing target.
POOLED_TRIALS = 20


class Peak(Record):
    """The best earlier level of a category, to which small drops must not add up."""

    counts: dict[str, Counts]
    timestamp: float
    # How many levels it was the best of, and how much of its rate that alone can explain.
    rivals: int
    luck: Fraction


class Baseline(Record):
    latest: Snapshot
    # By today's ids, and only for cases that are unchanged and were measured.
    counts: dict[str, Counts] = {}
    # By category, where the history has no cases.
    rates: dict[str, Fraction] = {}
    peaks: dict[str, Peak] = {}
    edits: SuiteEdits = SuiteEdits()
    vanished: tuple[str, ...] = ()
    # By category, the critical cases that the suite no longer has under their ids.
    lost_critical: dict[str, list[str]] = {}


def build_baseline(
    history: Sequence[Snapshot], roster: Roster, fingerprint: str, policy: Policy
) -> Baseline | None:
    """`history` is oldest first; `roster` and `fingerprint` are those of the run to be judged."""
    runs = _current_era([run for run in history if run.is_baseline], fingerprint)
    if not runs:
        return None
    latest, groups = runs[-1], ids_by_category(roster)
    vanished = tuple(sorted(latest.results.keys() - groups.keys()))
    if latest.roster is None:
        results = latest.results.items()
        rates = {name: rate for name, each in results if (rate := _exact_rate(each)) is not None}
        return Baseline(latest, rates=rates, vanished=vanished)
    current, *earlier = _levels(runs if policy.confirm else [latest])
    counts = pool_runs(current, roster)
    peaks: dict[str, Peak] = {}
    leads: dict[str, Fraction] = {}
    for level in earlier:
        pooled = pool_runs(level, roster)
        for category, ids in groups.items():
            shared = {i: pooled[i] for i in ids if i in pooled and i in counts}
            if not shared:
                continue
            # The best of n equal levels lies about sqrt(2 ln n) standard errors too high.
            luck = Fraction(sqrt(2 * log(len(earlier) + 1)) * observed_noise(shared.values()))
            lead = drop([Pair(then, counts[i]) for i, then in shared.items()]) - luck
            if lead > leads.get(category, 0):
                leads[category] = lead
                peaks[category] = Peak(shared, level[0].stamp.timestamp, len(earlier), luck)
    edits = suite_edits(latest.roster, roster)
    lost = {
        i: case for i, case in latest.roster.items() if i not in roster and policy.is_critical(i)
    }
    return Baseline(latest, counts, {}, peaks, edits, vanished, ids_by_category(lost))


def _current_era(runs: list[Snapshot], fingerprint: str) -> list[Snapshot]:
    """The runs since the accepted drop that is in force."""
    if not runs:
        return []
    # A drop accepted on a branch can be older than runs recorded before the branch was merged.
    # Until some run follows it, it holds for the very target that it was accepted for.
    followed = {run.era for run in runs if not run.accepted}
    for run in reversed(runs):
        if run.accepted and run.stamp.fingerprint == fingerprint:
            if run.id not in followed:
                return [run]
            break
    return [run for run in runs if run.era == runs[-1].era]


def _levels(runs: list[Snapshot]) -> list[list[Snapshot]]:
    """Stretches of runs of one unchanged target, whose trials can be added up. Newest first."""
    levels: list[list[Snapshot]] = []
    trials = 0
    for run in reversed(runs):
        if run.roster is None:
            continue
        newer = levels[-1][-1] if levels else None
        same = newer and newer.stamp.fingerprint == run.stamp.fingerprint and not newer.improved
        if not same or trials >= POOLED_TRIALS:
            levels.append([])
            trials = 0
        levels[-1].append(run)
        trials += max(1, min(each.clean_trials for each in run.results.values()))
    return levels


def pool_runs(level: Sequence[Snapshot], roster: Roster) -> dict[str, Counts]:
    pooled: dict[str, Counts] = {}
    for run in level:
        for case_id, former in former_ids(run.roster or {}, roster).items():
            if (counts := run.counts(former)).trials:
                pooled[case_id] = counts.plus(pooled[case_id]) if case_id in pooled else counts
    return pooled


def _exact_rate(summary: Summary) -> Fraction | None:
    """The fraction that a stored float stands for, so that 8/20 to 7/20 is exactly 5 points."""
    if summary.pass_rate is None:
        return None
    if summary.total and isinstance(summary.passed, int):
        counted = Fraction(summary.passed, summary.total)
        if abs(counted - summary.pass_rate) <= 0.005:  # the rate may have been rounded
            return counted
    return Fraction(summary.pass_rate).limit_denominator(1_000_000)
