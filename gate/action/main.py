"""`gate action`: the container's entry point."""

import asyncio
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

from gate.action.accept import accept, is_command, is_set_up
from gate.action.inputs import Inputs, read_inputs, settings_for
from gate.action.publishing import config_name, post, publish
from gate.action.repository import RemoteRepository
from gate.action.workspace import handed_back, take_environment
from gate.cli import console
from gate.cli.arguments import EXPLAIN_CALLS
from gate.cli.summary import print_summary
from gate.github import workflow
from gate.github.api import GitHub
from gate.github.workflow import Event, is_due, read_event
from gate.history.store import USUAL_BRANCH
from gate.lint.warnings import retirement_warnings
from gate.model.errors import GateError, GitHubError
from gate.model.result import Note, Result
from gate.model.secrets import secrets_in
from gate.model.text import fenced, quote
from gate.output import harmless, hide, write_text
from gate.pipeline.load import load, touches_nothing
from gate.pipeline.run import run_pipeline
from gate.project.checkouts.checkout import Checkout
from gate.project.checkouts.differences import is_measured
from gate.project.checkouts.installation import install_requirements, with_packages
from gate.project.config import load_policy
from gate.project.files.paths import read_bytes
from gate.project.project import Project, load_project
from gate.project.setup import RunOptions, Setup, base_flags, parse_shard
from gate.reports.data import ReportData
from gate.reports.page import render_page
from gate.reports.page_cases import MAX_TEXT_CHARS
from gate.session import run_folder
from gate.session.pool import Silent
from gate.session.run_folder import FinishedRun, write_without_run

_NO_SECRETS = (
    "GitHub gives forks and Dependabot no secrets. Read the change and push it to a branch here, "
    "or add the key to Dependabot's own secrets."
)
_ACCEPT_UNRUN = " To merge it untested, a maintainer can comment `/gate accept REASON`."


def main(_: Namespace) -> int:
    env = take_environment()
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
        payload = _payload(env)
        github = GitHub(
            env.get("GITHUB_API_URL") or "https://api.github.com",
            env.get("GITHUB_REPOSITORY", ""),
            inputs.github_token,
        )
        if is_command(env["GITHUB_EVENT_NAME"], payload):
            return accept(payload, github, config_name(inputs))
        event = read_event(env, payload, inputs.mode)
        with (
            handed_back(Path.cwd()),
            TemporaryDirectory(prefix="gate-") as scratch,
            workflow.commands_paused(),
        ):
            repository = RemoteRepository(
                github, event, env.get("GITHUB_SHA", ""), inputs.history_branch, Path(scratch)
            )
            finished = _gate(inputs, event, repository)
            print_summary(finished, Path(inputs.out))
    except GateError as error:
        message = harmless(str(error))
        report = f"### 🛑 The gate could not run\n\n{fenced(message[:4000])}\n"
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


def _gate(inputs: Inputs, event: Event, repository: RemoteRepository) -> FinishedRun:
    options, config = _options(inputs, event), Path(inputs.config)
    if event.refusal:
        fails = "skipped" in (*inputs.fail_on, *load_policy(config, {}).fail_on)
        advice = "Trigger the workflow with `pull_request`."
        return _skip(options, "", event.refusal, 1 if fails else 3, advice)
    project = _load_project(inputs, repository.scratch)
    try:
        setup = load(options, project, repository)
    except GitHubError as error:
        remedy = "Give the job `permissions: {contents: read}`, or rerun it if GitHub was down"
        raise GateError("the baseline", f"cannot be read: {error}", remedy) from None
    if event.scheduled and not is_due(setup.history, time.time()):
        return _skip(options, project.name, "the last scheduled run is less than two weeks old")
    if _only_recorded(setup, repository):
        return _skip(options, project.name, "this push holds nothing but recorded runs")
    if setup.is_unchanged:
        return run_pipeline(setup, Silent())
    if event.scheduled:
        warnings = (Note(text, True) for text in retirement_warnings(project))
        setup = replace(setup, notes=[*setup.notes, *warnings])
    finished = _run(setup, inputs, event)
    if finished.result.cases and not inputs.shard:
        trials = run_folder.trials_by_case(options.out, MAX_TEXT_CHARS)
        page = render_page(ReportData(finished.result, trials, setup.history))
        write_text(options.out / run_folder.PAGE, page)
    return finished


