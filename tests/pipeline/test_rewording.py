"""Rewording as users meet it: probes, what is remembered, and what the reports say."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.project.prompts import respellings
from harness.model_server import error
from harness.workbench import numbered

PROMPT = "You help customers. Be brief.\n\nNever guess."


def borderline(seen):
    """Two cases pass only under the prompt as first spelt. It also fails any that it names."""
    fragile = seen.question in ("a-0", "b-0") and seen.system != PROMPT
    return "wrong" if fragile or seen.question in seen.system.split() else "ok"


def add_gate(bench, server):
    server.answer = borderline
    bench.write("system.md", PROMPT)
    bench.setup(numbered(10, "a") + numbered(10, "b"), {"system_prompt": "system.md"})


@pytest.fixture
def reworded(bench, server):
    add_gate(bench, server)
    bench.gate("record")
    bench.commit()
    bench.write("system.md", PROMPT.replace("customers", "our customers"))
    server.seen.clear()
    return bench


def probe_calls(server):
    return [seen for seen in server.seen if seen.system in respellings(PROMPT)]


def test_probes_excuse_a_rewording_and_the_reports_say_how(reworded, server):
    ran = reworded.gate("check", "--base", "main")
    assert (ran.code, ran.verdict, ran.result["calls"]) == (0, "suspect", len(server.seen))
    assert "Suspect: `a` dropped 10 points, from 100% to 90%, and 1 more category" in ran.out
    assert (
        "`a` dropped 10 points, from 100% to 90%. Any rewording may do that much: 4 respellings of "
        "the prompt flipped 2 cases each, and 1 of the 1 that broke here had flipped before."
    ) in ran.report
    assert "Newly failing: `a-0`, `b-0`." in ran.report
    assert "`a-0`: passed 5 of 5, now 0 of 10 (rewordings have flipped it" in ran.report
    reworded.gate("report")
    assert "0 of 10, fragile" in (reworded.folder / ".gate/last/report.html").read_text()


@pytest.mark.parametrize("rule", ["allow_churn=false", "fail_on=[broken]", "threshold=0"])
def test_a_strict_rule_blocks_it_and_pays_for_no_probe(reworded, server, rule):
    assert (reworded.gate("check", "--base", "main", "--set", rule).code, probe_calls(server)) == (
        1,
        [],
    )


def test_harm_beside_the_churn_still_blocks(reworded):
    reworded.write("system.md", PROMPT + " a-1 a-2 a-3")
    ran = reworded.gate("check", "--base", "main")
    assert (ran.code, ran.category("a")["status"]) == (1, "regression")


def test_probes_are_paid_for_once_on_a_machine(reworded, server):
    reworded.gate("check", "--base", "main")
    assert probe_calls(server)
    server.seen.clear()
    reworded.write("system.md", PROMPT.replace("brief", "short"))
    assert (reworded.gate("check", "--base", "main").code, probe_calls(server)) == (0, [])


def test_a_probe_that_meets_errors_or_the_budget_excuses_nothing(reworded, server):
    assert reworded.gate("check", "--base", "main", "--set", "budget.calls=50").code == 1
    assert 0 < len(probe_calls(server)) <= 10
    server.answer = lambda seen: (
        error(503) if seen.system in respellings(PROMPT) else borderline(seen)
    )
    assert reworded.gate("check", "--base", "main").code == 1


def test_the_history_remembers_probes_and_the_next_change_is_not_blamed(hosted, bench, server):
    add_gate(bench, server)
    hosted.run(hosted.push_to_main())
    hosted.start_branch()
    bench.write("system.md", PROMPT + " Thanks.")
    assert hosted.run(hosted.pull_request(1)).verdict == "suspect"
    assert hosted.run(hosted.pull_request(1, fail_on="broken")).code == 1
    assert hosted.run(hosted.push_to_main()).result["recorded"]
    assert hosted.records()[-1]["probes"] == [["a-0", "b-0"]] * 4
    hosted.start_branch()
    ran = hosted.run(hosted.pull_request(2))
    assert (ran.verdict, ran.result["calls"], ran.case("a-0")["fragile"]) == ("pass", 20, True)


PIECES = [
    "One.",
    "Is it?",
    " ",
    "\n",
    "\n\n",
    "1. Item",
    "$7.",
    "你好。",
    "{{ a.b }}",
    "```\nx. Y\n\n```",
    "{% if 'A. B' %}",
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=10).map("".join))
def test_a_respelling_changes_only_white_space_and_rules(text):
    spellings = respellings(text)
    assert len({text, *spellings}) == len(spellings) + 1 > 4
    for each in spellings:
        assert "".join(each.replace("---", "").split()) == "".join(text.split())
        assert all(each.count(piece) == text.count(piece) for piece in ("1. Item", *PIECES[-3:]))
