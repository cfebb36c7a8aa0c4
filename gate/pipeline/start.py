"""The second step: opens the session, and plans which cases are run and what they are held to."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial

from msgspec import structs

from gate.history.migrations import is_regraded
from gate.history.store import require_cases
from gate.model.cases import Case, Suite, metrics_of_cases, suite_of
from gate.model.counts import Counts
from gate.model.errors import GateError
from gate.model.options import MAX_REPAIRS
from gate.model.policy import Policy
from gate.model.release import GRADING
from gate.model.snapshots import Snapshot
from gate.model.text import counted, listing
from gate.project.checkouts.differences import Differences
from gate.project.files.paths import shown
from gate.project.fingerprints import case_digest
from gate.project.project import Project
from gate.project.setup import RunOptions, Setup
from gate.project.suite.reader import select
from gate.session.costs import without_stale_prices
from gate.session.exam import Exam, as_strict_as_base, base_exam, with_its_judge
from gate.session.pool import Progress
from gate.session.session import Session, open_session
from gate.verdict.baseline import Baseline, build_baseline, failing_on_main, plan_metrics
from gate.verdict.marks import Marks, resets_of
from gate.verdict.plan import Plan, opening_trials
from gate.verdict.series import PASS_RATES
from gate.verdict.trends import WINDOW

log = logging.getLogger(__name__)


@asynccontextmanager
async def start(
    setup: Setup, differences: Differences, progress: Progress
) -> AsyncIterator[tuple[Setup, Plan, Session]]:
    """Opens the session, and yields it with the setup and the plan. A team's own tests are run
    before the plan is made, and give the setup its cases."""
    if setup.project.config.tests:
        from gate.own_tests.start import FirstRuns

        async with open_session(setup.project, [], progress, setup.policy) as session:
            first = FirstRuns(setup, differences, session)
            await first.run()
            yield *first.follow(make_plan(first.setup, differences, first.exam)), session
        return
    setup = without_stale_prices(setup, differences)
    cases = as_strict_as_base(chosen_cases(setup.options, setup.project), setup, differences)
    exam = base_exam(setup, differences, cases)
    with_old = [*cases, *(exam.cases if exam else ())]
    async with open_session(setup.project, with_old, progress, setup.policy) as session:
        if exam:
            exam = await with_its_judge(exam, setup, session)
            session.cases = [*cases, *exam.cases]
        yield setup, make_plan(setup, differences, exam), session


def make_plan(setup: Setup, differences: Differences, exam: Exam | None = None) -> Plan:
    options, project, policy = setup.options, setup.project, setup.policy
    cases = chosen_cases(options, project)
    suite, baseline = suite_of(cases), _baseline(setup, project.suite)
    _log_choice(baseline, setup.history)
    accepting, target = options.accept is not None, project.config.target
    grading = baseline.latest.grading if baseline else GRADING
    regraded = frozenset(case.id for case in cases if is_regraded(case, target, grading))
    adds = baseline and not (accepting or regraded)
    pooled = baseline.pooled_with(project.fingerprint) if baseline and adds else {}
    opening = opening_trials(suite, options.trials, options.mode == "record", policy, pooled)
    metrics_from = partial(
        plan_metrics, project.metrics, project.suite, policy, project.fingerprint
    )
    classes = _classes_of(project.cases)
    if not options.compares:
        return Plan(
            suite=suite,
            policy=policy,
            opening=opening,
            metrics=metrics_from(None),
            classes=classes,
            mode="run",
        )
    marks = baseline.marks.before if baseline else {}
    has_base = bool(baseline and not baseline.rates) or (baseline is None and bool(setup.base))
    metrics = metrics_from(setup.lineage)
    is_unmarked = not suite.keys() <= marks.keys() or any(
        m.marks.before_edit for m in metrics.values()
    )
    same_fingerprint = baseline is not None and baseline.latest.fingerprint == project.fingerprint
    repairs = _former_repairs(cases, baseline, policy) if baseline else {}
    pushed = project.env.get("GITHUB_SHA", "") if setup.is_change and not setup.base else ""
    plan = Plan(
        suite=suite,
        policy=policy,
        opening=opening,
        baseline=baseline,
        metrics=metrics,
        classes=classes,
        mode=options.mode,
        scope="cases" if options.cases else "categories" if options.categories else "suite",
        accepting=accepting,
        scheduled=options.scheduled,
        pushed=options.of_main,
        also_fail_on=options.fail_on,
        recent=setup.history[1 - WINDOW :],
        judges_change=setup.is_change,
        adds_gate=setup.adds_gate,
        same_target=same_fingerprint and target.self_contained,
        only_suite=has_base and (is_unmarked or bool(regraded)) and differences.only_suite,
        has_base=has_base,
        runs_code=not target.self_contained,
        lends_packages=has_base
        and not baseline
        and not project.installs_each_version
        and bool(differences.lockfiles),
        failing_on_main=failing_on_main(setup.history, baseline, suite, pushed)
        if baseline
        else None,
        edited_critical=frozenset(
            i for i, then in repairs.items() if then is None and policy.is_critical(i)
        ),
        allowed_repairs={
            c.id: then
            for c in cases
            if (then := repairs.get(c.id)) is not None and then < c.repairs
        },
        regraded=regraded,
    )
    return _with_exam(plan, setup, exam) if exam else plan


def _classes_of(cases: list[Case]) -> dict[str, str]:
    return {case.id: name for case in cases if (name := case.expected_class)}


def _baseline(setup: Setup, suite: Suite) -> Baseline | None:
    if not setup.lineage:
        return None
    require_cases(setup.lineage.line[-1], shown(setup.project.history))
    policy, baseline = setup.policy, build_baseline(setup.lineage, suite, setup.policy)
    results = baseline.latest.results
    by_score = policy.metrics or any(policy.limit(name, "min_score") for name in results)
    if setup.options.mode != "check" or by_score or any(r.pass_rate for r in results.values()):
        return baseline
    # Nothing can drop from 0%, so that is no mark. A record still has to know that it did better.
    marks = Marks[Counts](former_ids=baseline.marks.former_ids)
    return structs.replace(baseline, marks=marks, rates={})


def _with_exam(plan: Plan, setup: Setup, exam: Exam) -> Plan:
    """Returns the plan with the base's cases as a second one."""
    project, suite = setup.project, exam.suite
    old_ids = {case.original: case.id for case in exam.cases}
    examined = {i: old_ids[was] for i, was in exam.edited.items() if was in old_ids}
    plan = structs.replace(
        plan,
        originals={case.id: case.original for case in exam.cases},
        classes=plan.classes | _classes_of(exam.cases),
        examined=frozenset(examined),
        new_answers={i: old for i, old in examined.items() if i in exam.new_answers},
    )
    unexamined = exam.unexamined(setup)
    if not suite:
        return structs.replace(plan, unexamined=unexamined)
    baseline, metrics = _baseline(setup, suite), metrics_of_cases([*project.cases, *exam.cases])
    scored = {
        name: {i: at for i, at in cases.items() if i in suite} for name, cases in metrics.items()
    }
    planned = plan_metrics(scored, suite, plan.policy, project.fingerprint, setup.lineage)
    grading = baseline.latest.grading if baseline else GRADING
    regraded = {c.id for c in exam.cases if is_regraded(c, project.config.target, grading)}
    second = structs.replace(
        plan,
        suite=suite,
        opening={i: plan.opening.get(i, setup.options.trials) for i in suite},
        baseline=baseline,
        metrics={name: each for name, each in planned.items() if each.cases},
        mode="check",
        scope="base",
        regraded=plan.regraded | regraded,
    )
    return structs.replace(plan, exam=second, unexamined=unexamined)


