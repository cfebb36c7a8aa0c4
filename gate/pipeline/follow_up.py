"""What is found out after the verdict, and cannot change it."""

from typing import NamedTuple

from gate.model.audit import Audit
from gate.model.explanation import Explanation
from gate.model.result import Note
from gate.model.snapshots import Run
from gate.pipeline.session import Session
from gate.pipeline.setup import Setup
from gate.pipeline.suite_notes import suite_notes
from gate.runner.progress import Progress
from gate.verdict.decide import Verdict
from gate.verdict.plan import Plan


class FollowUp(NamedTuple):
    explanation: Explanation | None
    audit: Audit | None
    notes: list[Note]


async def follow_up(
    setup: Setup, plan: Plan, run: Run, verdict: Verdict, session: Session, progress: Progress
) -> FollowUp:
    """The two searches are slow to load, and most checks ask for neither."""
    explanation = audit = None
    if setup.options.explain_calls:
        from gate.pipeline.explain import explain

        explanation = await explain(setup, plan, run, verdict, session)
    if setup.options.audit:
        from gate.pipeline.audit import audit_change

        audit = await audit_change(setup, plan, run, verdict, session, progress)
    notes = session.own_tests.notes if session.own_tests else []
    notes += await suite_notes(setup.project, plan, run)
    return FollowUp(explanation, audit, notes)
