"""Runs a command and measures it, together with every process that it starts."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median

# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_METER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, n, os.devnull, os.O_WRONLY, 0) for n in (1, 2)]
started = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass
class Measured:
    wall_s: float
    cpu_s: float
    peak_mb: float


def measure(command, code: int = 0, **options) -> Measured:
    words = [sys.executable, "-S", "-c", _METER, *map(str, command)]
    done = subprocess.run(words, stdout=subprocess.PIPE, **options)
    assert done.returncode == code, f"{command[:3]} exited with {done.returncode}"
    return Measured(*map(float, done.stdout.split()))


def medians(runs: int, jobs: Mapping[str, Callable[[], Measured]]) -> dict[str, Measured]:
    """The jobs take turns, so that a slow minute of the machine falls on all alike."""
    rounds = [{name: astuple(job()) for name, job in jobs.items()} for _ in range(runs)]
    return {
        name: Measured(*map(median, zip(*(each[name] for each in rounds), strict=True)))
        for name in jobs
    }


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
