"""Runs a plan, and then whatever further trials tell the cause of a drop."""

import time
from dataclasses import dataclass, field

from gate.history.revisions import git_line
from gate.model.cases import Case
from gate.model.errors import GateError
from gate.model.explanation import Explanation
from gate.model.snapshots import Run, Stamp, reduce_run
from gate.model.text import digest
from gate.model.trials import Trial
from gate.pipeline import run_folder
from gate.pipeline.base import Bar
from gate.pipeline.explain import find_edits, rerun_base
from gate.pipeline.options import RunOptions
from gate.pipeline.project import Project
from gate.pipeline.self_test import SelfTest
from gate.pipeline.session import open_session
from gate.runner.progress import Progress
from gate.verdict.decide import decide
from gate.verdict.drift import worse_cases
from gate.verdict.evidence import gather
from gate.verdict.reruns import Plan


@dataclass
class Causes:
    """What further trials showed about a drop."""

    base_trials: dict[str, list[Trial]] = field(default_factory=dict)
    explanation: Explanation | None = None


async def run_plan(
    job: RunOptions, project: Project, bar: Bar, cases: list[Case], plan: Plan, progress: Progress
) -> tuple[Run, Causes]:
    scripts, stamp = project.scripts(cases), _stamp(project)
    earlier, causes = _earlier_trials(job, project), Causes()

    async def find_causes() -> None:
        if not (plan.baseline and bar.base and job.mode == "check"):
            return
        snapshot = reduce_run(Run(stamp, plan.suite, pool.trials), plan.policy.scorecard)
        verdict = decide(snapshot, plan.baseline, plan.policy)
        gathered = gather(plan.suite, pool.counts(), plan.baseline, plan.policy)
        worse = worse_cases(verdict.having("regression"), gathered)
        if plan.policy.confirm:
            causes.base_trials = await rerun_base(session, project, bar, plan.baseline, [*worse])
        if job.explain_calls and (
            worse := worse or worse_cases(verdict.having("suspect"), gathered)
        ):
            causes.explanation = Explanation(doubt="the search was cut short")
            causes.explanation = await find_edits(session, project, bar, worse, job.explain_calls)

    async with open_session(project, cases, progress) as session:
        caller = await session.open(project.config.target)
        # So that a broken test is found before a model is paid for, and blamed for it.
        await SelfTest(scripts, session.sandbox).require([c for c in cases if c.needs_sandbox])
        run_folder.clear(job.out, keep_trials=job.resume)
        finished, cache = session.store(job.out / run_folder.CALLS), None
        if job.cache:
            run_folder.make_folder(folder := project.file.parent / ".gate" / "cache")
            cache = session.store(folder / f"{project.fingerprint}.jsonl")
        for each in session.callers:
            each.finished, each.cache = finished, cache
        log = session.log(job.out / run_folder.TRIALS)
        pool = session.pool(caller, cases, scripts, log)
        for trial in pool.adopt(earlier):
            if job.merge:
                log(trial)
        if not (halted := await session.supervised(pool.follow(plan))):
            await session.supervised(find_causes())
        judge_calls = session.judge.replies if session.judge else 0
        run = Run(
            stamp,
            plan.suite,
            pool.trials,
            session.calls,
            judge_calls,
            session.meter.cost_usd,
            halted,
            session.sandbox.isolation if session.sandbox else "",
        )
    return run, causes


def _earlier_trials(job: RunOptions, project: Project) -> list[Trial]:
    trials = (
        run_folder.read_shards(job.merge, project.fingerprint, digest(project.suite))
        if job.merge
        else []
    )
    if job.resume:
        trials += run_folder.read_trials(job.out)
        if any(not trial.key.startswith(project.fingerprint) for trial in trials):
            raise GateError(
                "--resume",
                "the saved run is of another prompt or model",
                "Leave the flag out to start anew",
            )
    return [trial for trial in trials if job.cache or not trial.cached]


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
