"""Runs promptfoo configs in promptfoo itself and, imported, in the gate, against one server.

Usage: python -m perf.parity PATH/TO/promptfoo CONFIG...

A case agrees if the gate sent the same request, and passes exactly when promptfoo's converted
assertions do. Where an assertion became another kind, only the requests are compared.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
import zlib
from collections import Counter, defaultdict
from pathlib import Path

from tabulate import tabulate

import gate
from gate.main import main as gate_main
from harness.model_server import ModelServer, error
from perf.measuring import promptfoo_env, restart_without_network

UNCONVERTED = ("javascript", "cost", "latency", "is-valid-openai-tools-call")
REPLIES = ["Yarr", "Yarr\n", "Some GRUB, arrr", '{"color": "red"}', "```json\n{}\n```", "１２ echo"]


def answer(seen):
    if "messages" not in seen.body:
        return error(400, "only chat completions are served")
    asked = json.dumps(seen.body["messages"], sort_keys=True)
    if "number from 0.0" in asked:
        return "1.0"
    if re.search("strict grader|grading output", asked):
        return json.dumps({"pass": bool(re.search("Yarr|echo", asked)), "reason": "by the words"})
    return REPLIES[zlib.crc32(asked.encode()) % len(REPLIES)]


def requests_of(server: ModelServer) -> set[str]:
    return {json.dumps(seen.body, sort_keys=True) for seen in server.seen}


def compare(promptfoo: str, config: Path, server: ModelServer, folder: Path) -> Counter:
    command = [promptfoo, "eval", "-c", config, "--no-cache", "--no-write", "-o", "theirs.json"]
    subprocess.run(command, cwd=folder, env=promptfoo_env(server.url, folder), capture_output=True)
    if not (folder / "theirs.json").exists():
        return Counter()  # promptfoo itself cannot run it here
    rows = json.loads((folder / "theirs.json").read_text())["results"]["results"]
    theirs = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["testIdx"]):
        theirs[row["provider"]["id"].rpartition(":")[2], json.dumps(_sent(row))].append(
            _passed(row)
        )
    their_requests, tally = requests_of(server), Counter()
    gate_main(["import", "promptfoo", str(config), "--into", str(folder)])
    notes = (folder / "IMPORT.md").read_text() if (folder / "IMPORT.md").exists() else ""
    lossy = "".join(
        re.findall(r".*(?:`transform`|`similar`|factuality|closedqa|Tool calls).*", notes)
    )
    for file in sorted(folder.glob("gate*.yml")):
        result = gate.run(file, out=folder / "out")
        lines = (folder / "out/trials.jsonl").read_text().splitlines()
        sent = {t["case"]: t["rounds"][0]["messages"] for t in map(json.loads, lines)}
        for case in result.cases:
            same_request = theirs[result.stamp.target, json.dumps(sent[case.id])]
            tally.update({"Cases": 1, "Same request": bool(same_request)})
            passed = same_request.pop(0) if same_request else None
            if f"`{case.id}`" not in lossy and passed is not None:
                tally.update(Comparable=1, Agree=passed == bool(case.passes), Failing=not passed)
    tally["Other bodies"] = sum(
        "strict grader" not in r for r in requests_of(server) - their_requests
    )
    return tally


def _passed(row: dict) -> bool | None:
    """By the assertions that have a counterpart. None if one that has none broke the test."""
    parts = (row.get("gradingResult") or {}).get("componentResults") or []
    kept = [part for part in parts if part["assertion"]["type"] not in UNCONVERTED]
    if row["failureReason"] == 2:
        return None
    return row["success"] if kept == parts else all(part["pass"] for part in kept)


def _sent(row: dict) -> list:
    raw = row["prompt"]["raw"]
    return json.loads(raw) if raw.lstrip().startswith("[") else [{"role": "user", "content": raw}]


def main() -> None:
    restart_without_network()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("promptfoo")
    parser.add_argument("configs", nargs="+", type=Path)
    arguments, rows = parser.parse_args(), []
    for config in arguments.configs:
        with ModelServer() as server, tempfile.TemporaryDirectory() as folder:
            server.answer, os.environ["OPENAI_BASE_URL"] = answer, server.url
            tally = compare(arguments.promptfoo, config.resolve(), server, Path(folder))
        rows.append({"Config": config.parent.name, **tally})
    print(tabulate(rows, "keys", "github"))


if __name__ == "__main__":
    main()
