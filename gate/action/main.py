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

from gate.action.inputs import Inputs, read_inputs, settings_for
from gate.action.publishing import post, publish
from gate.action.repository import Repository
from gate.action.workspace import handed_back, install_requirements
from gate.cli import console
from gate.cli.arguments import EXPLAIN_CALLS
from gate.cli.summary import print_summary
from gate.github import workflow
from gate.github.api import GitHub
from gate.github.event import Event, is_due, read_event
from gate.inputs.config import load_standard
from gate.inputs.files import read_bytes
from gate.model.errors import GateError
from gate.model.result import Note, Result
from gate.model.secrets import Redactor, secrets_in
from gate.model.text import fenced, quote
from gate.pipeline import run_folder
from gate.pipeline.options import RunOptions, base_flags, parse_shard
from gate.pipeline.project import Project, load_project
from gate.pipeline.run import FinishedRun, conduct, finish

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
    inputs = event = None
    try:
        inputs = read_inputs(env)
        event = read_event(env, _payload(env), inputs.mode)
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
            repository = Repository(github, event, Path.cwd(), inputs.history_branch, Path(scratch))
            finished = _gate(inputs, event, repository, env)
            print_summary(finished, Path(inputs.out))
    except GateError as error:
        message = Redactor(secrets_in(env)).text(str(error))
        report = f"### 🛑 The gate could not run\n\n{fenced(console.harmless(message[:4000]))}\n"
        workflow.annotate("error", message, title="gate")
        workflow.add_summary(env, report)
        if inputs and event and not inputs.shard:
            post(report, None, inputs, event, github, env)
        return 2
    publish(finished, inputs, event, github, env)
    return finished.result.exit_code


def _payload(env: Mapping[str, str]) -> dict[str, Any]:
    if not env.get("GITHUB_EVENT_PATH"):
        return {}
    try:
        return msgspec.json.decode(read_bytes(Path(env["GITHUB_EVENT_PATH"])), type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError) as error:
        raise GateError("GITHUB_EVENT_PATH", f"is not an event: {error}", "Rerun the job") from None


def _gate(
    inputs: Inputs, event: Event, repository: Repository, env: Mapping[str, str]
) -> FinishedRun:
    job, config = _job(inputs, event), Path(inputs.config)
    if event.refusal:
        fails = "skipped" in (*inputs.fail_on, *load_standard(config, {}).fail_on)
        return _skip(job, event.refusal, fails, "Trigger the workflow with `pull_request`.")
    overrides, target_env = settings_for(inputs, env)
    project = load_project(config, overrides, target_env, hidden=secrets_in(env))
    bar = repository.bar(project)
    bar = replace(
        bar, policy=structs.replace(bar.policy, fail_on=bar.policy.fail_on + inputs.fail_on)
    )
    if event.scheduled and not is_due(bar.history, time.time()):
        return _skip(job, "the last scheduled run is less than two weeks old", fails=False)
    keyless = partial(_skip, job, fails="skipped" in bar.policy.fail_on, advice=_NO_SECRETS)
    if event.may_lack_secrets and (key := _missing_key(project)):
        return keyless(f"{quote(key)} is not available to this run")
    if inputs.merge:
        job = replace(job, merge=_shard_folders(inputs.merge))
    if inputs.requirements:
        packages = repository.scratch / "packages"
        project = replace(
            project, env=install_requirements(inputs.requirements, packages, target_env)
        )
    # Which keys an agent needs is unknown, so it gets its chance without any.
    excused = event.may_lack_secrets and not (
        inputs.api_key or project.config.target.self_contained
    )
    try:
        with console.progress() as progress:
            finished = conduct(job, project, bar, progress, partial(repository.save, project))
    except GateError as error:
        cause = project.redactor.text(error.cause)
        if excused and error.place == project.config.target.label:
            return keyless(f"without secrets the agent {quote(cause, 300)}")
        raise GateError(error.place, cause, error.remedy) from None
    if excused and not finished.result.calls:
        return keyless("without secrets the agent answered no case")
    return finished


def _job(inputs: Inputs, event: Event) -> RunOptions:
    branches = (event.base_branch, inputs.history_branch)
    flags = base_flags(*(name and f"origin/{name}" for name in branches))
    shard = parse_shard(inputs.shard, "input `shard`") if inputs.shard else None
    return RunOptions(
        event.mode,
        Path(inputs.out),
        shard=shard,
        scheduled=event.scheduled,
        base_flags=flags,
        explain_calls=EXPLAIN_CALLS if inputs.explain else 0,
    )


def _shard_folders(parent: str) -> list[Path]:
    if folders := sorted(file.parent for file in Path(parent).glob(f"**/{run_folder.RESULT}")):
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


def _skip(job: RunOptions, reason: str, fails: bool, advice: str = "") -> FinishedRun:
    run_folder.clear(job.out, keep_trials=False)
    notes = (Note(f"Nothing was gated. {advice}", True),) if advice else ()
    return finish(
        job,
        Result(verdict="skipped", exit_code=int(fails), mode=job.mode, halted=reason, notes=notes),
        {},
    )
