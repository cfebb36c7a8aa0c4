"""The step after the verdict: adds the run to the history, if the verdict says that it may."""

from dataclasses import dataclass

from gate.model.errors import GateError
from gate.model.result import Note
from gate.model.snapshots import Run, Snapshot, snapshot_of
from gate.model.text import digest, quote
from gate.pipeline.load import Setup
from gate.verdict.decide import Verdict, worst
from gate.verdict.plan import Plan


@dataclass(frozen=True)
class Recording:
    # The run as the history would keep it, whether or not it does.
    snapshot: Snapshot
    saved: bool = False
    note: Note | None = None
    # Why it was not saved, where it should have been.
    error: GateError | None = None


def record(setup: Setup, plan: Plan, run: Run, verdict: Verdict) -> Recording:
    snapshot = _snapshot(setup, plan, run, verdict)
    if plan.mode != "record":
        return Recording(snapshot)
    if run.halted or verdict.having("inconclusive"):
        return Recording(
            snapshot, note=Note("Nothing was recorded: too little was measured.", True)
        )
    if not verdict.recordable:
        return Recording(snapshot, note=Note("Nothing was recorded."))
    if any(each.id == snapshot.id for each in setup.history):
        return Recording(snapshot, True, Note("It was recorded already."))
    try:
        where = setup.repository.save(setup.project, snapshot)
    except GateError as error:
        text = f"The history was not saved: {quote(error.cause, 400)}. {error.remedy}."
        return Recording(snapshot, note=Note(text, True), error=error)
    purpose = "Recorded" if snapshot.is_baseline else "Kept for trends, not as a baseline,"
    return Recording(snapshot, True, Note(f"{purpose} in {where}."))


def _snapshot(setup: Setup, plan: Plan, run: Run, verdict: Verdict) -> Snapshot:
    reason, categories = setup.options.accept, verdict.categories.values()
    # From the trials, so that resuming a run that was recorded cannot count them twice.
    trials = sorted(trial.id for each in run.trials.values() for trial in each)
    run_id = digest([trials, reason])[:8]
    return snapshot_of(
        run.stamp,
        plan.suite,
        run.counts,
        run.summaries,
        id=run_id,
        verdict=worst(category.status for category in categories),
        accepted=setup.project.redactor.text(reason or "").strip(),
        era=run_id if reason else plan.baseline.latest.era if plan.baseline else "",
        improved=any(category.improved for category in categories),
        scheduled=plan.scheduled,
    )
