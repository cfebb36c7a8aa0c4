"""The second step: which cases are run, and what they are held to."""

import logging
from collections.abc import Sequence

from gate.inputs.suite import select
from gate.model.cases import Case
from gate.model.errors import GateError
from gate.model.snapshots import Snapshot
from gate.model.suite import suite_of
from gate.model.text import counted
from gate.pipeline.load import Setup
from gate.pipeline.options import RunOptions
from gate.pipeline.project import Project
from gate.verdict.baseline import Baseline, build_baseline
from gate.verdict.plan import Plan, opening_trials
from gate.verdict.trends import WINDOW

log = logging.getLogger(__name__)


def make_plan(setup: Setup) -> Plan:
    options, project, policy = setup.options, setup.project, setup.policy
    suite = suite_of(_chosen_cases(options, project))
    baseline = build_baseline(setup.history, project.suite, project.fingerprint, policy)
    _log_choice(baseline, setup.history)
    accepting = options.accept is not None
    same_target = baseline and baseline.latest.fingerprint == project.fingerprint
    pooled = baseline.counts if baseline and same_target and not accepting else {}
    gating = options.mode != "run" and not options.shard
    return Plan(
        suite=suite,
        policy=policy,
        opening=opening_trials(suite, options.trials, options.mode == "record", policy, pooled),
        baseline=baseline if gating else None,
        mode=options.mode if gating else "run",
        scope="cases" if options.cases else "categories" if options.categories else "suite",
        accepting=accepting,
        scheduled=options.scheduled,
        also_fail_on=options.fail_on,
        recent=setup.history[1 - WINDOW :],
    )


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
        "an accepted drop" if latest.accepted else "the newest run that was no regression",
        counted(len(baseline.counts), "case"),
    )
