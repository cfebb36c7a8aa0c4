"""Each version runs with its own packages and built files: by `setup`, or by `requirements`."""

import subprocess
import sys
import zipfile

import pytest

from harness.workbench import numbered
from tests.explain.test_code import places

AGENT = "import speller\n\ndef run(question):\n    return speller.WORD\n"
TARGET = {"type": "python", "entry": "agent.py:run"}
# Stands in for an installer: it makes the package that the lockfile names.
INSTALLER = """
import pathlib, sys, sysconfig, venv
venv.create(".venv", symlinks=True)
folder = next(pathlib.Path(".venv/lib").glob("*/site-packages"))
word = {"1.0": "ok", "2.0": "no"}[pathlib.Path("uv.lock").read_text().split()[-1]]
(folder / "speller.py").write_text(f"WORD = {word!r}")
with open(sys.argv[1], "a") as log:
    print(pathlib.Path.cwd(), file=log)
"""
ON_MAIN = ("--base", "main")


def wheel(bench, version, word):
    name = f"speller-{version}-py3-none-any.whl"
    with zipfile.ZipFile(bench.folder / name, "w") as made:
        made.writestr("speller.py", f"WORD = {word!r}")
        facts = f"Metadata-Version: 2.1\nName: speller\nVersion: {version}\n"
        made.writestr(f"speller-{version}.dist-info/METADATA", facts)
        tags = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        made.writestr(f"speller-{version}.dist-info/WHEEL", tags)
        made.writestr(f"speller-{version}.dist-info/RECORD", "")
    return f"./{name}\n"


@pytest.fixture
def locked(bench, tmp_path):
    """Installs a version of the library in the workspace. Main has 1.0, and a baseline."""
    setup = [sys.executable, "install.py", str(tmp_path / "installs")]

    def lock(version):
        bench.write("uv.lock", f"speller {version}\n")
        bench.write("pyproject.toml", f"dependencies = ['speller=={version}']\n")
        subprocess.run(setup, check=True)
        (tmp_path / "installs").write_text("")

    for name, text in {"agent.py": AGENT, "install.py": INSTALLER, ".gitignore": ".venv"}.items():
        bench.write(name, text)
    bench.setup(numbered(5), TARGET | {"python": ".venv", "setup": [setup]}, concurrency=1)
    lock("1.0")
    bench.gate("record")
    bench.commit()
    return lock


def test_a_breaking_bump_is_compared_with_the_old_packages(bench, locked, tmp_path):
    locked("2.0")
    ran = bench.gate("check", *ON_MAIN)
    assert (ran.code, ran.category("general")["base_pass_rate"]) == (1, 1)
    assert "edits its packages, in `pyproject.toml`, `uv.lock`" in ran.report
    [place] = (tmp_path / "installs").read_text().splitlines()
    assert place != str(bench.folder)
    assert "'no'" in next(bench.folder.glob(".venv/lib/*/*/speller.py")).read_text()


def test_explain_names_the_lockfile_and_undoes_it_with_its_manifest(bench, locked):
    locked("2.0")
    bench.write("agent.py", AGENT + "# A remark.\n")
    assert places(bench.gate("explain", *ON_MAIN)) == [[("uv.lock", None)]]
    patch = (bench.folder / ".gate/last/fix.patch").read_text()
    assert ("+speller 1.0" in patch, "speller==1.0" in patch, "remark" in patch) == (
        True,
        True,
        False,
    )


def test_explain_says_when_the_change_cannot_be_set_up(bench, locked):
    locked("2.0")
    bench.write("uv.lock", "speller 3.0\n")
    said = " ".join(bench.gate("explain", *ON_MAIN).out.split())
    assert "cannot be run in a copy of the project: its `setup`" in said


def test_a_harmless_change_sets_nothing_up(bench, locked, tmp_path):
    bench.write("agent.py", AGENT + "# A remark.\n")
    assert bench.gate("check", *ON_MAIN).verdict == "pass"
    assert (tmp_path / "installs").read_text() == ""


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo no such lock; exit 7", "exited with code 7: no such lock"),
        ("sleep 60", "did not end"),
    ],
)
def test_a_setup_that_fails_is_named_and_excuses_nothing(bench, monkeypatch, script, words):
    monkeypatch.setattr("gate.project.checkouts.installation.MAX_SETUP_S", 0.5)
    bench.write("bot.sh", "echo ok")
    target = {"type": "command", "command": "sh bot.sh", "setup": [["sh", "-c", script]]}
    bench.setup(numbered(5), target)
    bench.gate("record")
    bench.commit()
    bench.write("bot.sh", "echo no")
    ran = bench.gate("check", *ON_MAIN)
    assert (ran.code, "its `setup`" in ran.report, words in ran.report) == (1, True, True)
    assert "gate explain" not in ran.report


