"""Starts a test command, confined, and reports its exit code. It stays outside the confinement
itself, where the command cannot reach it."""

import os
import resource
import subprocess
from typing import NoReturn

from gate.code.sandbox.channel import Channel
from gate.code.sandbox.isolation import Isolation, set_limits

MAX_FILE_BYTES = 256 * 2**20
MAX_OPEN_FILES = 1024


def serve(channel: Channel, isolate: bool) -> NoReturn:
    line, copy, env, writable, readable, hidden = channel.receive()
    set_limits({resource.RLIMIT_FSIZE: MAX_FILE_BYTES, resource.RLIMIT_NOFILE: MAX_OPEN_FILES})
    try:
        confine = Isolation(writable, readable, hidden, commands=True).apply if isolate else None
        code = subprocess.call(["/bin/sh", "-c", line], cwd=copy, env=env, preexec_fn=confine)
        channel.send([code, ""])
    except (OSError, subprocess.SubprocessError) as error:
        channel.send([None, str(error)])
    os._exit(0)
