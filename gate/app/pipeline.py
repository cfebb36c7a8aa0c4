"""The one path from a project to its result: plan, run, judge, record, report."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec import structs

from gate.app import saved
from gate.app.bar import Bar
from gate.app.blame import find_edits, rerun_base
from gate.app.job import Job
from gate.app.project import Project
from gate.app.proofs import Proofs
from gate.app.session import open_session, run_to_end
from gate.core.baseline import Baseline, build_baseline
from gate.core.cases import Case, roster_of
from gate.core.drift import attribute, worse_cases
from gate.core.errors import GateError
from gate.core.evidence import gather
from gate.core.explanation import Explanation
from gate.core.policy import Policy
from gate.core.records import Trial
from gate.core.result import Note, Result
from gate.core.snapshot import Run, Snapshot, Stamp, reduce_run, tally
from gate.core.summing_up import sum_up
from gate.core.text import digest, quote
from gate.core.trends import WINDOW, advice_for
from gate.core.verdict import Verdict, decide, exit_code
from gate.history.revisions import git_line
from gate.inputs.suite import select
from gate.reports.failures import spoken
from gate.reports.markdown import render_markdown
from gate.runner.confirmation import Plan
from gate.runner.pool import Progress

# Stores a run and says where. Raises GateError if it could not.
Save = Callable[[Snapshot], str]


@dataclass(frozen=True)
class Outcome:
    result: Result
    trials: dict[str, list[Trial]]
    report: str
    # Why the history was not saved, where it should have been.
    unsaved: GateError | None = None


@dataclass
class _Causes:
    """What further trials showed about a drop."""

    base_trials: dict[str, list[Trial]] = field(default_factory=dict)
    explanation: Explanation | None = None


def conduct(job: Job, project: Project, bar: Bar, progress: Progress, save: Save) -> Outcome:
    cases = _chosen_cases(job, project)
    plan = _plan(job, project, bar, cases)
    run, causes = run_to_end(_run(job, project, bar, cases, plan, progress))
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
    result = _in_context(result, job, project, bar, plan.policy, base_trials)
    result = structs.replace(result, explanation=causes.explanation)
    if plan.gating and not (job.cases or run.halted):
        result = _with_trends(result, [*bar.history[1 - WINDOW :], snapshot])
    unsaved = None
    if job.mode == "record" and plan.gating:
        result, unsaved = _record(
            result, job, _sealed(snapshot, verdict, plan.baseline, job, project), save
        )
    return finish(job, result, run.trials, unsaved)


def finish(
    job: Job, result: Result, trials: dict[str, list[Trial]], unsaved: GateError | None = None
) -> Outcome:
    report = render_markdown(result, trials)
    saved.write_result(job.out, result, report)
    if not (result.verdict == "inconclusive" or unsaved):
        (job.out / saved.CALLS).unlink(missing_ok=True)
    return Outcome(result, trials, report, unsaved)


def _chosen_cases(job: Job, project: Project) -> list[Case]:
    cases = select(project.cases, job.categories, job.cases)
    if job.shard:
        index, size = job.shard
        if size > len(cases):
            raise GateError("--shard", f"there are only {len(cases)} cases", "Use fewer shards")
        return sorted(cases, key=lambda case: (case.category, case.id))[index - 1 :: size]
    return cases


def _plan(job: Job, project: Project, bar: Bar, cases: list[Case]) -> Plan:
    gating, policy = job.mode != "run" and not job.shard, bar.policy
    baseline = build_baseline(bar.history, project.roster, project.fingerprint, policy)
    if baseline and (job.categories or job.cases):
        # A part of the suite says nothing about the rest, or about a whole category's rate.
        rates = {} if job.cases else baseline.rates
        baseline = structs.replace(baseline, vanished=(), lost_critical={}, rates=rates)
    if job.cases:
        limits = {
            name: structs.replace(each, floor=None, min_score=None)
            for name, each in policy.categories.items()
        }
        policy = structs.replace(policy, floor=None, min_score=None, categories=limits)
    if job.mode == "record":
        policy = structs.replace(
            policy, fail_on=tuple(v for v in policy.fail_on if v != "no_baseline")
        )
    recording = job.mode == "record"
    plan = Plan(
        roster_of(cases),
        policy,
        baseline,
        project.fingerprint,
        job.trials,
        recording,
        job.accept is not None,
    )
    return plan if gating else plan.without_gating()


async def _run(
    job: Job, project: Project, bar: Bar, cases: list[Case], plan: Plan, progress: Progress
) -> tuple[Run, _Causes]:
    scripts, stamp = project.scripts(cases), _stamp(project)
    earlier, causes = _earlier_trials(job, project), _Causes()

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


def _in_context(
    result: Result,
    job: Job,
    project: Project,
    bar: Bar,
    policy: Policy,
    base_trials: dict[str, list[Trial]],
) -> Result:
    """The result with what only the invocation knows."""
    notes = [*bar.notes, *result.notes]
    if caveat := project.config.target.caveat:
        notes.append(Note(caveat))
    if result.halted:
        notes.append(Note("The finished trials are saved. `--resume` goes on from them."))
    if result.verdict == "no_baseline" and result.mode == "check":
        notes.append(
            Note("Nothing was gated. `gate record` on the default branch sets the baseline.", True)
        )
    if result.verdict == "regression" and job.accept is None:
        notes.append(
            Note(
                'If this is intended, run `gate record --accept "the reason"` and commit '
                "the history."
            )
        )
    if result.verdict in policy.fail_on:
        notes.append(
            Note(f"`fail_on` makes the verdict {quote(result.verdict)} fail the build.", True)
        )
    replies = {i: _best_reply(trials) for i, trials in base_trials.items()}
    failing = [name for name, each in result.categories.items() if each.findings]
    narrow = len(failing) <= 5 and all(result.categories[name].total for name in failing)
    lost = any(f.kind == "vanished" for each in result.categories.values() for f in each.findings)
    command = job.command(
        project.file, project.overrides, failing if narrow and not (lost or job.cases) else ()
    )
    return structs.replace(
        result,
        exit_code=exit_code(result.verdict, policy),
        notes=tuple(notes),
        reproduce=project.redactor.text(command),
        suite=digest(project.roster),
        shard=job.shard,
        cases=tuple(
            structs.replace(c, base_reply=replies[c.id]) if c.id in replies else c
            for c in result.cases
        ),
    )


def _with_trends(result: Result, runs: list[Snapshot]) -> Result:
    def trend(name: str) -> tuple[float | None, ...]:
        return tuple(run.results[name].pass_rate for run in runs if name in run.results)

    advice = advice_for(runs, runs[-1].roster or {})
    return structs.replace(
        result,
        categories={n: structs.replace(c, trend=trend(n)) for n, c in result.categories.items()},
        notes=(*result.notes, *(note for note in advice if note.warning)),
        advice=tuple(note.text for note in advice if not note.warning),
    )


def _best_reply(trials: list[Trial]) -> str | None:
    answered = [trial for trial in trials if trial.replies]
    statuses = [trial.status for trial in answered]
    return (
        spoken(max(answered, key=lambda t: statuses.count(t.status)).replies[-1])
        if answered
        else None
    )


def _sealed(
    snapshot: Snapshot, verdict: Verdict, baseline: Baseline | None, job: Job, project: Project
) -> Snapshot:
    """The snapshot as the history keeps it."""
    run_id = digest([snapshot.stamp, snapshot.results, job.accept, time.time_ns()])[:8]
    return structs.replace(
        snapshot,
        id=run_id,
        verdict=verdict.outcome,
        accepted=project.redactor.text(job.accept or "").strip(),
        era=run_id if job.accept else baseline.latest.era if baseline else "",
        improved=any(category.improved for category in verdict.categories.values()),
        scheduled=job.scheduled,
    )


def _record(
    result: Result, job: Job, snapshot: Snapshot, save: Save
) -> tuple[Result, GateError | None]:
    if result.halted or result.having("inconclusive"):
        incomplete = structs.replace(result, verdict="inconclusive", exit_code=3)
        result = result if result.verdict == "regression" and not job.accept else incomplete
        return _noted(result, Note("Nothing was recorded: too little was measured.", True)), None
    if job.accept:
        result = structs.replace(result, verdict="pass", exit_code=0, accepted=snapshot.accepted)
    elif not result.ok and not (job.scheduled and result.verdict == "regression"):
        return _noted(result, Note("Nothing was recorded.")), None
    try:
        where = save(snapshot)
    except GateError as error:
        text = f"The history was not saved: {quote(error.cause, 400)}. {error.remedy}."
        return _noted(structs.replace(result, accepted=""), Note(text, True)), error
    purpose = "Recorded" if snapshot.is_baseline else "Kept for trends, not as a baseline,"
    return _noted(structs.replace(result, recorded=True), Note(f"{purpose} in {where}.")), None


def _noted(result: Result, note: Note) -> Result:
    return structs.replace(result, notes=(*result.notes, note))
