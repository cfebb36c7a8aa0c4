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
    if ours := own_posts(github, github.pages(f"issues/{pull_request}/comments"), marker):
        github.call("PATCH", f"issues/comments/{ours[0]['id']}", body)
    elif create:
        github.call("POST", f"issues/{pull_request}/comments", body, repeatable=False)


def publish_drift(github: GitHub, marker: str, title: str, report: str, drifting: bool) -> None:
    """Opens or updates the issue while the drift lasts, and closes it on recovery."""
    body = {"body": f"{marker}\n{report}"}
    issues = (each for each in github.pages("issues", state="open") if "pull_request" not in each)
    issue = next(iter(own_posts(github, issues, marker)), None)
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


def own_posts(github: GitHub, posts: Iterable[dict[str, Any]], marker: str) -> list[dict[str, Any]]:
    """Anyone can paste the marker, so the author must be us too."""
    marked = [
        post for post in posts if (post.get("body") or "").startswith(marker) and post.get("user")
    ]
    if all(post["user"].get("type") == "Bot" for post in marked):
        return marked
    login = github.own_login()
    return [
        p
        for p in marked
        if (p["user"]["login"] == login if login else p["user"].get("type") == "Bot")
    ]
