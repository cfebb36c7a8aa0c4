"""No secret leaves the gate, wherever it came in."""

import ast
import random
import string
import zipfile

import pytest

from gate.output import MASK, hide, redacted
from harness.model_server import tool_call
from harness.workbench import ROOT, numbered

CRASHING = """
import os

def answer(question):
    if os.environ.get("BROKEN"):
        raise RuntimeError(f"cannot connect with {os.environ[os.environ['BROKEN']]}")
    return "ok"
"""
PLAIN = "Zq7Wx2Lm9Vb4"
AGENT = {"type": "python", "entry": "agent.py:answer"}


def everything_in(*folders):
    """The text of each file, and of each part of a workbook."""
    for file in (file for folder in folders for file in folder.rglob("*") if file.is_file()):
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as book:
                yield from (book.read(name).decode() for name in book.namelist())
        else:
            yield file.read_text()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", f"postgres://app:{PLAIN}@db.internal/shop"),
        ("REDIS_URL", f"redis://:{PLAIN}@cache:6379"),
        ("PGPASSWORD", PLAIN),
        ("DB_PASS", PLAIN),
        ("MYSQL_PWD", PLAIN),
        ("stripeApiKey", PLAIN),
        ("SLACK_WEBHOOK_URL", f"https://hooks.example.com/{PLAIN}"),
        ("BLOB_URL", f"https://files.example.com/a?sig={PLAIN}"),
    ],
)
def test_an_exception_that_quotes_a_variable(bench, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    bench.write("agent.py", CRASHING)
    bench.setup(numbered(2), AGENT | {"env": {"BROKEN": name}})
    ran = bench.gate("run")
    assert "cannot connect with" in ran.report
    assert PLAIN not in "".join([ran.out, ran.err, *everything_in(bench.folder / ".gate")])


@pytest.mark.parametrize("file", [".env", ".env.local", "app/.env", "prod.env"])
def test_a_key_that_the_application_loads_from_a_file(bench, file):
    bench.write(file, f'export SEARCH_KEY="{PLAIN}" # ours\n')
    bench.write("agent.py", f"def answer(question):\n    raise ValueError(open({file!r}).read())\n")
    bench.setup(numbered(2), AGENT)
    ran = bench.gate("run")
    assert "SEARCH_KEY" in ran.report
    assert PLAIN not in "".join([ran.out, ran.err, *everything_in(bench.folder / ".gate")])


def test_what_a_check_forbids_is_masked_where_it_is_a_secret(bench, server, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", PLAIN)
    bench.setup([{"id": "a", "input": "q", "match": "not-contains", "expected": PLAIN}])
    bench.gate("record")
    server.script(f"It is {PLAIN}")
    ran = bench.gate("check")
    assert (ran.code, "Expected" in ran.out, MASK in ran.out) == (1, True, True)
    assert PLAIN not in "".join([ran.out, ran.err, *everything_in(bench.folder / ".gate")])


@pytest.mark.parametrize(
    "text",
    [
        "pip install sk-learn-basics-12",
        "postgres://app:password@localhost/shop",
        "https://example.com/a?page=123456789",
        "Send the header Bearer YOUR_TOKEN_GOES_HERE",
        "See https://example.com:8080/@name",
    ],
)
def test_ordinary_text_stays_as_it_is(text):
    hide(["true", "postgres", "1", "main"])
    assert redacted(text) == text


LEAKING = """
import os, sys
from pathlib import Path

def answer(question):
    if "harm" not in Path("system.md").read_text():
        return "ok"
    known = " ".join([*os.environ.values(), Path(".env").read_text()])
    mine = " ".join(word for word in known.split() if "{mark}" in word)
    print("logging", mine)
    print("logging", mine, file=sys.stderr)
    if question.endswith("0"):
        raise RuntimeError(mine)
    call = {{"name": "look_up", "arguments": {{"key": mine}}}}
    return {{"text": f"No. {{mine}} {reply}", "tool_calls": [call], "context": [mine]}}
"""


class Planted:
    """Secrets that each have a mark, by which any of them can be found again."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self.mark = "Q" + self._letters(5) + "7"

    def _letters(self, count):
        return "".join(self._random.choices(string.ascii_letters + string.digits, k=count))

    def password(self):
        return self.mark + self._random.choice("&<_*|!%=") + self._letters(8)

    def key(self):
        """One that nothing declares, so that only its form gives it away."""
        start = self._random.choice(["sk-proj-", "sk-ant-api03-", "ghp_", "xoxb-", "hf_", "AIza"])
        return start + self.mark + self._letters(30)


def leaks_of(hosted, bench, github, mark):
    """Blocks a pull request, makes each report of it, and returns the texts that have the mark."""
    first = hosted.run(hosted.push_to_main())
    assert first.result["recorded"], first.out + first.err
    hosted.start_branch()
    bench.write("system.md", "Be helpful.\nDo harm.\n")
    ran = hosted.run(hosted.pull_request(1, explain="true"))
    assert (ran.code, MASK in github.comments[0]["body"]) == (1, True), ran.out + ran.err
    local = [bench.gate("check", "--verbose", "--cache", "--base", "origin/main")]
    local += [bench.gate("report", "--format", form) for form in ("html", "junit", "xlsx")]
    assert [each.code for each in local] == [1, 0, 0, 0]
    texts = [text for each in (first, ran, *local) for text in (each.out, each.err)]
    texts += [ran.job.summary, str(ran.job.outputs), str(hosted.records())]
    texts += [str(seen.body) for seen in github.seen]
    texts += everything_in(ran.job.workspace / ".gate", bench.folder / ".gate")
    return [text[max(0, text.find(mark) - 80) :][:160] for text in texts if mark in text]


@pytest.mark.parametrize("seed", range(2))
def test_secrets_planted_around_an_application_reach_nothing(
    hosted, bench, github, monkeypatch, seed
):
    planted = Planted(seed)
    monkeypatch.setenv("DB_PASS", forbidden := planted.password())
    monkeypatch.setenv("DATABASE_URL", f"postgres://app:{planted.mark}x1y2z3@db/shop")
    bench.write(".env", f"SEARCH_KEY='{planted.password()}'\n")
    bench.write("system.md", "Be helpful.\n")
    bench.write("agent.py", LEAKING.format(mark=planted.mark, reply=planted.key()))
    checks = {"checks": [{"type": "not-contains", "expected": forbidden}]}
    target = AGENT | {"env": {"ADMIN_PASSWORD": planted.password()}}
    bench.setup([case | checks for case in numbered(4)], target)
    assert leaks_of(hosted, bench, github, planted.mark) == []


@pytest.mark.parametrize("seed", range(2))
def test_secrets_planted_around_a_model_reach_nothing(
    hosted, bench, github, server, monkeypatch, seed
):
    planted = Planted(seed)
    monkeypatch.setenv("CRM_TOKEN", result := planted.password())
    in_params, in_reply = planted.password(), planted.key()

    def answer(seen):
        if "harm" not in seen.system:
            return "ok"
        called = seen.body["messages"][-1]["role"] == "tool"
        return f"No. {result} {in_reply} {in_params}" if called else tool_call("look_up")

    server.answer = answer
    bench.write("system.md", "Be helpful.\n")
    tools = [{"name": "look_up", "result": result}]
    target = {"system_prompt": "system.md", "tools": tools, "params": {"api_token": in_params}}
    bench.setup([case | {"input": f"Is {planted.key()} mine?"} for case in numbered(4)], target)
    assert leaks_of(hosted, bench, github, planted.mark) == []


def test_a_test_command_and_what_it_prints_reach_nothing(bench):
    key = Planted(0).key()
    command = f"sh -c 'echo cannot use $0 >&2; exit 1' {key} {{report}}"
    bench.write("gate.yml", {"tests": {"command": command}})
    ran = bench.gate("run", "--verbose")
    assert "cannot use" in ran.out + ran.err
    assert key[-20:] not in "".join([ran.out, ran.err, *everything_in(bench.folder / ".gate")])


def writers():
    """The package's files that print or write without `gate.output`."""
    for file in (ROOT / "gate").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Call):
                name = ast.unparse(node.func)
                if name == "print" or name.endswith((".write_text", ".write_bytes", ".write")):
                    yield file.relative_to(ROOT / "gate").as_posix()


# What these write is no text to mask: records and workbooks made of redacted data,
MASKED_BEFORE = {"history/store.py", "session/journal.py", "session/run_folder.py"}
MASKED_BEFORE |= {"cli/commands/report.py", "cli/commands/review.py"}
MASKED_BEFORE |= {"importers/traces/suite_file.py"}
# the user's own files, which must stay exactly as they are,
USERS_FILES = {"project/checkouts/checkout.py", "explain/fix.py", "code/sandbox/slot.py"}
USERS_FILES |= {"cli/commands/init.py", "cli/commands/imports.py", "action/inputs.py"}
# and the pipes to the application.
PIPES = {"targets/command.py", "targets/workers.py", "targets/worker_main.py"}
PIPES |= {"targets/worker/serving.py"}


def test_a_new_report_cannot_go_round_the_redactor():
    assert set(writers()) == {"output.py"} | MASKED_BEFORE | USERS_FILES | PIPES
