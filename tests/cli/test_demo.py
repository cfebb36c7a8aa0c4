"""The demo that a fresh clone runs, and `gate init`."""

import os
import pty
import subprocess
import sys
import termios
from pathlib import Path

import yaml

from harness.workbench import ROOT, git

EDITED = "target.system_prompt=benchmarks/support/prompts/system-edited.md"


def test_the_demo_passes_then_catches_the_edit_and_says_what_it_replays(bench, server):
    config = ["--config", ROOT / "gate.yml"]
    ran = bench.gate("check", *config)
    assert (ran.verdict, len(ran.result["cases"]), len(ran.result["categories"])) == ("pass", 40, 4)
    assert "recordings of `SmolLM2-360M-Instruct`" in ran.out
    ran = bench.gate("check", *config, "--set", EDITED)
    assert (ran.code, ran.category("returns")["status"]) == (1, "regression")
    assert "use a live model" in bench.refusal(
        "check", *config, "--set", "target.system_prompt=Be nice."
    )
    assert not server.seen


def test_the_demo_goes_from_a_prompt_alone_to_a_blocked_change(server):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    script = ROOT / "examples/from-a-prompt/demo.sh"
    printed = subprocess.run([script], env=env, capture_output=True, text=True, check=True).stdout
    assert "cases to generated.yaml" in printed and "\nRegression: " in printed
    assert not server.seen


def test_the_readme_shows_the_report_that_the_demo_makes(bench):
    report = bench.gate("check", "--config", ROOT / "gate.yml", "--set", EDITED).report
    headline = report.splitlines()[0].partition("❌ ")[2].replace("`", "")
    assert f"![{headline}](docs/comment.png)" in (ROOT / "README.md").read_text()


def test_init_writes_a_working_project_and_overwrites_nothing(bench, server):
    bench.bookshop()
    bench.write("prompts/system.md", "Mine. HERON-4417")
    ran = bench.gate(
        "init", "--model", "my: model", "--base-url", server.url, "--action", "acme/gate@v1"
    )
    assert "kept  prompts/system.md" in ran.out
    assert bench.gate("validate").code == 0
    assert [bench.gate(command).verdict for command in ("record", "check")] == [
        "no_baseline",
        "pass",
    ]
    assert (server.seen[0].body["model"], server.seen[0].system) == (
        "my: model",
        "Mine. HERON-4417",
    )
    assert "wrote" not in bench.gate("init").out
    deploy = yaml.safe_load((bench.folder / ".github/workflows/gate-deploy.yml").read_text())[
        "jobs"
    ]
    assert deploy["deploy"]["needs"] == "gate"
    assert deploy["gate"]["steps"][1]["uses"] == "acme/gate@v1"


def test_init_in_a_subfolder_puts_workflows_at_the_root_for_the_default_branch(bench, monkeypatch):
    git(bench.folder, "init", "--initial-branch=trunk")
    (bench.folder / "evals").mkdir()
    monkeypatch.chdir("evals")
    bench.gate("init")
    workflow = yaml.safe_load((bench.folder / ".github/workflows/gate.yml").read_text())
    assert workflow[True]["push"]["branches"] == ["trunk"]  # YAML 1.1 reads the key `on` as true
    assert workflow["jobs"]["check"]["steps"][1]["with"]["config"] == "evals/gate.yml"


def test_a_terminal_gets_a_bar_and_a_log_gets_lines(bench):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    command = [sys.executable, "-m", "gate", "run", "--config", ROOT / "gate.yml"]
    env = os.environ | {"TERM": "xterm"}
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, env=env, check=True)
    shown = os.read(ours, 2**16).decode()
    for end in (ours, theirs):
        os.close(end)
    assert "\rRunning " in shown and "\n" not in shown.partition("unknown cost.\r\n")[2]
    assert "[40/40] " in bench.gate("run", "--config", ROOT / "gate.yml").err
