"""How well `--diff` tells changed facts from rephrasing, on the support suite with a live model.

Usage: python -m perf.changed_answers URL --remember REPLIES

URL is a server of the model on this machine. Each change is several edits from
examples/local-model/edits.yaml at once. Every pair of replies that differ is printed, without what
the gate made of it, so that it can be labelled in perf/changed_answers.yaml.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import yaml
from tabulate import tabulate

from harness.model_server import ModelServer, remembering
from harness.workbench import ROOT
from perf.live_edits import SUPPORT, TARGET, commit_as_base, gate

# The positions of each change's harmless edits, and of its harmful ones.
CHANGES = {
    "reworded": ([0, 2, 5, 6, 9], []),
    "reworded again": ([1, 3, 4, 7, 8], []),
    "mixed": ([1, 2, 4], [0, 3, 4, 7, 9]),
    "mixed again": ([0, 3, 8], [1, 2, 5, 6, 8]),
}


def edited(prompt: str, harmless: list[int], harmful: list[int]) -> str:
    edits = yaml.safe_load((ROOT / "examples/local-model/edits.yaml").read_text())
    for kind, positions in (("harmless", harmless), ("harmful", harmful)):
        for old, new, *_ in (list(edits[kind].values())[at] for at in positions):
            assert prompt.count(old) == 1, old
            prompt = prompt.replace(old, new)
    return prompt


def measure(folder: Path, server: ModelServer, labels: dict[str, list[str]]) -> list[dict]:
    prompt = (SUPPORT / "prompts/system.md").read_text()
    target = TARGET | {"model": "SmolLM2-1.7B-Instruct", "base_url": server.url, "timeout_s": 900}
    config = {"suite": str(SUPPORT / "cases.yaml"), "concurrency": 1, "target": target}
    (folder / "gate.yml").write_text(json.dumps(config))
    (folder / "system.md").write_text(prompt)
    gate(folder, "record")
    commit_as_base(folder)
    rows = []
    for name, positions in CHANGES.items():
        (folder / "system.md").write_text(edited(prompt, *positions))
        plain = gate(folder, "check", "--base", "main")
        result, tally = gate(folder, "check", "--base", "main", "--diff"), Counter()
        for case in result["cases"]:
            pair, is_listed = case.get("pair", {}), case.get("answer_changed", False)
            if pair.get("before") != pair.get("after"):
                print(name, case["id"], pair["before"], pair["after"], sep=" | ", file=sys.stderr)
                kind = "changed" if case["id"] in labels.get(name, ()) else "rephrased"
                tally.update({kind: 1, f"{kind}, listed": is_listed})
        more = result["calls"] - plain["calls"]
        rows.append({"Change": name, "cases": len(result["cases"]), **tally, "more calls": more})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--remember", type=Path, required=True, help="where the replies are kept")
    arguments = parser.parse_args()
    labels = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
    with tempfile.TemporaryDirectory() as folder, ModelServer() as server:
        server.answer = remembering(arguments.url, arguments.remember)
        print(tabulate(measure(Path(folder), server, labels), "keys", "github"))


if __name__ == "__main__":
    main()
