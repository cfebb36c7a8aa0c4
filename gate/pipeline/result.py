"""The last step before the reports: sets all that the others found out as one Result."""

import shlex
from collections import Counter
from collections.abc import Sequence

from msgspec import structs

from gate.model.cases import Case, SuiteEdits
from gate.model.counts import Counts, as_float, pass_rate, steadiness
from gate.model.result import CaseResult, Note, ReplyPair, Result, Stability
from gate.model.scorecards import score
from gate.model.snapshots import Run, first_try_rate, tally
from gate.model.text import digest, quote
from gate.output import redacted
from gate.pipeline.follow_up import FollowUp
from gate.pipeline.notes import base_notes, caveats, outcome_notes, retrieval_notes
from gate.pipeline.record import Recording
from gate.project.checkouts.differences import is_measured
from gate.project.files.paths import shown
from gate.project.setup import Setup, project_flags
from gate.reports.findings import worded
from gate.session.session import Session
from gate.verdict.baseline import Baseline
from gate.verdict.decide import Verdict
from gate.verdict.plan import Plan
from gate.verdict.statistics import pass_all, pass_at
from gate.verdict.trends import advice_for
from gate.verdict.usage import usage_shifts

MAX_K = 10


def build_result(
    setup: Setup,
    plan: Plan,
    run: Run,
    session: Session,
    verdict: Verdict,
    found: FollowUp,
    recording: Recording,
) -> Result:
    baseline, card = plan.baseline, plan.policy.scorecard
    stability = stability_of([each for each in run.counts.values() if each.trials])
    cached = sum(trial.cached for trials in run.trials.values() for trial in trials)
    has_trend = any(each.trend for each in verdict.categories.values()) and not run.halted
    advice = advice_for([*plan.recent, recording.snapshot], plan.suite) if has_trend else []
    doubted = verdict.outcome in ("regression", "suspect")
    can_explain = setup.base and doubted and not run.base_is_broken
    return Result(
        verdict=verdict.outcome,
        exit_code=verdict.exit_code or (2 if recording.error else 0),
        mode=plan.mode,
        name=setup.project.name,
        pass_rate=as_float(pass_rate(run.counts.values())),
        first_try_pass_rate=first_try_rate(list(run.trials.values())),
        scorecard=card,
        score=score(card, run.trials.values()) if card else None,
        **structs.asdict(session.usage),
        cached_trials=cached,
        categories=worded(verdict.categories),
        metrics=worded(verdict.metrics),
        stamp=run.stamp,
        baseline=baseline.latest.stamp if baseline else None,
        edits=baseline.edits if baseline else SuiteEdits(),
        stability=stability,
        halted=run.halted,
        crashes_with=_lasting_error(run),
        accepted=recording.snapshot.accepted if recording.saved else "",
        recorded=recording.saved,
        unsaved=recording.error.remedy if recording.error else "",
        notes=(
            *retrieval_notes(setup.project.cases, run, verdict),
            *setup.notes,
            *base_notes(plan, run, verdict),
            *caveats(setup, verdict, stability, cached),
            *outcome_notes(setup, plan, run, verdict),
            *found.notes,
            *(note for note in advice if note.warning),
            *filter(None, [recording.note]),
        ),
        advice=tuple(note.text for note in advice if not note.warning),
        explanation=found.explanation,
        audit=found.audit,
        reproduce=_reproduce(setup, verdict),
        explain_with=_command(setup, ["explain"]) if can_explain else "",
        accept_with=_command(setup, ["record", "--accept", "the reason"]) if doubted else "",
        generate_with=_generate_with(setup, verdict),
        suite=digest(setup.project.suite),
        shard=setup.options.shard,
        cases=tuple(
            _case(case, baseline, run, verdict, found.pairs.get(case.id))
            for case in setup.project.cases
            if case.id in plan.suite
        ),
        base_cases=tuple(
            _case(case, None, run, verdict, found.pairs.get(case.id))
            for case in session.cases
            if case.original and case.id in verdict.pairs
        ),
        seen_on_main=bool(plan.failing_on_main) and not run.base_is_apart,
        classes=verdict.classes,
        usage_shifts=usage_shifts(plan, run.trials, run.on_base)
        if plan.gating and not run.halted
        else (),
        target_edits=found.edits,
        diffed=setup.options.diff and bool(found.pairs),
        accept_by_comment=recording.acceptable is not None,
    )


