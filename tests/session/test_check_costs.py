"""A check that calls a model says what that cost."""

import pytest

FREE = {"price": {"input": 0, "output": 0}}
GRADERS = """
def fine(exchange):
    exchange.charge(1)
    return True

def broken(exchange):
    exchange.charge(1)
    raise OSError("down")

def refund(exchange):
    exchange.charge(-1)
    return True
"""


def set_up(bench, check, count=1, **config):
    bench.write("graders.py", GRADERS)
    cases = [{"input": f"q{n}", "checks": [check]} for n in range(count)]
    bench.setup(cases, FREE, concurrency=1, **config)


@pytest.mark.parametrize(
    ("check", "status", "cost_usd"),
    [
        ("not-graders.py:fine", "fail", 1),
        ({"type": "weighted", "checks": ["graders.py:fine"] * 2, "at_least": 1}, "pass", 2),
        ("graders.py:broken", "error", 2),  # an error is tried once more
        ("graders.py:refund", "error", 0),
    ],
)
def test_it_counts_however_the_check_ends(bench, check, status, cost_usd):
    set_up(bench, check)
    ran = bench.gate("run")
    assert (ran.trials[-1]["status"], ran.result["cost_usd"]) == (status, cost_usd)


def test_the_budget_holds_and_a_resumed_run_remembers(bench, server):
    set_up(bench, "graders.py:fine", 5, budget={"cost_usd": 2})
    ran = bench.gate("run")
    assert (ran.code, ran.result["cost_usd"], len(server.seen)) == (3, 2, 2)
    ran = bench.gate("run", "--resume", "--set", "budget.cost_usd=9")
    assert (ran.code, ran.result["cost_usd"]) == (0, 5)


def test_the_budget_holds_when_every_reply_is_cached(bench, server):
    set_up(bench, "graders.py:fine", 5)
    bench.gate("run", "--cache")
    ran = bench.gate("run", "--cache", "--set", "budget.cost_usd=2")
    assert (ran.code, ran.result["cost_usd"], len(server.seen)) == (3, 2, 5)
