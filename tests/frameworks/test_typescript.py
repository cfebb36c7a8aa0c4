"""The TypeScript example, on the real Vercel AI SDK."""

import shutil
import subprocess

import pytest

from harness.model_server import error, tool_call
from harness.workbench import ROOT, program

pytestmark = pytest.mark.system


def shop(seen):
    last = seen.body["messages"][-1]
    if "A-17" in str(last["content"]):
        return tool_call("find_order", order="A-17")
    return last["content"] if last["role"] == "tool" else seen.body["messages"][0]["content"]


def test_the_example_is_gated_and_its_outage_is_no_regression(bench, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    ignore = shutil.ignore_patterns("node_modules")
    shutil.copytree(ROOT / "examples/typescript", bench.folder, dirs_exist_ok=True, ignore=ignore)
    subprocess.run([program("npm"), "install", "--silent"], check=True)
    server.answer, few = shop, ("--set", "concurrency=1")
    assert bench.gate("record", *few).result["pass_rate"] == 1
    bench.commit()

    source = (bench.folder / "bot.ts").read_text()
    bench.write("bot.ts", source.replace("costs $4.", "is cheap."))
    assert bench.gate("check", "--base", "main", *few).code == 1

    bench.write("bot.ts", source)
    server.answer = lambda seen: error(429, "Rate limit reached", {"retry-after-ms": 1})
    ran = bench.gate("run", "--case", "order", "--set", "target.retries=0")
    assert [(trial["status"], trial.get("crashed", False)) for trial in ran.trials[-1:]] == [
        ("error", False)
    ]
