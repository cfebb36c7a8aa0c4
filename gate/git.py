"""Runs git, only ever to read."""

import os
import subprocess
from pathlib import Path

_TIMEOUT_S = 120


def git(folder: Path, *arguments: str, given: bytes = b"") -> bytes | None:
    """Returns the command's output, or None if it failed or there is no git."""
    # Only reading commands are run, and in CI the checkout often belongs to another user.
    command = [
        "git",
        "-c",
        "safe.directory=*",
        "--literal-pathspecs",
        "--no-optional-locks",
        "-C",
        str(folder),
        *arguments,
    ]
    env = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    try:
        done = subprocess.run(
            command, input=given, capture_output=True, env=env, timeout=_TIMEOUT_S
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout if done.returncode == 0 else None


def git_line(folder: Path, *arguments: str) -> str:
    return (git(folder, *arguments) or b"").decode(errors="replace").strip()


def git_files(folder: Path, *arguments: str) -> list[str] | None:
    """Returns what `git ls-files` lists, from the folder. None outside a repository."""
    listed = git(folder, "ls-files", "-z", *arguments)
    return None if listed is None else os.fsdecode(listed).split("\0")[:-1]
