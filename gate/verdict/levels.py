"""A level is a stretch of recorded runs of one unchanged target, whose trials can be added up."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from gate.model.counts import Counts
from gate.model.snapshots import Snapshot
from gate.model.suite import Suite
from gate.verdict.suite_edits import former_ids

# Enough for the baseline's own noise to matter little, few enough to follow a changing target.
POOLED_TRIALS = 20


def levels_of(runs: list[Snapshot]) -> list[list[Snapshot]]:
    """Newest first, and so are the runs of each."""
    levels: list[list[Snapshot]] = []
    trials = 0
    for run in reversed(runs):
        if run.suite is None:
            continue
        newer = levels[-1][-1] if levels else None
        same = newer and newer.fingerprint == run.fingerprint and not _starts_level(newer)
        if not same or trials >= POOLED_TRIALS:
            levels.append([])
            trials = 0
        levels[-1].append(run)
        trials += max(1, min(each.clean_trials for each in run.results.values()))
    return levels


def _starts_level(run: Snapshot) -> bool:
    return run.improved or run.regraded or bool(run.accepted or run.resets)


def pool_runs(runs: Sequence[Snapshot], suite: Suite) -> dict[str, Counts]:
    """The runs' passes and trials added up, for those of today's cases that they measured."""
    pooled: dict[str, Counts] = {}
    for _, group in groupby(runs, key=lambda run: id(run.suite)):
        alike = list(group)
        if (then := alike[0].suite) is None:
            continue
        # Most cases are listed in none of the runs, and share their category's counts.
        lists = [run.cases for run in alike]
        listed = set[str]().union(*lists)
        clean = {
            name: [run.results[name].clean_trials for run in alike] for name in alike[0].results
        }
        usual = {name: Counts(sum(trials), sum(trials)) for name, trials in clean.items()}
        for case_id, former in former_ids(then, suite).items():
            counts = usual[category := then[former].category]
            if former in listed:
                own = [
                    each.get(former) or (n, n)
                    for each, n in zip(lists, clean[category], strict=True)
                ]
                counts = Counts(sum(each[0] for each in own), sum(each[1] for each in own))
            if counts.trials:
                pooled[case_id] = counts.plus(pooled[case_id]) if case_id in pooled else counts
    return pooled


def last_of_each_suite(levels: Iterable[list[Snapshot]]) -> list[list[Snapshot]]:
    """Of levels that are newest first, those in which some version of the suite was last run."""
    seen: set[int] = set()
    found = []
    for level in levels:
        if versions := {id(run.suite) for run in level} - seen:
            seen |= versions
            found.append(level)
    return found


def first_of_each_suite(levels: list[list[Snapshot]]) -> list[Snapshot]:
    """The first run of each version of the suite, oldest first. `levels` are newest first."""
    found: dict[int, Snapshot] = {}
    for level in reversed(levels):
        for run in reversed(level):
            found.setdefault(id(run.suite), run)
    return list(found.values())


def retired_cases(then: Suite, now: Suite) -> Suite:
    """The cases that have been edited or removed since."""
    kept = set(former_ids(then, now).values())
    return {i: entry for i, entry in then.items() if i not in kept}
