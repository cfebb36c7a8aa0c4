"""What is found out after the verdict, and cannot change it."""

from typing import NamedTuple

from gate.lint.warnings import suite_notes
from gate.model.explanation import Audit, Explanation
from gate.model.result import Note
from gate.model.snapshots import Run
from gate.project.setup import Setup
from gate.session.pool import Progress
from gate.session.session import Session
from gate.verdict.decide import Verdict
from gate.verdict.plan import Plan


class FollowUp(NamedTuple):
    explanation: Explanation | None
    audit: Audit | None
    notes: list[Note]


async def follow_up(
    setup: Setup, plan: Plan, run: Run, verdict: Verdict, session: Session, progress: Progress
) -> FollowUp:
    """Explains and audits, if asked, and gathers the last notes. The two searches are slow to load,
    and most checks ask for neither."""
    explanation = audit = None
    if setup.options.explain_calls:
        from gate.explain.search import explain

        explanation = await explain(setup, plan, run, verdict, session)
    if setup.options.audit:
        from gate.audit.auditor import audit_change

        audit = await audit_change(setup, plan, run, verdict, session, progress)
    notes = session.own_tests.notes if session.own_tests else []
    notes += await suite_notes(setup.project, plan, run)
    return FollowUp(explanation, audit, notes)
