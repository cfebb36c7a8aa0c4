"""The one pull request comment and the one drift issue that each config keeps up to date."""

from collections.abc import Iterable
from typing import Any

from gate.github.api import GitHub
from gate.model.text import digest


def marker_for(config_path: str) -> str:
    return f"<!-- gate:{digest(config_path)} -->"


def publish_comment(
    github: GitHub, pull_request: int, marker: str, report: str, create: bool
) -> None:
    """Edits our comment. If there is none yet, `create` says whether to add one."""
    body = {"body": f"{marker}\n{report}"}
    if comment := _ours(github, github.pages(f"issues/{pull_request}/comments"), marker):
        github.call("PATCH", f"issues/comments/{comment['id']}", body)
    elif create:
        github.call("POST", f"issues/{pull_request}/comments", body, repeatable=False)


def publish_drift(github: GitHub, marker: str, title: str, report: str, drifting: bool) -> None:
    """Opens or updates the issue while the drift lasts, and closes it on recovery."""
    body = {"body": f"{marker}\n{report}"}
    issues = (each for each in github.pages("issues", state="open") if "pull_request" not in each)
    issue = _ours(github, issues, marker)
    if issue and drifting:
        github.call("PATCH", f"issues/{issue['number']}", body)
    elif issue:
        recovery = {"body": f"The gate passes again.\n\n{report}"}
        github.call("POST", f"issues/{issue['number']}/comments", recovery, repeatable=False)
        github.call(
            "PATCH", f"issues/{issue['number']}", {"state": "closed", "state_reason": "completed"}
        )
    elif drifting:
        github.call("POST", "issues", {"title": title, **body}, repeatable=False)


def _ours(github: GitHub, posts: Iterable[dict[str, Any]], marker: str) -> dict[str, Any] | None:
    """Anyone can paste the marker, so the author must be us too."""
    marked = [
        post for post in posts if (post.get("body") or "").startswith(marker) and post.get("user")
    ]
    if all(post["user"].get("type") == "Bot" for post in marked):
        return next(iter(marked), None)
    login = github.own_login()
    mine = (
        p
        for p in marked
        if (p["user"]["login"] == login if login else p["user"].get("type") == "Bot")
    )
    return next(mine, None)
