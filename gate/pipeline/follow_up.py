"""What is found out after the verdict, and cannot change it."""

from collections.abc import Mapping
from typing import NamedTuple

from gate.lint.warnings import suite_notes
from gate.model.explanation import Audit, Edit, Explanation
from gate.model.result import Note, ReplyPair
from gate.model.snapshots import Run
from gate.project.checkouts.differences import Differences
from gate.project.setup import Setup
from gate.reports.metrics import lower_scores
from gate.session.base import Base
from gate.session.session import Session
from gate.verdict.decide import Verdict
from gate.verdict.plan import Plan


class FollowUp(NamedTuple):
    explanation: Explanation | None
    audit: Audit | None
    notes: list[Note]
    pairs: Mapping[str, ReplyPair]
    edits: tuple[Edit, ...]


async def follow_up(
    setup: Setup,
    differences: Differences,
    plan: Plan,
    run: Run,
    verdict: Verdict,
    session: Session,
    base: Base,
) -> FollowUp:
    """Explains and audits, if asked, gets the old replies that a reviewer should read, and gathers
    the last notes. Each feature is loaded only if it is needed."""
    explanation = audit = None
    if setup.options.explain_calls:
        from gate.explain.search import explain

        explanation = await explain(setup, plan, run, verdict, session)
    if setup.options.audit:
        from gate.audit.auditor import audit_change

        audit = await audit_change(setup, plan, run, verdict, session, session.progress)
    notes = session.own_tests.notes if session.own_tests else []
    notes += await suite_notes(setup.project, plan, run)

    news = set() if plan.same_target else _news(verdict)
    can_compare = plan.has_base and verdict.base_state != "absent" and not session.own_tests
    if can_compare and not run.halted and (news or run.on_base or setup.options.diff):
        from gate.diff.edits import edits_of
        from gate.diff.pairs import compare_replies

        pairs, lacking = await compare_replies(setup, plan, run, session, base, news)
        edits = edits_of(setup.project, differences) if pairs else ()
        return FollowUp(explanation, audit, notes + lacking, pairs, edits)
    if setup.options.diff and plan.gating and not run.halted:
        text = "No answers were compared: there is no old version whose replies can be read."
        notes.append(Note(text, True))
    return FollowUp(explanation, audit, notes, {}, ())


def _news(verdict: Verdict) -> set[str]:
    """Returns the cases that broke, were fixed, or fell on a metric."""
    moved = {i for i, change in verdict.changes.items() if change in ("broken", "fixed")}
    return moved.union(*(lower_scores(each) for each in verdict.metrics.values()))
