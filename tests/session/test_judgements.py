"""When a judge is spared a reply that it has seen before."""

import itertools
import json
from collections import Counter

import pytest

from harness.workbench import numbered

JUDGE = {"type": "openai", "model": "judge"}


def judged(bench, server, passes, reply=lambda seen: "ok", check=None):
    """How often the judge is asked about each of two cases in five trials."""
    asked = Counter()

    def answer(seen):
        if seen.body["model"] != "judge":
            return reply(seen)
        case = "general-0" if "general-0" in seen.question else "general-1"
        asked[case] += 1
        return json.dumps({"reason": "so", "pass": passes(case, asked[case])})

    checks = [{"type": "judge", "expected": "is kind", **(check or {})}]
    cases = [{"id": c["id"], "input": c["input"], "checks": checks} for c in numbered(2)]
    bench.setup(cases, judge=JUDGE, concurrency=1)
    server.answer = answer
    ran = bench.gate("run", "--trials", 5)
    assert ran.result["judge_calls"] == asked.total()
    return list(asked.values()), [case["passes"] for case in ran.result["cases"]]


def test_a_reply_that_passed_twice_passes_again_and_a_failure_is_always_judged(bench, server):
    assert judged(bench, server, lambda case, _: case == "general-0") == ([2, 5], [5, 0])


def test_a_judge_that_has_wavered_on_any_case_is_always_asked(bench, server):
    assert judged(bench, server, lambda *asked: asked != ("general-1", 2)) == ([5, 5], [5, 4])


def test_a_new_reply_is_judged(bench, server):
    numbers = itertools.count()
    assert judged(bench, server, lambda *_: True, lambda _: f"ok {next(numbers)}")[0] == [5, 5]


def test_a_score_is_measured_every_time(bench, server):
    assert judged(bench, server, lambda *_: True, check={"metric": "kindness"})[0] == [5, 5]


@pytest.mark.parametrize(("edited_reply", "judge_calls"), [("ok.", 4), ("ok, fine", 8)])
def test_the_base_and_the_change_share_the_judgement_of_a_reply_that_they_share(
    bench, server, edited_reply, judge_calls
):
    def answer(seen):
        if seen.body["model"] == "judge":
            return "0.9"
        return edited_reply if "Edited" in seen.system else "ok."

    server.answer = answer
    bench.setup(numbered(4), {"system_prompt": "Help."}, judge=JUDGE)
    bench.gate("record")
    bench.commit()
    cases = [case | {"match": "semantic"} for case in numbered(4)]
    bench.setup(cases, {"system_prompt": "Edited."}, judge=JUDGE)
    result = bench.gate("check", "--base", "main").result
    assert (result["calls"], result["base_calls"], result["judge_calls"]) == (12, 4, judge_calls)
