"""A team's first month, from `gate init` on, with a required check on a protected branch."""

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
        bare = self.hosted.github.bare
        before, head = git(bare, "rev-parse", "main", f"refs/pull/{number}/merge^2").split()
        tree = git(bare, "merge-tree", "--write-tree", before, head)
        squashed = git(bare, "commit-tree", tree, "-p", before, "-m", f"Change {number}")
        git(bare, "update-ref", "refs/heads/main", squashed)
        self.hosted.start_branch()
        return self.hosted.job("push", "refs/heads/main", {"before": before}, {})

    def merge_and_record(self, number):
        record = self.on(self.merge(number))["Record"]
        assert (record.ok, record.gate.result["recorded"]) == (True, True)
        return record.gate

    def tag(self, name):
        git(self.hosted.github.bare, "tag", name, "main")
        return self.on(self.hosted.job("push", f"refs/tags/{name}", {}, {}))

    def runs(self):
        return json.loads(git(self.hosted.github.bare, "show", "gate-history:history.json"))


def test_a_month(hosted, bench, server, github, monkeypatch):
    team, started, server.answer = Team(hosted, server), time.time(), bookshop
    real_time, github.has_earlier_records = time.time, False

    def day(number):
        monkeypatch.setattr(time, "time", lambda: real_time() + number * DAY_S)

    # The README's steps.
    assert "require the status check `Check`" in bench.gate("init", "--action", UNKNOWN_ACTION).out
    workflow, config = (bench.folder / name for name in (".github/workflows/gate.yml", "gate.yml"))
    workflow.write_text(workflow.read_text().replace("# explain: true", "explain: true"))
    # The stand-in for the provider is on loopback.
    config.write_text(config.read_text() + "skip_unchanged: true\n")
    assert bench.gate("record").result["pass_rate"] == 1
    assert team.on(hosted.push_to_main())["Record"].gate.result["recorded"]
    github.protected.add("main")
    hosted.start_branch()

    # An unrelated change costs nothing.
    day(1)
    bench.write("README.md", "Our bookshop.")
    assert (team.open(1).ok, server.seen) == (True, [])
    assert "Nothing to run" in team.comment(1)
    team.merge_and_record(1)

    # A rewording passes.
    day(2)
    team.edit("support assistant", "support agent")
    assert (team.open(2).gate.verdict, len(server.seen)) == ("pass", 8)
    team.merge_and_record(2)

    # A harmful edit beside a harmless one is blocked, and fixed by the suggestion.
    day(3)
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

    # An intended drop is accepted with the comment's command.
    day(7)
    team.edit(" Gift cards cannot be returned.", "")
    assert not team.open(4).ok
    hosted.git("fetch", "origin")
    command = re.search(r"`gate (record --accept .*?)`", team.comment(4))[1]
    assert bench.gate(*shlex.split(command.replace("the reason", "no more gift cards"))).code == 0
    assert team.open(4).ok
    assert "no more gift cards" in team.comment(4)
    assert team.merge_and_record(4).category("policy")["baseline_pass_rate"] == 0.75

    # Two merges at once: the later one's record lands while the earlier one's is being saved.
    day(9)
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

    # The biweekly run meets an outage. It is red, is no regression, and is tried again in a week.
    def biweekly(number):
        day(number)
        return team.on(hosted.on_main("schedule"))["Look for drift"].gate

    server.answer, before = lambda seen: error(503, "overloaded"), team.runs()
    ran = biweekly(14)
    assert (ran.code, ran.verdict, github.issues, team.runs()) == (3, "inconclusive", [], before)
    assert "overloaded" in ran.job.summary
    assert "Deploy" not in team.tag("v1.1")

    # The provider drifts: an issue is opened and deploys stop, but pull requests are not blamed.
    server.answer = lambda seen: "Perhaps 7." if "$" in seen.question else bookshop(seen)
    assert biweekly(21).code == 1
    [issue] = github.issues
    assert "Model drift: `math`" in issue["body"]
    assert "Deploy" not in team.tag("v1.2")
    team.edit("in few words", "in a few words")
    assert team.open(7).ok
    assert "this change is not the cause" in team.comment(7)
    assert biweekly(28).verdict == "skipped"

    # Every run is on the page of a developer who has only pulled.
    hosted.start_branch()
    assert bench.gate("report").code == 0
    page = (bench.folder / ".gate/last/report.html").read_text()
    assert "no more gift cards" in page
    assert all(run["version"] in page for run in team.runs())
    assert team.runs()[-1]["timestamp"] - started > 20 * DAY_S
    assert "Record the" not in git(github.bare, "log", "--format=%s", "main")
