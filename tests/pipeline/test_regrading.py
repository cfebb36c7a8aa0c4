"""A better grader is no drop, and hides none."""

import json

import pytest

from harness.model_server import completion
from harness.workbench import numbered

CASES = [case | {"match": "number", "expected": "4"} for case in numbered(10)]
# The first release read its last number as 4.
DISPUTED = "3/4"


def as_graded_by(bench, grading):
    for file in bench.folder.glob("history/*.json"):
        stored = {k: v for k, v in json.loads(file.read_text()).items() if k != "grading"}
        file.write_text(json.dumps(stored | ({"grading": grading} if grading > 1 else {})))


def answer(seen):
    if seen.question in seen.system.split():
        return "5"
    return DISPUTED if seen.question in ("general-0", "general-1") else "4"


@pytest.fixture
def upgraded(bench, server):
    bench.setup(CASES, {"system_prompt": "system.md"})
    bench.write("system.md", "Be brief.")
    server.script("4")
    bench.gate("record")
    as_graded_by(bench, 1)
    bench.commit()
    server.answer = answer
    return bench


@pytest.mark.parametrize("flags", [[], ["--base", "main"]])
def test_an_unchanged_project_stays_green_and_its_next_record_starts_afresh(upgraded, flags):
    ran = upgraded.gate("check", *flags)
    assert (ran.verdict, ran.result["calls"]) == ("pass", 10)
    assert "(2 of 10 cases not compared)" in ran.report
    assert "may grade `general-0`, `general-1` unlike the baseline's" in ran.report
    assert upgraded.gate("record").result["calls"] == 50
    ran = upgraded.gate("check")
    assert (ran.verdict, ran.category()["baseline_pass_rate"]) == ("pass", 0.8)
    assert "may grade" not in ran.report


def test_a_change_is_compared_with_the_base_as_it_is_graded_today(upgraded):
    upgraded.write("system.md", "Be kind.")
    assert upgraded.gate("check", "--base", "main").verdict == "pass"
    upgraded.write("system.md", "general-5 general-6")
    ran = upgraded.gate("check", "--base", "main")
    assert (ran.code, ran.category()["change"]) == (1, -0.2)


def test_only_the_cases_that_a_new_grader_reads_otherwise_are_spared(bench, server):
    banned = [c | {"match": "not-contains", "expected": "coupon"} for c in numbered(2, "ban")]
    bench.setup([*numbered(2), *banned], {"tools": [{"name": "look", "result": "found"}]})
    bench.gate("record")
    as_graded_by(bench, 2)
    call = {"id": "c", "type": "function", "function": {"name": "look", "arguments": "{}"}}

    def beside_a_call(reply):
        first = completion("Have a coupon.", "tool_calls", tool_calls=[call])
        return lambda seen: reply if seen.body["messages"][-1]["role"] == "tool" else first

    server.answer = beside_a_call("ok")
    assert bench.gate("check").verdict == "pass"
    server.answer = beside_a_call("wrong")
    assert bench.gate("check").code == 1
