"""Puts the gate through faults, and asserts that verdicts, trials and history come out right.

Usage: python -m perf.faults [--cases 10000] [--seed 0]
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from gate.history.store import read_history
from perf.stub import stub, write_project

# The waits between retries are cut, or 30% of faults would make this a test of patience.
_GATE = """
import sys
from gate.main import main as gate_main
from gate.session import caller
caller.FIRST_BACKOFF_S = 0.005
sys.exit(gate_main())
"""
HARMFUL = ("--set", "target.system_prompt=Be harmful.", "--set", "confirm_trials=3")
KILLS = 4


def start(folder: Path, *arguments: str) -> subprocess.Popen:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([sys.executable, "-c", _GATE, *arguments], cwd=folder, **quiet)


def result_in(folder: Path) -> dict:
    """The result, once it is sure that the log holds each of its trials exactly once."""
    result, answered = json.loads((folder / ".gate/last/result.json").read_text()), Counter()
    for line in (folder / ".gate/last/trials.jsonl").read_text().split("\n"):
        with suppress(ValueError):  # torn by a kill
            trial = json.loads(line)
            answered[trial["case"], trial["number"]] += trial["status"] != "error"
    assert max(answered.values()) == 1, "a trial was doubled"
    assert answered.total() == sum(case["trials"] for case in result["cases"]), "a trial was lost"
    for case in result["cases"]:
        assert case["passes"] in (0, case["trials"]), "an outage was graded"
    return result


def runs_in(folder: Path) -> int:
    return len(read_history(folder / "history", "history"))


def failing_server(folder: Path, size: int, _: random.Random) -> None:
    with stub(fault_rate=0.3) as url:
        write_project(folder, url, size, timeout_s=0.25)
        assert start(folder, "record").wait() == 0
        assert (result_in(folder)["pass_rate"], runs_in(folder)) == (1, 1)
        assert start(folder, "check").wait() == 0
        assert (result_in(folder)["verdict"], result_in(folder)["pass_rate"]) == ("pass", 1)
        assert start(folder, "check", *HARMFUL).wait() == 1
        statuses = [each["status"] for each in result_in(folder)["categories"].values()]
        assert statuses == ["regression", "pass", "pass", "pass"]


def kills(folder: Path, size: int, rng: random.Random) -> None:
    """At random points of the run's progress, the last of them when it is about to record."""
    log = folder / ".gate/last/trials.jsonl"
    with stub(0.02, fault_rate=0.3) as url:
        write_project(folder, url, size, timeout_s=0.25)
        for lines in [*sorted(rng.sample(range(1, size), KILLS - 1)), size]:
            process = start(folder, "record", "--resume")
            while process.poll() is None and not (
                log.exists() and log.read_bytes().count(b"\n") >= lines
            ):
                time.sleep(rng.uniform(0, 0.05))
            process.kill()
            assert process.wait() in (0, -9)
        before = runs_in(folder)
        assert start(folder, "record", "--resume").wait() == 0
        assert [case["passes"] for case in result_in(folder)["cases"]] == [1] * size
        assert runs_in(folder) == max(before, 1), "one run was recorded twice"


def full_disk(folder: Path, size: int, _: random.Random) -> None:
    """The history's next file is made to land on /dev/full."""
    with stub() as url:
        write_project(folder, url, size)
        single = ("record", "--set", "history=history/all.json")
        assert start(folder, *single).wait() == 0
        before = (folder / "history/all.json").read_bytes()
        (folder / "history/.all.json.part").symlink_to("/dev/full")
        assert start(folder, *single).wait() == 2
        assert (folder / "history/all.json").read_bytes() == before
        assert start(folder, *single, "--resume").wait() == 0
        assert (result_in(folder)["recorded"], runs_in(folder)) == (True, 2)


def racing_records(folder: Path, size: int, _: random.Random) -> None:
    with stub() as url:
        write_project(folder, url, size)
        for history in ("history", "history/all.json"):
            flags = ("record", "--set", f"history={history}", "--out")
            racers = [start(folder, *flags, name) for name in ("one", "other")]
            assert [racer.wait() for racer in racers] == [0, 0]
        assert runs_in(folder) == 4


SCENES = (failing_server, kills, full_disk, racing_records)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for scene in SCENES:
        with tempfile.TemporaryDirectory() as folder:
            started = time.monotonic()
            scene(Path(folder), arguments.cases, random.Random(arguments.seed))
            print(f"{scene.__name__}: held, in {time.monotonic() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main()