def _lasting_error(run: Run) -> str:
    errors = [t for trials in run.trials.values() for t in trials if t.status == "error"]
    reasons = Counter(trial.reason for trial in errors if trial.crashed)
    return reasons.most_common(1)[0][0] if 2 * reasons.total() > len(errors) else ""


def unchanged_result(setup: Setup) -> Result:
    assert setup.base
    base, notes = setup.base.revision.name, list(setup.notes)
    if not (setup.lineage and is_measured(setup.project, setup.lineage)):
        text = f"The baseline is not of what {quote(base)} has now. See that its record job passes."
        notes.append(Note(text, True))
    return Result(
        verdict="pass", exit_code=0, name=setup.project.name, same_as=base, notes=tuple(notes)
    )


def unstarted_result(setup: Setup, halted: str) -> Result:
    return Result(
        verdict="inconclusive",
        exit_code=3,
        mode=setup.options.mode,
        name=setup.project.name,
        halted=halted,
        notes=tuple(setup.notes),
    )


def stability_of(counts: list[Counts]) -> Stability | None:
    most_k = min([MAX_K, *(each.trials for each in counts)])
    if not counts or most_k < 2:
        return None
    ks, steady = range(1, most_k + 1), steadiness(counts)
    at, every = tuple(pass_at(k, counts) for k in ks), tuple(pass_all(k, counts) for k in ks)
    return Stability(at, every, steady, every[0] * steady)


def _case(
    case: Case, baseline: Baseline | None, run: Run, verdict: Verdict, replies: ReplyPair | None
) -> CaseResult:
    now = tally(run.trials.get(case.id) or run.exam_trials.get(case.id, ()))
    pair = verdict.pairs.get(case.id)
    before = (
        pair.before if pair else (baseline.marks.before if baseline else {}).get(case.id, Counts())
    )
    return CaseResult(
        case.id,
        case.category,
        now.trials,
        now.passes,
        now.errors,
        # An old version lies in a scratch folder.
        "" if case.original else case.place.file,
        0 if case.original else case.place.line,
        before.trials,
        before.passes,
        verdict.changes.get(case.id),
        "; ".join(dict.fromkeys(check.claim for check in case.checks)),
        replies.before if replies else None,
        verdict.stand_ins.get(case.id),
        case.id in verdict.fragile,
        replies,
        bool(replies and replies.differs_in),
    )


def _reproduce(setup: Setup, verdict: Verdict) -> str:
    """Returns the command that runs the failing categories again, or else all of them."""
    options = setup.options
    failing = [name for name, each in verdict.categories.items() if each.findings]
    lost = any(each.kind in ("vanished", "precision") for each in verdict.findings)
    suite_wide = any(each.findings for each in verdict.metrics.values())
    narrow = len(failing) <= 5 and not (lost or suite_wide or options.cases)
    scope = options.scope_flags(failing if narrow else ())
    return _command(setup, ["run" if options.mode == "run" else "check"], scope)


def _generate_with(setup: Setup, verdict: Verdict) -> str:
    project = setup.project
    lost = {i for f in verdict.findings if (f.kind, f.rule) == ("answer", "") for i in f.cases}
    files = {
        project.file.parent / c.source.file for c in project.cases if c.source and c.id in lost
    }
    if not files:
        return ""
    prompts = filter(None, (project.config.target.system_prompt, project.config.target.prompt))
    usual = {file.resolve() for each in prompts for file in each.files} | {project.file.resolve()}
    words = ["gate", "generate", *project_flags(project.file, project.overrides)]
    if not {file.resolve() for file in files} <= usual:
        words += ["--from", *sorted(map(shown, files))]
    flags = list(setup.options.base_flags)
    words += flags[:2] if flags[:1] == ["--base"] else []
    return shlex.join(map(redacted, words))


def _command(setup: Setup, opening: list[str], scope: Sequence[str] = ()) -> str:
    project = setup.project
    flags = [*project_flags(project.file, project.overrides), *scope, *setup.options.base_flags]
    return shlex.join(map(redacted, ["gate", *opening, *flags]))
