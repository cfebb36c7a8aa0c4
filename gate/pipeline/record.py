"""Adds a run to the history if it may go there, and says what became of it."""

from collections.abc import Callable

from msgspec import structs

from gate.model.errors import GateError
from gate.model.result import Note, Result
from gate.model.snapshots import Run, Snapshot
from gate.model.text import digest, quote
from gate.pipeline.options import RunOptions
from gate.pipeline.project import Project
from gate.verdict.baseline import Baseline
from gate.verdict.decide import Verdict

# Stores a run and says where. Raises GateError if it could not.
Save = Callable[[Snapshot], str]


def sealed(
    snapshot: Snapshot,
    run: Run,
    verdict: Verdict,
    baseline: Baseline | None,
    job: RunOptions,
    project: Project,
) -> Snapshot:
    """The snapshot as the history keeps it."""
    # From the trials, so that resuming a run that was recorded cannot count them twice.
    trials = sorted(trial.id for each in run.trials.values() for trial in each)
    run_id = digest([trials, job.accept])[:8]
    return structs.replace(
        snapshot,
        id=run_id,
        verdict=verdict.outcome,
        accepted=project.redactor.text(job.accept or "").strip(),
        era=run_id if job.accept else baseline.latest.era if baseline else "",
        improved=any(category.improved for category in verdict.categories.values()),
        scheduled=job.scheduled,
    )


def record(
    result: Result, job: RunOptions, snapshot: Snapshot, history: list[Snapshot], save: Save
) -> tuple[Result, GateError | None]:
    if result.halted or result.having("inconclusive"):
        incomplete = structs.replace(result, verdict="inconclusive", exit_code=3)
        result = result if result.verdict == "regression" and not job.accept else incomplete
        return _noted(result, Note("Nothing was recorded: too little was measured.", True)), None
    if job.accept:
        result = structs.replace(result, verdict="pass", exit_code=0, accepted=snapshot.accepted)
    elif not result.ok and not (job.scheduled and result.verdict == "regression"):
        return _noted(result, Note("Nothing was recorded.")), None
    if any(run.id == snapshot.id for run in history):
        return _noted(
            structs.replace(result, recorded=True), Note("It was recorded already.")
        ), None
    try:
        where = save(snapshot)
    except GateError as error:
        text = f"The history was not saved: {quote(error.cause, 400)}. {error.remedy}."
        return _noted(structs.replace(result, accepted=""), Note(text, True)), error
    purpose = "Recorded" if snapshot.is_baseline else "Kept for trends, not as a baseline,"
    return _noted(structs.replace(result, recorded=True), Note(f"{purpose} in {where}.")), None


def _noted(result: Result, note: Note) -> Result:
    return structs.replace(result, notes=(*result.notes, note))
