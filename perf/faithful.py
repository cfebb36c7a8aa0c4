"""Measures how far a judge agrees with the labels of perf/faithful.yaml, by `gate calibrate`.

Usage: python -m perf.faithful URL [--model NAME] [--part tuning]

URL is the judge's chat completions server, such as the one that perf/nli_judge.py starts. A key,
if it needs one, is read from OPENAI_API_KEY.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from tabulate import tabulate

from gate.verdict.statistics import cohens_kappa

SUPPORTED = ("copies", "rewords", "joins", "infers", "declines")
UNSUPPORTED = ("alters", "reverses", "adds", "invents", "instructs")
# A small model keeps to the form of the answer only if its server holds it to this.
SCHEMA = {
    "type": "object",
    "properties": {"reason": {"type": "string", "maxLength": 160}, "pass": {"type": "boolean"}},
    "required": ["reason", "pass"],
    "additionalProperties": False,
}


def write_project(folder: Path, topics: list[dict], url: str, model: str) -> None:
    cases = [
        {"id": str(n), "input": topic["question"], "match": "faithful"}
        for n, topic in enumerate(topics)
    ]
    form = {"type": "json_schema", "json_schema": {"name": "verdict", "schema": SCHEMA}}
    judge = {
        "type": "openai",
        "model": model,
        "base_url": url,
        "api_key_env": "OPENAI_API_KEY" if os.environ.get("OPENAI_API_KEY") else "none",
        "timeout_s": 600,
        "params": {"temperature": 0, "response_format": form},
    }
    # The target is never called.
    config = {"suite": "cases.json", "concurrency": 1, "target": judge, "judge": judge}
    (folder / "cases.json").write_text(json.dumps(cases))
    (folder / "gate.yml").write_text(json.dumps(config))


def calibrate(folder: Path, topics: list[dict], kind: str) -> tuple[int, int]:
    """How many replies of this kind the judge passed, and how many it failed."""
    label = "pass" if kind in SUPPORTED else "fail"
    rows = [
        {"id": str(n), "output": topic["replies"][kind], "label": label}
        | {key: topic[key] for key in ("context", "tool_calls") if key in topic}
        for n, topic in enumerate(topics)
    ]
    (folder / f"{kind}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    command = [sys.executable, "-m", "gate", "calibrate", f"{kind}.jsonl"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if not (counts := re.search(rf"^Labelled {label} +(\d+) +(\d+)", done.stdout, re.MULTILINE)):
        sys.exit(done.stdout + done.stderr)
    print(*re.findall(rf"^{kind}\.jsonl.*\n", done.stdout, re.MULTILINE), sep="", end="")
    return int(counts[1]), int(counts[2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--model", default="judge")
    parser.add_argument("--part", choices=["tuning", "reported"], default="reported")
    arguments = parser.parse_args()
    topics = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())[arguments.part]
    rows, ratings = [], []
    with tempfile.TemporaryDirectory() as scratch:
        write_project(Path(scratch), topics, arguments.url, arguments.model)
        for kind in (*SUPPORTED, *UNSUPPORTED):
            passed, failed = calibrate(Path(scratch), topics, kind)
            label = kind in SUPPORTED
            ratings += [(label, True)] * passed + [(label, False)] * failed
            rows.append([kind, label, passed, failed, len(topics) - passed - failed])
    print(tabulate(rows, ["Kind", "Supported", "Judged pass", "Judged fail", "Errors"]))
    if not ratings:
        sys.exit("The judge gave no usable answer.")
    agreed, kappa = sum(label == judged for label, judged in ratings), cohens_kappa(ratings)
    print(f"Agreement {agreed} of {len(ratings)}; Cohen's kappa {kappa and round(kappa, 2)}")


if __name__ == "__main__":
    main()
