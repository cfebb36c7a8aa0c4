"""The third step: runs the plan's trials, and those that the counts on the way call for."""

import logging
import time
from contextlib import suppress

from gate import targets
from gate.history.revisions import git_line
from gate.inputs.config import load_target
from gate.inputs.fingerprints import fingerprint
from gate.model.errors import GateError, Halt
from gate.model.snapshots import Run, Stamp, summarise_categories, tally
from gate.model.target import Target
from gate.model.text import counted, digest, listing
from gate.model.trials import Trial
from gate.pipeline import run_folder
from gate.pipeline.load import Setup
from gate.pipeline.options import RunOptions
from gate.pipeline.project import Project
from gate.pipeline.self_test import SelfTest
from gate.pipeline.session import Session
from gate.runner.pool import Pool
from gate.verdict.evidence import Evidence
from gate.verdict.plan import Plan
from gate.verdict.reruns import control_trials, further_trials

log = logging.getLogger(__name__)


async def execute(setup: Setup, plan: Plan, session: Session) -> Run:
    stamp = _stamp(setup.project)
    pool = await _open_pool(setup, plan, session)
    halted = await session.supervised(_follow(plan, pool))
    control: list[Pool] = []
    if not halted and (wanted := control_trials(plan, Evidence(counts=pool.counts()))):
        await session.supervised(_rerun_base(setup, plan, session, wanted, control))
    counts, trials = pool.counts(), pool.trials
    return Run(
        stamp=stamp,
        trials=trials,
        control=control[0].trials if control else {},
        counts=counts,
        summaries=summarise_categories(plan.suite, counts, trials, plan.policy.scorecard),
        halted=halted,
    )


def evidence_of(run: Run) -> Evidence:
    control = {case_id: tally(trials) for case_id, trials in run.control.items()}
    return Evidence(
        counts=run.counts, summaries=run.summaries, control=control, halted=bool(run.halted)
    )


async def _open_pool(setup: Setup, plan: Plan, session: Session) -> Pool:
    """Nothing in the run's folder is touched until it is sure that the run can start."""
    options, project, cases = setup.options, setup.project, session.cases
    scripts, earlier = project.scripts(cases), _earlier_trials(options, project)
    caller = await session.open(project.config.target, project.workspace)
    # So that a broken test is found before a model is paid for, and blamed for it.
    await SelfTest(scripts, session.sandbox).require([c for c in cases if c.needs_sandbox])
    run_folder.clear(options.out, keep_trials=options.resume)
    finished, cache = session.store(options.out / run_folder.CALLS), None
    if options.cache:
        run_folder.make_folder(folder := project.file.parent / ".gate" / "cache")
        cache = session.store(folder / f"{project.fingerprint}.jsonl")
    for each in session.callers:
        each.finished, each.cache = finished, cache
    keep = session.log(options.out / run_folder.TRIALS)
    pool = session.pool(caller, cases, scripts, keep)
    for trial in pool.adopt(earlier):
        if options.merge:
            keep(trial)
    return pool


async def _follow(plan: Plan, pool: Pool) -> None:
    answered_before = plan.baseline.counts if plan.baseline else {}
    try:
        await pool.fill(plan.opening, "Running", answered_before, fresh=False)
        while wanted := further_trials(plan, Evidence(counts=pool.counts())):
            doubted = {plan.suite[case].category for case in wanted}
            log.debug(
                "Rerunning %s of %s, up to %s",
                counted(len(wanted), "case"),
                listing(sorted(doubted)),
                counted(max(wanted.values()), "trial"),
            )
            cached = {
                case: len(trials)
                for case, trials in pool.trials.items()
                if plan.suite[case].category in doubted and any(t.cached for t in trials)
            }
            await pool.fill(cached | wanted, "Confirming", answered_before, fresh=True)
    except GateError as error:
        if not any(counts.trials for counts in pool.counts().values()):
            raise
        raise Halt(str(error)) from None


async def _rerun_base(
    setup: Setup, plan: Plan, session: Session, wanted: dict[str, int], done: list[Pool]
) -> None:
    """If the base cannot be rerun, the regression stands as it is."""
    target = base_target(setup)
    if not (setup.base and plan.baseline and target and target.self_contained):
        return
    with suppress(GateError):
        # Only the very target that set the baseline can show that the model has changed since.
        if fingerprint(target) == plan.baseline.latest.fingerprint:
            pool = await session.pool_for(target, setup.base, wanted)
            await pool.fill(wanted, "Rerunning the base", answered_before=(), fresh=True)
            done.append(pool)


def base_target(setup: Setup) -> Target | None:
    """The base's target, if it can still be read."""
    if setup.base is None:
        return None
    try:
        file = setup.base.path_of(setup.project.file)
        return load_target(file, setup.project.overrides, targets.CATALOGUE, setup.base.fetch)
    except GateError:
        return None


def _earlier_trials(options: RunOptions, project: Project) -> list[Trial]:
    trials = (
        run_folder.read_shards(options.merge, project.fingerprint, digest(project.suite))
        if options.merge
        else []
    )
    if options.resume:
        trials += run_folder.read_trials(options.out)
        if any(not trial.key.startswith(project.fingerprint) for trial in trials):
            raise GateError(
                "--resume",
                "the saved run is of another prompt or model",
                "Leave the flag out to start anew",
            )
    return [trial for trial in trials if options.cache or not trial.cached]


def _stamp(project: Project) -> Stamp:
    commit = project.env.get("GITHUB_SHA") or git_line(
        project.file.parent, "rev-parse", "--verify", "HEAD"
    )
    label = project.redactor.text(project.config.target.label)
    return Stamp(
        round(time.time(), 3),
        commit[:7],
        commit,
        label,
        project.fingerprint,
        project.judge_fingerprint,
    )
