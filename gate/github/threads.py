"""The pull request's comment and suggested changes, and the drift issue, each kept up to date."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from gate.github.api import GitHub
from gate.model.text import backticks_around, digest, printable

MAX_SUGGESTIONS = 3
# A file that is added, deleted, renamed in quotes or binary has another header than this.
_PLAIN_FILE = re.compile(r"diff --git .*\n--- a/(.*?)\t?\n\+\+\+ b/.*\n")
_HUNK = re.compile(r"^@@ -(\d+).*\n", re.M)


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
    """Returns our own posts that have the marker. Anyone can paste the marker, so the author must
    be us too."""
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


# Offers a patch as suggested changes, on the lines of a pull request.


class Suggestion(NamedTuple):
    path: str
    # Counted from 1, in the pull request's own commit.
    first_line: int
    last_line: int
    lines: tuple[str, ...]


def suggestions_for(patch: str, read: Callable[[str], bytes | None]) -> list[Suggestion]:
    """Returns the patch as suggested changes. The whole patch or nothing, since a part of it is not
    proven. `read` gives a file as the pull request has it, where lines can stand elsewhere than in
    the merge that was tested."""
    found = []
    for diff in re.split(r"(?m)^(?=diff --git )", patch)[1:]:
        if not (header := _PLAIN_FILE.match(diff)) or (content := read(header[1])) is None:
            return []
        lines = _lines(content.decode(errors="surrogateescape"))
        hunks = _HUNK.split(diff[header.end() :])[1:]
        for start, body in zip(hunks[::2], hunks[1::2], strict=True):
            found.append(_placed(header[1], lines, int(start) - 1, _lines(body)))
    placed = [each for each in found if each]
    return placed if len(placed) == len(found) <= MAX_SUGGESTIONS else []


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def _placed(path: str, lines: list[str], start: int, hunk: list[str]) -> Suggestion | None:
    rows = [row for row in hunk if not row.startswith("\\")]
    old = [row[1:] for row in rows if row[0] != "+"]
    places = [at for at in range(len(lines)) if old and lines[at : at + len(old)] == old]
    if not (start in places or len(places) == 1):
        return None
    changed = [at for at, row in enumerate(rows) if row[0] != " "]
    first, end = changed[0], changed[-1] + 1
    # Lines that are only put back need a neighbour to hang on.
    if all(row[0] == "+" for row in rows[first:end]):
        first, end = (first - 1, end) if first else (first, end + 1)
    new = tuple(row[1:] for row in rows[first:end] if row[0] != "-")
    # What a comment cannot carry would be committed differently from what was proven.
    if any(printable(line) != line or re.search("[\ud800-\udfff]", line) for line in new):
        return None
    before = (start if start in places else places[0]) + first
    replaced = sum(row[0] != "+" for row in rows[first:end])
    return Suggestion(path, before + 1, before + replaced, new)


def publish_suggestions(
    github: GitHub,
    pull_request: int,
    commit: str,
    opening: str,
    marker: str,
    suggestions: Sequence[Suggestion],
) -> None:
    """Keeps those of ours that still hold, and takes back the others unless someone has replied."""
    comments = list(github.pages(f"pulls/{pull_request}/comments"))
    answered = {comment.get("in_reply_to_id") for comment in comments}
    missing = list(suggestions)
    for comment in own_posts(github, comments, marker):
        if same := next(_shown_by(comment, missing), None):
            missing.remove(same)
        elif comment["id"] not in answered:
            github.call("DELETE", f"pulls/comments/{comment['id']}")
    for each in missing:
        place = {"commit_id": commit, "path": each.path, "line": each.last_line, "side": "RIGHT"}
        if each.first_line < each.last_line:
            place |= {"start_line": each.first_line, "start_side": "RIGHT"}
        body = {"body": f"{marker}\n{opening}\n\n{_block(each)}", **place}
        github.call("POST", f"pulls/{pull_request}/comments", body, repeatable=False)


def _shown_by(comment: dict[str, Any], suggestions: Sequence[Suggestion]) -> Iterator[Suggestion]:
    """Yields the suggestions that these comments show. An outdated comment has no line."""
    place = (comment["path"], comment.get("start_line") or comment.get("line"), comment.get("line"))
    return (s for s in suggestions if s[:3] == place and comment["body"].endswith(_block(s)))


def _block(suggestion: Suggestion) -> str:
    text = "".join(f"{line}\n" for line in suggestion.lines)
    fence = backticks_around(text, 3)
    return f"{fence}suggestion\n{text}{fence}"
