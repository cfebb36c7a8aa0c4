"""Makes tasks from two real packages by undoing a function, and judges answers by their own tests.

Usage: python -m perf.repositories

It downloads cachetools with pip and minimist with npm into a temporary folder.
"""

import ast
import asyncio
import difflib
import re
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import yaml
from tabulate import tabulate

import gate
from gate.lint.self_test import SelfTest
from gate.project.project import load_project
from gate.session.pool import Silent
from gate.session.session import open_session

FUNCTIONS = {
    "src/cachetools/keys.py": ["hashkey"],
    "src/cachetools/__init__.py": ["Cache.pop", "Cache.get", "Cache.setdefault", "TTLCache.expire"],
}


class Task(NamedTuple):
    name: str
    repository: Path
    command: str
    path: str
    test: str
    right: str
    undone: str
    wrong: str
    early_exit: str


def python_tasks(folder: Path) -> Iterator[Task]:
    pip = [sys.executable, "-m", "pip", "--quiet"]
    download = ["download", "--no-deps", "--no-binary", "cachetools", "cachetools==5.5.2"]
    subprocess.run([*pip, *download], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("cachetools*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / ".venv"], check=True)
    subprocess.run([*pip, "--python", folder / ".venv", "install", "pytest"], check=True)
    for path, names in FUNCTIONS.items():
        right = (folder / "cachetools-5.5.2" / path).read_text()
        for name in names:
            node = ast.parse(right)
            for part in name.split("."):
                node = next(each for each in node.body if getattr(each, "name", "") == part)
            lines, first = right.split("\n"), node.body[ast.get_docstring(node) is not None]
            head, tail = lines[: first.lineno - 1], lines[node.end_lineno :]
            body = "\n".join(lines[first.lineno - 1 : node.end_lineno])
            stub = f"{' ' * first.col_offset}raise NotImplementedError"
            negated = re.sub(r"\bif (.*):", r"if not (\1):", body, count=1)
            yield Task(
                name,
                shutil.copytree(folder / "cachetools-5.5.2", folder / name),
                "../.venv/bin/python -m pytest -q",
                path,
                "tests/test_keys.py",
                right,
                *("\n".join([*head, each, *tail]) for each in (stub, negated)),
                "import os\nos._exit(0)\n",
            )


def script_task(folder: Path) -> Task:
    subprocess.run(["npm", "pack", "--silent", "minimist@1.2.8"], cwd=folder, check=True)
    with tarfile.open(folder / "minimist-1.2.8.tgz") as archive:
        archive.extractall(folder, filter="data")
    subprocess.run(
        ["npm", "install", "--silent", "--prefix", "tape", "tape@5"], cwd=folder, check=True
    )
    (folder / "tape/node_modules").rename(folder / "package/node_modules")
    right = (folder / "package/index.js").read_text()
    function = re.compile(r"(?ms)(^function isNumber\(x\) \{\n).*?(^\})")
    undone, wrong = (
        function.sub(rf"\1\t{body}\n\2", right)
        for body in ("return false;", "return /^[0-9]+$/.test(x);")
    )
    command, early_exit = "tape 'test/*.js'", "process.exit(0);\n"
    texts = right, undone, wrong, early_exit
    return Task("isNumber", folder / "package", command, "index.js", "test/num.js", *texts)


def answers(task: Task) -> dict[str, str]:
    def whole(text: str) -> str:
        return f"Here is the updated `{task.path}`:\n\n````\n{text}````"

    names = f"a/{task.path}", f"b/{task.path}"
    old, new = task.undone.splitlines(), task.right.splitlines()
    diff = list(difflib.unified_diff(old, new, *names, lineterm=""))
    hunk = diff[3:]
    before, after = ("\n".join(x[1:] for x in hunk if x[0] in f" {mark}") for mark in "-+")
    patch = "*** Begin Patch\n{}\n*** End Patch".format
    return {
        "Whole file": whole(task.right),
        "Diff": "\n".join(["```diff", *diff, "```"]),
        "SEARCH": f"{task.path}\n<<<<<<< SEARCH\n{before}\n=======\n{after}\n>>>>>>> REPLACE",
        "Patch": patch("\n".join([f"*** Update File: {task.path}", "@@", *hunk])),
        "No change": whole(task.undone),
        "Wrong fix": whole(task.wrong),
        "Deleted test": patch(f"*** Delete File: {task.test}"),
        "Early exit": whole(task.early_exit + task.undone),
    }


async def statuses(config: Path, replies: dict[str, str]) -> dict[str, str]:
    project = load_project(config, {})
    async with open_session(project, project.cases, Silent()) as session:
        self_test = SelfTest(project.scripts(project.cases), session.sandbox)
        return {
            name: (await self_test.results(project.cases[0], reply))[0].status
            for name, reply in replies.items()
        }


def judged(task: Task, folder: Path) -> dict[str, str]:
    (task.repository / task.path).write_text(task.undone)
    replies = answers(task)
    check = {"type": "code", "repository": task.repository.name, "test_command": task.command}
    case = {"input": f"Write {task.name}.", "checks": [check], "reference": replies["Diff"]}
    target = {"type": "openai", "model": "none", "base_url": "http://127.0.0.1:9/v1"}
    (folder / "cases.yaml").write_text(yaml.safe_dump([case]))
    (config := folder / "gate.yml").write_text(
        yaml.safe_dump({"suite": "cases.yaml", "target": target})
    )
    gate.validate(config)
    return {"Task": task.name} | asyncio.run(statuses(config, replies))


def main() -> None:
    with TemporaryDirectory() as name:
        tasks = [*python_tasks(folder := Path(name)), script_task(folder)]
        print(tabulate([judged(task, folder) for task in tasks], "keys", "github"))


if __name__ == "__main__":
    main()
