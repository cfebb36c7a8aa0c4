"""Makes the plan, and opens the session that carries it out."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gate.pipeline.costs import without_stale_prices
from gate.pipeline.differences import Differences
from gate.pipeline.exam import base_exam, with_its_judge
from gate.pipeline.plan import chosen_cases, make_plan
from gate.pipeline.session import Session, open_session
from gate.pipeline.setup import Setup
from gate.runner.progress import Progress
from gate.verdict.plan import Plan


@asynccontextmanager
async def start(
    setup: Setup, differences: Differences, progress: Progress
) -> AsyncIterator[tuple[Setup, Plan, Session]]:
    """A team's own tests are run before the plan is made, and give the setup its cases."""
    if setup.project.config.tests:
        from gate.pipeline.own_tests.start import FirstRuns

        async with open_session(setup.project, [], progress, setup.policy) as session:
            first = FirstRuns(setup, differences, session)
            await first.run()
            yield *first.follow(make_plan(first.setup, differences, first.exam)), session
        return
    setup = without_stale_prices(setup, differences)
    cases = chosen_cases(setup.options, setup.project)
    exam = base_exam(setup, differences, cases)
    with_old = [*cases, *(exam.cases if exam else ())]
    async with open_session(setup.project, with_old, progress, setup.policy) as session:
        if exam:
            exam = await with_its_judge(exam, setup, session)
            session.cases = [*cases, *exam.cases]
        yield setup, make_plan(setup, differences, exam), session
