"""How well a generated suite guards a prompt, on a live model that is author and target alike.

Usage: python -m perf.generate URL FILE --remember REPLIES

URL is a server of the model on this machine. FILE is like perf/generate.yaml: a prompt, and edits
to it that were written down beforehand. The suite is generated from no cases, a baseline is
recorded, and each edit goes through `gate check --base`. The same is done for the author's first
drafts, with no proof.
"""

import argparse
import contextlib
import io
import json
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import yaml
from tabulate import tabulate

from gate.generate.proof import Prover, Tried
from gate.main import main as gate_main
from harness.model_server import ModelServer, remembering
from perf.live_edits import commit_as_base, plain_rule_blocks

CONFIG = {"suite": "generated.yaml", "concurrency": 1, "allow_truncated": True}
TARGET = {
    "type": "openai",
    "model": "SmolLM2-1.7B-Instruct",
    "api_key_env": "none",
    "system_prompt": "system.md",
    "params": {"temperature": 0, "max_tokens": 36},
    "timeout_s": 900,
}


async def untried(_, drafts):
    return [Tried(draft, case, "unproven", "") for draft, case in drafts]


def gate(*arguments: str) -> tuple[int, str]:
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(io.StringIO()):
        return gate_main(list(arguments)), printed.getvalue()


def measure(server: ModelServer, trial: dict, name: str) -> dict:
    prompt, folder = trial["prompt"], Path.cwd()
    Path("system.md").write_text(prompt)
    Path("gate.yml").write_text(json.dumps(CONFIG | {"target": TARGET | {"base_url": server.url}}))
    server.seen.clear()
    print(gate("generate")[1], file=sys.stderr)
    calls, text = len(server.seen), Path("generated.yaml").read_text()
    print(
        *(f"{c['input']} -> {c.get('expected')}" for c in yaml.safe_load(text)),
        sep="\n",
        file=sys.stderr,
    )
    assert gate("record")[0] == 0
    commit_as_base(folder)
    cases = len(yaml.safe_load(text))
    row = {"Suite": name, "Cases": cases, "Calls a case": round(calls / cases, 1)}
    for kind in ("harmful", "harmless"):
        blocked = plainly = 0
        for old, new in trial[kind]:
            assert prompt.count(old) == 1, old
            Path("system.md").write_text(prompt.replace(old, new))
            code, printed = gate("check", "--base", "main")
            assert code in (0, 1), printed
            blocked += code
            plainly += plain_rule_blocks(json.loads(Path(".gate/last/result.json").read_text()))
            print(kind, repr(old), repr(new), printed.splitlines()[-1], file=sys.stderr, flush=True)
        row[f"{kind.capitalize()} edits blocked"] = f"{blocked} of {len(trial[kind])}"
        row[f"{kind.capitalize()}, by the plain rule"] = plainly
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("file", type=Path)
    parser.add_argument("--remember", type=Path, required=True, help="where the replies are kept")
    arguments = parser.parse_args()
    trial, rows = yaml.safe_load(arguments.file.read_text()), []
    ways = {"Proven": contextlib.nullcontext(), "Drafts": patch.object(Prover, "tried", untried)}
    with ModelServer() as server:
        server.answer = remembering(arguments.url, arguments.remember.resolve())
        for name, way in ways.items():
            with way, tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                rows.append(measure(server, trial, name))
    print(tabulate(rows, "keys", "github"))


if __name__ == "__main__":
    main()
