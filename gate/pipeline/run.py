"""The one path from a project to its result: plan, run, judge, record, report."""

from dataclasses import dataclass

from msgspec import structs

from gate.model.errors import GateError
from gate.model.result import Result
from gate.model.snapshots import reduce_run, tally
from gate.model.trials import Trial
from gate.pipeline import run_folder
from gate.pipeline.base import Bar
from gate.pipeline.execute import run_plan
from gate.pipeline.notes import in_context, with_trends
from gate.pipeline.options import RunOptions
from gate.pipeline.plan import chosen_cases, plan_for
from gate.pipeline.project import Project
from gate.pipeline.record import Save, record, sealed
from gate.pipeline.result import sum_up
from gate.pipeline.session import run_to_end
from gate.reports.markdown import render_markdown
from gate.runner.progress import Progress
from gate.verdict.decide import decide
from gate.verdict.drift import attribute
from gate.verdict.evidence import gather
from gate.verdict.trends import WINDOW


@dataclass(frozen=True)
class FinishedRun:
    result: Result
    trials: dict[str, list[Trial]]
    report: str
    # Why the history was not saved, where it should have been.
    unsaved: GateError | None = None


def conduct(
    job: RunOptions, project: Project, bar: Bar, progress: Progress, save: Save
) -> FinishedRun:
    cases = chosen_cases(job, project)
    plan = plan_for(job, project, bar, cases)
    run, causes = run_to_end(run_plan(job, project, bar, cases, plan, progress))
    base_trials = causes.base_trials
    snapshot = reduce_run(run, plan.policy.scorecard)
    verdict = decide(snapshot, plan.baseline, plan.policy)
    if base_trials:
        gathered = gather(
            run.suite, {i: snapshot.counts(i) for i in run.suite}, plan.baseline, plan.policy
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
    job: RunOptions,
    result: Result,
    trials: dict[str, list[Trial]],
    unsaved: GateError | None = None,
) -> FinishedRun:
    report = render_markdown(result, trials)
    run_folder.write_result(job.out, result, report)
    if not (result.verdict == "inconclusive" or unsaved):
        (job.out / run_folder.CALLS).unlink(missing_ok=True)
    return FinishedRun(result, trials, report, unsaved)