def _only_recorded(setup: Setup, repository: RemoteRepository) -> bool:
    """Whether the push holds nothing but recorded runs. Then recording it would make another such
    push, for ever. After a failed run it is tried."""
    return bool(
        setup.lineage
        and setup.history[-1].is_baseline
        and is_measured(setup.project, setup.lineage)
        and repository.pushed_only_records(setup.project)
    )


def _load_project(inputs: Inputs, scratch: Path) -> Project:
    """Loads the project, with its `requirements` installed first, since a check may need them."""
    config, root = Path(inputs.config), Path.cwd()
    overrides, env = settings_for(inputs, os.environ, scratch)
    if not (file := inputs.requirements):
        return load_project(config, overrides, Checkout(root, env))
    if not Path(file).is_file():
        remedy = "Give its path from the repository's root"
        raise GateError("input `requirements`", f"there is no file {quote(file)}", remedy)
    packages, file = scratch / "site-packages", os.path.relpath(file)
    hide(secrets_in(env))
    asyncio.run(install_requirements(file, root, packages, env))
    project = load_project(config, overrides, Checkout(root, with_packages(env, packages)))
    return replace(project, requirements=file, packages=packages)


def _run(setup: Setup, inputs: Inputs, event: Event) -> FinishedRun:
    options, project = setup.options, setup.project
    fails = "skipped" in (*inputs.fail_on, *setup.policy.fail_on)
    exit_code = 1 if fails else 0 if setup.adds_gate else 3
    advice = _NO_SECRETS + (_ACCEPT_UNRUN if is_set_up(Path()) else "")
    if unrun := [each for each in setup.acceptances if each.is_last and not each.run]:
        exit_code, advice = 0, f"It was accepted without a run: {quote(unrun[-1].signed, 600)}"
    keyless = partial(_skip, options, project.name, exit_code=exit_code, advice=advice)
    if event.may_lack_secrets and (key := _missing_key(project)):
        if touches_nothing(setup):
            return run_pipeline(replace(setup, is_unchanged=True), Silent())
        return keyless(f"{quote(key)} is not available to this run")
    if inputs.merge and not options.merge:
        remedy = "Download the shards' artifacts into it"
        raise GateError("input `merge`", f"{quote(inputs.merge)} holds no shards", remedy)
    # Which keys an agent needs is unknown, so it gets its chance without any.
    excused = event.may_lack_secrets and not (
        inputs.api_key or project.config.target.self_contained
    )
    try:
        with console.progress() as progress:
            finished = run_pipeline(setup, progress)
    except GateError as error:
        if excused and error.place == project.config.target.label:
            return keyless(f"without secrets the agent {quote(error.cause, 300)}")
        raise
    if excused and not finished.result.calls:
        return keyless("without secrets the agent answered no case")
    return finished


def _options(inputs: Inputs, event: Event) -> RunOptions:
    branches = (
        event.base_branch,
        "" if inputs.history_branch == USUAL_BRANCH else inputs.history_branch,
    )
    flags = base_flags(*(name and f"origin/{name}" for name in branches))
    shard = parse_shard(inputs.shard, "input `shard`") if inputs.shard else None
    results = Path(inputs.merge).glob(f"**/{run_folder.RESULT}") if inputs.merge else ()
    return RunOptions(
        event.mode,
        Path(inputs.out),
        shard=shard,
        merge=sorted(file.parent for file in results),
        fail_on=inputs.fail_on,
        scheduled=event.scheduled,
        of_main=event.mode == "record",
        base_flags=flags,
        explain_calls=EXPLAIN_CALLS if inputs.explain else 0,
        audit=inputs.audit,
        diff=inputs.diff and event.mode == "check",
        offers_acceptance=bool(
            event.pull_request and inputs.comment != "never" and not event.may_lack_secrets
        )
        and is_set_up(Path()),
    )


def _missing_key(project: Project) -> str | None:
    config = project.config
    for target in filter(None, (config.target, config.judge)):
        if name := target.missing_key(project.env):
            return name
    return None


def _skip(
    options: RunOptions, name: str, reason: str, exit_code: int = 0, advice: str = ""
) -> FinishedRun:
    notes = (Note(f"Nothing was gated. {advice}", True),) if advice else ()
    result = Result(
        verdict="skipped",
        exit_code=exit_code,
        mode=options.mode,
        name=name,
        halted=reason,
        notes=notes,
    )
    return write_without_run(options.out, result)
