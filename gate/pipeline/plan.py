"""The second step: which cases are run, and what they are held to."""

import logging
from collections.abc import Sequence
from functools import partial

from gate.history.migrations import is_regraded
from gate.history.store import require_cases
from gate.inputs.files import shown
from gate.inputs.fingerprints import case_digest
from gate.inputs.suite import select
from gate.model.cases import Case
from gate.model.errors import GateError
from gate.model.options import MAX_REPAIRS
from gate.model.policy import Policy
from gate.model.snapshots import Snapshot
from gate.model.suite import suite_of
from gate.model.text import counted, listing
from gate.pipeline.load import Setup
from gate.pipeline.options import RunOptions
from gate.pipeline.project import Project
from gate.verdict.baseline import Baseline, build_baseline, plan_metrics
from gate.verdict.marks import resets_of
from gate.verdict.plan import Plan, opening_trials
from gate.verdict.series import PASS_RATES
from gate.verdict.trends import WINDOW

log = logging.getLogger(__name__)


def make_plan(setup: Setup) -> Plan:
    options, project, policy = setup.options, setup.project, setup.policy
    cases = _chosen_cases(options, project)
    suite = suite_of(cases)
    if setup.lineage:
        require_cases(setup.lineage.line[-1], shown(project.history))
    baseline = build_baseline(setup.lineage, project.suite, policy) if setup.lineage else None
    _log_choice(baseline, setup.history)
    accepting = options.accept is not None
    regraded = frozenset(
        case.id
        for case in cases
        if baseline and is_regraded(case, project.config.target, baseline.latest.grading)
    )
    adds = baseline and not (accepting or regraded)
    pooled = baseline.pooled_with(project.fingerprint) if baseline and adds else {}
    opening = opening_trials(suite, options.trials, options.mode == "record", policy, pooled)
    metrics_from = partial(
        plan_metrics, project.metrics, project.suite, policy, project.fingerprint
    )
    if options.mode == "run" or options.shard:
        return Plan(
            suite=suite, policy=policy, opening=opening, metrics=metrics_from(None), mode="run"
        )
    same_fingerprint = baseline is not None and baseline.latest.fingerprint == project.fingerprint
    repairs = _former_repairs(cases, baseline, policy) if baseline else {}
    return Plan(
        suite=suite,
        policy=policy,
        opening=opening,
        baseline=baseline,
        metrics=metrics_from(setup.lineage),
        mode=options.mode,
        scope="cases" if options.cases else "categories" if options.categories else "suite",
        accepting=accepting,
        scheduled=options.scheduled,
        also_fail_on=options.fail_on,
        judges_change=setup.is_change,
        same_target=same_fingerprint and project.config.target.self_contained,
        runs_code=not project.config.target.self_contained,
        edited_critical=frozenset(
            i for i, then in repairs.items() if then is None and policy.is_critical(i)
        ),
        allowed_repairs={
            c.id: then
            for c in cases
            if (then := repairs.get(c.id)) is not None and then < c.repairs
        },
        regraded=regraded,
        recent=setup.history[1 - WINDOW :],
    )


def _former_repairs(cases: list[Case], baseline: Baseline, policy: Policy) -> dict[str, int | None]:
    """For the edited cases where it matters, the repairs that each was allowed in the baseline.
    None where more changed than that and the judge, so that no number gives its old digest."""
    latest, found = baseline.latest, {}
    for case in cases:
        matters = case.id in baseline.marks.before_edit and (
            case.repairs or policy.is_critical(case.id)
        )
        if matters and latest.suite:
            old = latest.suite[baseline.marks.former_ids[case.id]].digest
            digest_with = partial(
                case_digest, case.turns, case.vars, case.tool_faults, latest.judge_fingerprint
            )
            found[case.id] = next(
                (n for n in range(MAX_REPAIRS + 1) if digest_with(n) == old), None
            )
    return found


def _chosen_cases(options: RunOptions, project: Project) -> list[Case]:
    cases = select(project.cases, options.categories, options.cases)
    if options.shard:
        index, size = options.shard
        if size > len(cases):
            raise GateError("--shard", f"there are only {len(cases)} cases", "Use fewer shards")
        return sorted(cases, key=lambda case: (case.category, case.id))[index - 1 :: size]
    return cases


def _log_choice(baseline: Baseline | None, history: Sequence[Snapshot]) -> None:
    if baseline is None:
        log.debug("There is no baseline among %s", counted(len(history), "recorded run"))
        return
    latest = baseline.latest
    log.debug(
        "The baseline is run %s of commit %s, because it is %s. It has counts for %s",
        latest.id,
        latest.version or "(none)",
        "the last in line that was no regression" + ", and accepts a drop" * bool(latest.accepted),
        counted(len(baseline.marks.before), "case"),
    )
    for run in baseline.lineage.others:
        log.debug("Run %s of commit %s is on another line of descent", run.id, run.version)
    for run in baseline.lineage.pending:
        log.debug(
            "Run %s accepts a drop in %s", run.id, listing([*resets_of(PASS_RATES, run, latest)])
        )
