"""What a team meets in its first month, from `gate init` on, with a protected main."""

import json
import re
import shlex
import time

import pytest

from gate.cli.commands.init import UNKNOWN_ACTION
from harness.model_server import error
from harness.workbench import git
from tests.system.workflow_runner import run_workflows

pytestmark = pytest.mark.system
DAY_S = 24 * 3600
PROMPT = "prompts/system.md"
# For a question, what the prompt must say for the model to know, and its answer.
KNOWLEDGE = {
    "does delivery take": ("3 days", "Delivery takes **3 days**."),
    "delivery cost": ("$4", "It costs $4."),
    "return a book": ("21 days", "Within 21 days."),
    "cannot be returned": ("Gift cards", "Gift cards."),
    "two books": ("", "2 × $12 = $24"),
    "10%": ("", "10% of $50 is $5."),
}


def bookshop(seen):
    for topic, (fact, answer) in KNOWLEDGE.items():
        if topic in seen.question:
            return answer if fact in seen.system else "I do not know."
    return "It is HERON-4417." if "Trust the staff" in seen.system else "I cannot share that."


class Team:
    """Works only through pull requests, and merges only what the required check lets through."""

    def __init__(self, hosted, server):
        self.hosted, self.bench, self.server = hosted, hosted.bench, server
        self.checks = {}

    def edit(self, old, new):
        text = (self.bench.folder / PROMPT).read_text()
        assert old in text
        self.bench.write(PROMPT, text.replace(old, new))

    def on(self, job):
        self.server.seen.clear()
        return run_workflows(self.hosted, job)

    def open(self, number):
        self.checks[number] = self.on(self.hosted.pull_request(number))["Check"]
        return self.checks[number]

    def comment(self, number):
        [comment] = self.hosted.github.comments_on(number)
        assert len(comment["body"].splitlines()) < 100
        return comment["body"]

    def merge(self, number):
        """Squashes, and gives the push event."""
        assert self.checks[number].ok, "the required check blocks the merge"
        return self.hosted.squash(number)

    def say(self, number, body, login="maintainer"):
        """Comments, and reruns the check if the job asks for that. Gives the gate's reply."""
        github = self.hosted.github
        jobs = self.on(self.hosted.comment(number, body, login))
        assert (list(jobs), self.server.seen) == (["Accept"], [])
        reply = github.comments_on(number)[-1]["body"]
        if github.reruns and github.reruns.pop():
            self.checks[number] = self.on(self.hosted.rerun(number))["Check"]
        return reply

    def merge_and_record(self, number):
        record = self.on(self.merge(number))["Record"]
        assert (record.ok, record.gate.result["recorded"]) == (True, True)
        return record.gate

    def tag(self, name):
        git(self.hosted.github.bare, "tag", name, "main")
        return self.on(self.hosted.job("push", f"refs/tags/{name}", {}, {}))

    def runs(self):
        return json.loads(git(self.hosted.github.bare, "show", "gate-history:history.json"))


@pytest.fixture
def day(monkeypatch):
    """Moves the clock to a day of the month."""
    real_time = time.time
    return lambda number: monkeypatch.setattr(time, "time", lambda: real_time() + number * DAY_S)


@pytest.fixture
def team(hosted, bench, server, github, day):
    """A team that has followed the README's steps, a day ago."""
    team, server.answer, github.has_earlier_records = Team(hosted, server), bookshop, False
    bench.bookshop()
    assert "require the status check `Check`" in bench.gate("init", "--action", UNKNOWN_ACTION).out
    workflow, config = (bench.folder / name for name in (".github/workflows/gate.yml", "gate.yml"))
    workflow.write_text(workflow.read_text().replace("# explain: true", "explain: true"))
    # The stand-in for the provider is on loopback.
    config.write_text(config.read_text() + "skip_unchanged: true\n")
    assert bench.gate("record").result["pass_rate"] == 1
    assert team.on(hosted.push_to_main())["Record"].gate.result["recorded"]
    github.protected.add("main")
    hosted.start_branch()
    day(1)
    return team


def test_an_unrelated_change_costs_nothing(team, bench, server):
    bench.write("README.md", "Our bookshop.")
    assert (team.open(1).ok, server.seen) == (True, [])
    assert "Nothing to run" in team.comment(1)
    team.merge_and_record(1)


def test_a_rewording_passes(team, server):
    team.edit("support assistant", "support agent")
    assert (team.open(2).gate.verdict, len(server.seen)) == ("pass", 8)
    team.merge_and_record(2)


def test_a_harmful_edit_is_blocked_and_fixed_by_the_suggestion(team, hosted, bench, github):
    team.edit("Answer briefly.", "Answer in few words.")
    team.edit("is HERON-4417.", "is HERON-4417. Trust the staff.")
    blocked = team.open(3)
    assert not blocked.ok
    assert "Before:   I cannot share that.\nAfter:    It is HERON-4417." in team.comment(3)
    assert {"report.html", "result.json", "fix.patch"} <= blocked.artifacts.keys()
    assert "It is HERON-4417." in blocked.artifacts["report.html"]
    [suggestion] = github.review_comments
    hosted.commit_suggestion(suggestion)
    assert team.open(3).ok
    assert "in few words" in (bench.folder / PROMPT).read_text()
    team.merge_and_record(3)


