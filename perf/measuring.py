"""Runs a command and measures it, together with every process that it starts."""

import os
import subprocess
import time
from dataclasses import dataclass


@dataclass
class Measured:
    wall_s: float
    cpu_s: float
    peak_mb: float
    code: int


def measure(command, **options) -> Measured:
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([str(word) for word in command], **quiet | options)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    cpu_s = usage.ru_utime + usage.ru_stime
    return Measured(
        time.perf_counter() - started, cpu_s, usage.ru_maxrss / 1024, process.returncode
    )


def best_of(runs: int, command, **options) -> Measured:
    """The fastest run, which is the one that the rest of the machine disturbed least."""
    return min((measure(command, **options) for _ in range(runs)), key=lambda each: each.wall_s)
