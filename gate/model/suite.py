"""A suite as the history knows it: each case's id, category and digest, and none of its text."""

from gate.model.cases import Case
from gate.model.records import Record


class SuiteEntry(Record, array_like=True, gc=False):
    category: str
    digest: str


Suite = dict[str, SuiteEntry]


def suite_of(cases: list[Case]) -> Suite:
    return {case.id: SuiteEntry(case.category, case.digest) for case in cases}


def ids_by_category(suite: Suite) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for case_id, listed in suite.items():
        groups.setdefault(listed.category, []).append(case_id)
    return dict(sorted(groups.items()))


class SuiteEdits(Record, omit_defaults=False):
    added: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    # Under another id or in another category, but the same case: these are still compared.
    renamed: tuple[str, ...] = ()
    moved: tuple[str, ...] = ()
