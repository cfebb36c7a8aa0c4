"""Before the plan: runs the tests, since only their report says which cases there are."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

from gate.model.errors import GateError, Halt
from gate.model.own_tests import NothingRan
from gate.model.result import Note
from gate.model.snapshots import Snapshot
from gate.model.text import counted
from gate.pipeline.costs import cost_of_a_trial
from gate.pipeline.differences import Differences
from gate.pipeline.exam import Exam
from gate.pipeline.load import Setup
from gate.pipeline.options import RunOptions
from gate.pipeline.own_tests.cases import cases_from, guarding_every_test
from gate.pipeline.own_tests.edits import edit_notes, edited_commands
from gate.pipeline.own_tests.exam import tests_exam
from gate.pipeline.own_tests.session import ToolSession
from gate.pipeline.own_tests.supply import Supply
from gate.pipeline.plan import make_plan
from gate.pipeline.session import Session
from gate.reports.sentences import dollars
from gate.runner.progress import Progress
from gate.targets.own_tests.tool import NoResults
from gate.tool_reports.results import Attempt
from gate.verdict.plan import Plan


@asynccontextmanager
async def start_with_tests(
    setup: Setup, differences: Differences, progress: Progress
) -> AsyncIterator[tuple[Setup, Plan, Session]]:
    """Raises NothingRan."""
    _refuse_unfit(setup.options)
    async with AsyncExitStack() as stack:
        session = ToolSession(setup.project, progress, setup.policy, stack)
        await session.open(setup.project.config.target)
        # An edit to one command alone would have the reruns measure something else.
        session.today.may_rerun = not edited_commands(setup)
        if setup.lineage and (last := setup.lineage.line[-1]).suite:
            usd = len(last.suite) * cost_of_a_trial(last)
            cost = f"for about {dollars(usd)}" if usd else "at an unknown cost"
            progress.tell(f"Expecting about {counted(len(last.suite), 'test')} a run, {cost}.")
        attempts: list[Attempt] = []
        if halted := await session.supervised(_first_runs(setup, session.today, attempts)):
            raise NothingRan(halted)
        cases = cases_from(attempts, setup.project, _known(setup), setup.policy.metrics)
        project = replace(setup.project, cases=cases)
        project.check_names(setup.history)
        setup = replace(setup, project=project)
        skipped = {each.id: each for each in attempts if each.id not in project.suite}
        session.tests.update({each.id: each for each in attempts if each.id in project.suite})
        exams: list[Exam | None] = []
        if halted := await session.supervised(
            _base_tests(setup, differences, session, stack, exams)
        ):
            raise NothingRan(halted)
        [exam] = exams
        plan = guarding_every_test(make_plan(setup, differences, exam), project.suite, skipped)
        session.cases = [c for c in cases if c.id in plan.suite] + (exam.cases if exam else [])
        if exam and exam.cases:
            session.new_tests.update(
                plan.suite.keys()
                - {case.original for case in exam.cases}
                - plan.marks.former_ids.keys()
            )
        if plan.baseline:
            renamed = plan.baseline.marks.former_ids.items()
            session.former_ids.update({i: old for i, old in renamed if i != old})
        notes = [*setup.notes, *edit_notes(setup, plan, skipped)]
        if not (plan.baseline or any(each.status == "pass" for each in attempts)):
            notes.append(Note("No test passed, so none can get worse.", True))
        yield replace(setup, notes=notes), plan, session


async def _base_tests(
    setup: Setup,
    differences: Differences,
    session: ToolSession,
    stack: AsyncExitStack,
    found: list[Exam | None],
) -> None:
    """Adds the base's tests to `found`, or None if the change is not held to any."""
    is_held = setup.options.compares and (setup.lineage or setup.base)
    found.append(await tests_exam(setup, differences, session, stack) if is_held else None)


async def _first_runs(setup: Setup, supply: Supply, attempts: list[Attempt]) -> None:
    """Adds to `attempts`, all of which go on to be trials."""
    known = _known(setup)
    # A first record takes these runs anyway, and a test that fails at first shows less of itself.
    is_first = setup.options.mode == "record" and not (known or setup.options.resume)
    runs = setup.policy.baseline_trials if is_first and setup.policy.confirm else 1
    try:
        attempts += await supply.run_all()
        # A test may have been skipped by chance, and a provider be back in a moment.
        skipped = {each.id for each in attempts if each.status == "skip"}
        if _nothing_graded(attempts) or (known and skipped & (known[0].suite or {}).keys()):
            attempts += await supply.run_all()
            runs -= 1
        if failure := _nothing_graded(attempts):
            raise Halt(f"no test could be run to its end ({failure.reason})")
        for _ in range(runs - 1):
            attempts += await supply.run_all()
    except NoResults as error:
        raise Halt(error.cause) from None


def _nothing_graded(attempts: list[Attempt]) -> Attempt | None:
    """An example, if every test met an outage or broke in its fixtures."""
    ran = [each for each in attempts if each.status != "skip"]
    return ran[0] if all(each.status == "error" or each.in_setup for each in ran) else None


def _known(setup: Setup) -> list[Snapshot]:
    lineage = setup.lineage
    return [*reversed(lineage.pending), lineage.line[-1]] if lineage else []


def _refuse_unfit(options: RunOptions) -> None:
    if options.shard or options.merge:
        remedy = "Use the tool's own workers, as in `pytest -n 4`"
        raise GateError("tests", "your own tests cannot be split into shards", remedy)
    if options.cache:
        raise GateError("--cache", "your own tests are never cached", "Leave the flag out")
