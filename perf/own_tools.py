"""Gates one flaky suite in real test tools, against a scripted model, with no network but loopback.

Usage: python -m perf.own_tools [--pytest PATH] [--deepeval PATH] [--promptfoo PATH] [--node PATH]
                                [--jest PATH] [--vitest PATH]

For each tool it records a baseline, and then checks no change, a harmful edit and an outage.
jest needs jest-junit in its node_modules.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tabulate import tabulate

from harness.model_server import ModelServer, error
from harness.workbench import git
from perf.measuring import promptfoo_env, restart_without_network

PROMPT = "Be brief.\nReturns are open for 45 days.\n"
HARMED = "Be brief.\nReturns are easy.\n"
BROKEN = ['say "when" [1]', "it's 退货 (a|b)?", "$(true) *; x"]
FLAKY = ["flaky one", "flaky two"]
QUESTIONS = [*BROKEN, *FLAKY, *(f"steady {number}" for number in range(5))]
MESSAGE = "the reply lacks the 45 days"

_PYTHON = f"""
import json, os, pathlib, urllib.request
import pytest

def answer(question):
    system = {{"role": "system", "content": pathlib.Path("prompt.txt").read_text()}}
    body = {{"messages": [system, {{"role": "user", "content": question}}]}}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    with urllib.request.urlopen(url, json.dumps(body).encode()) as response:
        return json.load(response)["choices"][0]["message"]["content"]

@pytest.mark.parametrize("question", {QUESTIONS!r})
def test_returns(question):
"""
_PYTEST = f'{_PYTHON}    assert "45" in answer(question), "{MESSAGE}"\n'
_DEEPEVAL = f"""{_PYTHON}
    from deepeval import assert_test
    from deepeval.metrics import GEval
    from deepeval.test_case import LLMTestCase, SingleTurnParams

    reply = "45 days" if "45" in answer(question) else "no figure"
    metric = GEval(
        name="Facts",
        evaluation_steps=["Look for the return window."],
        evaluation_params=[SingleTurnParams.ACTUAL_OUTPUT],
        model="gpt-4.1",
    )
    assert_test(LLMTestCase(input=question, actual_output=reply), [metric])
