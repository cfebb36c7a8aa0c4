"""How long each way in takes a new user, from the install to a caught regression.

Usage: python -m perf.first_use

Each of the manual's four quick starts is followed as printed, against a stand-in model on loopback:
once with the gate installed from a wheel, and once from this clone's git URL, which gives its last
commit. Every install is into a new virtual environment, with no cache. As with pipx, only `gate`
itself gets onto the PATH. The user's own Python, with openai and pytest, is there beforehand.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

from harness.model_server import ModelServer
from perf.walkthrough import DOCS, WAYS_IN, follow, stand_in, steps_of

LIMIT_S = 300


def pip(python: Path | str, *arguments: Path | str) -> None:
    quiet = ["--quiet", "--disable-pip-version-check"]
    subprocess.run([python, "-m", "pip", *quiet, *arguments], check=True)


def installed(folder: Path, *packages: Path | str) -> Path:
    """The programs of a new virtual environment."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    pip(folder / "bin/python", "install", "--no-cache-dir", *packages)
    return folder / "bin"


def first_use(page: str, source: Path | str, own_programs: Path) -> tuple[float, float]:
    """The seconds that the install takes, and those from its start to the failing check's end."""
    steps = steps_of((DOCS / page).read_text())
    red = next(number for number, step in enumerate(steps) if step.exit_code == 1)
    with tempfile.TemporaryDirectory() as folder, ModelServer() as server:
        scratch, server.answer, started = Path(folder), stand_in, time.perf_counter()
        (scratch / "bin").mkdir()
        (scratch / "bin/gate").symlink_to(installed(scratch / "venv", source) / "gate")
        install_s = time.perf_counter() - started
        path = os.pathsep.join([str(scratch / "bin"), str(own_programs), os.environ["PATH"]])
        follow(steps[: red + 1], scratch, path, server.url)
        return install_s, time.perf_counter() - started


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        own_programs = installed(Path(folder, "own"), "openai", "pytest")
        pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", folder, DOCS.parent)
        [wheel] = Path(folder).glob("*.whl")
        sources = {"A wheel": wheel, "A git URL": f"git+{DOCS.parent.as_uri()}"}
        for way, page in WAYS_IN.items():
            for name, source in sources.items():
                rows.append([way, name, *first_use(page, source, own_programs)])
                print(f"{way}, from {name.lower()}: done", file=sys.stderr)
    headers = ["Way in", "Installed from", "Seconds to install", "Seconds in all"]
    print(tabulate(rows, headers, "github", floatfmt=".0f"))
    assert all(row[-1] < LIMIT_S for row in rows), f"one took over {LIMIT_S} s"


if __name__ == "__main__":
    main()
