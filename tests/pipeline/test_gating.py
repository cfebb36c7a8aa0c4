"""The verdict as users meet it: record, change something, check."""

import itertools
import json
from collections import defaultdict

import pytest

from harness.model_server import error
from harness.workbench import failing, numbered


@pytest.fixture
def recorded(bench):
    bench.setup(numbered(10, "math") + numbered(20, "chat"))
    assert bench.gate("record").verdict == "no_baseline"
    return bench


def test_a_first_check_is_not_green_and_can_be_made_a_regression(bench):
    bench.setup(numbered(3))
    ran = bench.gate("check")
    assert (ran.code, ran.verdict, bench.records()) == (3, "no_baseline", [])
    assert "Nothing was gated" in ran.report
    bench.setup(fail_on=["no_baseline"])
    assert [bench.gate(command).code for command in ("check", "record", "check")] == [1, 0, 0]


def test_an_unchanged_target_costs_one_call_a_case(recorded):
    ran = recorded.gate("check")
    assert (ran.code, ran.verdict, ran.result["calls"]) == (0, "pass", 30)
    assert "] math-0 pass" in ran.err


def test_one_broken_case_of_ten_is_confirmed_and_fails(recorded, server):
    server.answer = failing("math-3")
    ran = recorded.gate("check")
    assert (ran.code, ran.result["schema"], ran.verdict, ran.result["calls"]) == (
        1,
        1,
        "regression",
        39,
    )
    wanted = {
        "total": 10,
        "pass_rate": 0.9,
        "baseline_pass_rate": 1,
        "errors": 0,
        "status": "regression",
    }
    assert wanted.items() <= ran.category("math").items()
    assert {"category": "math", "trials": 10, "passes": 0, "errors": 0}.items() <= ran.case(
        "math-3"
    ).items()
    assert "1 case that passed 5 of 5 times now fails 10 of 10" in ran.report
    assert ran.out.endswith("Regression: `math` dropped 10 points, from 100% to 90%\n")
    assert ran.result["reproduce"] == "gate check --category math"
    assert recorded.gate("check", "--category", "math").code == 1
    assert recorded.gate("check", "--case", "chat-1").code == 0
    assert recorded.gate("run").code == 0


@pytest.mark.parametrize("confirm", ["true", "false"])
def test_a_drop_of_exactly_the_threshold_passes(recorded, server, confirm):
    server.answer = failing("chat-3")
    ran = recorded.gate("check", "--set", f"confirm={confirm}")
    assert (ran.verdict, ran.case("chat-3")["change"]) == ("pass", "broken")


def test_one_unlucky_reply_fails_the_plain_rule_but_not_ours(recorded, server):
    for confirm, verdict in (("false", "regression"), ("true", "pass")):
        server.script("wrong", "ok")
        ran = recorded.gate("check", "--category", "math", "--set", f"confirm={confirm}")
        assert ran.verdict == verdict
        assert ran.result["calls"] <= (30 if confirm == "true" else 10)


def test_a_drop_that_lasts_but_is_not_proven_is_suspect(recorded, server):
    outcomes = itertools.cycle(["wrong", "wrong", "ok"])
    server.answer = lambda seen: next(outcomes) if seen.question == "math-0" else "ok"
    ran = recorded.gate("check")
    assert (ran.code, ran.verdict) == (0, "suspect")
    assert "too often to call it proven" in ran.report
    outcomes = itertools.cycle(["wrong", "wrong", "ok"])
    assert recorded.gate("record", "--set", "fail_on=[suspect]").code == 1
    assert len(recorded.records()) == 1


def test_a_regression_is_recorded_only_with_a_reason(recorded, server):
    server.answer = failing("math-3")
    assert (recorded.gate("record").code, len(recorded.records())) == (1, 1)
    ran = recorded.gate("record", "--accept", "cheaper model")
    assert (ran.code, ran.verdict) == (0, "pass")
    assert {record.get("accepted") for record in recorded.records()} == {None, "cheaper model"}
    assert recorded.gate("check").category("math")["baseline_pass_rate"] == 0.9


def test_runs_of_one_target_add_up_and_a_new_target_starts_anew(recorded):
    assert recorded.gate("record").result["calls"] == 30
    assert recorded.gate("check").case("math-0")["baseline_trials"] == 6
    assert recorded.gate("record", "--set", "target.model=other").result["calls"] == 150
    assert recorded.gate("check").case("math-0")["baseline_trials"] == 5


def test_an_improvement_becomes_the_bar_even_with_the_same_config(bench, server):
    bench.setup(numbered(10))
    server.answer = failing(*(f"general-{n}" for n in range(5)))
    bench.gate("record")
    server.answer = failing()
    assert bench.gate("record").case("general-0")["change"] == "fixed"
    server.answer = failing("general-0")
    assert bench.gate("check").code == 1


