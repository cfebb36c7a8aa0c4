"""The action's dealings with its job: an agent's packages, who owns new files, and the tokens."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from gate.cli import console
from gate.model.errors import GateError
from gate.model.text import quote

_RUNNER_TOKENS = ("ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN")
_PR_SET_DUMPABLE = 4


def install_requirements(file: str, into: Path, env: Mapping[str, str]) -> None:
    if not Path(file).is_file():
        raise GateError(
            "input `requirements`",
            f"there is no file {quote(file)}",
            "Give its path from the repository's root",
        )
    options = [
        "--quiet",
        "--disable-pip-version-check",
        "--root-user-action=ignore",
        "--no-cache-dir",
    ]
    command = [
        sys.executable,
        "-I",
        "-m",
        "pip",
        "install",
        *options,
        "--target",
        str(into),
        "-r",
        file,
    ]
    done = subprocess.run(command, env=env, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT)
    if printed := done.stdout.decode(errors="replace").strip():
        console.say(printed, error=True)
    if done.returncode:
        raise GateError(
            "input `requirements`", f"pip could not install {quote(file)}", "See its output above"
        )


def with_packages(env: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Returns the environment in which an agent finds the packages. We ourselves never do."""
    return {
        **env,
        "PYTHONPATH": os.pathsep.join(filter(None, [str(folder), env.get("PYTHONPATH")])),
    }


@contextmanager
def handed_back(workspace: Path) -> Iterator[None]:
    """Restores the owner of new files afterwards. A container action runs as root, so give what it
    leaves to the workspace's owner."""
    try:
        yield
    finally:
        owner = workspace.stat()
        if os.geteuid() == 0 and owner.st_uid != 0:
            for folder, subfolders, files in os.walk(workspace):
                subfolders[:] = [name for name in subfolders if name != ".git"]
                for path in (Path(folder, name) for name in [*subfolders, *files]):
                    with suppress(OSError):
                        if path.lstat().st_uid == 0:
                            os.lchown(path, owner.st_uid, owner.st_gid)


def take_environment() -> dict[str, str]:
    """Returns the environment, and removes the inputs and the runner's tokens from this process."""
    env = dict(os.environ)
    libc = ctypes.CDLL(None)
    libc.getenv.restype = ctypes.c_void_p
    for name in env:
        if name.startswith("INPUT_") or name in _RUNNER_TOKENS:
            # `/proc/PID/environ` shows the bytes that the process started with, unset or not.
            if address := libc.getenv(os.fsencode(name)):
                ctypes.memset(address, 0, len(ctypes.string_at(address)))
            del os.environ[name]
    if sys.platform == "linux":
        # Our memory still holds them. This closes it to all who lack the right to trace.
        libc.prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    return env
