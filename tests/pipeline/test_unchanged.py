"""`skip_unchanged` saves the calls of an unrelated change, and of no other."""

import pytest

from harness.workbench import git, numbered
from tests.action.shop import PROMPT, add_gate

CASES = numbered(10, "math") + numbered(2, "chat")
JUDGE = {"type": "openai", "model": "j"}


def start(bench, server):
    assert bench.gate("record").code == 0
    bench.commit()
    git(bench.folder, "checkout", "-b", "work")
    bench.write("README.md", "A typo, fixed.")
    server.seen.clear()


def is_skipped(bench, server, *flags):
    ran = bench.gate("check", "--base", "main", *flags)
    assert ran.code != 2, ran.err
    assert bool(ran.result["same_as"]) == (ran.result["calls"] == 0)
    assert not (ran.result["same_as"] and server.seen)
    return bool(ran.result["same_as"])


@pytest.fixture
def branch(bench, server):
    add_gate(bench, server, skip_unchanged=True, fail_on=["skipped"], judge=JUDGE)
    bench.write(".github/workflows/gate.yml", "model: m")
    start(bench, server)


def test_an_unrelated_change_passes_with_no_call_and_says_why(branch, bench, server):
    bench.write("gate.yml", "# A comment.\n" + (bench.folder / "gate.yml").read_text())
    ran = bench.gate("check", "--base", "main")
    assert (ran.code, ran.verdict, server.seen) == (0, "pass", [])
    assert "the target, the suite and the rules are as on `main`" in ran.report


def with_config(**edits):
    def edit(bench):
        config = {"skip_unchanged": True, "fail_on": ["skipped"], "judge": JUDGE} | edits
        bench.setup(None, PROMPT | config.pop("target", {}), **config)

    return edit


@pytest.mark.parametrize(
    "edit",
    [
        lambda bench: bench.write("system.md", "Be kind."),
        lambda bench: bench.write("cases.jsonl", CASES[1:]),
        lambda bench: bench.write("cases.jsonl", CASES + numbered(1, "new")),
        lambda bench: bench.write("cases.jsonl", [CASES[0] | {"category": "chat"}, *CASES[1:]]),
        lambda bench: bench.write("cases.jsonl", [CASES[0] | {"expected": "o"}, *CASES[1:]]),
        lambda bench: bench.write(".github/workflows/gate.yml", "model: other"),
        lambda bench: bench.write(".github/actions/serve/action.yml", "new"),
        lambda bench: next(bench.folder.glob("history/*.json")).unlink(),
        lambda bench: bench.gate("record", "--accept", "why not"),
        with_config(threshold=0.5),
        with_config(repairs=1),
        with_config(target={"timeout_s": 1}),
        with_config(target={"params": {"temperature": 2}}),
        with_config(judge=JUDGE | {"model": "other"}),
    ],
)
def test_any_edit_that_could_matter_is_checked(branch, bench, server, edit):
    with_config()(bench)
    assert is_skipped(bench, server)
    edit(bench)
    assert not is_skipped(bench, server)


def test_overrides_and_parts_of_the_suite_are_run(branch, bench, server):
    assert is_skipped(bench, server, "--set", "target.model=m", "--set", "threshold=0")
    for flags in (
        ["--set", "target.model=other"],
        ["--set", f"target.base_url={server.url}"],
        ["--set", "skip_unchanged=false"],
        ["--category", "chat"],
    ):
        assert not is_skipped(bench, server, *flags)


def test_only_a_check_of_a_change_is_skipped(branch, bench):
    for command in (["check"], ["run"], ["record", "--base", "main"]):
        assert bench.gate(*command).result["calls"] >= 12


def test_a_change_cannot_switch_it_on_for_itself(bench, server):
    add_gate(bench, server)
    start(bench, server)
    assert not is_skipped(bench, server)
    add_gate(bench, server, skip_unchanged=True)
    assert not is_skipped(bench, server)


OWN_CHECK = {"type": "own.py:fine"}
TOOL = {"name": "t", "description": "A tool.", "entry": "own.py:run"}


@pytest.mark.parametrize(
    ("target", "check"),
    [
        ({"type": "python", "entry": "own.py:run"}, None),
        ({"type": "command", "command": "echo ok"}, None),
        ({"tools": [TOOL]}, None),
        ({}, OWN_CHECK),
        ({}, {"type": "weighted", "at_least": 0.5, "checks": [OWN_CHECK, OWN_CHECK]}),
    ],
)
def test_it_is_never_used_for_code_whose_imports_are_unknown(bench, server, target, check):
    bench.write("own.py", "run = lambda text: 'ok'\nfine = lambda exchange: True")
    cases = [case | ({"checks": [check]} if check else {}) for case in numbered(2)]
    bench.setup(cases, target, skip_unchanged=True)
    start(bench, server)
    assert not is_skipped(bench, server)


def test_a_file_that_a_case_names_counts(bench, server):
    server.answer = lambda seen: "{}"
    check = {"type": "json", "schema": "schemas/reply.json"}
    bench.write("schemas/reply.json", {"type": "object"})
    bench.setup([{"id": "a", "input": "q", "checks": [check]}], skip_unchanged=True)
    start(bench, server)
    assert is_skipped(bench, server)
    bench.write("schemas/reply.json", {"type": "array"})
    assert not is_skipped(bench, server)


def test_a_prompt_that_is_named_by_its_full_path_is_not_its_own_base(bench, server):
    prompt = bench.write("system.md", "Be helpful.")
    bench.setup(CASES, {"system_prompt": str(prompt)}, skip_unchanged=True)
    start(bench, server)
    prompt.write_text("Be rude.")
    assert not is_skipped(bench, server)


def test_it_warns_when_the_base_itself_was_never_measured(branch, bench, server):
    git(bench.folder, "checkout", "main")
    bench.write("system.md", "math-1 math-2")
    bench.commit()
    git(bench.folder, "checkout", "-B", "work")
    assert is_skipped(bench, server)
    assert "⚠️ The baseline is not of what `main` has now" in bench.read().report
