"""Runs a command and measures it, together with every process that it starts."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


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


def restart_without_network() -> None:
    """promptfoo sends an event even with telemetry off, so it gets nothing but loopback."""
    if not os.environ.get("NO_NETWORK"):
        script = 'ip link set lo up && NO_NETWORK=1 exec "$@"'
        words = ["--net", "--map-root-user"][: 1 + bool(os.geteuid())]
        os.execvp("unshare", ["unshare", *words, "sh", "-c", script, "sh", *sys.orig_argv])


def promptfoo_env(url: str, home: Path) -> dict[str, str]:
    quiet = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")
    own = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none", "PROMPTFOO_CONFIG_DIR": str(home)}
    return {"PATH": os.environ["PATH"], **own, **{f"PROMPTFOO_DISABLE_{n}": "1" for n in quiet}}
