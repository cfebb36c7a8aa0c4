"""Starts a repository's workflows for an event, as far as the generated ones need: triggers, `if`,
`needs`, `permissions` and the inputs. Anything else in them is a failure of the test."""

import shutil
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import yaml

from gate.cli.commands.init import UNKNOWN_ACTION
from tests.fake_github import token_with
from tests.hosted import API_KEY

_CONDITIONS = {
    None: lambda event: True,
    "github.event_name != 'push'": lambda event: event != "push",
    "github.event_name == 'push'": lambda event: event == "push",
    # The tests send only such comments.
    "github.event.issue.pull_request && startsWith(github.event.comment.body, '/gate accept')": (
        lambda event: event == "issue_comment"
    ),
}


@dataclass
class JobRun:
    ok: bool
    gate: object = None
    artifacts: dict = field(default_factory=dict)


def run_workflows(hosted, event_job):
    """By their names, the jobs that ran. `event_job` is a checkout of the event's commit."""
    event, ref = event_job.env["GITHUB_EVENT_NAME"], event_job.env["GITHUB_REF"]
    message = hosted.git("-C", event_job.workspace, "log", "-1", "--format=%B")
    ran = {}
    for file in sorted(event_job.workspace.glob(".github/workflows/*.yml")):
        workflow, by_id = yaml.safe_load(file.read_text()), {}
        # YAML reads the key `on` as true.
        if not _is_triggered(workflow[True], event, ref, message):
            continue
        for job_id, job in workflow["jobs"].items():
            if _CONDITIONS[job.get("if")](event) and ("needs" not in job or by_id[job["needs"]].ok):
                by_id[job_id] = ran[job["name"]] = _run_job(hosted, job, event_job)
    return ran


def _is_triggered(triggers, event, ref, message):
    if event not in triggers or (event in ("push", "pull_request") and "[skip ci]" in message):
        return False
    if event != "push":
        return True
    _, kind, name = ref.split("/", 2)
    patterns = triggers["push"].get({"heads": "branches", "tags": "tags"}[kind], ())
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _run_job(hosted, job, event_job):
    run = JobRun(True)
    for step in job["steps"]:
        uses, inputs = step.get("uses", ""), step.get("with", {})
        if uses == UNKNOWN_ACTION:
            given = {"github-token": token_with(job["permissions"])} | inputs
            for name, value in given.items():
                text = str(value).replace("${{ secrets.OPENAI_API_KEY }}", API_KEY)
                event_job.env[f"INPUT_{name.upper()}"] = text
            run.gate = hosted.run(event_job)
            run.ok = run.gate.code == 0
            for name in given:
                del event_job.env[f"INPUT_{name.upper()}"]
        elif uses.startswith("actions/upload-artifact@"):
            assert step["if"] == "${{ !cancelled() }}"
            assert inputs["include-hidden-files"]
            folder = Path(event_job.workspace, inputs["path"])
            run.artifacts = {file.name: file.read_text() for file in folder.iterdir()}
            shutil.rmtree(folder)
        else:
            assert uses.startswith("actions/checkout@") or step["run"].startswith("echo")
    return run