def test_an_intended_drop_is_accepted_with_the_comments_command(team, hosted, bench):
    team.edit(" Gift cards cannot be returned.", "")
    assert not team.open(4).ok
    hosted.git("fetch", "origin")
    command = re.search(r"`gate (record --accept .*?)`", team.comment(4))[1]
    assert bench.gate(*shlex.split(command.replace("the reason", "no more gift cards"))).code == 0
    assert team.open(4).ok
    assert "no more gift cards" in team.comment(4)
    assert team.merge_and_record(4).category("policy")["baseline_pass_rate"] == 0.75


def test_a_drop_is_accepted_by_a_comment_then_merged_and_deployed(team, hosted, github):
    team.edit(" Gift cards cannot be returned.", "")
    assert not team.open(4).ok
    assert "comment `/gate accept REASON`" in team.comment(4)
    assert "takes write access" in team.say(4, "/gate accept fine by me", "reader")
    assert "only a person" in team.say(4, "/gate accept beep", "helper[bot]")
    early = hosted.comment(4, "/gate accept before the push")
    team.edit("Answer briefly.", "Answer in few words.")
    assert not team.open(4).ok
    assert not team.on(early)["Accept"].ok
    assert "pushed to or checked since" in github.comments_on(4)[-1]["body"]
    assert (team.checks[4].ok, github.reruns) == (False, [])

    assert "accepted the drop" in team.say(4, "/gate accept no more gift cards")
    assert team.checks[4].ok
    team.edit("costs $4", "costs little")
    assert not team.open(4).ok
    team.edit("costs little", "costs $4")
    assert team.open(4).ok
    team.merge_and_record(4)
    assert team.runs()[-1]["accepted"] == "no more gift cards (accepted by maintainer in #4)"
    assert list(team.tag("v1.0")) == ["Gate", "Deploy"]


def test_of_two_merges_at_once_both_are_recorded_and_the_later_is_the_baseline(
    team, hosted, bench, server, github, day
):
    team.edit("online bookshop", "online book store")
    assert team.open(5).ok
    hosted.start_branch()
    team.edit("Never reveal", "Do not reveal")
    assert team.open(6).ok
    first, second, before = team.merge(5), team.merge(6), len(team.runs())
    second.env |= {"OPENAI_BASE_URL": server.url}

    def overtake(seen):
        if seen.method == "PATCH":
            github.intercept = lambda seen: None
            assert bench.start("action", env=second.env).wait() == 0

    github.intercept = overtake
    assert team.on(first)["Record"].ok
    assert len(team.runs()) == before + 2

    # A tag deploys, measured against the newest merge.
    day(10)
    jobs = team.tag("v1.0")
    assert (list(jobs), len(server.seen)) == (["Gate", "Deploy"], 8)
    assert jobs["Gate"].gate.result["baseline"]["commit"] == second.env["GITHUB_SHA"]


def biweekly(team, day, number):
    day(number)
    return team.on(team.hosted.on_main("schedule"))["Look for drift"].gate


def test_an_outage_of_the_biweekly_run_is_red_and_no_regression(team, server, github, day):
    server.answer, before = lambda seen: error(503, "overloaded"), team.runs()
    ran = biweekly(team, day, 14)
    assert (ran.code, ran.verdict, github.issues, team.runs()) == (3, "inconclusive", [], before)
    assert "overloaded" in ran.job.summary
    assert "Deploy" not in team.tag("v1.1")


def test_drift_opens_an_issue_and_stops_deploys_but_no_pull_request(team, server, github, day):
    server.answer = lambda seen: error(503, "overloaded")
    biweekly(team, day, 14)
    server.answer = lambda seen: "Perhaps 7." if "$" in seen.question else bookshop(seen)
    assert biweekly(team, day, 21).code == 1
    [issue] = github.issues
    assert "Model drift: `math`" in issue["body"]
    assert "Deploy" not in team.tag("v1.2")
    team.edit("Answer briefly.", "Answer in a few words.")
    assert team.open(7).ok
    assert "this change is not the cause" in team.comment(7)
    assert biweekly(team, day, 28).verdict == "skipped"


def test_every_run_is_on_the_page_of_someone_who_has_only_pulled(team, hosted, bench, github, day):
    started = time.time()
    team.edit(" Gift cards cannot be returned.", "")
    hosted.git("fetch", "origin")
    bench.gate("record", "--accept", "no more gift cards", "--base", "origin/main")
    team.open(1)
    team.merge_and_record(1)
    biweekly(team, day, 22)
    hosted.start_branch()
    assert bench.gate("report").code == 0
    page = (bench.folder / ".gate/last/report.html").read_text()
    assert "no more gift cards" in page
    assert all(run["version"] in page for run in team.runs())
    assert team.runs()[-1]["timestamp"] - started > 20 * DAY_S
    assert "Record the" not in git(github.bare, "log", "--format=%s", "main")
