"""Adds to a result what the verdict does not know: the invocation, the base and the trend."""

from msgspec import structs

from gate.model.policy import Policy
from gate.model.result import Note, Result
from gate.model.snapshots import Snapshot
from gate.model.text import digest, quote
from gate.model.trials import Trial
from gate.pipeline.base import Bar
from gate.pipeline.options import RunOptions
from gate.pipeline.project import Project
from gate.reports.failures import spoken
from gate.verdict.decide import exit_code
from gate.verdict.trends import advice_for


def in_context(
    result: Result,
    job: RunOptions,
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
        suite=digest(project.suite),
        shard=job.shard,
        cases=tuple(
            structs.replace(c, base_reply=replies[c.id]) if c.id in replies else c
            for c in result.cases
        ),
    )


def with_trends(result: Result, runs: list[Snapshot]) -> Result:
    def trend(name: str) -> tuple[float | None, ...]:
        return tuple(run.results[name].pass_rate for run in runs if name in run.results)

    advice = advice_for(runs, runs[-1].suite or {})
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
