"""The history reaches GitHub, or the job is red; and our own commits start no loop."""

import shutil

import pytest

from harness.workbench import git, numbered
from tests.action.shop import add_gate, obeying
from tests.fake_github import PERSONAL_TOKEN, READ_ONLY_TOKEN, refused


def push_of_tip(hosted, **inputs):
    """The event that the newest commit starts when a personal token made it."""
    before = git(hosted.github.bare, "rev-parse", "main^")
    return hosted.job("push", "refs/heads/main", {"before": before}, inputs)


@pytest.mark.parametrize("history", ["history", "runs.json"])
def test_a_record_made_with_a_personal_token_starts_no_loop(hosted, bench, server, history):
    add_gate(bench, server, history=history)
    assert hosted.run(hosted.push_to_main(github_token=PERSONAL_TOKEN)).result["recorded"]
    tip = git(hosted.github.bare, "rev-parse", "main")
    server.seen.clear()
    ran = hosted.run(push_of_tip(hosted, github_token=PERSONAL_TOKEN, fail_on="skipped"))
    assert (ran.code, ran.verdict, server.seen) == (0, "skipped", [])
    assert git(hosted.github.bare, "rev-parse", "main") == tip


def test_one_products_record_does_not_start_anothers(gated, bench, server):
    for name in ("gate.yml", "cases.jsonl", "system.md"):
        bench.write(f"other/{name}", (bench.folder / name).read_text())
    assert gated.run(gated.push_to_main(config="other/gate.yml")).result["recorded"]
    assert gated.run(push_of_tip(gated)).verdict == "skipped"


def test_a_commit_that_only_sounds_like_a_record_is_checked(gated, bench):
    bench.write("system.md", "math-1")
    bench.commit("Record the gate's run of 1234567")
    gated.git("push", "origin", "HEAD:main")
    assert gated.run(push_of_tip(gated)).code == 1


def test_a_push_that_deletes_the_history_records_anew(gated, bench):
    shutil.rmtree(bench.folder / "history")
    assert gated.run(gated.push_to_main()).result["recorded"]


def test_the_push_of_a_failed_schedules_record_is_no_pass(gated, server):
    server.answer = obeying(drifted=["math-1", "math-2"])
    assert gated.run(gated.on_main("schedule")).result["recorded"]
    ran = gated.run(push_of_tip(gated))
    assert (ran.verdict, ran.result["recorded"]) == ("suspect", False)


def test_the_record_of_a_failed_push_starts_no_loop(gated, bench):
    bench.write("system.md", "math-1 math-2")
    assert gated.run(gated.push_to_main()).result["recorded"]
    ran = gated.run(push_of_tip(gated))
    assert (ran.code, ran.result["recorded"]) == (1, False)


@pytest.mark.parametrize(
    ("protected", "inputs", "cause", "remedy"),
    [
        ("main", {}, "through a pull request", "Set the input `history-branch`"),
        ("data", {"history_branch": "data"}, "Reference update failed", "rulesets"),
        ("", {"github_token": READ_ONLY_TOKEN}, "not accessible", "contents: write"),
    ],
)
@pytest.mark.parametrize("event", ["push", "schedule"])
def test_a_history_that_is_not_saved_is_red_with_the_cause_and_the_remedy(
    gated, github, event, protected, inputs, cause, remedy
):
    github.protected.add(protected)
    github.seen.clear()
    ran = gated.run(gated.on_main(event, **inputs))
    assert (ran.code, ran.result["exit_code"], ran.result["recorded"]) == (2, 2, False)
    assert ran.job.summary.startswith("### 🛑 `shop` · The history was not saved.")
    assert cause in ran.job.summary
    assert remedy in ran.job.summary
    assert sum(seen.method != "GET" and "/git/refs" in seen.path for seen in github.seen) <= 1


def test_a_rule_in_words_that_we_do_not_know_is_not_taken_for_a_race(gated, github):
    github.intercept = lambda seen: refused(409, "No.") if seen.method == "PATCH" else None
    ran = gated.run(gated.on_main("push"))
    assert (ran.code, sum(seen.method == "PATCH" for seen in github.seen[-3:])) == (2, 1)
    assert "409: No." in ran.report


def test_commands_read_the_usual_history_branch_without_being_told(hosted, bench, server):
    add_gate(bench, server)
    assert bench.gate("record").code == 0
    hosted.run(hosted.push_to_main(history_branch="gate-history"))
    bench.write("cases.jsonl", numbered(10, "math") + numbered(2, "chat") + numbered(5, "new"))
    hosted.run(hosted.push_to_main(history_branch="gate-history"))
    hosted.start_branch()
    bench.write("system.md", "new-1 new-2")
    for flags in ([], ["--base", "origin/main"]):
        assert bench.gate("check", *flags).category("new")["status"] == "regression"
