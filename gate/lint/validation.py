"""Checks a project with no model call: that it loads, and that its checks tell right from wrong."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field

from gate.code.briefing import what_is_sent
from gate.code.task import Task
from gate.history.store import require_cases
from gate.lint.self_test import SelfTest, faulty_replies
from gate.lint.soundness import flaws
from gate.lint.warnings import retirement_warnings, unmeasured
from gate.model.cases import Case, ids_by_category
from gate.model.check import unscored
from gate.model.counts import Counts
from gate.model.errors import GateError
from gate.project.checkouts.repository import local_history
from gate.project.checkouts.versions import Version
from gate.project.files.paths import shown
from gate.project.project import Project
from gate.project.prompts import Script
from gate.session.pool import Silent
from gate.session.session import open_session
from gate.verdict.baseline import build_baseline
from gate.verdict.lineage import trace_lineage
from gate.verdict.measure import alpha_for
from gate.verdict.plan import opening_trials
from gate.verdict.statistics import detectable_drop, real_drop


@dataclass(frozen=True)
class Validation:
    """What `validate` found in a project that is fit to run."""

    # The number of cases in each category.
    categories: dict[str, int]
    # The smallest drop on these cases that a check catches nine times in ten; None where none is.
    detectable_drops: dict[str, float | None]
    # The same for a real change, over all questions of the kind and not only the suite's.
    real_drops: dict[str, float | None]
    # Whether the first rest on the baseline's own noise, or take a quarter of cases to be flaky.
    noise_measured: bool
    # Trials, each of which is one call unless it has tools or several turns.
    check_trials: tuple[int, int]
    record_trials: int
    references: int
    faulty: int
    warnings: tuple[str, ...]
    # What the model is sent of a repository, with the cases that it is sent for.
    sent: dict[str, list[str]] = field(default_factory=dict)


def validate_project(project: Project) -> Validation:
    history = local_history(project.file, project.history)
    project.check_names(history)
    if project.config.tests:
        from gate.own_tests.cases import with_recorded_tests

        project = with_recorded_tests(project, history)
    scripts = project.scripts(project.cases)
    policy, groups = project.config.policy, ids_by_category(project.suite)
    lineage = trace_lineage(history, project.fingerprint)
    if lineage:
        require_cases(lineage.line[-1], shown(project.history))
    baseline = build_baseline(lineage, project.suite, policy) if lineage else None
    before = baseline.marks.before if baseline else {}
    alpha = alpha_for(len(groups), policy)
    size = len(project.cases)
    pooled = baseline.pooled_with(project.fingerprint) if baseline else {}
    # A missing key is no fault of the files, and validating should need none.
    keys = check_targets(project, excuse_keys=True)
    provable = [case for case in project.cases if case.checks and not case.needs_judge]
    return Validation(
        categories={name: len(ids) for name, ids in groups.items()},
        detectable_drops={
            name: detectable_drop(
                len(ids),
                [before[i] for i in ids if i in before],
                policy,
                policy.limit(name, "threshold"),
                alpha,
            )
            for name, ids in groups.items()
        },
        real_drops={
            name: real_drop(len(ids), policy.limit(name, "threshold"))
            for name, ids in groups.items()
        },
        noise_measured=any(counts.trials > 1 for counts in before.values()),
        check_trials=(size, size * policy.confirm_trials if policy.confirm else size),
        record_trials=sum(opening_trials(project.suite, 1, True, policy, pooled).values()),
        references=sum(case.reference is not None for case in provable),
        faulty=sum(len(faulty_replies(case)) for case in provable),
        sent=_sent(project),
        warnings=(
            *(f"{key} is not set here. A run will need it." for key in keys),
            *retirement_warnings(project),
            *asyncio.run(_try_out(project, scripts, provable, before)),
        ),
    )


def _sent(project: Project) -> dict[str, list[str]]:
    sent: dict[str, list[str]] = {}
    for case in project.cases:
        for check in map(unscored, case.checks):
            if isinstance(check, Task) and check.repository:
                text = what_is_sent(check, project.config.target.context == "short")
                sent.setdefault(text, []).append(case.id)
    return sent


def check_targets(project: Project, excuse_keys: bool) -> list[str]:
    """Opens the target and judge, which calls no model. Returns the keys that were excused."""

    async def missing_keys() -> list[str]:
        missing = []
        async with open_session(project, [], Silent()) as session:
            for target in filter(None, (project.config.target, project.config.judge)):
                try:
                    await session.connect(Version(target, project.workspace))
                except GateError as error:
                    if not (excuse_keys and error.place == target.missing_key(project.env)):
                        raise
                    missing.append(error.place)
        return sorted(set(missing))

    return asyncio.run(missing_keys())


async def _try_out(
    project: Project, scripts: dict[str, Script], cases: list[Case], baseline: Mapping[str, Counts]
) -> list[str]:
    if project.config.tests:
        return []
    async with open_session(project, cases, Silent()) as session:
        await SelfTest(scripts, session.sandbox).require(cases, with_faulty=True)
    return [*unmeasured(project), *await flaws(project, scripts, baseline)]
