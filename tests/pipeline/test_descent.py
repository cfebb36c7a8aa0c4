"""Which run is the baseline after branches, merges, reverts and reruns, and what a drop covers."""

import time

import pytest

from gate.history.store import read_history
from harness.workbench import git, numbered


def prompt(a="", b="", wording="Be helpful."):
    """Far enough apart for git to merge. The model fails each case that it names."""
    return f"{wording}\n\n\na: {a}\n\n\nb: {b}\n"


@pytest.fixture(params=[{}, {"history_branch": "data"}], ids=["committed", "history branch"])
def team(request, hosted, bench, server):
    server.answer = lambda seen: "wrong" if seen.question in seen.system.split() else "ok"
    bench.write("system.md", prompt())
    bench.write("cases/a.jsonl", numbered(4, "a"))
    bench.setup(None, {"system_prompt": "system.md"}, suite="cases")
    team = Team(hosted, request.param)
    team.first_job = hosted.push_to_main(**team.inputs)
    assert hosted.run(team.first_job).result["recorded"]
    return team


class Team:
    def __init__(self, hosted, inputs):
        self.hosted, self.inputs, self.bench, self.git = hosted, inputs, hosted.bench, hosted.git
        self.flags = ["--history-branch", "origin/data"] if inputs else []

    def branch(self, name, **edits):
        self.bench.commit()
        self.git("fetch", "origin")
        self.git("checkout", "-B", name, "origin/main")
        self.edit(**edits)

    def switch(self, name):
        self.bench.commit()
        self.git("checkout", name)

    def edit(self, **edits):
        if edits:
            self.bench.write("system.md", prompt(**edits))

    def accept(self):
        assert self.bench.gate("record", "--accept", "Worth it", *self.flags).result["recorded"]

    def check(self):
        return self.hosted.run(self.hosted.pull_request(1, **self.inputs))

    def merge(self):
        ran = self.hosted.run(self.hosted.push_to_main(**self.inputs))
        assert (ran.code, ran.result["recorded"]) == (0, True), ran.report
        return ran

    def add_b(self):
        self.branch("add-b")
        self.bench.write("cases/b.jsonl", numbered(4, "b"))
        return self.merge()

    def assert_baseline_is_whole(self):
        self.branch("readme")
        self.bench.write("README.md", "Hello.")
        assert self.check().verdict == "pass"
        self.edit(a="a-0", b="b-0")
        ran = self.check()
        assert [ran.category(name)["status"] for name in "ab"] == ["pass", "regression"]


def test_rerunning_an_old_job_leaves_the_baseline(team):
    team.branch("drop", a="a-0")
    team.accept()
    team.merge()
    team.add_b()
    assert team.hosted.run(team.first_job).code == 0
    team.assert_baseline_is_whole()


def test_merging_an_old_branch_with_plain_records_leaves_the_baseline(team):
    team.branch("drop", a="a-0")
    team.accept()
    team.branch("old")
    team.switch("drop")
    team.merge()
    team.add_b()
    team.switch("old")
    for _ in range(6):
        assert team.bench.gate("record", *team.flags).result["recorded"]
    team.bench.commit()
    team.git("pull", "--no-rebase", "--no-edit", "origin", "main")
    team.git("push", "origin", "HEAD:main")
    team.assert_baseline_is_whole()


def test_a_clock_that_runs_backwards_changes_nothing(team, monkeypatch):
    for step, change in enumerate([team.accept, team.merge, team.add_b], 1):
        monkeypatch.setattr(time, "time", lambda step=step: 1e9 - step * 1e6)
        if step == 1:
            team.branch("drop", a="a-0")
        change()
    team.assert_baseline_is_whole()


def test_an_accepted_drop_does_not_cover_a_category_that_main_gained(team):
    team.branch("drop", a="a-0", b="b-0")
    team.accept()
    team.add_b()
    team.switch("drop")
    team.git("fetch", "origin")
    team.git("merge", "--no-edit", "origin/main")
    for ran in (team.check(), team.bench.gate("check", *team.flags)):
        assert [ran.category(name)["status"] for name in "ab"] == ["pass", "regression"]


def test_an_accepted_drop_does_not_grow(team):
    team.branch("drop", a="a-0")
    team.accept()
    team.branch("wording", wording="Be kind.")
    team.merge()
    team.switch("drop")
    assert team.check().code == 0
    team.edit(a="a-0 a-1")
    assert team.check().code == 1


def test_two_accepted_drops_both_hold(team):
    team.add_b()
    for name in "ab":
        team.branch(name, **{name: f"{name}-0"})
        team.accept()
    for name in "ab":
        team.switch(name)
        assert team.check().code == 0
        ran = team.merge()
    assert [ran.category(name)["baseline_pass_rate"] for name in "ab"] == [0.75, 0.75]
    team.branch("readme")
    assert team.check().verdict == "pass"


def test_a_drop_that_is_reverted_and_landed_again_needs_accepting_again(team):
    team.branch("drop", a="a-0")
    team.accept()
    commit = team.bench.commit()
    team.merge()
    team.branch("revert")
    team.git("revert", "--no-edit", commit)
    commit = team.git("rev-parse", "HEAD")
    team.merge()
    team.branch("reland")
    team.git("revert", "--no-edit", commit)
    ran = team.check()
    assert (ran.code, "accepts a drop" in ran.report) == (1, False)
    assert "was merged once and then undone" in ran.report
    team.accept()
    assert team.check().code == 0
    team.merge()


