"""A user's project folder, and the command line run in it."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from gate import checks
from gate.main import main as gate_main
from gate.project.suite.reader import SuiteReader

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("GATE_TEST_DATA", ROOT.parent / "shared" / "data"))
MODEL = {"type": "openai", "model": "m"}


def public_data(name):
    if not (DATA / name).exists():
        pytest.skip(f"the public data set {name} is absent; GATE_TEST_DATA names its folder")
    return DATA / name


def public_rows(name):
    with gzip.open(public_data(name)) as lines:
        return [json.loads(line) for line in lines]


def program(name):
    """A program that only the system tests need. Under .ci/run none may be missing."""
    found = shutil.which(
        name, path=f"{Path(sys.executable).parent}:{ROOT}/.tools/bin:{os.environ['PATH']}"
    )
    if not found:
        (pytest.fail if os.environ.get("GATE_SYSTEM_TESTS") else pytest.skip)(
            f"{name} is not installed"
        )
    return found


def git(folder, *arguments, given=None, env=None):
    command = ["git", "-c", "safe.directory=*", "-C", str(folder), *arguments]
    done = subprocess.run(command, input=given, env=env and os.environ | env, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode(errors="surrogateescape").rstrip("\n")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def numbered(count, category="general"):
    """Cases that pass on the reply "ok", and whose input is their id."""
    ids = [f"{category}-{n}" for n in range(count)]
    return [{"id": i, "category": category, "input": i, "expected": "ok"} for i in ids]


def code_case(case=None, **options):
    return {"id": "task", "input": "Write it.", "checks": [{"type": "code", **options}]} | (
        case or {}
    )


def parts_of(trial):
    return trial["rounds"][-1]["checks"][0]["parts"]


def failing(*ids):
    return lambda seen: "wrong" if seen.question in ids else "ok"


@dataclass
class Ran:
    code: int
    out: str
    err: str
    result: dict | None
    report: str
    trials: list

    @property
    def verdict(self):
        return self.result["verdict"]

    def category(self, name="general"):
        return self.result["categories"][name]

    def case(self, case_id):
        return next(case for case in self.result["cases"] if case["id"] == case_id)


class Workbench:
    def __init__(self, folder, capture):
        self.folder, self._capture = folder, capture

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list) and name.endswith(".jsonl"):
            content = "".join(json.dumps(row) + "\n" for row in content)
        elif not isinstance(content, str | bytes):
            content = (
                json.dumps(content, indent=1) if name.endswith(".json") else yaml.safe_dump(content)
            )
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def setup(self, cases=None, target=None, **config):
        """`target` adds to the usual model target, unless it has a type of its own."""
        if cases is not None:
            self.write("cases.jsonl", cases)
        target = target if "type" in (target or {}) else MODEL | (target or {})
        self.write("gate.yml", {"suite": "cases.jsonl", "target": target, **config})

    def bookshop(self):
        """A prompt and eight cases, where `gate init` finds them."""
        shutil.copytree(ROOT / "tests/fixtures/bookshop", self.folder, dirs_exist_ok=True)

    def gate(self, *arguments, out=".gate/last"):
        self._capture.readouterr()
        previous = signal.getsignal(signal.SIGTERM)
        try:
            code = gate_main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        finally:
            signal.signal(signal.SIGTERM, previous)
        printed = self._capture.readouterr()
        assert "Traceback" not in printed.err, printed.err
        return self.read(code, printed.out, printed.err, out)

    def read(self, code=None, printed="", errors="", out=".gate/last"):
        def text(name):
            path = Path.cwd() / out / name
            return path.read_text() if path.exists() else ""

        trials = [
            json.loads(line) for line in text("trials.jsonl").split("\n")[:-1] if line.endswith("}")
        ]
        return Ran(
            code,
            printed,
            errors,
            json.loads(text("result.json") or "null"),
            text("report.md"),
            trials,
        )

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "gate", *arguments]
        return subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
        )

    def refusal(self, *arguments):
        """The message of a command that must end as bad input."""
        ran = self.gate(*(arguments or ["run"]))
        assert ran.code == 2, ran.out + ran.err
        return ran.err

    def answer(self, case, *replies, **config):
        """The trials of one case, to which these are the replies."""
        self.write("replies.jsonl", [{"id": case["id"], "output": text} for text in replies])
        self.setup([case], {"type": "replay", "path": "replies.jsonl"}, **config)
        ran = self.gate("run", "--trials", len(replies))
        assert ran.code != 2, ran.err
        return [trial for _, trial in sorted({t["number"]: t for t in ran.trials}.items())]

    def records(self):
        return [json.loads(file.read_text()) for file in sorted(self.folder.glob("history/*.json"))]

    def commit(self, message="change"):
        if not (self.folder / ".git").exists():
            git(self.folder, "init", "--initial-branch=main")
        git(self.folder, "add", "--all")
        git(self.folder, "commit", "--allow-empty", "-m", message)
        return git(self.folder, "rev-parse", "HEAD")


def load_suite(file):
    return SuiteReader(file.parent, checks.CATALOGUE, None).read([file])
