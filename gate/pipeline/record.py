"""The step after the verdict: adds the run to the history, if the verdict says that it may."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar, get_args

from msgspec import structs

from gate.history.store import lost_suites
from gate.model.errors import GateError
from gate.model.result import CategoryResult, MetricResult, Note
from gate.model.snapshots import Alarm, Run, Snapshot, snapshot_of
from gate.model.text import digest, quote
from gate.output import redacted
from gate.project.setup import Setup
from gate.verdict.decide import Verdict
from gate.verdict.evidence import mistakes_in, score_trials
from gate.verdict.lineage import Lineage
from gate.verdict.plan import Plan
from gate.verdict.recording import metric_summaries, reset_categories, stored_scores, waived_cases

T = TypeVar("T")


@dataclass(frozen=True)
class Recording:
    # The run as the history would keep it, whether or not it does.
    snapshot: Snapshot
    saved: bool = False
    note: Note | None = None
    # Why it was not saved, where it should have been.
    error: GateError | None = None
    # What `/gate accept` would accept.
    acceptable: Snapshot | None = None


def record(setup: Setup, plan: Plan, run: Run, verdict: Verdict) -> Recording:
    snapshot = _snapshot(setup, plan, run, verdict, setup.options.accept)
    if plan.mode == "record" and setup.acceptances and verdict.measured != "regression":
        # The comment that accepted the drop may go, so the merge's own record keeps who and why.
        waived = {i for each in setup.acceptances if each.run for i in each.run.waived}
        reasons = "; ".join(dict.fromkeys(each.signed for each in setup.acceptances))
        snapshot = structs.replace(
            snapshot, accepted=reasons, waived=tuple(sorted(waived & plan.suite.keys()))
        )
    if plan.mode != "record":
        return Recording(snapshot, acceptable=_acceptable(setup, plan, run, verdict))
    if not verdict.complete:
        return Recording(
            snapshot, note=Note("Nothing was recorded: too little was measured.", True)
        )
    if not verdict.recordable:
        why = ", so that the drift stays in view" if verdict.exit_code == 0 else ""
        return Recording(snapshot, note=Note(f"Nothing was recorded{why}."))
    if any(each.id == snapshot.id for each in setup.history):
        return Recording(snapshot, True, Note("It was recorded already."))
    try:
        where = setup.repository.save(
            setup.project, snapshot, lost_suites(setup.project.history, setup.history)
        )
    except GateError as error:
        text = f"The history was not saved: {quote(error.cause, 400)}."
        return Recording(snapshot, note=Note(text, True), error=error)
    purpose = "Recorded" if snapshot.is_baseline else "Kept for trends, not as a baseline,"
    return Recording(snapshot, True, Note(f"{purpose} in {where}."))


def _snapshot(setup: Setup, plan: Plan, run: Run, verdict: Verdict, reason: str | None) -> Snapshot:
    categories = verdict.categories.values()
    lineage = plan.baseline.lineage if plan.baseline else Lineage(line=[])
    # From the trials, so that resuming a run that was recorded cannot count them twice.
    trials = sorted(trial.id for each in run.trials.values() for trial in each)
    run_id = digest([trials, reason])[:8]
    scores = score_trials(plan, run.all_trials, {})
    return snapshot_of(
        run.stamp,
        plan.suite,
        run.counts,
        run.summaries,
        regraded=bool(plan.regraded),
        id=run_id,
        verdict=verdict.measured,
        statuses=_alarms(verdict.categories),
        metric_statuses=_alarms({name: m for name, m in verdict.metrics.items() if m.gated}),
        accepted=redacted(reason or "").strip(),
        era=run_id
        if reason
        else next((each.era for each in [*lineage.line, *lineage.pending][::-1]), ""),
        improved=any(category.improved for category in categories),
        scheduled=plan.scheduled,
        uncommitted=verdict.recordable
        and bool(run.stamp.commit)
        and _has_uncommitted_changes(setup),
        parents=lineage.parents,
        generation=lineage.generation,
        acceptances=lineage.acceptances,
        waived=tuple(sorted(waived_cases(plan, verdict, run.counts))) if reason else (),
        resets=tuple(sorted(reset_categories(plan, verdict))),
        excused=tuple(name for name, each in verdict.categories.items() if each.excuse),
        probed=tuple(
            sorted({i for each in verdict.probes for i in each.measured} & plan.suite.keys())
        ),
        probes=tuple(tuple(sorted(each.flipped & plan.suite.keys())) for each in verdict.probes),
        metrics=metric_summaries(plan, scores, verdict.metrics),
        scores=stored_scores(plan, scores),
        mistakes=mistakes_in(plan, run.trials),
    )


def _alarms(results: Mapping[str, CategoryResult | MetricResult]) -> dict[str, str]:
    return {name: each.status for name, each in results.items() if each.status in get_args(Alarm)}


def _has_uncommitted_changes(setup: Setup) -> bool:
    output = [setup.project.history.resolve(), setup.options.out.resolve()]
    return any(not any(map(file.is_relative_to, output)) for file in setup.repository.uncommitted())


def _acceptable(setup: Setup, plan: Plan, run: Run, verdict: Verdict) -> Snapshot | None:
    """Returns the run as a comment would accept it, if that would let the change through. It has
    only the cases that it covers, so that it fits in a comment."""
    findings = verdict.findings
    breaks_a_rule = any(each.kind in ("floor", "critical", "limit") for each in findings)
    is_drop = verdict.exit_code == 1 and verdict.complete and findings and not breaks_a_rule
    if not (setup.options.offers_acceptance and setup.base and is_drop):
        return None
    whole = _snapshot(setup, structs.replace(plan, accepting=True), run, verdict, "by comment")
    if plan.baseline is None:
        return whole
    covered = {*whole.waived, *(i for each in findings for i in each.cases)}
    covered.update(i for each in whole.metrics.values() for i in each.waived)

    def kept(by_case: Mapping[str, T]) -> dict[str, T]:
        return {i: each for i, each in by_case.items() if i in covered}

    return structs.replace(
        whole,
        suite=kept(plan.suite),
        cases=kept(whole.cases),
        mistakes=kept(whole.mistakes),
        scores={name: kept(each) for name, each in whole.scores.items()},
        probed=(),
        probes=(),
    )
