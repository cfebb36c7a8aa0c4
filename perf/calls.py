"""What a check costs, in the calls that a loopback model receives. The model never varies.

Usage: python -m perf.calls
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tabulate import tabulate

from harness.model_server import ModelServer
from harness.workbench import git, numbered

PROMPT = "You answer for a shop. Be brief.\n\nNever guess. Say so if you do not know.\n"
# A tenth of the cases fail under every prompt.
CASES = [case for category in "abcd" for case in numbered(25, category)]
ALWAYS_FAILING = {case["id"] for case in CASES[9::10]}
EDITS = {
    "No case breaks": [],
    "1 case breaks": ["a-0"],
    "2 cases break in one category": ["a-0", "a-1"],
    "5 cases break in one category": [f"a-{n}" for n in range(5)],
    "5 cases break, spread over the categories": ["a-0", "a-1", "b-0", "c-0", "d-0"],
    "15 cases break in one category": [f"a-{n}" for n in range(16) if n != 9],
}
_AUTHOR = {
    f"GIT_{who}_{what}": "perf" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}


def calls_of(broken: list[str], server: ModelServer, folder: Path) -> tuple[int, Counter]:
    """The exit code of a check of an edit that breaks these cases, and its calls by purpose."""

    def answer(seen) -> str:
        is_broken = "Edited." in seen.system and seen.question in broken
        return "wrong" if is_broken or seen.question in ALWAYS_FAILING else "ok"

    def gate(*arguments: str) -> int:
        command = [sys.executable, "-m", "gate", *arguments]
        return subprocess.run(command, cwd=folder, capture_output=True).returncode

    target = {"type": "openai", "model": "m", "base_url": server.url, "system_prompt": "system.md"}
    (folder / "gate.yml").write_text(json.dumps({"suite": "cases.json", "target": target}))
    (folder / "cases.json").write_text(json.dumps(CASES))
    (folder / "system.md").write_text(PROMPT)
    server.answer = answer
    assert gate("record") == 0
    git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--message=Record", env=_AUTHOR)
    as_recorded = server.seen[-1].system
    (folder / "system.md").write_text(PROMPT + "Edited.\n")
    server.seen.clear()
    code = gate("check", "--base", "main")
    return code, Counter(
        "Change" if "Edited." in seen.system else "Base" if seen.system == as_recorded else "Probes"
        for seen in server.seen
    )


def main() -> None:
    rows = []
    for name, broken in EDITS.items():
        with ModelServer() as server, tempfile.TemporaryDirectory() as folder:
            code, calls = calls_of(broken, server, Path(folder))
        rows.append([name, code, calls["Change"], calls["Base"], calls["Probes"], calls.total()])
    print(tabulate(rows, ["The edit", "Exit code", "Change", "Base", "Probes", "In all"], "github"))


if __name__ == "__main__":
    main()
