"""The base's cases, to which a change is held if it edits the target and the suite at once."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from msgspec import structs

from gate.model.cases import Case, Suite, SuiteEntry, ids_by_category
from gate.model.check import nested
from gate.model.errors import Crash, GateError, Halt, Outage
from gate.model.replies import Request
from gate.project.checkouts.differences import Differences, has_new_answer
from gate.project.project import Project, preflight
from gate.project.prompts import scripts_for
from gate.project.setup import Setup
from gate.session.session import Session
from gate.verdict.baseline import is_let_go
from gate.verdict.lineage import former_ids, predecessors
from gate.verdict.series import PASS_RATES

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Exam:
    # Those that today's suite has unchanged: by today's ids, in the base's categories.
    kept: Suite = field(default_factory=dict)
    # Those that it has edited or removed, under ids of their own.
    cases: list[Case] = field(default_factory=list)
    # The others, which cannot be run, by the ids that they had.
    missing: Suite = field(default_factory=dict)
    # For each of today's cases that is an old one edited, the id that it had.
    edited: dict[str, str] = field(default_factory=dict)
    # Those of them whose `expected` has a new value.
    new_answers: frozenset[str] = frozenset()
    # The project whose judge grades the old cases.
    project: Project | None = None

    @property
    def suite(self) -> Suite:
        return self.kept | {case.id: SuiteEntry(case.category, case.digest) for case in self.cases}

    def unexamined(self, setup: Setup) -> dict[str, list[str]]:
        """Returns, by category, the missing cases that are not known to have always failed."""
        counts = PASS_RATES.pool(setup.lineage.line[-1:], self.missing) if setup.lineage else {}
        missing = self.missing.items()
        return ids_by_category(
            {i: each for i, each in missing if i not in counts or counts[i].passes}
        )

    def without(self, cases: Iterable[Case]) -> "Exam":
        """Returns the exam with these of its cases among the missing."""
        lost = {case.original: SuiteEntry(case.category, case.digest) for case in cases}
        left = [case for case in self.cases if case.original not in lost]
        return replace(self, cases=left, missing=self.missing | lost)


def old_version(case: Case, is_edited: bool) -> Case:
    """Returns a case of the base under an id that no case of today's has."""
    fate = "before the edit" if is_edited else "removed"
    return structs.replace(case, id=f"{case.id} ({fate})", original=case.id)


def base_exam(setup: Setup, differences: Differences, chosen: list[Case]) -> Exam | None:
    """Returns None where today's cases are the base's, or where only the suite has changed."""
    project, lineage, options = setup.project, setup.lineage, setup.options
    recorded = lineage.line[-1].suite if lineage else {}
    if not (options.compares and (recorded or setup.base)) or recorded in (None, project.suite):
        return None
    if differences.only_suite:
        return None
    old = differences.old_project
    # What main has removed since its last record is nothing that this change has to answer for.
    then = old.suite if old and setup.is_change else recorded or {}
    if then == project.suite:
        return None
    former = former_ids(then, project.suite)
    edited = predecessors(then, project.suite, former)
    today = {case.id: case for case in chosen}
    asked = {was for i, was in edited.items() if i in today}
    unchanged, whole = set(former.values()), not (options.categories or options.cases)
    gone = {
        i: entry
        for i, entry in then.items()
        if i not in unchanged
        and (whole or i in asked or entry.category in options.categories)
        and not (setup.policy.is_quarantined(i) or (lineage and is_let_go(lineage, i)))
    }
    by_digest = {case.digest: case for case in old.cases} if old else {}
    found = {
        i: structs.replace(by_digest[entry.digest], id=i, category=entry.category)
        for i, entry in gone.items()
        if entry.digest in by_digest
    }
    edits = {was: today[i] for i, was in edited.items() if i in today and was in found}
    # The prompt may have come to need a variable, which only the edited case has.
    cases = [
        old_version(structs.replace(case, vars=edits[i].vars | case.vars), True)
        if i in edits
        else old_version(case, False)
        for i, case in found.items()
    ]
    exam = Exam(
        {i: then[was] for i, was in former.items() if i in today},
        cases,
        {i: entry for i, entry in gone.items() if i not in found},
        edited,
        _new_answers(found, edits),
        old,
    )
    return exam.without([case for case in cases if not _can_ask(project, case)])


def as_strict_as_base(cases: list[Case], setup: Setup, differences: Differences) -> list[Case]:
    """Returns the cases, with the base's checks where a change swapped `answer` for `contains`.
    The two share a digest, so no other step sees that edit."""

    def count(case: Case, *names: str) -> int:
        return sum(type(check).__name__ in names for check in nested(case.checks))

    loose = {case.digest for case in cases if count(case, "Contains", "ContainsAny")}
    if not (loose and setup.is_change and setup.options.compares) or differences.only_suite:
        return cases
    old = differences.old_project
    before = {case.digest: case for case in (old.cases if old else ()) if case.digest in loose}
    return [
        structs.replace(case, turns=was.turns, overall=was.overall, user=was.user)
        if (was := before.get(case.digest)) and count(was, "Answer") > count(case, "Answer")
        else case
        for case in cases
    ]


def _new_answers(found: dict[str, Case], edits: dict[str, Case]) -> frozenset[str]:
    return frozenset(new.id for was, new in edits.items() if has_new_answer(found[was], new))


def _can_ask(project: Project, case: Case) -> bool:
    try:
        target = project.config.target
        preflight(target, [case], scripts_for([case], target), project.env)
    except GateError as error:
        log.debug(
            "The base's case %s cannot be run: %s",
            case.original,
            error.cause,
        )
        return False
    return True


async def with_its_judge(exam: Exam, setup: Setup, session: Session) -> Exam:
    """Opens the base's judge. If that no longer answers, its cases are among the missing."""
    judged = [case for case in exam.cases if case.needs_judge]
    if not (judged and exam.project and (judge := exam.project.config.judge)):
        return exam
    try:
        caller = await session.open_base_judge(judge, exam.project.workspace)
        if caller is not session.judge:
            hello = Request.of(judged[0].id, 0, [{"role": "user", "content": "Say OK."}])
            await caller.ask(hello, fresh=True)
    except GateError as error:
        log.debug("The base's judge cannot be asked: %s", error.cause)
        return exam.without(judged)
    except (Crash, Halt, Outage):
        pass  # the trials will meet that too, and say so
    return exam
