"""Before the plan: runs the tests, since only their report says which cases there are."""

from dataclasses import replace

from gate.model.errors import GateError, Halt
from gate.model.result import Note
from gate.model.snapshots import Snapshot
from gate.model.target import NothingRan
from gate.model.text import counted
from gate.own_tests.cases import cases_from, guarding_every_test
from gate.own_tests.exam import edit_notes, edited_commands, tests_exam
from gate.own_tests.source import OwnTests, ToolRuns
from gate.own_tests.tool import NoResults
from gate.project.checkouts.differences import Differences
from gate.project.setup import RunOptions, Setup
from gate.reports.sentences import dollars
from gate.session.costs import cost_of_a_trial
from gate.session.exam import Exam
from gate.session.session import Session
from gate.tool_reports.results import Attempt
from gate.verdict.plan import Plan


class FirstRuns:
    """Runs the tests before there is a plan. Its methods are called in their order."""

    def __init__(self, setup: Setup, differences: Differences, session: Session) -> None:
        _refuse_unfit(setup.options)
        self.setup, self._differences, self._session = setup, differences, session
        self._tests = session.own_tests = OwnTests(session)
        self._attempts: list[Attempt] = []
        self._skipped: dict[str, Attempt] = {}
        self.exam: Exam | None = None

    async def run(self) -> None:
        """Gives the setup its cases, and finds the base's tests. Raises NothingRan."""
        setup, session, tests = self.setup, self._session, self._tests
        tests.today = await tests.runs_of(session.change)
        # An edit to one command alone would have the reruns measure something else.
        tests.today.may_rerun = not edited_commands(setup)
        if setup.lineage and (last := setup.lineage.line[-1]).suite:
            usd = len(last.suite) * cost_of_a_trial(last)
            cost = f"for about {dollars(usd)}" if usd else "at an unknown cost"
            size = counted(len(last.suite), "test")
            session.progress.tell(f"Expecting about {size} a run, {cost}.")
        if halted := await session.supervised(self._run_both_sides()):
            raise NothingRan(halted)

    async def _run_both_sides(self) -> None:
        setup, tests, attempts = self.setup, self._tests, self._attempts
        await _first_runs(setup, tests.today, attempts)
        cases = cases_from(attempts, setup.project, _known(setup), setup.policy.metrics)
        project = replace(setup.project, cases=cases)
        project.check_names(setup.history)
        self.setup = setup = replace(setup, project=project)
        self._skipped = {each.id: each for each in attempts if each.id not in project.suite}
        tests.tests.update({each.id: each for each in attempts if each.id in project.suite})
        if setup.options.compares and (setup.lineage or setup.base):
            self.exam = await tests_exam(setup, self._differences, tests, self._session.stack)

    def follow(self, plan: Plan) -> tuple[Setup, Plan]:
        """Readies the session for the plan. Returns the setup with its notes, and the plan with
        the tests that may not vanish."""
        setup, tests, old = self.setup, self._tests, self.exam.cases if self.exam else []
        plan = guarding_every_test(plan, setup.project.suite, self._skipped)
        self._session.cases = [c for c in setup.project.cases if c.id in plan.suite] + old
        if old:
            known = {case.original for case in old} | plan.marks.former_ids.keys()
            tests.new_tests.update(plan.suite.keys() - known)
        if plan.baseline:
            renamed = plan.baseline.marks.former_ids.items()
            tests.former_ids.update({i: was for i, was in renamed if i != was})
        notes = [*setup.notes, *edit_notes(setup, plan, self._skipped)]
        if not (plan.baseline or any(each.status == "pass" for each in self._attempts)):
            notes.append(Note("No test passed, so none can get worse.", True))
        return replace(setup, notes=notes), plan


async def _first_runs(setup: Setup, tool_runs: ToolRuns, attempts: list[Attempt]) -> None:
    """Adds to `attempts`, all of which go on to be trials."""
    known = _known(setup)
    # A first record takes these runs anyway, and a test that fails at first shows less of itself.
    is_first = setup.options.mode == "record" and not (known or setup.options.resume)
    runs = setup.policy.baseline_trials if is_first and setup.policy.confirm else 1
    try:
        attempts += await tool_runs.run_all()
        # A test may have been skipped by chance, and a provider be back in a moment.
        skipped = {each.id for each in attempts if each.status == "skip"}
        if _nothing_graded(attempts) or (known and skipped & (known[0].suite or {}).keys()):
            attempts += await tool_runs.run_all()
            runs -= 1
        if failure := _nothing_graded(attempts):
            raise Halt(f"no test could be run to its end ({failure.reason})")
        for _ in range(runs - 1):
            attempts += await tool_runs.run_all()
    except NoResults as error:
        raise Halt(error.cause) from None


def _nothing_graded(attempts: list[Attempt]) -> Attempt | None:
    """Returns one attempt as an example, if every test met an outage or broke in its fixtures."""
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
