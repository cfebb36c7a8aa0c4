"""How a suite differs from the one that a recorded run used."""

from collections.abc import Mapping

from gate.model.suite import Suite, SuiteEdits, ids_by_category


def former_ids(before: Suite, now: Suite) -> dict[str, str]:
    """For each of today's cases that is unchanged in substance, the id that it had."""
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
    """For each of today's cases that is an old one edited, the id that it had.

    An id that is made from the input changes with it, so a new case also counts as an edit where
    it takes the place of one that left its category.
    """
    gone = before.keys() - former.values()
    edited = {i: i for i in now if i in gone and i not in former}
    vacated = ids_by_category({i: before[i] for i in sorted(gone - edited.keys(), reverse=True)})
    for case_id, entry in now.items():
        if case_id not in former and case_id not in edited and vacated.get(entry.category):
            edited[case_id] = vacated[entry.category].pop()
    return edited