def test_the_base_builds_the_file_that_git_ignores(bench):
    for name, text in {".gitignore": "index", "facts": "ok", "index": "ok"}.items():
        bench.write(name, text)
    bench.write("bot.sh", "cat index")
    bench.setup(numbered(5), {"type": "command", "command": "sh bot.sh", "setup": "cp facts index"})
    bench.gate("record")
    bench.commit()
    for name in ("facts", "index"):
        bench.write(name, "gutted")
    ran = bench.gate("check", *ON_MAIN)
    assert (ran.code, ran.category("general")["base_pass_rate"]) == (1, 1)


def test_no_package_of_the_change_is_linked_into_those_that_the_base_installs(bench):
    bench.write(".gitignore", "node_modules")
    bench.write("bot.sh", "test -e node_modules/ai/node_modules && echo no || echo ok")
    target = {"type": "command", "command": "sh bot.sh", "setup": "mkdir -p node_modules/ai"}
    bench.setup(numbered(5), target)
    bench.gate("record")
    bench.commit()
    bench.write("node_modules/ai/node_modules/zod/index.js", "")
    assert bench.gate("check", "--base", "main").category("general")["base_pass_rate"] == 1


@pytest.mark.parametrize(
    "setup", ["pip install -r requirements.txt", "python3 -m pip install .", "npm ci && npm test"]
)
def test_a_setup_that_could_not_work_apart_is_refused(bench, setup):
    bench.write("agent.py", AGENT)
    bench.setup(numbered(1), TARGET | {"setup": setup})
    assert "`setup`" in bench.refusal("validate")


def test_adding_a_setup_is_no_change_of_the_target(bench):
    bench.write("agent.py", "def run(question):\n    return 'ok'\n")
    bench.setup(numbered(1), TARGET)
    before = bench.gate("run").result["stamp"]["fingerprint"]
    bench.setup(None, TARGET | {"setup": "true"})
    assert bench.gate("run").result["stamp"]["fingerprint"] == before


def test_a_check_imports_the_packages_of_the_targets_interpreter(bench, locked):
    bench.write(
        "grade.py", "import speller\n\ndef spelt(turn):\n    return turn.text == speller.WORD"
    )
    bench.write("cases.jsonl", '{"input": "q", "checks": ["grade.py:spelt"]}')
    assert bench.start("run").wait() == 0
    assert bench.read().result["pass_rate"] == 1


def test_in_the_action_each_side_has_its_own_requirements(hosted, bench):
    old, new = wheel(bench, "1.0", "ok"), wheel(bench, "2.0", "no")
    bench.write("agent.py", AGENT)
    bench.write("requirements.txt", old)
    bench.setup(numbered(5), TARGET, concurrency=1)
    assert hosted.run(hosted.push_to_main(requirements="requirements.txt")).result["recorded"]
    hosted.start_branch()
    bench.write("requirements.txt", new)
    ran = hosted.run(hosted.pull_request(1, requirements="requirements.txt", explain="true"))
    assert (ran.code, ran.category("general")["base_pass_rate"]) == (1, 1)
    assert "The cause is one edit, of the 1 made: `requirements.txt:1`" in ran.report


@pytest.mark.system
@pytest.mark.parametrize("line", [".", "-e ."])
def test_a_project_that_installs_itself_has_its_own_sources_on_the_base(hosted, bench, line):
    bench.write("pyproject.toml", "[project]\nname = 'speller'\nversion = '1'\n")
    bench.write("src/speller/__init__.py", "WORD = 'ok'\n")
    bench.write(".gitignore", "build\n*.egg-info\n")
    bench.write("agent.py", AGENT)
    bench.write("requirements.txt", line)
    bench.setup(numbered(5), TARGET, concurrency=1)
    first = hosted.run(hosted.push_to_main(requirements="requirements.txt"))
    assert first.result["pass_rate"] == 1
    hosted.start_branch()
    bench.write("src/speller/__init__.py", "WORD = 'no'\n")
    ran = hosted.run(hosted.pull_request(1, requirements="requirements.txt"))
    assert (ran.code, ran.category("general")["base_pass_rate"]) == (1, 1)
