"""A better grader is neither a drop nor a gain. tests/system/test_upgrade.py has the same project
recorded by the real release."""

import json

import pytest

from tests.pipeline.upgrade_scene import (
    CASES,
    DISPUTED,
    NEW_RATES,
    OLD_RATES,
    POLICIES,
    UNDISPUTED,
    answering,
    assert_unmoved,
    rates,
)


def as_first_release(bench):
    for file in bench.folder.glob("history/*.json"):
        stored = json.loads(file.read_text())
        del stored["grading"]
        file.write_text(json.dumps(stored))


@pytest.fixture
def upgraded(bench, server):
    def upgrade(**policy):
        bench.setup(CASES, {"system_prompt": "system.md"}, **policy)
        bench.write("system.md", "Be brief.\n\nBe kind.\n")
        server.answer = answering(UNDISPUTED)
        assert rates(bench.gate("record")) == OLD_RATES
        as_first_release(bench)
        server.answer = answering(DISPUTED)
        return bench

    return upgrade


def test_the_old_grades_hold_until_a_record_and_cost_no_call(upgraded, server):
    bench = upgraded()
    assert_unmoved(ran := bench.gate("check"))
    assert (ran.result["calls"], "This release grades" in ran.report) == (len(CASES), True)
    assert rates(bench.gate("run")) == NEW_RATES
    assert_unmoved(bench.gate("check", "--resume"))
    assert_unmoved(bench.gate("record"))
    ran = bench.gate("check")
    assert (ran.verdict, rates(ran), "This release" in ran.report) == ("pass", NEW_RATES, False)
    server.answer = answering(DISPUTED | {"boxed": "500"})
    assert bench.gate("check").code == 1


@pytest.mark.parametrize("policy", ["critical", "floor"])
def test_a_rule_that_the_new_grades_would_break_keeps_the_old_ones(upgraded, server, policy):
    bench = upgraded(**POLICIES[policy])
    assert_unmoved(ran := bench.gate("record"))
    assert "with the grades of the baseline's release" in ran.report
    assert_unmoved(bench.gate("check"))
    server.answer = answering(UNDISPUTED)
    assert bench.gate("record").code == 0
    server.answer = answering(DISPUTED)
    assert bench.gate("check").code == 1


def test_harm_that_comes_with_the_upgrade_is_caught_and_explained(upgraded, server):
    bench = upgraded()
    bench.commit()
    bench.write("system.md", "Be very brief.\n\nBe rude.\n")
    harmed = answering(DISPUTED | dict.fromkeys(["fraction", "thought", "format"], "5"))
    server.answer = lambda seen: (harmed if "rude" in seen.system else answering(DISPUTED))(seen)
    ran = bench.gate("explain", "--base", "main")
    assert (ran.verdict, ran.category("stricter")["base_pass_rate"]) == ("regression", 1)
    patch = (bench.folder / ".gate/last/fix.patch").read_text()
    assert ("-Be rude." in patch, "-Be very brief." in patch) == (True, False)


def test_shards_are_graded_as_the_check_that_merges_them(upgraded, server):
    bench = upgraded()
    for n in (1, 2):
        bench.gate("run", "--shard", f"{n}/2", "--out", f"s{n}")
    server.seen.clear()
    assert_unmoved(bench.gate("merge", "s1", "s2"))
    assert {seen.question for seen in server.seen} == DISPUTED.keys()


def test_a_right_reply_counts_for_a_case_that_always_passed_or_is_new(bench, server):
    case = {"id": "old", "input": "q", "match": "number", "expected": "12500"}
    bench.setup([case], critical=["old", "new"])
    server.script("12500")
    bench.gate("record")
    as_first_release(bench)
    bench.write("cases.jsonl", [case, case | {"id": "new", "input": "r"}])
    server.script(r"\boxed{12{,}500}")
    assert bench.gate("check").result["pass_rate"] == 1


def test_later_turns_are_sent_what_the_first_release_sent(bench, server):
    thought = "<thought>Hm.</thought>ok"
    bench.setup([{"id": "talk", "turns": [{"input": "a"}, {"input": "b", "expected": "ok"}]}])
    server.script("ok")
    bench.gate("record")
    as_first_release(bench)
    server.answer = lambda seen: (
        "no" if seen.body["messages"][1:2] == [{"role": "assistant", "content": "ok"}] else thought
    )
    assert bench.gate("check").verdict == "pass"
    assert bench.gate("run").result["pass_rate"] == 0