def _former_repairs(cases: list[Case], baseline: Baseline, policy: Policy) -> dict[str, int | None]:
    """Returns, for the edited cases where it matters, the repairs that each was allowed in the
    baseline. None where more changed than that and the judge, so that no number gives its old
    digest."""
    latest, found = baseline.latest, {}
    for case in cases:
        matters = case.id in baseline.marks.before_edit and (
            case.repairs or policy.is_critical(case.id)
        )
        if matters and latest.suite:
            old = latest.suite[baseline.marks.former_ids[case.id]].digest
            forms = (structs.replace(case, repairs=n) for n in range(MAX_REPAIRS + 1))
            found[case.id] = next(
                (f.repairs for f in forms if case_digest(f, latest.judge_fingerprint) == old), None
            )
    return found


def chosen_cases(options: RunOptions, project: Project) -> list[Case]:
    cases = select(project.cases, options.categories, options.cases)
    if options.shard:
        index, size = options.shard
        if size > len(cases):
            raise GateError("--shard", f"there are only {len(cases)} cases", "Use fewer shards")
        return sorted(cases, key=lambda case: (case.category, case.id))[index - 1 :: size]
    return cases


def _log_choice(baseline: Baseline | None, history: Sequence[Snapshot]) -> None:
    if baseline is None:
        log.debug("There is no baseline among %s", counted(len(history), "recorded run"))
        return
    latest = baseline.latest
    log.debug(
        "The baseline is run %s of commit %s, because it is %s. It has counts for %s",
        latest.id,
        latest.version or "(none)",
        "the last in line that was no regression"
        + (", and accepts a drop" if latest.accepted else ""),
        counted(len(baseline.marks.before), "case"),
    )
    for run in baseline.lineage.others:
        log.debug("Run %s of commit %s is on another line of descent", run.id, run.version)
    for run in baseline.lineage.pending:
        log.debug(
            "Run %s accepts a drop in %s", run.id, listing([*resets_of(PASS_RATES, run, latest)])
        )
