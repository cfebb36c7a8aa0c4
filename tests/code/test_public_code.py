"""HumanEval and MBPP, with recorded completions whose scores are known."""

import gzip
import json
import sys

import pytest

from gate.code.analysis.inventions import Lookup, references
from gate.code.analysis.syntax import tree_of
from harness.workbench import public_data, public_rows

HUMAN_EVAL, MBPP = "benchmarks/HumanEval.jsonl.gz", "benchmarks/sanitized-mbpp.json.gz"


def mbpp_rows():
    with gzip.open(public_data(MBPP)) as file:
        return json.load(file)


def passes(bench, suite, replies):
    target = {"type": "replay", "path": str(replies)}
    bench.setup(None, target, suite=str(suite))
    ran = bench.gate("run")
    assert ran.code == 0, ran.err
    return {case["id"] for case in ran.result["cases"] if case["passes"]}


@pytest.mark.usefixtures("sandbox")
def test_human_eval_references_pass_and_its_stubs_fail(bench):
    bench.setup(None, suite=str(public_data(HUMAN_EVAL)))
    assert "164 references pass, and 164 faulty replies fail" in bench.gate("validate").out


@pytest.mark.usefixtures("sandbox")
def test_mbpp_references_pass_and_stubs_fail(bench):
    stubs = []
    for row in mbpp_rows():
        names = [node.name for node in tree_of(row["code"]).body if hasattr(node, "name")]
        stubs.append(
            {"id": row["task_id"], "output": "".join(f"def {n}(*_): pass\n" for n in names)}
        )
    # A run first proves every reference.
    assert (len(stubs), passes(bench, public_data(MBPP), bench.write("stubs.jsonl", stubs))) == (
        427,
        set(),
    )


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize(
    ("name", "score", "mislabelled"),
    [("humaneval_gpt4", 140, {"HumanEval/133"}), ("humaneval_gpt4_reflexion", 150, set())],
)
def test_gpt4_on_human_eval(bench, name, score, mislabelled):
    file = f"completions/{name}.jsonl.gz"
    passed = passes(bench, public_data(HUMAN_EVAL), public_data(file))
    labelled = {row["task_id"] for row in public_rows(file) if row["is_solved"]}
    assert (len(passed), passed ^ labelled) == (score, mislabelled)


@pytest.mark.usefixtures("sandbox")
def test_gpt4_on_mbpp(bench):
    rows = public_rows("completions/mbpp_gpt4_run1.jsonl.gz")
    typed = [row | {"prompt": "from typing import *\n" + row["prompt"]} for row in rows]
    file = bench.write("mbpp.jsonl", typed)
    assert len(passes(bench, file, file)) == 324


def invented(source):
    lookup = Lookup({}, ["numpy"], sys.path)
    return [
        n for n, exists in references(tree_of(source), "", lookup.exists).items() if exists is False
    ]


def test_no_reference_is_said_to_invent_an_api_and_every_planted_one_is():
    sources = [row["prompt"] + row["canonical_solution"] for row in public_rows(HUMAN_EVAL)]
    sources += [row["code"] for row in mbpp_rows()]
    assert [found for source in sources if (found := invented(source))] == []
    planted = "\nimport json\ndef planted(text): return json.parse(text)"
    assert {tuple(invented(source + planted)) for source in sources} == {("json.parse",)}
