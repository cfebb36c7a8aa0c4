"""From the event that started a workflow to what the action should do. Pure."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from gate.model.errors import GateError
from gate.model.records import Record
from gate.model.snapshots import Snapshot
from gate.model.text import quote

ModeInput = Literal["auto", "check", "record"]
# The workflow starts weekly, and a start can be hours late, so 14 days would skip two in a row.
MIN_SCHEDULE_GAP_S = 13 * 24 * 3600


class Event(Record):
    mode: Literal["check", "record"]
    pull_request: int | None = None
    # For a change that is not merged yet: the branch that sets its bar.
    base_branch: str | None = None
    base_commit: str | None = None
    head_commit: str | None = None
    # The branch that the history is committed to.
    branch: str = ""
    scheduled: bool = False
    # For a push that is recorded: the branch's commit before it, where the event names one.
    pushed: bool = False
    before: str | None = None
    # Forks and Dependabot are given no secrets, so a missing key is no mistake of the user's.
    may_lack_secrets: bool = False
    # Why nothing of the workspace may be run, if that is so.
    refusal: str = ""


def read_event(env: Mapping[str, str], payload: Mapping[str, Any], mode: ModeInput) -> Event:
    event, repository = env.get("GITHUB_EVENT_NAME", ""), env.get("GITHUB_REPOSITORY", "")
    ref = env.get("GITHUB_REF") or payload.get("ref") or ""
    pull = payload.get("pull_request") or {}
    head = _dig(pull, "head", "repo", "full_name") or _dig(
        payload, "workflow_run", "head_repository", "full_name"
    )
    # The repository of a deleted fork is null.
    deleted = "repo" in (pull.get("head") or {}) and not pull["head"]["repo"]
    from_fork = deleted or bool(head and head.lower() != repository.lower())
    if event in ("pull_request_target", "workflow_run") and from_fork:
        return Event(
            "check", refusal=f"under {quote(event)} a fork's files would run with your secrets"
        )
    if event == "pull_request_target":
        cause = "under `pull_request_target` the checkout is not the pull request"
        raise GateError("the workflow", cause, "Trigger it with `pull_request`")

    default_branch = _dig(payload, "repository", "default_branch")
    branch = ref.removeprefix("refs/heads/")
    on_default = ref.startswith("refs/heads/") and default_branch in (None, branch)
    if mode == "record" and (pull or event == "merge_group" or not on_default):
        raise GateError(
            "input `mode`", "only the default branch may record", "Use `auto` or `check`"
        )
    dependabot = "dependabot[bot]" in (env.get("GITHUB_ACTOR"), _dig(pull, "user", "login"))
    if pull:
        return Event(
            "check",
            pull_request=pull.get("number") or payload.get("number"),
            base_branch=_dig(pull, "base", "ref") or env.get("GITHUB_BASE_REF") or default_branch,
            head_commit=_dig(pull, "head", "sha"),
            may_lack_secrets=from_fork or dependabot,
        )
    if event == "merge_group":
        base_branch = (
            _dig(payload, "merge_group", "base_ref") or default_branch or ""
        ).removeprefix("refs/heads/")
        return Event(
            "check", base_branch=base_branch, base_commit=_dig(payload, "merge_group", "base_sha")
        )
    records = mode == "record" or (mode == "auto" and on_default and event in ("push", "schedule"))
    scheduled = event == "schedule" and mode == "auto"
    return Event(
        "record" if records else "check",
        branch=branch,
        scheduled=scheduled,
        pushed=records and event == "push",
        before=payload.get("before"),
        may_lack_secrets=dependabot,
    )


def is_due(history: Sequence[Snapshot], now: float) -> bool:
    return all(now - run.timestamp >= MIN_SCHEDULE_GAP_S for run in history if run.scheduled)


def _dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value
