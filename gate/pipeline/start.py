"""Makes the plan, and opens the session that carries it out."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gate.pipeline.load import Setup
from gate.pipeline.plan import make_plan
from gate.pipeline.session import Session, open_session
from gate.runner.progress import Progress
from gate.verdict.plan import Plan


@asynccontextmanager
async def start(setup: Setup, progress: Progress) -> AsyncIterator[tuple[Setup, Plan, Session]]:
    """A team's own tests are run before the plan is made, and give the setup its cases."""
    if setup.project.config.tests:
        from gate.pipeline.own_tests.start import start_with_tests

        async with start_with_tests(setup, progress) as started:
            yield started
        return
    plan = make_plan(setup)
    cases = [case for case in setup.project.cases if case.id in plan.suite]
    async with open_session(setup.project, cases, progress, plan.policy) as session:
        yield setup, plan, session
