"""What released versions stored. These files are never rewritten."""

import json
import shutil
from itertools import chain
from pathlib import Path

import msgspec
import pytest

from gate.history.store import read_history
from gate.session import run_folder
from harness.workbench import ROOT


@pytest.fixture(params=sorted((ROOT / "tests/fixtures/released").iterdir()), ids=lambda p: p.name)
def released(bench, request):
    shutil.copytree(request.param, bench.folder, dirs_exist_ok=True)
    return bench


@pytest.mark.parametrize("history", ["history", "single.json"])
def test_its_history_is_still_the_baseline_of_the_same_target_and_cases(released, history):
    first, second = read_history(Path(history), history)
    assert (first.counts("city"), second.counts("flaky")) == ((0, 5, 0), (3, 5, 0))
    assert second.accepted == "A new start"
    ran = released.gate("record", "--set", f"history={history}")
    assert (ran.verdict, any(ran.result["edits"].values())) == ("pass", False)
    assert ran.result["stamp"]["fingerprint"] == second.stamp.fingerprint
    assert [case["baseline_trials"] for case in ran.result["cases"]] == [5] * 5
    assert read_history(Path(history), history)[:2] == [first, second]


def test_its_run_opens_whole(released):
    stored = json.loads(Path("run/result.json").read_text())
    assert holds(json.loads(msgspec.json.encode(run_folder.read_result(Path("run")))), stored)
    lines = Path("run/trials.jsonl").read_text().splitlines()
    trials = list(chain(*run_folder.trials_by_case(Path("run")).values()))
    written = sorted(map(json.loads, lines), key=lambda trial: (trial["case"], trial["number"]))
    trials.sort(key=lambda trial: (trial.case, trial.number))
    assert holds(json.loads(msgspec.json.encode(trials)), written)
    for form in ("html", "xlsx", "junit", "markdown"):
        assert released.gate("report", "--out", "run", "--format", form).code == 0


def holds(read, stored):
    """A later release may add fields. It loses only the points by weights that are gone."""
    if isinstance(stored, dict):
        kept = {key: value for key, value in stored.items() if key != "unranked"}
        return all(key in read and holds(read[key], value) for key, value in kept.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored
