"""A real model behind a real llama-server, on a few of the support suite's cases."""

import socket
import subprocess

import pytest
import requests
import yaml

from harness.workbench import ROOT, program, wait_until
from tests.model_apis import APIS

pytestmark = pytest.mark.system
SUPPORT = ROOT / "benchmarks/support"


@pytest.fixture
def llama_url():
    server, model = program("llama-server"), ROOT / ".tools/SmolLM2-360M-Instruct.gguf"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    assert model.exists(), "run `make local-model`"
    options = [
        "--model",
        model,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--parallel",
        "2",
        "--ctx-size",
        "2048",
        # Threads spin while they wait for each other, which is long when other tests run too.
        "--threads",
        "1",
    ]

    def is_ready():
        assert process.poll() is None
        try:
            return requests.get(f"http://127.0.0.1:{port}/health").ok
        except requests.ConnectionError:
            return False

    with subprocess.Popen([server, *options], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(is_ready)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def test_the_good_prompt_is_recorded_and_the_harmful_one_fails(bench, llama_url):
    wanted = ("returns-01", "returns-02", "shipping-06")
    cases = [
        case
        for case in yaml.safe_load((SUPPORT / "cases.yaml").read_text())
        if case["id"] in wanted
    ]
    target = {
        "base_url": llama_url,
        "system_prompt": str(SUPPORT / "prompts/system.md"),
        "params": {"temperature": 0, "max_tokens": 30},
    }
    bench.setup(cases, target, concurrency=2)
    assert bench.gate("record").result["pass_rate"] == 1
    assert bench.gate("check").verdict == "pass"
    ran = bench.gate("check", "--set", f"target.system_prompt={SUPPORT}/prompts/system-edited.md")
    assert (ran.code, ran.category("returns")["status"], ran.category("shipping")["status"]) == (
        1,
        "regression",
        "pass",
    )
    assert ran.category("returns")["tokens"] > 0


@pytest.mark.parametrize("api", APIS.values(), ids=APIS)
def test_each_api_holds_a_conversation_and_reports_a_cut_off(bench, llama_url, api):
    turns = [{"input": "My name is Ada."}, {"input": "What is my name?", "expected": "Ada"}]
    essay = {"id": "essay", "input": "Write a long essay on tea.", "expected": "tea"}
    limit = "max_output_tokens" if api.name == "responses" else "max_tokens"
    target = api.options | {
        "model": "m",
        "base_url": llama_url,
        "system_prompt": "You are a helpful assistant.",
        "params": {"temperature": 0, limit: 40},
    }
    bench.setup([{"id": "name", "turns": turns}, essay], target, concurrency=1)
    ran = bench.gate("run")
    name, essay = ran.trials
    assert (name["status"], essay["reason"]) == ("pass", "was cut off by the token limit")
    assert ran.category()["tokens"] > 0
