"""The action's dealings with its job: who owns new files, and who can read the tokens."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_RUNNER_TOKENS = ("ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN")
_PR_SET_DUMPABLE = 4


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
