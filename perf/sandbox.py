"""What running one HumanEval sample costs, here and in other runners; and CodeGen's pass@k.

Usage: python -m perf.sandbox HumanEval.jsonl.gz [--samples FILE --labels FILE]

The other runners isolate little or nothing, so all are given the data set's own solutions.
`pip install human-eval` adds that runner.
"""

import argparse
import gzip
import importlib.util
import json
import os
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

from gate.model.counts import Counts
from gate.project.suite.shapes import human_eval_case
from gate.verdict.statistics import pass_at
from perf.measuring import measure

TRIALS = 30
_DRIVER = """
import json, os, subprocess, sys
from concurrent.futures import ThreadPoolExecutor
rows = [json.loads(line) for line in open("suite.jsonl")] * int(sys.argv[1])
{}
with ThreadPoolExecutor(os.cpu_count()) as pool:
    assert all(pool.map(passes, rows))
"""
RUNNERS = {
    "A fresh `python` a sample": """
def passes(row):
    parts = row["prompt"], row["canonical_solution"], row["test"], f"\\ncheck({row['entry_point']})"
    return subprocess.run([sys.executable, "-I", "-c", "".join(parts)]).returncode == 0
""",
    "human-eval": """
from human_eval.execution import check_correctness
def passes(row):
    return check_correctness(row, row["canonical_solution"], 10)["passed"]
""",
}


def rows_of(file: Path) -> list[dict]:
    with gzip.open(file) as lines:
        return [json.loads(line) for line in lines]


def write_project(folder: Path, suite: list[dict], replies: list[dict]) -> None:
    for name, rows in (("suite.jsonl", suite), ("replies.jsonl", replies)):
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "gate.yml").write_text(
        "suite: suite.jsonl\ntarget: {type: replay, path: replies.jsonl}"
    )


def run_gate(folder: Path, trials: int):
    measured = measure([sys.executable, "-m", "gate", "run", "--trials", trials], cwd=folder)
    return measured, json.loads((folder / ".gate/last/result.json").read_text())


def side_by_side(rows: list[dict], folder: Path) -> None:
    write_project(
        folder, rows, [{"id": r["task_id"], "output": r["canonical_solution"]} for r in rows]
    )
    ours, result = run_gate(folder, TRIALS)
    assert result["pass_rate"] == 1
    measured = {"`gate run`, start and reports included": ours}
    for name, code in RUNNERS.items():
        if name != "human-eval" or importlib.util.find_spec("human_eval"):
            measured[name] = measure(
                [sys.executable, "-c", _DRIVER.format(code), TRIALS], cwd=folder
            )
    samples = len(rows) * TRIALS
    table = [
        [name, 1000 * each.cpu_s / samples, samples / each.wall_s]
        for name, each in measured.items()
    ]
    print(
        tabulate(table, ["Runner", "CPU ms a sample", "Samples a second"], "github", floatfmt=".1f")
    )


def recorded_samples(rows: list[dict], labels: list[dict], timeout_s: float, folder: Path) -> None:
    suite = [human_eval_case(row) | {"id": row["task_id"]} for row in rows]
    for case in suite:
        case["checks"][0]["timeout_s"] = timeout_s
    write_project(
        folder, suite, [{"id": r["task_id"], "output": s} for r in rows for s in r["samples"]]
    )
    measured, result = run_gate(folder, len(rows[0]["samples"]))
    counts = [Counts(case["passes"], case["trials"]) for case in result["cases"]]
    print(*(f"pass@{k} {100 * pass_at(k, counts):.2f}" for k in (1, 10, 100)), sep=", ")
    print(f"{sum(case['errors'] for case in result['cases'])} errors, {measured.wall_s:.0f} s")
    labelled = {row["task_id"]: row["passed"] for row in labels}
    for trial in map(json.loads, (folder / ".gate/last/trials.jsonl").open()):
        if (trial["status"] == "pass") != bool(labelled[trial["case"]][trial["number"]]):
            print(
                "Differs:",
                trial["case"],
                trial["number"],
                trial["status"],
                trial.get("reason", "")[:200],
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", type=Path)
    parser.add_argument("--samples", type=Path, help="rows with a list of `samples` each")
    parser.add_argument("--labels", type=Path, help="rows with a list of `passed` each")
    parser.add_argument("--timeout", type=float, default=0.3, help="seconds, as for the labels")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.samples:
            samples, labels = rows_of(arguments.samples), rows_of(arguments.labels)
            recorded_samples(samples, labels, arguments.timeout, Path(folder))
        else:
            print(f"{os.cpu_count()} processors")
            side_by_side(rows_of(arguments.problems), Path(folder))


if __name__ == "__main__":
    main()
