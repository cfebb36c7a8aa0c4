"""For `gate init`: finds the evals that a folder has, and makes a config and workflows for them."""

import json
import re
import shlex
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gate.project.checkouts.sources import source_files
from gate.project.toolchains import toolchains_in

_PROMPTFOO = re.compile(r"promptfooconfig\.(ya?ml|json|[cm]?[jt]s)")
_PYTEST = re.compile(r"test_\w*\.py|\w*_test\.py")
_EVALS = re.compile(r"(^|[/_])eval(s|uations?)?[/_.]")
_DEEPEVAL = re.compile(rb"^\s*(from|import) deepeval\b", re.M)
_MAX_READ_FILES = 2000
_MAX_PATHS = 10
_CONFIG = """\
tests:
  command: {command}
  rerun: {rerun}
{setup}\
  # watch: [prompts]    # your prompts, so that the history can tell one wording from another
# The drop in the pass rate of a file's or a category's tests that is still allowed: 5 points.
threshold: 0.05
# fail_on: [broken]     # also block any one test that always passed and now always fails
"""


@dataclass(frozen=True)
class Evals:
    tool: str
    command: list[str]
    rerun: list[str]
    # Shell lines that put the tool on a runner's PATH, from the config's folder.
    install: list[str]
    # The value of `setup`, where a lockfile shows how the project is installed.
    setup: str = ""

    @property
    def config(self) -> str:
        setup = f"  setup: {self.setup}\n" if self.setup else ""
        return _CONFIG.format(command=_line(self.command), rerun=_line(self.rerun), setup=setup)


def find_evals(folder: Path) -> Evals | None:
    files = [Path(name) for name in source_files(folder, ())]
    if configs := [file for file in files if _PROMPTFOO.fullmatch(file.name)]:
        return _promptfoo(folder, min(configs, key=lambda file: len(file.parts)))
    tests = [file for file in files if _PYTEST.fullmatch(file.name)]
    graded = [f for f in islice(tests, _MAX_READ_FILES) if _DEEPEVAL.search(_bytes(folder / f))]
    evals = sorted({*graded, *(file for file in tests if _EVALS.search(file.as_posix()))})
    return _pytest(folder, _paths(evals, tests), bool(graded)) if evals else None


def _paths(evals: list[Path], tests: list[Path]) -> list[str]:
    """Returns the widest folders that hold no other tests, so that a new file of evals is run
    too."""
    mixed = {Path(), *(folder for file in set(tests) - set(evals) for folder in file.parents)}
    paths = {next((f for f in reversed(file.parents) if f not in mixed), file) for file in evals}
    if len(paths) > _MAX_PATHS:
        paths = {path.parent for path in paths}
    return sorted(f"./{path}" if str(path).startswith("-") else str(path) for path in paths)


def _pytest(folder: Path, paths: list[str], uses_deepeval: bool) -> Evals:
    needs = [w for file in sorted(folder.glob("requirements*.txt")) for w in ("-r", file.name)]
    is_package = b"[project]" in _bytes(folder / "pyproject.toml") or (folder / "setup.py").exists()
    needs = needs or (["-e", "."] if is_package else [])
    install = [
        "python3 -m venv .venv",
        shlex.join(
            [".venv/bin/pip", "install", *needs, "pytest", *(["deepeval"] if uses_deepeval else [])]
        ),
        'echo "$PWD/.venv/bin" >> "$GITHUB_PATH"',
    ]
    report = "--junitxml={report}"
    tool = "DeepEval" if uses_deepeval else "pytest"
    command, rerun = ["pytest", *paths, report], ["pytest", report, "{ids}"]
    for each in toolchains_in(folder):
        if each.sign in ("uv.lock", "poetry.lock"):
            run = [each.setup[0].split()[0], "run"]
            return Evals(tool, [*run, *command], [*run, *rerun], each.install, each.setup_value)
    return Evals(tool, command, rerun, install)


def _promptfoo(folder: Path, config: Path) -> Evals:
    package = _bytes(folder / "package.json")
    is_listed = b'"promptfoo"' in package
    install = (
        ["npm ci" if (folder / "package-lock.json").exists() else "npm install"] if package else []
    )
    install += ["npm install --global promptfoo"] if not is_listed else []
    words = [
        *(["npx"] if is_listed else []),
        "promptfoo",
        "eval",
        "-c",
        str(config),
        "-o",
        "{report}",
    ]
    rerun = [*words, "--filter-pattern", "{pattern}"]
    for each in toolchains_in(folder):
        if is_listed and not each.is_python:
            return Evals("promptfoo", words, rerun, each.install, each.setup_value)
    return Evals("promptfoo", words, rerun, install)


def _line(words: list[str]) -> str:
    """Returns a command for the config. As YAML: a line as one would type it, if no word needs
    quoting."""
    is_plain = all(re.fullmatch(r"[\w./={}-]+", word) for word in words)
    return " ".join(words) if is_plain else json.dumps(words, ensure_ascii=False)


def _bytes(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""
