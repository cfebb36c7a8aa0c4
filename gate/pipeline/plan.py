"""Which cases a job runs, and what it holds them to."""

from msgspec import structs

from gate.inputs.suite import select
from gate.model.cases import Case
from gate.model.errors import GateError
from gate.model.suite import suite_of
from gate.pipeline.base import Bar
from gate.pipeline.options import RunOptions
from gate.pipeline.project import Project
from gate.verdict.baseline import build_baseline
from gate.verdict.reruns import Plan


def chosen_cases(job: RunOptions, project: Project) -> list[Case]:
    cases = select(project.cases, job.categories, job.cases)
    if job.shard:
        index, size = job.shard
        if size > len(cases):
            raise GateError("--shard", f"there are only {len(cases)} cases", "Use fewer shards")
        return sorted(cases, key=lambda case: (case.category, case.id))[index - 1 :: size]
    return cases


def plan_for(job: RunOptions, project: Project, bar: Bar, cases: list[Case]) -> Plan:
    gating, policy = job.mode != "run" and not job.shard, bar.policy
    baseline = build_baseline(bar.history, project.suite, project.fingerprint, policy)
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
        suite_of(cases),
        policy,
        baseline,
        project.fingerprint,
        job.trials,
        recording,
        job.accept is not None,
    )
    return plan if gating else plan.without_gating()
