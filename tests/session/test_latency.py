"""A trial's latency is the target's own. Each bound is far from the right and wrong values."""

import time

import pytest

from harness.model_server import error
from harness.workbench import MODEL, numbered

SLOW_CHECK = """
import time
def slow(exchange):
    time.sleep(1.5 * ("general-0" in exchange.messages[-1]["content"]))
    return True
"""
AGENT = """
import time
time.sleep(1)
def run(question):
    time.sleep(0.05 if question == "general-0" else 0.3)
    return "ok"
"""


def latencies(ran):
    return {trial["case"]: trial["rounds"][0]["reply"]["latency_s"] for trial in ran.trials}


@pytest.mark.parametrize("kind", ["openai", "http", "python"])
def test_a_slow_check_of_another_reply_is_no_part_of_it(bench, server, kind):
    server.answer = lambda seen: time.sleep(0.05 if "general-0" in str(seen.body) else 0.3) or "ok"
    bench.write("checks.py", SLOW_CHECK)
    bench.write("agent.py", AGENT)
    targets = {
        "openai": MODEL,
        "http": {"type": "http", "url": server.url},
        "python": {"type": "python", "entry": "agent.py:run"},
    }
    cases = [case | {"checks": ["checks.py:slow"]} for case in numbered(2)]
    bench.setup(cases, targets[kind])
    assert 0.28 < latencies(bench.gate("run"))["general-1"] < 1


def test_nor_are_the_wait_for_a_turn_and_a_retry(bench, server):
    server.script(error(429, headers={"Retry-After": 1}), "ok")
    bench.setup(numbered(2), concurrency=1)
    assert max(latencies(bench.gate("run")).values()) < 0.7


def test_nor_is_setting_up_the_client(bench, monkeypatch):
    monkeypatch.setattr("gate.targets.network.trusted_authorities", lambda: time.sleep(1) or True)
    bench.setup(numbered(1))
    assert latencies(bench.gate("run"))["general-0"] < 0.7
