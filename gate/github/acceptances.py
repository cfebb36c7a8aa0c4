"""Keeps an acceptance in a pull request's comments, and reads it back.

The gate's own comment carries an *offer*: what `/gate accept` would accept. The reply to that
command carries the same with a name and a reason, and is what later runs go by.
"""

import re
import zlib
from base64 import b32decode, b32encode
from collections.abc import Iterable
from typing import Any

import msgspec

from gate.github.api import GitHub
from gate.model.snapshots import Acceptance

COMMAND = re.compile(r"\s*/gate +accept\b(.*)", re.IGNORECASE | re.DOTALL)
_WORKFLOW_BOT = "github-actions[bot]"
# On a comment's second line, where no model's text can stand.
_PACKED = re.compile(r"[^\n]*\n<!-- acceptance ([a-z2-7=]+) -->")
_MAX_BYTES = 2**24


def packed(acceptance: Acceptance) -> str:
    """Returns it as a hidden line, in letters that cannot be taken for a key and masked."""
    letters = b32encode(zlib.compress(msgspec.json.encode(acceptance), 9)).decode().lower()
    return f"<!-- acceptance {letters} -->"


def unpacked(comment: dict[str, Any]) -> Acceptance | None:
    if not (found := _PACKED.match(comment.get("body") or "")):
        return None
    try:
        content = zlib.decompressobj().decompress(b32decode(found[1].upper()), _MAX_BYTES)
        return msgspec.json.decode(content, type=Acceptance)
    except (ValueError, zlib.error):
        return None


def accepted_marker(marker: str) -> str:
    return marker.replace("gate:", "gate-accepted:")


def by_the_workflow(github: GitHub, comments: Iterable[dict[str, Any]], marker: str) -> list[Any]:
    """Returns the comments with this marker that a job wrote. Anyone can paste one, and another bot
    may repeat what anyone says."""
    marked = [c for c in comments if (c.get("body") or "").startswith(marker) and c.get("user")]
    others = any(each["user"]["login"] != _WORKFLOW_BOT for each in marked)
    logins = (_WORKFLOW_BOT, github.own_login() if others else None)
    return [each for each in marked if each["user"]["login"] in logins]


def acceptances_on(github: GitHub, pull_request: int, marker: str) -> list[Acceptance]:
    """Returns the pull request's acceptances, oldest first. Deleting a command withdraws it."""
    comments = list(github.pages(f"issues/{pull_request}/comments"))
    commands = {
        (each["id"], each["user"]["login"])
        for each in comments
        if each.get("user") and COMMAND.match(each.get("body") or "")
    }
    found = map(unpacked, by_the_workflow(github, comments, accepted_marker(marker)))
    return [each for each in found if each and (each.command, each.by) in commands]