def test_a_check_that_is_rerun_after_main_moved_on_still_passes(team):
    team.branch("wording", wording="Be kind.")
    job = team.hosted.pull_request(1, **team.inputs)
    team.add_b()
    assert team.hosted.run(job).verdict == "pass"
    team.switch("wording")
    team.git("fetch", "origin")
    ran = team.bench.gate("check", "--base", "origin/main", *team.flags)
    assert (ran.verdict, "This branch is behind `origin/main`" in ran.report) == ("pass", True)
    team.edit(a="a-0")
    assert team.bench.gate("check", "--base", "origin/main", *team.flags).code == 1


@pytest.mark.parametrize("history", ["history", "data/history"])
def test_a_history_in_a_submodule_is_an_error(hosted, bench, server, history):
    bench.setup(numbered(2), history=history)
    commit, folder = bench.commit(), history.partition("/")[0]
    (bench.folder / folder).mkdir()
    hosted.git("update-index", "--add", "--cacheinfo", "160000", commit, folder)
    job = hosted.push_to_main()
    assert "is a submodule" in bench.refusal("check")
    assert "is a submodule" in bench.refusal("check", "--base", "main")
    for ran in (hosted.run(job), hosted.run(hosted.pull_request(1))):
        assert (ran.code, "is a submodule" in ran.out) == (2, True)
    assert server.seen == []


def test_a_history_that_is_not_checked_out_is_an_error(bench):
    bench.setup(numbered(2))
    bench.gate("record")
    bench.commit()
    git(bench.folder, "sparse-checkout", "set", "nothing")
    assert "is committed, but not checked out" in bench.refusal("check")
    (bench.folder / "history").symlink_to("../absent")
    assert "is a link to nothing" in bench.refusal("check")


def test_reverting_a_record_whose_list_of_cases_others_share_loses_nothing(team):
    team.branch("grow")
    team.bench.write("cases/a.jsonl", numbered(5, "a"))
    team.accept()
    commit = team.bench.commit()
    team.merge()
    team.branch("revert")
    team.git("revert", "--no-edit", commit)
    assert [team.bench.gate("validate").code, team.check().code] == [0, 0]
    team.merge()
    team.branch("later")
    assert len(read_history(team.bench.folder / "history", "")) == (0 if team.inputs else 3)


def test_a_record_of_a_state_that_a_branch_left_behind_does_not_turn_main_red(team):
    team.branch("before-b", b="b-0 b-1")
    team.merge()
    team.branch("add-b", b="")
    team.bench.write("cases/b.jsonl", numbered(4, "b"))
    assert team.bench.gate("record", *team.flags).result["recorded"]
    team.edit(b="b-0 b-1")
    assert team.check().verdict == "pass"
    team.merge()
    team.branch("readme")
    team.bench.write("README.md", "Hello.")
    assert team.check().verdict == "pass"
    team.edit(b="b-0 b-1 b-2 b-3")
    assert team.check().category("b")["status"] == "regression"


def test_of_two_acceptances_on_one_branch_the_later_stands(team):
    team.branch("add-b", a="a-0")
    team.bench.write("cases/b.jsonl", numbered(4, "b"))
    team.flags += ["--base", "origin/main"]
    team.accept()
    team.edit(a="a-0", b="b-0 b-1")
    team.accept()
    accepted = [run for run in read_history(team.bench.folder / "history", "") if run.accepted]
    first, second = sorted(accepted, key=lambda run: -run.results["b"].pass_rate)
    assert second.generation > first.generation
    assert team.check().verdict == "pass"
    team.merge()


def test_a_branch_is_held_to_the_new_cases_of_an_acceptance_that_has_lapsed(team):
    team.branch("add-b")
    team.bench.write("cases/b.jsonl", numbered(4, "b"))
    team.accept()
    team.edit(b="b-0 b-1")
    assert team.check().category("b")["status"] == "regression"
    team.accept()
    assert team.check().verdict == "pass"
    team.merge()


def test_new_cases_that_were_edited_after_an_acceptance_do_not_turn_main_red(team):
    team.branch("before-b", b="b-0 b-1")
    team.merge()
    team.branch("add-b", b="")
    team.bench.write("cases/b.jsonl", numbered(4, "b"))
    team.accept()
    team.bench.write("cases/b.jsonl", [each | {"match": "exact"} for each in numbered(4, "b")])
    team.edit(b="b-0 b-1")
    assert team.check().verdict == "pass"
    team.merge()


def test_a_trade_with_a_case_that_was_edited_at_once_is_no_creep_later(team):
    team.branch("drop", a="a-0")
    team.accept()
    team.merge()
    team.branch("trade", a="a-1")
    first, *rest = numbered(4, "a")
    team.bench.write("cases/a.jsonl", [first | {"match": "exact"}, *rest])
    assert team.check().verdict == "pass"
    team.merge()
    team.branch("readme")
    team.bench.write("README.md", "Hello.")
    assert team.check().verdict == "pass"
