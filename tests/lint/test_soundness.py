"""`validate` and `record` catch a suite that cannot do its job."""

import re

import pytest
import yaml

from harness.workbench import MODEL, ROOT, failing, numbered

PARAGRAPH = " ".join(["Items can be sent back within the period that the receipt states"] * 4)
SOUND = {"id": "sound", "input": "How long?", "expected": "45 days"}
WEAK = {
    "letter": ({"expected": "A"}, "A wrong option would pass 2 cases", "match: choice"),
    "number": (
        {"expected": "12", "match": "contains"},
        "A wrong answer would pass 2 cases",
        "use `answer`",
    ),
    "word": ({"expected": "no", "match": "contains"}, "Yes, as far as I know", "use `answer`"),
    "empty": ({"match": "not-refusal"}, "An empty reply would pass 2 cases", "type: length"),
    "echo": ({"expected": "return"}, "only repeats the question", "match: exact"),
    "paragraph": ({"expected": PARAGRAPH}, "Hardly any reply could pass 2", "match: semantic"),
    "contradiction": (
        {"expected": "a refund", "checks": [{"type": "not-contains", "expected": "refund"}]},
        "No reply could pass 2 cases",
        "Remove one",
    ),
    "variable": (
        {"expected": "45 days", "vars": {"policy": "Returns: 45 days"}},
        "`policy` reaches no prompt in 2 cases",
        "{{ policy }}",
    ),
}


def warnings(ran):
    return [" ".join(each.split()) for each in ran.out.split("Warning: ")[1:]]


def cases_like(fields):
    return [{"id": f"c{n}", "input": f"Can I return item {'xy'[n]}?", **fields} for n in range(2)]


@pytest.mark.parametrize("kind", WEAK)
def test_each_kind_is_one_warning_with_a_count_an_example_and_a_remedy(bench, server, kind):
    fields, *said = WEAK[kind]
    bench.setup([*cases_like(fields), SOUND])
    [warning] = warnings(bench.gate("validate"))
    assert [each for each in said if each not in warning] == []
    assert "`c0`" in warning or "cases.jsonl:1" in warning
    assert not server.seen
    assert said[0] in bench.gate("record").report
    assert said[0] not in bench.gate("check").report


@pytest.mark.parametrize("kind", ["number", "word"])
def test_the_default_match_needs_no_warning_of_a_fragment(bench, kind):
    bench.setup(cases_like(WEAK[kind][0] | {"match": "answer"}))
    assert warnings(bench.gate("validate")) == []


@pytest.mark.parametrize("kind", ["letter", "paragraph"])
def test_the_line_to_paste_ends_the_warning(bench, kind):
    bench.setup(cases_like(WEAK[kind][0]), judge=MODEL)
    [warning] = warnings(bench.gate("validate"))
    line = yaml.safe_load(re.search(r"`(defaults: .*?)`", warning)[1])
    bench.setup(judge=MODEL, **line)
    assert warnings(bench.gate("validate")) == []


def test_a_long_text_that_can_be_copied_or_did_pass_is_no_flaw(bench, server):
    bench.setup(cases_like({"expected": PARAGRAPH}), {"system_prompt": f"Say: {PARAGRAPH}"})
    assert warnings(bench.gate("validate")) == []
    bench.setup()
    server.script(PARAGRAPH)
    assert "Hardly" not in bench.gate("record").report
    assert warnings(bench.gate("validate")) == []


def test_a_baseline_of_nothing_is_told_of(bench, server):
    bench.setup([*numbered(2, "hard"), *numbered(2)], defaults={"match": "phrase"})
    server.answer = failing("hard-0", "hard-1")
    assert "The baseline of `hard` is 0%" in bench.gate("record").report
    [warning] = warnings(bench.gate("validate"))
    assert "2 cases never passed" in warning and "`defaults: {match: semantic}`" in warning


def test_an_input_that_the_prompt_leaves_out_is_told_of(bench):
    bench.setup([SOUND, SOUND | {"id": "other"}], {"prompt": "Say something."})
    [warning] = warnings(bench.gate("validate"))
    assert "The input of 2 cases reaches no prompt" in warning


@pytest.mark.parametrize("folder", [".", "examples/local-model", "examples/agent"])
def test_the_projects_own_suites_get_no_warning(bench, folder):
    ran = bench.gate("validate", "--config", ROOT / folder / "gate.yml")
    assert (ran.code, warnings(ran)) == (0, [])


def test_a_quick_loop_over_what_failed(bench, server):
    def ids(*flags):
        return [case["id"] for case in bench.gate("run", *flags).result["cases"]]

    bench.setup([*numbered(3, "refund"), *numbered(2, "hours")])
    assert "holds no result.json" in bench.refusal("run", "--failed")
    assert ids("--case", "refund-*") == ["refund-0", "refund-1", "refund-2"]
    assert "the suite has no `return-*`" in bench.refusal("run", "--case", "return-*")
    server.answer = failing("refund-1", "hours-0")
    ids()
    server.answer = failing("refund-1")
    assert ids("--failed") == ["refund-1", "hours-0"]
    server.answer = failing()
    assert ids("--failed") == ["refund-1"]
    ran = bench.gate("run", "--failed")
    assert (ran.code, "none failed" in ran.out) == (0, True)
