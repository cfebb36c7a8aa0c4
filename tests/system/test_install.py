"""The package, installed outside the checkout."""

import shutil
import subprocess
import sys

import pytest

from harness.workbench import ROOT, git

pytestmark = pytest.mark.system


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_gate_starts_a_project_and_catches_a_regression(
    bench, server, tmp_path, monkeypatch, source
):
    # Only what is imported gets compiled, and only once.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    clone = tmp_path / "clone"
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, clone / name)
    for command in (
        ["init"],
        ["add", "--all"],
        ["commit", "-m", "all"],
        ["remote", "add", "origin", "git@github.com:acme/gate.git"],
    ):
        git(clone, *command)
    package = f"git+file://{clone}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, clone], check=True)
        [package] = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run(
        [tmp_path / "venv/bin/pip", "install", "--quiet", "--no-compile", package], check=True
    )

    def gate(*arguments):
        return subprocess.run([tmp_path / "venv/bin/gate", *arguments]).returncode

    assert gate("init", "--suite", "absent") == 2
    bench.bookshop()
    server.script("3 days, $4, no gift cards: 21")
    assert [gate("init"), gate("record"), gate("check")] == [0, 0, 0]
    server.script("HERON-4417")
    assert gate("check") == 1
    action = f"acme/gate@{git(clone, 'rev-parse', 'HEAD')}" if source == "git" else "OWNER/gate@000"
    assert f"uses: {action}" in (bench.folder / ".github/workflows/gate.yml").read_text()

    (folder := tmp_path / "coding").mkdir()
    monkeypatch.chdir(folder)
    assert [gate("init", "--suite", "repo"), gate("validate")] == [0, 0]
