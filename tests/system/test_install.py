"""The package, installed outside the checkout."""

import shutil
import subprocess
import sys

import pytest

from harness.workbench import ROOT, git

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """One environment serves both sources, so that the dependencies are installed only once."""
    folder = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    return folder / "bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_gate_starts_a_project_and_catches_a_regression(
    bench, server, tmp_path, monkeypatch, programs, source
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
    subprocess.run([programs / "pip", "uninstall", "--quiet", "--yes", "gate"], check=True)
    subprocess.run([programs / "pip", "install", "--quiet", "--no-compile", package], check=True)

    def gate(*arguments):
        return subprocess.run([programs / "gate", *arguments]).returncode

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
