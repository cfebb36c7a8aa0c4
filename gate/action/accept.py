"""`/gate accept REASON`: checks the command, records it in a reply, and reruns the failed check.

It runs on the default branch, and reads nothing of the pull request but its comments and its head.
Only the check's own rerun can turn the check green.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import structs

from gate.github import workflow
from gate.github.acceptances import COMMAND, accepted_marker, by_the_workflow, packed, unpacked
from gate.github.api import GitHub
from gate.github.threads import marker_for
from gate.model.errors import GateError, GitHubError
from gate.model.snapshots import Acceptance
from gate.model.text import clip, quote
from gate.output import redacted
from gate.project.files.paths import read_text
from gate.project.setup import DEFAULT_CONFIG

_MAX_REASON_CHARS = 500
_PERMISSIONS = (
    "Give the job `permissions: {actions: write, pull-requests: write}`, or comment again"
)
_STALE = (
    "this change has been pushed to or checked since. Read the newest result, and comment again"
)

_WHAT_FOLLOWS = (
    "The check now runs again. A later edit must be accepted anew. To take this back, delete the "
    "command and rerun the check."
)


class _Refused(Exception):
    """Says why the command is not carried out."""


def is_command(event: str, payload: Mapping[str, Any]) -> bool:
    body = (payload.get("comment") or {}).get("body") or ""
    return event == "issue_comment" and body.lstrip().lower().startswith("/gate accept")


def is_set_up(root: Path) -> bool:
    """Whether a workflow listens for the command."""
    return any("/gate accept" in read_text(file) for file in root.glob(".github/workflows/*.y*ml"))


def accept(payload: Mapping[str, Any], github: GitHub, config: str) -> int:
    """Carries the command out, or refuses it. `config` is the config's path from the root."""
    command, number = payload["comment"], payload["issue"]["number"]
    try:
        try:
            if "pull_request" not in payload["issue"] or payload.get("action") != "created":
                raise _Refused("it works only as a new comment on a pull request")
            reason = _reason(github, command)
            offer = _offer(github, number, command, config)
        except _Refused as refusal:
            text = f"Nothing was accepted for {quote(config)}: {refusal}."
            workflow.annotate("error", text, title="gate")
            _reply(github, number, text)
            return 2
        by, marker = command["user"]["login"], accepted_marker(marker_for(config))
        accepted = structs.replace(
            offer, reason=reason, by=by, pull_request=number, command=command["id"]
        )
        what = "the drop" if offer.run else "this change without a run"
        said = f"{quote(by)} accepted {what} for {quote(config)}, at commit {offer.head[:7]}"
        text = f"{said}: {quote(reason, _MAX_REASON_CHARS)}\n\n{_WHAT_FOLLOWS}"
        _reply(github, number, f"{marker}\n{packed(accepted)}\n{text}")
        _rerun(github, number, offer.job)
    except GitHubError as error:
        raise GateError("`/gate accept`", str(error), _PERMISSIONS) from None
    return 0


def _reason(github: GitHub, command: Mapping[str, Any]) -> str:
    user = command.get("user") or {}
    if user.get("type") != "User":
        raise _Refused("only a person can accept a drop")
    rights = github.find(f"collaborators/{user['login']}/permission") or {}
    if rights.get("permission") not in ("admin", "write"):
        raise _Refused("that takes write access to this repository")
    found = COMMAND.match(command["body"])
    if not (reason := " ".join(found[1].split()).lstrip(":, ") if found else ""):
        raise _Refused("it needs a reason, as in `/gate accept the cheaper model is worth it`")
    return clip(redacted(reason), _MAX_REASON_CHARS)


def _offer(github: GitHub, number: int, command: Mapping[str, Any], config: str) -> Acceptance:
    """Returns what the gate showed for the pull request's head when the command was written."""
    pull = github.call("GET", f"pulls/{number}")
    if pull["state"] != "open":
        raise _Refused("the pull request is closed")
    head, comments = pull["head"]["sha"], github.pages(f"issues/{number}/comments")
    shown = by_the_workflow(github, comments, marker_for(config))[:1]
    offer = unpacked(shown[0]) if shown else None
    # GitHub's times are all in UTC and of one length, so they compare as text.
    if offer and offer.head == head and shown[0]["updated_at"] <= command["created_at"]:
        return offer
    repository = (pull["head"].get("repo") or {}).get("full_name")
    is_keyless = repository != pull["base"]["repo"]["full_name"] or pull["user"]["type"] == "Bot"
    if is_keyless and not (offer and offer.head == head):
        return _without_a_run(github, head, command, config)
    if offer:
        raise _Refused(_STALE)
    raise _Refused(
        "the gate's comment shows no drop that a comment can accept. An outage, a floor, a limit "
        "and a critical case cannot be accepted"
    )


def _without_a_run(
    github: GitHub, head: str, command: Mapping[str, Any], config: str
) -> Acceptance:
    """Returns the offer for a fork's change, whose job can post no comment."""
    runs = github.call("GET", "actions/runs", head_sha=head, event="pull_request", per_page=100)
    ours = [
        run for run in runs["workflow_runs"] if _checks(Path(run["path"].partition("@")[0]), config)
    ]
    if not ours or any(
        run["status"] != "completed" or run["updated_at"] > command["created_at"] for run in ours
    ):
        raise _Refused(_STALE)
    if not (failed := [run for run in ours if run["conclusion"] == "failure"]):
        raise _Refused("the check has not failed")
    return Acceptance(head, failed[0]["id"])


def _checks(file: Path, config: str) -> bool:
    """Whether this workflow, as the default branch has it, runs the gate on this config."""
    text = read_text(file) if file.parent == Path(".github/workflows") and file.is_file() else ""
    is_named = any(f"{mark}{config}" in text for mark in (" ", '"', "'"))
    return is_named or (config == DEFAULT_CONFIG and "/gate@" in text and "config:" not in text)


def _rerun(github: GitHub, number: int, job: int) -> None:
    try:
        github.call("POST", f"actions/runs/{job}/rerun-failed-jobs", {}, repeatable=False)
    except GitHubError as error:
        text = f"The acceptance stands, but the check was not restarted: {quote(str(error), 300)}."
        workflow.annotate("warning", text, title="gate")
        _reply(github, number, f"{text} Rerun it by hand.")


def _reply(github: GitHub, number: int, body: str) -> None:
    github.call("POST", f"issues/{number}/comments", {"body": body}, repeatable=False)
