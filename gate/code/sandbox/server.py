"""The fork server: a clean interpreter that never sees a test, a reply or the gate's environment.

A fork of it starts several times faster than a new interpreter, and its memory holds no secret.
"""

import ctypes
import gc
import importlib
import os
import resource
import site
import socket
import sys
from contextlib import suppress
from signal import SIGKILL
from typing import Any, NoReturn

from gate.code.sandbox.channel import Channel, Ended
from gate.code.sandbox.isolation import Isolation, set_limits
from gate.code.sandbox.worker import Worker

MAX_FILE_BYTES = 16 * 2**20
MAX_OPEN_FILES = 32
_USUAL_IMPORTS = ("bisect", "copy", "heapq", "itertools", "math", "re", "string", "typing")
_CHANNEL = 3
_SET_CHILD_SUBREAPER = 36


def main() -> None:
    control = Channel(socket.socket(fileno=os.dup(0)))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    scratch, packages, hidden, isolate = control.receive()
    del sys.path[0]  # where gate itself was found
    isolation, obstacle = None, "it is switched off"
    try:
        python = [*sys.path, f"{sys.base_prefix}/lib", *packages]
        isolation = Isolation(scratch, python, hidden) if isolate else None
    except OSError as error:
        obstacle = str(error)
    if sys.platform == "linux":  # a command's orphans then come to us, and can be waited for
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    for name in _USUAL_IMPORTS:
        importlib.import_module(name)
    site.setquit()
    os.chdir(scratch)
    os.environ.update(HOME=scratch, TMPDIR=scratch)
    gc.freeze()  # or each child's collector would copy every page
    children: set[int] = set()
    try:
        control.send([isolation.name, ""] if isolation else ["none", obstacle])
        while True:
            action, number = control.receive(descriptors=2)
            if action == "end":
                children.discard(number)
                control.send(_end(number))
            elif action == "clean":
                _remove([f"{scratch}/{name}" for name in os.listdir(scratch)])
                control.send(None)
            elif pid := os.fork():
                children.add(pid)
                for descriptor in control.descriptors:
                    os.close(descriptor)
                control.send(pid)
            else:
                _become(action, number, control.descriptors, isolation, packages)
    except Ended:  # the gate has finished, or was killed
        for pid in children:
            _end(pid)
        _remove([scratch])


def _become(
    role: str,
    memory_mb: int,
    descriptors: list[int],
    isolation: Isolation | None,
    packages: list[str],
) -> NoReturn:
    try:
        os.setsid()
        tester: Any = (
            importlib.import_module("gate.code.sandbox.tester") if role == "tester" else None
        )
        link, output = descriptors
        for source, target in ((output, 1), (output, 2), (link, _CHANNEL)):
            os.dup2(source, target)
        channel = Channel(socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, _CHANNEL))
        if role == "command":
            importlib.import_module("gate.code.sandbox.supervisor").serve(channel, bool(isolation))
        if isolation:
            isolation.apply()
        os.closerange(_CHANNEL + 1, 1024)
        set_limits(
            {
                resource.RLIMIT_AS: memory_mb * 2**20,
                resource.RLIMIT_FSIZE: MAX_FILE_BYTES,
                resource.RLIMIT_NOFILE: MAX_OPEN_FILES,
            }
        )
        if tester:
            tester.serve(channel, packages)
        Worker(channel, packages).serve()
    finally:
        os._exit(1)


def _end(pid: int) -> int:
    for kill in (os.kill, os.killpg):
        with suppress(ProcessLookupError, PermissionError):
            kill(pid, SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-pid, 0)
    return code


def _remove(paths: list[str]) -> None:
    """Removes a folder with the system's tools, which no depth of folders and no missing permission
    stops."""
    script = 'chmod -R u+rwx "$@"; rm -rf "$@"'
    for start in range(0, len(paths), 500):
        words = ["sh", "-c", script, "sh", *paths[start : start + 500]]
        os.waitpid(os.posix_spawn("/bin/sh", words, {"PATH": os.defpath}), 0)
