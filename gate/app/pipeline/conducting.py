"""The one path from a project to its result: plan, run, judge, record, report."""

from dataclasses import dataclass

from msgspec import structs

from gate.app import saved
from gate.app.bar import Bar
from gate.app.job import Job
from gate.app.pipeline.planning import chosen_cases, plan_for
from gate.app.pipeline.recording import Save, record, sealed
from gate.app.pipeline.remarks import in_context, with_trends
from gate.app.pipeline.running import run_plan
from gate.app.project import Project
from gate.app.session import run_to_end
from gate.core.drift import attribute
from gate.core.errors import GateError
from gate.core.evidence import gather
from gate.core.records import Trial
from gate.core.result import Result
from gate.core.snapshot import reduce_run, tally
from gate.core.summing_up import sum_up
from gate.core.trends import WINDOW
from gate.core.verdict import decide
from gate.reports.markdown import render_markdown
from gate.runner.pool import Progress


@dataclass(frozen=True)
class Outcome:
    result: Result
    trials: dict[str, list[Trial]]
    report: str
    # Why the history was not saved, where it should have been.
    unsaved: GateError | None = None


def conduct(job: Job, project: Project, bar: Bar, progress: Progress, save: Save) -> Outcome:
    cases = chosen_cases(job, project)
    plan = plan_for(job, project, bar, cases)
    run, causes = run_to_end(run_plan(job, project, bar, cases, plan, progress))
    base_trials = causes.base_trials
    snapshot = reduce_run(run, plan.policy.scorecard)
    verdict = decide(snapshot, plan.baseline, plan.policy)
    if base_trials:
        gathered = gather(
            run.roster, {i: snapshot.counts(i) for i in run.roster}, plan.baseline, plan.policy
        )
        verdict = attribute(
            verdict, gathered, {i: tally(trials) for i, trials in base_trials.items()}
        )
    result = sum_up(
        job.mode if plan.gating else "run",
        cases,
        run,
        snapshot,
        plan.baseline,
        verdict,
        plan.policy.scorecard,
    )
    result = in_context(result, job, project, bar, plan.policy, base_trials)
    result = structs.replace(result, explanation=causes.explanation)
    if plan.gating and not (job.cases or run.halted):
        result = with_trends(result, [*bar.history[1 - WINDOW :], snapshot])
    unsaved = None
    if job.mode == "record" and plan.gating:
        kept = sealed(snapshot, run, verdict, plan.baseline, job, project)
        result, unsaved = record(result, job, kept, bar.history, save)
    return finish(job, result, run.trials, unsaved)


def finish(
    job: Job, result: Result, trials: dict[str, list[Trial]], unsaved: GateError | None = None
) -> Outcome:
    report = render_markdown(result, trials)
    saved.write_result(job.out, result, report)
    if not (result.verdict == "inconclusive" or unsaved):
        (job.out / saved.CALLS).unlink(missing_ok=True)
    return Outcome(result, trials, report, unsaved)
