"""Runs a plan, and then whatever further trials tell the cause of a drop."""

import time
from dataclasses import dataclass, field

from gate.app import saved
from gate.app.bar import Bar
from gate.app.job import Job
from gate.app.pipeline.blame import find_edits, rerun_base
from gate.app.project import Project
from gate.app.proofs import Proofs
from gate.app.session import open_session
from gate.core.cases import Case
from gate.core.drift import worse_cases
from gate.core.errors import GateError
from gate.core.evidence import gather
from gate.core.explanation import Explanation
from gate.core.records import Trial
from gate.core.snapshot import Run, Stamp, reduce_run
from gate.core.text import digest
from gate.core.verdict import decide
from gate.history.revisions import git_line
from gate.runner.confirmation import Plan
from gate.runner.pool import Progress


@dataclass
class Causes:
    """What further trials showed about a drop."""

    base_trials: dict[str, list[Trial]] = field(default_factory=dict)
    explanation: Explanation | None = None


async def run_plan(
    job: Job, project: Project, bar: Bar, cases: list[Case], plan: Plan, progress: Progress
) -> tuple[Run, Causes]:
    scripts, stamp = project.scripts(cases), _stamp(project)
    earlier, causes = _earlier_trials(job, project), Causes()

    async def find_causes() -> None:
        if not (plan.baseline and bar.base and job.mode == "check"):
            return
        snapshot = reduce_run(Run(stamp, plan.roster, pool.trials), plan.policy.scorecard)
        verdict = decide(snapshot, plan.baseline, plan.policy)
        gathered = gather(plan.roster, pool.counts(), plan.baseline, plan.policy)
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
        await Proofs(scripts, session.sandbox).require([c for c in cases if c.needs_sandbox])
        saved.clear(job.out, keep_trials=job.resume)
        finished, cache = session.store(job.out / saved.CALLS), None
        if job.cache:
            saved.make_folder(folder := project.file.parent / ".gate" / "cache")
            cache = session.store(folder / f"{project.fingerprint}.jsonl")
        for each in session.callers:
            each.finished, each.cache = finished, cache
        log = session.log(job.out / saved.TRIALS)
        pool = session.pool(caller, cases, scripts, log)
        for trial in pool.adopt(earlier):
            if job.merge:
                log(trial)
        if not (halted := await session.supervised(pool.follow(plan))):
            await session.supervised(find_causes())
        judge_calls = session.judge.replies if session.judge else 0
        run = Run(
            stamp,
            plan.roster,
            pool.trials,
            session.calls,
            judge_calls,
            session.meter.cost_usd,
            halted,
            session.sandbox.level if session.sandbox else "",
        )
    return run, causes


def _earlier_trials(job: Job, project: Project) -> list[Trial]:
    trials = (
        saved.read_shards(job.merge, project.fingerprint, digest(project.roster))
        if job.merge
        else []
    )
    if job.resume:
        trials += saved.read_trials(job.out)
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