def test_small_drops_cannot_add_up(bench, server):
    bench.setup(numbered(25))
    bench.gate("record")
    server.answer = failing("general-0")
    assert bench.gate("record", "--set", "target.model=v2").verdict == "pass"
    server.answer = failing("general-0", "general-1")
    ran = bench.gate("check", "--set", "target.model=v3")
    assert (ran.code, "slipped 8 points in small steps" in ran.report) == (1, True)
    bench.gate("record", "--set", "target.model=v3", "--accept", "known")
    server.answer = failing("general-0", "general-1", "general-2")
    assert bench.gate("check", "--set", "target.model=v4").verdict == "pass"


def test_suite_edits_are_shown_and_never_taken_for_a_drop(recorded, server):
    math, chat = numbered(15, "math"), numbered(20, "chat")
    chat[0]["expected"] = "something else"
    server.answer = failing(*(f"math-{n}" for n in range(10, 15)))
    recorded.write("cases.jsonl", math + chat[:-1])
    ran = recorded.gate("check")
    assert (ran.verdict, ran.category("math")["compared"], ran.category("math")["total"]) == (
        "pass",
        10,
        15,
    )
    assert "1 case removed from the suite: `chat-19`" in ran.report
    assert "1 case edited and failing, so not compared: `chat-0`" in ran.report
    assert "5 cases new" in ran.report


@pytest.mark.parametrize(
    "disguise", [{"id": "fresh"}, {"category": "other"}, {"id": "fresh", "category": "other"}]
)
def test_renaming_or_moving_a_broken_case_does_not_hide_it(recorded, server, disguise):
    first, *math = numbered(10, "math")
    recorded.write("cases.jsonl", [first | disguise, *math, *numbered(20, "chat")])
    server.answer = failing("math-0")
    assert recorded.gate("check").code == 1


def test_a_vanished_category_fails_until_accepted(recorded):
    recorded.setup(numbered(20, "chat"), categories={"math": {"floor": 0.5}})
    ran = recorded.gate("check")
    assert (ran.code, ran.category("math")["status"]) == (1, "regression")
    assert recorded.gate("record", "--accept", "math moved out").code == 0
    assert recorded.gate("check").code == 0


def test_categories_have_their_own_threshold_and_floor(recorded, server):
    server.answer = failing("math-0", "chat-0")
    recorded.setup(categories={"math": {"threshold": 0.1}, "chat": {"threshold": 0}})
    ran = recorded.gate("check")
    assert [ran.category(name)["status"] for name in ("math", "chat")] == ["pass", "regression"]
    recorded.setup(threshold=0.5, floor=0.95)
    ran = recorded.gate("check")
    assert [ran.category(name)["status"] for name in ("math", "chat")] == ["regression", "pass"]
    assert "under its floor of 95%" in ran.report


def test_critical_cases_must_pass_be_measured_and_stay(recorded, server):
    recorded.setup(critical=["chat-1"])
    server.answer = failing("chat-1")
    assert "failed critical `chat-1`" in recorded.gate("check").report
    server.answer = lambda seen: error(503) if seen.question == "chat-1" else "ok"
    assert recorded.gate("check").code == 3
    recorded.write("cases.jsonl", numbered(10, "math") + numbered(20, "chat")[2:])
    ran = recorded.gate("check")
    assert (ran.code, "has lost critical `chat-1`" in ran.report) == (1, True)


def test_quarantined_cases_run_and_show_but_do_not_gate(recorded, server):
    recorded.setup(quarantine=["math-[01]"])
    server.answer = failing("math-0", "math-1")
    ran = recorded.gate("check")
    assert (ran.verdict, ran.case("math-0")["trials"]) == ("pass", 1)
    assert "2 cases quarantined" in ran.report


@pytest.mark.parametrize(
    ("limit", "verdict"),
    [
        ("max_mean_tokens=15", "pass"),
        ("categories.math.max_mean_tokens=14", "regression"),
        ("max_mean_cost_usd=0.02", "regression"),
        ("max_p95_latency_s=0.00001", "regression"),
        ("max_p95_latency_s=100", "pass"),
    ],
)
def test_limits_on_latency_tokens_and_cost(recorded, limit, verdict):
    price = "target.price={input: 1000, output: 4000}"
    assert recorded.gate("check", "--set", limit, "--set", price).verdict == verdict


def test_an_outage_is_neither_a_pass_nor_a_regression_nor_a_baseline(recorded, server):
    server.answer = lambda seen: (
        error(503) if seen.question in ("math-0", "math-1", "math-2") else "ok"
    )
    for command in (["check"], ["run"], ["record"], ["record", "--accept", "no"]):
        ran = recorded.gate(*command)
        assert (ran.code, ran.verdict, ran.category("math")["pass_rate"]) == (3, "inconclusive", 1)
    assert recorded.gate("check").category("math")["errors"] == 3
    assert len(recorded.records()) == 1


