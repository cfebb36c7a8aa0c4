"""Which recorded runs make up the baseline. That goes by descent, and never by the clock.

Each run names the run that was its baseline. Branches and reruns of old jobs make that a tree, and
the line that counts is the one on which the checked-out commit's own history lies.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile

from msgspec import structs

from gate.model.cases import Suite, SuiteEdits, ids_by_category
from gate.model.records import Record
from gate.model.snapshots import Snapshot
from gate.model.text import digest


class Lineage(Record, kw_only=True):
    # Oldest first. Each was the baseline of the next, and the last is today's.
    line: list[Snapshot]
    # Drops that were accepted beside the line, such as on a branch, and that no run has seen yet.
    pending: list[Snapshot] = []
    # The last runs of other lines.
    others: list[Snapshot] = []
    # What the next run is to record of its descent.
    parents: tuple[str, ...] = ()
    generation: int = 1
    acceptances: tuple[str, ...] = ()


def trace_lineage(
    history: Sequence[Snapshot],
    fingerprint: str,
    anchor: str = "",
    proposed: Sequence[Snapshot] = (),
) -> Lineage | None:
    """Returns the recorded runs that make up the baseline. `history` is as stored, and
    `fingerprint` that of today's target. `anchor` is the nearest commit with a plain record.
    `proposed` are the accepted runs that an unmerged change brings."""
    runs = [run for run in history if run.is_baseline]
    if not runs:
        return trace_lineage(proposed, fingerprint) if proposed else None
    by_name, leaves = {name_of(run): run for run in runs}, plain_leaves(runs)
    lines = [_line_to(leaf, by_name, runs) for leaf in leaves]
    line = max(lines, key=lambda line: _rank(line, anchor))
    while children := [run for run in runs if run.accepted and _is_child(run, line[-1])]:
        line.append(max(children, key=lambda run: (run.generation, run.id)))
    tip, followed = line[-1], {run.era for run in runs if not run.accepted}
    pending = [
        run
        for run in in_order(runs)
        if run.accepted
        and run is not tip
        and run.id not in tip.acceptances
        # One that names no parent does not say what it waives, so it holds for its own target only.
        and (
            run.generation
            or (
                run.fingerprint == fingerprint
                and run.id not in followed
                and not _is_superseded(run, runs)
            )
        )
    ] + list(proposed)
    on_line = {name_of(run) for run in line}
    others = [leaf for leaf in leaves if name_of(leaf) not in on_line]
    unlinked = [run for run in runs if not run.generation][-1:] if not tip.generation else []
    return Lineage(
        line=line,
        pending=pending,
        others=others,
        parents=tuple(dict.fromkeys(map(name_of, [tip, *others, *unlinked]))),
        generation=1 + max(run.generation for run in [*history, *proposed]),
        acceptances=tuple(
            sorted({*tip.acceptances, *(r.id for r in [*runs, *proposed] if r.accepted)})
        ),
    )


def trace_push(
    history: Sequence[Snapshot],
    brought: Collection[str],
    fingerprint: str,
    anchor: str = "",
    by_comment: Sequence[Snapshot] = (),
) -> Lineage | None:
    """Returns the baseline's runs for a push. `brought` names the runs that a push adds, which
    count as they did for its pull request. They may be of a state that the branch has left behind,
    so none is the baseline. Nor is a drop that was accepted `by_comment`."""
    earlier = [run for run in history if name_of(run) not in brought]
    # On a history branch, an earlier try of this job may have recorded their effect.
    seen = {each for run in earlier for each in run.acceptances}
    accepted = [run for run in in_order(history) if run.accepted and name_of(run) in brought]
    proposed = [run for run in accepted if run.parents and run.id not in seen]
    settled = {name_of(run) for run in accepted} - {run.id for run in proposed}
    counting = [run for run in history if name_of(run) not in brought or name_of(run) in settled]
    whole = trace_lineage(history, fingerprint, anchor)
    proposed += [run for run in by_comment if run.parents]
    lineage = (
        trace_lineage(counting, fingerprint, anchor, proposed) if brought or proposed else None
    )
    if not (whole and lineage):
        return whole
    return structs.replace(
        lineage,
        parents=tuple(dict.fromkeys([*lineage.parents, *whole.parents])),
        generation=whole.generation,
    )


def later_than(runs: Sequence[Snapshot], lineage: Lineage) -> Lineage:
    """Returns the lineage, with a generation above that of these runs. A branch's next record is to
    outrank its earlier ones, though it descends from none. Their acceptances may have lapsed, and
    still guard the cases that only they measured: once merged, they would."""
    generations = [lineage.generation, *(run.generation + 1 for run in runs)]
    lapsed = [run for run in in_order(runs) if run.accepted and run.id not in lineage.acceptances]
    return structs.replace(
        lineage,
        others=[*lineage.others, *lapsed[-1:]],
        generation=max(generations),
        acceptances=tuple(sorted([*lineage.acceptances, *(run.id for run in lapsed)])),
    )


def regressions_since(history: Sequence[Snapshot], baseline: Snapshot) -> list[Snapshot]:
    """Returns the runs that fell short of this baseline. Only runs of main leave such records."""
    return [run for run in history if not run.is_baseline and _is_child(run, baseline)]


def name_of(run: Snapshot) -> str:
    """Returns the name by which other runs know it. A run that a script wrote has no id."""
    return run.id or digest([run.version, run.timestamp])[:8]


def in_order(history: Sequence[Snapshot]) -> list[Snapshot]:
    """Returns the runs, each after those that it descends from."""
    return sorted(history, key=lambda run: run.generation)


def plain_leaves(runs: Sequence[Snapshot]) -> list[Snapshot]:
    """Returns the baselines that no plain record descends from. Several mean that lines have
    forked."""
    named = {parent for run in runs for parent in run.parents}
    unlinked = [run for run in runs if not run.generation][-1:]
    if unlinked and unlinked[0] is runs[-1] and name_of(runs[-1]) not in named:
        return unlinked  # all there is to go by is the stored order
    linked = [run for run in runs if run.generation]
    plain = unlinked + [run for run in linked if not run.accepted] or linked
    followed = {parent for run in plain for parent in run.parents}
    for run in reversed(in_order(linked)):
        if run.id in followed:
            followed.update(run.parents)
    return [run for run in plain if name_of(run) not in followed] or plain[-1:]


def _line_to(
    leaf: Snapshot, by_name: Mapping[str, Snapshot], runs: Sequence[Snapshot]
) -> list[Snapshot]:
    line = [leaf]
    while (
        line[-1].parents
        and (parent := by_name.get(line[-1].parents[0]))
        and _is_child(line[-1], parent)
    ):
        line.append(parent)
    if not (oldest := line[-1]).generation:
        earlier = runs[: max(at for at, run in enumerate(runs) if run is oldest)]
        # With a slow clock, a run of the line can be stored before those that it descends from.
        later = {name_of(run) for run in line if run.generation}
        line += reversed([r for r in earlier if r.era == oldest.era and name_of(r) not in later])
    return line[::-1]


def _is_child(run: Snapshot, parent: Snapshot) -> bool:
    return run.parents[:1] == (name_of(parent),) and run.generation > parent.generation


def _rank(line: list[Snapshot], anchor: str) -> tuple[bool, int, bool, str]:
    return (
        bool(anchor) and any(run.commit == anchor for run in line),
        line[-1].generation,
        bool(anchor) and line[-1].commit == anchor,
        line[-1].id,
    )


def _is_superseded(run: Snapshot, runs: Sequence[Snapshot]) -> bool:
    later = list(takewhile(lambda each: each is not run, reversed(runs)))
    return any(each.accepted and each.fingerprint == run.fingerprint for each in later)


def as_of(on_branch: Sequence[Snapshot], commits: Collection[str]) -> list[Snapshot]:
    """Returns a data-only branch without the runs of later commits. `commits` lead from the one
    that is checked back to the nearest that has a baseline."""
    runs = in_order(on_branch)
    known = [at for at, run in enumerate(runs) if run.is_baseline and run.commit in commits]
    if not known:
        return list(on_branch)
    return [run for at, run in enumerate(runs) if at <= known[-1] or run.commit in commits]


def former_ids(before: Suite, now: Suite) -> dict[str, str]:
    """Returns, for each of today's cases that is unchanged in substance, the id that it had."""
    former = {i: i for i, case in now.items() if i in before and before[i].digest == case.digest}
    if len(former) == len(now):
        return former
    unclaimed: dict[str, list[str]] = {}
    for case_id in sorted(before.keys() - former.keys(), reverse=True):
        unclaimed.setdefault(before[case_id].digest, []).append(case_id)
    for case_id in sorted(now.keys() - former.keys()):
        if twins := unclaimed.get(now[case_id].digest):
            former[case_id] = twins.pop()
    return former


def suite_edits(before: Suite, now: Suite) -> SuiteEdits:
    former = former_ids(before, now)
    unmatched = sorted(now.keys() - former.keys())
    gone = before.keys() - former.values()
    return SuiteEdits(
        added=tuple(i for i in unmatched if i not in gone),
        edited=tuple(i for i in unmatched if i in gone),
        removed=tuple(sorted(gone.difference(unmatched))),
        renamed=tuple(sorted(i for i, old in former.items() if i != old)),
        moved=tuple(sorted(i for i, o in former.items() if now[i].category != before[o].category)),
    )


def predecessors(before: Suite, now: Suite, former: Mapping[str, str]) -> dict[str, str]:
    """Returns, for each of today's cases that is an old one edited, the id that it had.

    An id that is made from the input changes with it, so a new case also counts as an edit where it
    takes the place of one that left its category.
    """
    gone = before.keys() - former.values()
    edited = {i: i for i in now if i in gone and i not in former}
    vacated = ids_by_category({i: before[i] for i in sorted(gone - edited.keys(), reverse=True)})
    for case_id, entry in now.items():
        if case_id not in former and case_id not in edited and vacated.get(entry.category):
            edited[case_id] = vacated[entry.category].pop()
    return edited
