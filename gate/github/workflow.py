"""The workflow's side: from its event to what the action should do, and what the runner is told."""

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from gate.model.errors import GateError
from gate.model.records import Record
from gate.model.snapshots import Snapshot
from gate.model.text import clip, printable, quote
from gate.output import redacted, show, write_text

# The runner shows no more than this many of each level in a step.
MAX_ANNOTATIONS = 10
_MAX_MESSAGE_CHARS = 4000

ModeInput = Literal["auto", "check", "record"]
# The workflow starts weekly, and a start can be hours late, so 14 days would skip two in a row.
MIN_SCHEDULE_GAP_S = 13 * 24 * 3600


def annotate(level: Literal["error", "warning"], message: str, **properties: object) -> None:
    pairs = (
        f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    head = f"{level} {','.join(pairs)}".strip()
    show(f"::{head}::{_escaped(clip(message, _MAX_MESSAGE_CHARS))}")


def _escaped(text: str) -> str:
    return printable(redacted(text)).replace("%", "%25").replace("\n", "%0A").replace("##[", "## [")


@contextmanager
def commands_paused() -> Iterator[None]:
    """Keeps the runner from obeying log commands. For the time in which a user's agent can print,
    perhaps what a model said."""
    token = secrets.token_hex(16)
    show(f"::stop-commands::{token}")
    try:
        yield
    finally:
        show(f"\n::{token}::")


def set_outputs(env: Mapping[str, str], outputs: Mapping[str, str]) -> None:
    end = secrets.token_hex(16)
    lines = (f"{n}<<{end}\n{v}\n{end}\n" if "\n" in v else f"{n}={v}\n" for n, v in outputs.items())
    _append(env.get("GITHUB_OUTPUT"), "".join(lines))


def add_summary(env: Mapping[str, str], markdown: str) -> None:
    _append(env.get("GITHUB_STEP_SUMMARY"), markdown)


def _append(file: str | None, text: str) -> None:
    if file:
        write_text(Path(file), text, "a")


# From the event that started a workflow to what the action should do. Pure.


class Event(Record):
    mode: Literal["check", "record"]
    pull_request: int | None = None
    # In a merge queue: the pull request that this entry is of.
    queued: int | None = None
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
        entry = re.search(r"/pr-(\d+)-\w+$", _dig(payload, "merge_group", "head_ref") or "")
        return Event(
            "check",
            queued=int(entry[1]) if entry else None,
            base_branch=base_branch,
            base_commit=_dig(payload, "merge_group", "base_sha"),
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
