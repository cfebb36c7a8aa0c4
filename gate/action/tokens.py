"""Keeps the job's tokens from the application under test, which runs as the same user."""

import ctypes
import os
import sys

_RUNNER_TOKENS = ("ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN")
_PR_SET_DUMPABLE = 4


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
