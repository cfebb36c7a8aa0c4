"""What was not gated is never green."""

import re

import pytest
import yaml

from harness.model_server import Raw
from harness.workbench import ROOT, git
from tests.pipeline import shop
from tests.pipeline.shop import cases, check, headline, ids, prompt

RUINED = prompt(*ids(24))
KINDER = prompt(more="Be kind.")
FORK = {"origin": "stranger/shop", "api_key": ""}


@pytest.fixture
def unrecorded(bench, server):
    return shop.model_project(bench, server, record=False)


def test_with_no_baseline_a_change_is_compared_with_its_base(unrecorded):
    unrecorded.write("system.md", KINDER)
    ran = check(unrecorded)
    assert (ran.verdict, ran.result["calls"], ran.category("shop")["compared"]) == ("pass", 50, 25)
    assert "nothing recorded yet, so compared with a run of the old version" in ran.report
    unrecorded.write("system.md", RUINED)
    assert check(unrecorded).code == 1
    unrecorded.write("cases.jsonl", cases()[24:])
    assert check(unrecorded).code == 1


def test_with_no_baseline_a_whole_category_cannot_be_deleted_with_its_facts(bench, server):
    everything = [*ids(), *ids(5, "other")]
    shop.model_project(bench, server, [*cases(), *cases(5, "other")], prompt(of=everything), False)
    bench.write("cases.jsonl", cases())
    assert check(bench).code == 0
    bench.write("system.md", prompt())
    assert check(bench).code == 1


def test_with_no_baseline_a_flag_that_swaps_the_prompt_is_the_change(unrecorded):
    assert check(unrecorded, "--set", "target.system_prompt=Say nothing.").code == 1


def test_with_no_baseline_a_base_with_the_changes_packages_is_no_yardstick(
    bench, server, monkeypatch
):
    shop.agent_project(bench, server, monkeypatch, record=False)
    bench.write("requirements.txt", "library==2.0\n")
    assert check(bench).code == 0
    shop.install(bench, ids(10))
    ran = check(bench)
    assert (ran.code, "it edits `requirements.txt`" in ran.report) == (3, True)


def test_with_neither_a_baseline_nor_a_base_the_exit_code_is_3(unrecorded, server):
    ran = unrecorded.gate("check")
    assert (ran.code, ran.verdict) == (3, "no_baseline")
    assert "Set a baseline with `gate record`" in ran.report
    unrecorded.write("service.py", "# The model's address may be built from this.")
    assert check(unrecorded).code == 3
    unrecorded.setup(None, {"type": "http", "url": f"{server.url}/chat", "reply": "text"})
    server.script(Raw(200, {"text": "fact-of-shop-0."}))
    ran = check(unrecorded)
    assert (ran.code, "a service that exists only once" in ran.report) == (3, True)


@pytest.mark.parametrize("inputs", [{}, FORK], ids=["with a key", "from a fork"])
def test_the_change_that_first_adds_the_gate_passes(hosted, bench, server, inputs):
    hosted.start_branch()
    shop.model_project(bench, server, record=False)
    assert hosted.run(hosted.pull_request(1, **inputs)).code == 0


@pytest.mark.parametrize("flags", [["--base", "main"], []])
def test_a_suite_that_was_recorded_at_zero_gates_nothing(bench, server, flags):
    shop.model_project(bench, server, text="Nothing.")
    bench.write("system.md", "Nothing at all.")
    ran = bench.gate("check", *flags)
    assert (ran.code, "No case passes, so no drop could show" in ran.report) == (3, True)
    ran = bench.gate("record", *flags)
    assert (ran.code, len(bench.records())) == (3, 1)
    bench.write("system.md", prompt())
    assert [bench.gate(command, *flags).code for command in ("check", "record")] == [0, 0]


def test_a_baseline_of_zero_from_a_bad_day_hides_no_harm(unrecorded, server):
    server.script("The model is warming up.")
    unrecorded.gate("record")
    unrecorded.commit()
    server.answer = shop.answer
    ran = unrecorded.gate("check")
    assert (ran.code, "The baseline is 0%" in ran.report) == (3, True)
    unrecorded.write("system.md", RUINED)
    assert check(unrecorded).code == 1


def test_a_fork_is_not_green_unless_it_provably_touches_nothing(hosted, bench, server):
    shop.model_project(bench, server, record=False, skip_unchanged=True)
    hosted.run(hosted.push_to_main())
    hosted.start_branch()
    bench.write("README.md", "A typo less.")
    assert hosted.run(hosted.pull_request(1, **FORK)).verdict == "pass"
    bench.write("system.md", RUINED)
    for inputs in (FORK, {"author": "dependabot[bot]", "api_key": ""}):
        ran = hosted.run(hosted.pull_request(1, **inputs))
        assert (ran.code, ran.verdict, "push it to a branch here" in ran.report) == (
            3,
            "skipped",
            True,
        )


def test_the_smallest_workflow_records_and_blocks(hosted, bench, server, github):
    [text] = re.findall(r"(?s)```yaml\n(name: Gate\n.*?)```", (ROOT / "docs/github.md").read_text())
    workflow = yaml.safe_load(text)
    [job] = workflow["jobs"].values()
    assert (set(workflow[True]), job["permissions"]["contents"]) == (
        {"pull_request", "push"},
        "write",
    )
    assert set(job["steps"][-1]["with"]) == {"api-key"}
    github.has_earlier_records = False
    shop.model_project(bench, server, record=False)
    push = hosted.push_to_main()
    hosted.start_branch()
    bench.write("system.md", RUINED)
    assert hosted.run(hosted.pull_request(1)).code == 1
    assert hosted.run(push).result["recorded"]
    ran = hosted.run(hosted.pull_request(1))
    assert (ran.code, ran.result["baseline"] is not None) == (1, True)


def test_a_deploy_reads_the_usual_history_branch_without_being_told(hosted, bench, server):
    shop.model_project(bench, server, record=False)
    hosted.push_to_main()
    assert hosted.run(hosted.on_main("workflow_dispatch")).code == 3
    hosted.run(hosted.on_main("push", history_branch="gate-history"))
    assert hosted.run(hosted.on_main("workflow_dispatch")).code == 0
    bench.write("system.md", RUINED)
    hosted.push_to_main()
    ran = hosted.run(hosted.on_main("workflow_dispatch"))
    assert (ran.code, "dropped 96 points" in headline(ran)) == (1, True)


@pytest.mark.parametrize(
    ("message", "branch"),
    [("Add a baseline", "gate-history"), ("Record the gate's run of 1234567", "main")],
)
def test_records_go_to_the_usual_branch_unless_the_action_keeps_them_on_main(
    hosted, bench, server, github, message, branch
):
    github.has_earlier_records = False
    shop.model_project(bench, server, record=False)
    bench.gate("record")
    bench.commit(message)
    bench.write("system.md", KINDER)
    assert f"on `{branch}`" in hosted.run(hosted.push_to_main()).report
    assert ("gate-history" in git(github.bare, "branch")) == (branch == "gate-history")


def test_init_writes_no_value_that_differs_from_the_default(bench):
    bench.gate("init", "--action", "acme/gate@v1")
    assert set(yaml.safe_load((bench.folder / "gate.yml").read_text())) == {"suite", "target"}
    for file in bench.folder.glob(".github/workflows/*"):
        steps = [
            s for job in yaml.safe_load(file.read_text())["jobs"].values() for s in job["steps"]
        ]
        inputs = {
            key for step in steps if step.get("uses") == "acme/gate@v1" for key in step["with"]
        }
        assert {"config"} <= inputs <= {"config", "api-key"}
