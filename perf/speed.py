"""The gate's own time and memory beside other tools', in one run, against a loopback server.

Usage: python -m perf.speed [--rivals PYTHON] [--promptfoo PATH] [--runs 5]

`--rivals` is a Python that has openai and pydantic-evals.
"""

import argparse
import json
import os
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from playwright.sync_api import sync_playwright
from tabulate import tabulate

from gate.project.project import load_project
from perf.measuring import Measured, measure, medians, promptfoo_env, restart_without_network
from perf.stub import stub, write_project
from perf.worlds import write_history

GATE = Path(sys.executable).with_name("gate")
_CLIENT = """
import asyncio, json, openai
cases = [json.loads(line) for line in open("cases.jsonl")]
client = openai.AsyncOpenAI(base_url=json.load(open("gate.yml"))["target"]["base_url"], api_key="x")
async def ask(text):
    messages = [{"role": "user", "content": text}]
    reply = await client.chat.completions.create(model="m", messages=messages)
    return reply.choices[0].message.content
"""
_BARE_CLIENT = """
import asyncio, json, aiohttp
cases = [json.loads(line) for line in open("cases.jsonl")]
url = json.load(open("gate.yml"))["target"]["base_url"] + "/chat/completions"
async def work(session, queue):
    for case in queue:
        body = {"model": "m", "messages": [{"role": "user", "content": case["input"]}]}
        async with session.post(url, json=body) as answer:
            assert case["expected"] in (await answer.json())["choices"][0]["message"]["content"]
async def main(queue):
    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(work(session, queue) for _ in range(64)))
asyncio.run(main(iter(cases)))
"""
PLAIN_LOOP = """
async def work(queue):
    for case in queue:
        assert case["expected"] in await ask(case["input"])
async def main(queue):
    await asyncio.gather(*(work(queue) for _ in range(64)))
asyncio.run(main(iter(cases)))
"""
PYDANTIC_EVALS = """
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains
own = [Case(name=case["id"], inputs=case["input"]) for case in cases]
dataset = Dataset(name="speed", cases=own, evaluators=[Contains("ok")])
report = dataset.evaluate_sync(ask, max_concurrency=64, progress=False)
assert len(report.cases) == len(cases) and report.averages().assertions == 1
"""


Jobs = dict[str, Callable[[], Measured]]


def gate(folder: Path, *arguments: str) -> Callable[[], Measured]:
    return partial(measure, [GATE, *arguments], cwd=folder)


def recorded(folder: Path, url: str, size: int) -> Path:
    write_project(folder, url, size)
    gate(folder, "record")()
    return folder


def side_by_side(folder: Path, url: str, arguments: argparse.Namespace) -> Jobs:
    def script(python: str, text: str) -> Callable[[], Measured]:
        return partial(measure, [python, "-c", text], cwd=folder)

    jobs = {
        "`gate check`": gate(folder, "check"),
        "a bare aiohttp client": script(sys.executable, _BARE_CLIENT),
        "a plain loop over the openai SDK": script(sys.executable, _CLIENT + PLAIN_LOOP),
    }
    if arguments.rivals:
        jobs["pydantic-evals"] = script(arguments.rivals, _CLIENT + PYDANTIC_EVALS)
    if arguments.promptfoo:
        cases = map(json.loads, (folder / "cases.jsonl").read_text().splitlines())
        tests = [{"vars": c, "assert": [{"type": "icontains", "value": "ok"}]} for c in cases]
        config = {"prompts": ["{{input}}"], "providers": ["openai:chat:m"], "tests": tests}
        (folder / "promptfooconfig.json").write_text(json.dumps(config))
        flags = ["-c", "promptfooconfig.json", "-j", "64", "--no-cache", "--no-table"]
        env = promptfoo_env(url, folder / "home")
        command = [arguments.promptfoo, "eval", *flags]
        jobs["promptfoo"] = partial(measure, command, cwd=folder, env=env)
    return jobs


def long_replies(root: Path, url: str) -> Jobs:
    """At the default concurrency."""
    return {
        f"{size} of them": gate(
            recorded(root / f"long-{size}", url, size), "check", "--set", "concurrency=8"
        )
        for size in (20, 200)
    }


def long_history(folder: Path, url: str) -> Jobs:
    """A new prompt every third run. A tenth of the cases are flaky and 3% always fail."""
    write_project(folder, url, 10_000)
    project, rng = load_project(folder / "gate.yml", {}), random.Random(0)
    rates = {case: rng.choices([1, 0.7, 0], [87, 10, 3])[0] for case in project.suite}
    runs = [(f"m/{number // 3}", rates) for number in range(300)]
    write_history(project, runs)
    write_history(load_project(folder / "gate.yml", {"history": "short"}), runs[-1:])
    size = sum(file.stat().st_size for file in project.history.rglob("*.json"))
    print(f"The history of 10,000 cases and 300 runs takes {size / 1e6:.1f} MB.")
    # Cached, so that the calls' own noise does not drown the difference.
    gate(folder, "check", "--cache")()
    return {
        "with 1 run of history": gate(folder, "check", "--cache", "--set", "history=short"),
        "with 300 runs": gate(folder, "check", "--cache"),
        "`gate report` of that": gate(folder, "report"),
    }


def page_opens_s(file: Path) -> float:
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.perf_counter()
        tab.goto(file.as_uri())
        tab.locator(".case").first.wait_for()
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rivals")
    parser.add_argument("--promptfoo")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.promptfoo:
        restart_without_network()
    # As in real use, so that replies are searched for it.
    os.environ["OPENAI_API_KEY"] = "sk-" + "0123456789" * 4
    with (
        tempfile.TemporaryDirectory() as scratch,
        stub() as url,
        stub(0.2) as slow_url,
        stub(padding=10**6) as wordy_url,
    ):
        root = Path(scratch)
        usual, slow = recorded(root / "usual", url, 10_000), recorded(root / "slow", slow_url, 1000)
        gate(slow, "check", "--cache")()
        jobs = {
            "Start": {
                "`gate --help`": gate(root, "--help"),
                "`import openai`": partial(measure, [sys.executable, "-c", "import openai"]),
            },
            "10,000 cases": side_by_side(usual, url, arguments),
            "1,000 at 200 ms (ideal 3.2 s)": side_by_side(slow, slow_url, arguments),
            "Replies of 1 MB": long_replies(root, wordy_url),
            "1,000 cached": {"`gate check --cache`": gate(slow, "check", "--cache")},
            "100,000 cases": {"`gate check`": gate(recorded(root / "big", url, 100_000), "check")},
            "10,000 cached": long_history(root / "long", url),
        }
        scenes = {scene: medians(arguments.runs, own) for scene, own in jobs.items()}
        if shutil.which("chromium"):
            print(f"Its page opens in {page_opens_s(root / 'long/.gate/last/report.html'):.2f} s.")
    rows = [
        [scene, name, each.wall_s, each.cpu_s, round(each.peak_mb)]
        for scene, measured in scenes.items()
        for name, each in measured.items()
    ]
    print(f"{os.cpu_count()} processors, medians of {arguments.runs} runs")
    print(
        tabulate(
            rows, ["Job", "Tool", "Seconds", "CPU seconds", "Peak MB"], "github", floatfmt=".2f"
        )
    )


if __name__ == "__main__":
    main()