def test_a_few_errors_are_allowed_and_shown(recorded, server):
    server.answer = lambda seen: error(503) if seen.question == "chat-0" else "ok"
    ran = recorded.gate("check")
    assert (ran.verdict, "Errors left `chat-0` unmeasured" in ran.report) == ("pass", True)


def test_errors_are_retried_at_the_end(recorded, server):
    asked = defaultdict(itertools.count)
    server.answer = lambda seen: (
        "ok" if next(asked[seen.question]) or seen.question[0] == "c" else error(503)
    )
    ran = recorded.gate("check", "--set", "target.retries=0")
    assert (ran.verdict, ran.category("math")["errors"]) == ("pass", 0)


AGENT = """
import os

def run(text):
    if text.startswith(tuple(os.environ["CRASH_ON"].split())):
        raise {}("boom")
    return "ok"
"""


@pytest.mark.parametrize(
    ("crash_on", "exception", "verdict"),
    [
        ("math-3", "KeyError", "regression"),
        ("math", "KeyError", "regression"),
        ("math chat", "KeyError", "inconclusive"),
        ("math-3", "ConnectionError", "inconclusive"),
    ],
)
def test_a_crash_on_a_case_that_used_to_work_is_a_failure(
    bench, monkeypatch, crash_on, exception, verdict
):
    bench.write("agent.py", AGENT.format(exception))
    bench.setup(
        numbered(10, "math") + numbered(3, "chat"),
        {"type": "python", "entry": "agent.py:run"},
        concurrency=2,
    )
    monkeypatch.setenv("CRASH_ON", "nothing")
    bench.gate("record")
    monkeypatch.setenv("CRASH_ON", crash_on)
    ran = bench.gate("check")
    assert ran.verdict == verdict
    assert f"{exception}: boom (agent.py:6)" in ran.report.replace("'", "")


def test_crashes_that_began_midway_for_every_case_are_an_outage(recorded, server):
    server.script(*["ok"] * 10, error(400, "upstream is gone"))
    assert recorded.gate("check", "--set", "concurrency=1").verdict == "inconclusive"


def test_the_cache_keeps_each_trial_apart_and_says_so(bench, server):
    bench.setup([{"input": "q", "expected": "A", "match": "exact"}], concurrency=1)
    server.script("A", "B", "A", "never")
    cold, warm = (bench.gate("run", "--trials", 3, "--cache") for _ in range(2))
    assert cold.category()["pass_rate"] == warm.category()["pass_rate"] == 2 / 3
    assert (len(server.seen), warm.result["calls"]) == (3, 0)
    assert ("cached" in cold.report, "3 of the trials were cached" in warm.report) == (False, True)
    bench.gate("run", "--cache", "--set", "target.params.seed=1")
    bench.gate("run")
    assert len(server.seen) == 5


def test_cached_replies_are_no_evidence_of_a_regression(recorded, server):
    server.answer = failing("math-0", "math-1", "math-2")
    recorded.gate("run", "--trials", 10, "--cache")
    server.answer = failing()
    ran = recorded.gate("check", "--cache")
    assert (ran.verdict, ran.category("math")["pass_rate"], ran.result["cached_trials"]) == (
        "pass",
        1,
        20,
    )


def test_stability_is_reported(bench, server):
    bench.setup(numbered(2), concurrency=1)
    server.script("ok", "ok", "ok", "no")
    stability = bench.gate("run", "--trials", 2).result["stability"]
    assert stability == {
        "pass_at_k": [0.75, 1],
        "pass_all_k": [0.75, 0.5],
        "steadiness": 0.5,
        "usable_rate": 0.375,
    }


def test_an_old_single_file_history_is_read_and_appended_to(bench, server):
    old = {
        "version": "ci-run",
        "timestamp": 1.5,
        "results": {"general": {"pass_rate": 0.4}},
        "by": "script",
    }
    file = bench.write(
        "benchmark_history.json", [old | {"results": {"general": {"pass_rate": 1}}}, old]
    )
    bench.setup(numbered(20), history="benchmark_history.json")
    server.answer = failing(*(f"general-{n}" for n in range(14)))
    ran = bench.gate("check")
    assert (ran.code, "reruns and the threshold alone decided" in ran.report) == (1, True)
    server.answer = failing(*(f"general-{n}" for n in range(13)))  # 8/20 to 7/20 trips a float
    assert [bench.gate("record").verdict for _ in range(2)] == ["pass", "pass"]
    entries = json.loads(file.read_text())
    assert (len(entries), entries[1]) == (4, old)
    assert (type(entries[-1]["version"]), type(entries[-1]["timestamp"])) == (str, float)
    assert {"total": 20, "passed": 7, "pass_rate": 0.35, "errors": 0}.items() <= entries[-1][
        "results"
    ]["general"].items()
    assert entries[-1]["results"]["general"]["avg_latency"] > 0
    file.write_text(json.dumps(entries[-1:]))  # as a script that keeps only recent runs would
    assert bench.gate("check").category()["compared"] == 20