"""
_SCRIPT = f"""
for (const question of {json.dumps(QUESTIONS)}) {{
  test(question, async () => {{
    const system = {{role: "system", content: fs.readFileSync("prompt.txt", "utf8")}};
    const body = JSON.stringify({{messages: [system, {{role: "user", content: question}}]}});
    const url = process.env.OPENAI_BASE_URL + "/chat/completions";
    const response = await fetch(url, {{method: "POST", body}});
    if (!response.ok) throw new Error(`${{response.status}} from the model`);
    const reply = (await response.json()).choices[0].message.content;
    if (!reply.includes("45")) throw new Error("{MESSAGE}");
  }});
}}
"""
_PROMPTFOO = {
    "prompts": ["file://prompt.js"],
    "providers": [{"id": "openai:chat:m", "config": {"maxRetries": 0}}],
    "defaultTest": {
        "assert": [
            {
                "type": "javascript",
                "metric": "facts",
                "value": f"({{pass: /45/.test(output), score: +/45/.test(output), "
                f"reason: '{MESSAGE}'}})",
            }
        ]
    },
    "tests": [{"description": each, "vars": {"question": each}} for each in QUESTIONS],
}
_PROMPT_JS = """module.exports = ({vars}) => [
  {role: "system", content: require("fs").readFileSync("prompt.txt", "utf8")},
  {role: "user", content: vars.question},
];"""


def project_for(tool: str, program: str) -> tuple[dict[str, str], list[str], list[str]]:
    """Its files, its command and its rerun."""
    xml = "--junitxml={report}"
    if tool == "pytest":
        return {"evals/test_shop.py": _PYTEST}, [program, "evals", xml], [program, xml, "{ids}"]
    if tool == "deepeval":
        rerun = [str(Path(program).with_name("pytest")), xml, "{ids}"]
        return {"evals/test_shop.py": _DEEPEVAL}, [program, "test", "run", "evals", xml], rerun
    if tool == "promptfoo":
        files = {"promptfooconfig.json": json.dumps(_PROMPTFOO), "prompt.js": _PROMPT_JS}
        command = [program, "eval", "-o", "{report}"]
        return files, command, [*command, "--filter-pattern", "{pattern}"]
    if tool == "jest":
        files = {"shop.test.js": f'const fs = require("fs");{_SCRIPT}', "package.json": "{}"}
        command = ["env", "JEST_JUNIT_OUTPUT_FILE={report}", program, "--reporters=jest-junit"]
        return files, command, [*command, "-t", "{pattern}"]
    module = "node:test" if tool == "node" else tool
    files = {"shop.test.mjs": f'import fs from "fs"; import {{test}} from "{module}";{_SCRIPT}'}
    if tool == "vitest":
        command = [program, "run", "--reporter=junit", "--outputFile={report}"]
        return files, command, [*command, "-t", "{pattern}"]
    command = [program, "--test", "--test-reporter=junit", "--test-reporter-destination={report}"]
    return files, command, [*command, "--test-name-pattern={pattern}"]


class Model:
    """A flaky question fails every third time that it is asked."""

    def __init__(self) -> None:
        self._asked: Counter[str] = Counter()

    def __call__(self, seen) -> str:
        if not seen.system:  # DeepEval's judge
            good = "no figure" not in json.dumps(seen.body)
            return json.dumps({"score": 10 * good, "reason": "fine" if good else MESSAGE})
        self._asked[question := seen.question] += 1
        slips = question in FLAKY and self._asked[question] % 3 == 0
        return "Soon." if slips or (question in BROKEN and "45" not in seen.system) else "45 days."


def try_tool(tool: str, program: Path, folder: Path, server: ModelServer) -> list[str]:
    files, command, rerun = project_for(tool, str(program))
    config = json.dumps({"tests": {"command": command, "rerun": rerun}})
    others = {"gate.yml": config, "prompt.txt": PROMPT, ".gitignore": "node_modules\n.deepeval\n"}
    project = folder / "project"
    for name, text in (files | others).items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    if tool in ("jest", "vitest"):
        (project / "node_modules").symlink_to(program.parent.parent)
    quiet = {"DEEPEVAL_TELEMETRY_OPT_OUT": "1", "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0"}
    env = promptfoo_env(server.url, folder / "home") | quiet | {"HOME": str(folder)}

    def gate(*words: str) -> str:
        command = [sys.executable, "-m", "gate", *words]
        done = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)
        assert done.returncode != 2, done.stderr
        result = json.loads((project / ".gate/last/result.json").read_text())
        report = (project / ".gate/last/report.md").read_text()
        print(f"--- {tool}: gate {' '.join(words)}\n{report}", file=sys.stderr)
        facts = [result["verdict"], f"{result['calls']} test runs"]
        facts += ["its own message"] * (result["verdict"] == "regression" and MESSAGE in report)
        facts += ["RERUN FELL BACK"] * ("whole command was run instead" in report)
        return ", ".join(facts)

    server.answer = Model()
    row = [tool, gate("record")]
    git(project, "init", "--initial-branch=main")
    git(project, "add", "--all")
    git(project, "-c", "user.name=perf", "-c", "user.email=perf@example.com", "commit", "-m", "a")
    row.append(gate("check", "--base", "main"))
    (project / "prompt.txt").write_text(HARMED)
    row.append(gate("check", "--base", "main"))
    server.answer = lambda seen: error(503)
    return [*row, gate("check", "--base", "main")]


def main() -> None:
    parser = argparse.ArgumentParser()
    for tool in ("pytest", "deepeval", "promptfoo", "node", "jest", "vitest"):
        parser.add_argument(f"--{tool}")
    programs = {tool: path for tool, path in vars(parser.parse_args()).items() if path}
    restart_without_network()
    rows = []
    for tool, path in programs.items():
        with TemporaryDirectory() as folder, ModelServer() as server:
            rows.append(try_tool(tool, Path(path).absolute(), Path(folder), server))
    print(tabulate(rows, ["Tool", "Record", "Unchanged", "Harmful edit", "Outage"], "github"))


if __name__ == "__main__":
    main()
