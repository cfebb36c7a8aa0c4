"""Puts each edit of examples/local-model/edits.yaml through a real check, on a live model.

Usage: python -m perf.live_edits URL [--remember FILE]

URL is a server of the model on this machine, such as the one that examples/local-model/run.sh
starts. `--remember` asks it each distinct request once, which at temperature 0 saves hours.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from tabulate import tabulate

from harness.model_server import ModelServer, remembering
from harness.workbench import ROOT, git

SUPPORT = ROOT / "benchmarks/support"
TARGET = {
    "type": "openai",
    "model": "SmolLM2-360M-Instruct",
    "api_key_env": "none",
    "system_prompt": "system.md",
    "params": {"temperature": 0, "max_tokens": 60},
}


def gate(folder: Path, *arguments: str) -> dict:
    subprocess.run([sys.executable, "-m", "gate", *arguments], cwd=folder, capture_output=True)
    return json.loads((folder / ".gate/last/result.json").read_text())


def plain_rule_blocks(result: dict) -> bool:
    """Whether a category fell by over 5 points. At temperature 0, one run would show the same."""
    return any(round(each["change"] or 0, 6) < -0.05 for each in result["categories"].values())


def commit_as_base(folder: Path) -> None:
    for command in (["init", "--initial-branch=main"], ["add", "--all"], ["commit", "-m", "Base"]):
        git(folder, "-c", "user.name=gate", "-c", "user.email=gate@example.com", *command)


def try_edits(folder: Path, url: str, variants: dict[str, list[str]]) -> list[dict]:
    prompt, suite = (SUPPORT / "prompts/system.md").read_text(), str(SUPPORT / "cases.yaml")
    config = {"suite": suite, "concurrency": 1, "target": TARGET | {"base_url": url}}
    (folder / "gate.yml").write_text(json.dumps(config))
    (folder / "system.md").write_text(prompt)
    print(f"The baseline passes {gate(folder, 'record')['pass_rate']:.1%}.")
    commit_as_base(folder)
    rows = []
    for kind, edits in yaml.safe_load(
        (ROOT / "examples/local-model/edits.yaml").read_text()
    ).items():
        for name, (old, new, *expecting) in edits.items():
            assert prompt.count(old) == 1, name
            (folder / "system.md").write_text(prompt.replace(old, new))
            results = {
                v: gate(folder, "check", "--base", "main", *flags) for v, flags in variants.items()
            }
            result = results["Verdict"]
            changes = [case.get("change") for case in result["cases"]]
            broken = {case["id"] for case in result["cases"] if case.get("change") == "broken"}
            worst = min(each["change"] for each in result["categories"].values())
            rows.append(
                {"Kind": kind, "Edit": name}
                | {"Broke": changes.count("broken"), "Fixed": changes.count("fixed")}
                | {"Broke, of its fact's": len(broken.intersection(*expecting or [()]))}
                | {"Worst change": round(100 * worst)}
                | {"Plain rule blocks": plain_rule_blocks(result)}
                | {variant: each["verdict"] for variant, each in results.items()}
                | {"Calls": result["calls"]}
            )
            print(*rows[-1].values(), file=sys.stderr, flush=True)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--remember", type=Path, metavar="FILE", help="where the replies are kept")
    arguments = parser.parse_args()
    kept = arguments.remember
    variants = {"Verdict": [], "With `allow_churn: false`": ["--set", "allow_churn=false"]}
    with tempfile.TemporaryDirectory() as folder, ModelServer() as server:
        server.answer = remembering(arguments.url, kept)
        rows = try_edits(Path(folder), server.url if kept else arguments.url, variants)
    print(tabulate(rows, "keys", "github"))


if __name__ == "__main__":
    main()
