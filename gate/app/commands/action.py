"""`gate action`: the container's entry point."""

import os
import time
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from msgspec import structs

from gate.app import console, saved
from gate.app.action.inputs import Inputs, read_inputs, settings_for
from gate.app.action.publishing import post, publish
from gate.app.action.repository import Repository
from gate.app.action.workspace import handed_back, install_requirements
from gate.app.arguments import EXPLAIN_CALLS
from gate.app.commands.check import show
from gate.app.job import Job, base_flags, parse_shard
from gate.app.pipeline.conducting import Outcome, conduct, finish
from gate.app.project import Project, load_project
from gate.core.errors import GateError
from gate.core.result import Note, Result
from gate.core.secrets import Redactor, secrets_in
from gate.core.text import fenced, quote
from gate.github import workflow
from gate.github.api import GitHub
from gate.github.event import Occasion, is_due, read_occasion
from gate.inputs.config import load_standard
from gate.inputs.files import read_bytes

_NO_SECRETS = (
    "GitHub gives forks and Dependabot no secrets. The gate runs once this is merged, "
    "or pushed to a branch here."
)


def main(_: Namespace) -> int:
    env = dict(os.environ)
    if not env.get("GITHUB_EVENT_NAME"):
        raise GateError(
            "gate action",
            "GITHUB_EVENT_NAME is not set",
            "Outside GitHub Actions, use `gate check`",
        )
    os.chdir(env.get("GITHUB_WORKSPACE") or ".")
    inputs = occasion = None
    try:
        inputs = read_inputs(env)
        occasion = read_occasion(env, _payload(env), inputs.mode)
        github = GitHub(
            env.get("GITHUB_API_URL") or "https://api.github.com",
            env.get("GITHUB_REPOSITORY", ""),
            inputs.github_token,
        )
        with (
            handed_back(Path.cwd()),
            TemporaryDirectory(prefix="gate-") as scratch,
            workflow.commands_paused(),
        ):
            repository = Repository(
                github, occasion, Path.cwd(), inputs.history_branch, Path(scratch)
            )
            outcome = _gate(inputs, occasion, repository, env)
            show(outcome, Path(inputs.out))
    except GateError as error:
        message = Redactor(secrets_in(env)).text(str(error))
        report = f"### 🛑 The gate could not run\n\n{fenced(console.harmless(message[:4000]))}\n"
        workflow.annotate("error", message, title="gate")
        workflow.add_summary(env, report)
        if inputs and occasion and not inputs.shard:
            post(report, None, inputs, occasion, github, env)
        return 2
    publish(outcome, inputs, occasion, github, env)
    return outcome.result.exit_code


def _payload(env: Mapping[str, str]) -> dict[str, Any]:
    if not env.get("GITHUB_EVENT_PATH"):
        return {}
    try:
        return msgspec.json.decode(read_bytes(Path(env["GITHUB_EVENT_PATH"])), type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError) as error:
        raise GateError("GITHUB_EVENT_PATH", f"is not an event: {error}", "Rerun the job") from None


def _gate(
    inputs: Inputs, occasion: Occasion, repository: Repository, env: Mapping[str, str]
) -> Outcome:
    job, config = _job(inputs, occasion), Path(inputs.config)
    if occasion.refusal:
        fails = "skipped" in (*inputs.fail_on, *load_standard(config, {}).fail_on)
        return _skip(job, occasion.refusal, fails, "Trigger the workflow with `pull_request`.")
    overrides, target_env = settings_for(inputs, env)
    project = load_project(config, overrides, target_env, hidden=secrets_in(env))
    bar = repository.bar(project)
    bar = replace(
        bar, policy=structs.replace(bar.policy, fail_on=bar.policy.fail_on + inputs.fail_on)
    )
    if occasion.scheduled and not is_due(bar.history, time.time()):
        return _skip(job, "the last scheduled run is less than two weeks old", fails=False)
    keyless = partial(_skip, job, fails="skipped" in bar.policy.fail_on, advice=_NO_SECRETS)
    if occasion.may_lack_secrets and (key := _missing_key(project)):
        return keyless(f"{quote(key)} is not available to this run")
    if inputs.merge:
        job = replace(job, merge=_shard_folders(inputs.merge))
    if inputs.requirements:
        packages = repository.scratch / "packages"
        project = replace(
            project, env=install_requirements(inputs.requirements, packages, target_env)
        )
    # Which keys an agent needs is unknown, so it gets its chance without any.
    excused = occasion.may_lack_secrets and not (
        inputs.api_key or project.config.target.self_contained
    )
    try:
        with console.progress() as progress:
            outcome = conduct(job, project, bar, progress, partial(repository.save, project))
    except GateError as error:
        cause = project.redactor.text(error.cause)
        if excused and error.place == project.config.target.label:
            return keyless(f"without secrets the agent {quote(cause, 300)}")
        raise GateError(error.place, cause, error.remedy) from None
    if excused and not outcome.result.calls:
        return keyless("without secrets the agent answered no case")
    return outcome


def _job(inputs: Inputs, occasion: Occasion) -> Job:
    branches = (occasion.base_branch, inputs.history_branch)
    flags = base_flags(*(name and f"origin/{name}" for name in branches))
    shard = parse_shard(inputs.shard, "input `shard`") if inputs.shard else None
    return Job(
        occasion.mode,
        Path(inputs.out),
        shard=shard,
        scheduled=occasion.scheduled,
        base_flags=flags,
        explain_calls=EXPLAIN_CALLS if inputs.explain else 0,
    )


def _shard_folders(parent: str) -> list[Path]:
    if folders := sorted(file.parent for file in Path(parent).glob(f"**/{saved.RESULT}")):
        return folders
    raise GateError(
        "input `merge`",
        f"{quote(parent)} holds no shards",
        "Download the shards' artifacts into it",
    )


def _missing_key(project: Project) -> str | None:
    config = project.config
    for target in filter(None, (config.target, config.judge)):
        if name := target.missing_key(project.env):
            return name
    return None


def _skip(job: Job, reason: str, fails: bool, advice: str = "") -> Outcome:
    saved.clear(job.out, keep_trials=False)
    notes = (Note(f"Nothing was gated. {advice}", True),) if advice else ()
    return finish(
        job,
        Result(verdict="skipped", exit_code=int(fails), mode=job.mode, halted=reason, notes=notes),
        {},
    )
