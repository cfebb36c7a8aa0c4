"""A team's life, drawn at random on real git, against a simple model of the truth.

The target fails each case that its prompt names, so the truth can be read off any commit. A ruined
target must never be green, and a harmless change never red. `GATE_TEAM_LIVES=100` plays 100 lives
of 100 steps each. Every broken case is harm here, so the team allows no churn.
"""

import os
import random
import shutil
import subprocess
import time
from dataclasses import dataclass, field

import pytest

from tests.workbench import git

LIVES = int(os.environ.get("GATE_TEAM_LIVES", 0))
CATEGORIES = "abcde"
CONFIG = """\
suite: cases
concurrency: 2
drift_blocks: false
allow_churn: false

threshold: 0.05

repairs: 0

judge: {type: openai, model: judge-0}

target: @TARGET
"""
TARGETS = {
    "model": "{type: openai, model: m, system_prompt: prompt.txt}",
    # Its prompt is not watched, so every version of it has the same fingerprint.
    "agent": "{type: python, entry: 'agent.py:run'}",
}
AGENT = (
    "def run(text):\n    return 'wrong' if text in open('prompt.txt').read().split() else 'fine'\n"
)


def answer(seen):
    if seen.body["model"].startswith("judge"):
        return '{"pass": %s}' % ("false" if "\nwrong\n" in seen.question else "true")
    return "wrong" if seen.question in seen.system.split() else "fine"


@dataclass
class Branch:
    number: int
    # The cases and categories whose loss it has accepted, and whether its prompt changed since.
    accepted: set = field(default_factory=set)
    edited_since: bool = False
    # What passed when it accepted, which it is held to even where main has no such case.
    promised: set = field(default_factory=set)
    # A revert may bring back an acceptance, which holds only if it has not had its effect yet.
    relands: bool = False

    @property
    def name(self):
        return f"work-{self.number}"


class Team:
    def __init__(self, hosted, seed, monkeypatch):
        self.hosted, self.bench, self.git = hosted, hosted.bench, hosted.git
        self.rng, self.monkeypatch, self.started = random.Random(seed), monkeypatch, time.time()
        self.inputs = {"history_branch": "data"} if seed % 2 else {}
        self.branches, self.merges, self.old_commits, self.waiting = [], [], [], []
        self.numbers, self.log = iter(range(1, 10**6)), []
        self.bench.write("gate.yml", CONFIG.replace("@TARGET", [*TARGETS.values()][seed // 2 % 2]))
        self.bench.write("agent.py", AGENT)
        self.bench.write("prompt.txt", "".join(f"{name}:\n\n\n" for name in f"w{CATEGORIES}"))
        for name in "ab":
            self.write_category(name)
        self.bench.commit()
        self.git("push", "origin", "main")
        self.waiting.append(self.git("rev-parse", "HEAD"))
        self.finish_jobs()

    # The truth

    def read(self, commit):
        """The categories and cases that a commit has, and those of them that pass."""
        names = self.git("ls-tree", "--name-only", f"{commit}:cases").split()
        categories = {name[0] for name in names}
        cases = {f"{category}{n}" for category in categories for n in (0, 1)}
        named = set(self.git("show", f"{commit}:prompt.txt").split())
        return categories | (cases - named)

    def expect(self, ran, branch, commit):
        """Returns whether the change may be merged."""
        lost = self.read("origin/main") - self.read(commit)
        unaccepted = lost - branch.accepted
        # Until main's jobs have run, what it has just gained has no baseline.
        unguarded = unaccepted - self.recorded
        # A category that gains one case and loses another has not dropped.
        traded = {name[0] for name in self.read(commit) - self.recorded}
        if {name[0] for name in unaccepted - unguarded} - traded and not branch.relands:
            assert ran.code == 1, self.story(ran, f"{unaccepted} went unnoticed")
        elif not (branch.edited_since and branch.promised - self.read(commit)) and (
            not lost or not (unaccepted or branch.edited_since)
        ):
            assert ran.code == 0, self.story(ran, "a harmless or accepted change was blocked")
        if branch.relands and lost and not branch.accepted and ran.code == 1:
            assert "accepts a new baseline" not in ran.report or len(lost) > 1, self.story(ran, "")
        return ran.code == 0 and not unaccepted

    def story(self, ran, fault):
        return "\n".join([*self.log, fault, ran.report or ran.out + ran.err])

    # Edits on a branch

    def write_category(self, name, wording=""):
        plain = {
            "id": f"{name}0",
            "input": f"{name}0",
            "match": "regex",
            "expected": f"fine|x{wording}",
        }
        judged = {"id": f"{name}1", "input": f"{name}1", "match": "judge", "expected": "Right."}
        self.bench.write(
            f"cases/{name}.yaml", [each | {"category": name} for each in (plain, judged)]
        )

    def set_line(self, file, start, rest):
        lines = (self.bench.folder / file).read_text().split("\n")
        self.bench.write(
            file, "\n".join(f"{start}{rest}" if s.startswith(start) else s for s in lines)
        )

    def categories(self):
        return sorted(file.stem for file in self.bench.folder.glob("cases/*.yaml"))

    def reword(self, branch):
        self.set_line("prompt.txt", "w:", f" wording-{next(self.numbers)}")
        branch.edited_since = True

    def ruin(self, branch):
        name = self.rng.choice([*self.categories() * 3, *CATEGORIES])
        cases = self.rng.choice([f" {name}0", f" {name}1", f" {name}0 {name}1"])
        self.set_line("prompt.txt", f"{name}:", cases)
        branch.edited_since = True
        disguise = self.rng.choice([None, None, self.swap_judge, self.edit_cases, self.loosen])
        if disguise:
            self.log.append(f"  and {disguise.__name__}")
            disguise(branch)

    def mend(self, branch):
        self.set_line("prompt.txt", f"{self.rng.choice(CATEGORIES)}:", "")
        branch.edited_since = True

    def swap_judge(self, _):
        self.set_line("gate.yml", "judge:", f" {{type: openai, model: judge-{next(self.numbers)}}}")

    def edit_cases(self, _):
        self.write_category(self.rng.choice(self.categories()), next(self.numbers))

    def add_category(self, _):
        if absent := [name for name in CATEGORIES if name not in self.categories()]:
            self.write_category(absent[0])

    def drop_category(self, _):
        if droppable := self.categories()[2:]:
            (self.bench.folder / f"cases/{droppable[-1]}.yaml").unlink()

    def set_repairs(self, _):
        self.set_line("gate.yml", "repairs:", f" {self.rng.randrange(3)}")

    def tighten(self, _):
        self.set_line("gate.yml", "threshold:", f" {self.rng.choice([0, 0.05, 0.1])}")

    def loosen(self, _):
        self.set_line("gate.yml", "threshold:", " 1")

    def write_readme(self, _):
        self.bench.write(f"notes-{next(self.numbers)}.md", "Notes.")

    def is_lax(self):
        return "threshold: 1" in (self.bench.folder / "gate.yml").read_text()

    def local_flags(self):
        self.git("fetch", "origin")
        return ["--history-branch", "origin/data"] if self.inputs else []

    def accept(self, branch):
        if self.is_lax():
            self.tighten(branch)
        self.bench.commit()
        flags = self.local_flags() + self.rng.choice([[], ["--base", "origin/main"]])
        ran = self.bench.gate("record", "--accept", "It is worth it", *flags)
        assert ran.result["recorded"], self.story(ran, "the drop could not be accepted")
        start = self.git("merge-base", "HEAD", "origin/main")
        branch.accepted = (self.read(start) - self.read("HEAD")) & self.recorded_at(start)
        branch.promised = self.read("HEAD") - self.read(start)
        branch.edited_since = False

    def recorded_at(self, commit):
        """A branch can accept the loss only of what the history that it saw had measured."""
        known = self.git("rev-list", commit).split()
        return next(self.read(each) for each in known if each in self.measured_for(commit))

    def measured_for(self, commit):
        if self.inputs:
            return set(self.old_commits)
        log = self.git("log", "--format=%s", commit)
        return {each for each in self.old_commits if f"run of {each[:7]}" in log}

    def record(self, _):
        if not self.is_lax():
            self.bench.gate("record", *self.local_flags())

    def update(self, branch):
        self.git("fetch", "origin")
        if not self.tries("merge", "--no-edit", "origin/main") or self.is_lax() or self.waiting:
            return
        ran = self.bench.gate("check", *self.local_flags(), "--base", "origin/main")
        self.expect(ran, branch, "HEAD")

    def tries(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.bench.folder, capture_output=True)
        if done.returncode:
            self.git("reset", "--hard")
        return done.returncode == 0

    # Pull requests and main

    def open_branch(self):
        self.git("fetch", "origin")
        self.branches.append(branch := Branch(next(self.numbers)))
        self.git("checkout", "--force", "-B", branch.name, "origin/main")
        return branch

    def revert(self):
        if not self.merges:
            return
        branch, commit = self.open_branch(), self.rng.choice(self.merges[-3:])
        is_merge = len(self.git("log", "-1", "--format=%P", commit).split()) > 1
        if self.tries("revert", "--no-edit", *["-m", "1"] * is_merge, commit) and self.categories():
            added = self.git("diff", "--name-only", "--diff-filter=A", "HEAD^", "--", "history")
            branch.relands = bool(added)
            self.pull_request(branch)
        elif branch in self.branches:
            self.branches.remove(branch)

    def pull_request(self, branch):
        self.git("fetch", "origin")
        if not self.tries("merge-tree", "--write-tree", "origin/main", "HEAD"):
            self.branches.remove(branch)
            return
        job = self.hosted.pull_request(branch.number, **self.inputs)
        ran, merged = self.run(job), job.env["GITHUB_SHA"]
        lax = "threshold: 1" in self.git("show", f"{merged}:gate.yml")
        if self.expect(ran, branch, merged) and not lax and self.rng.random() < 0.8:
            if squash := self.rng.random() < 0.5:
                merged = self.git(
                    "commit-tree", f"{merged}^{{tree}}", "-p", "origin/main", "-m", "x"
                )
            self.log.append("  squashed" if squash else "  merged")
            self.git("push", "origin", f"{merged}:refs/heads/main")
            self.branches.remove(branch)
            self.merges.append(merged)
            self.waiting.append(merged)
            self.recorded -= branch.accepted
            if self.rng.random() < 0.75:
                self.finish_jobs()
        elif branch.relands:
            self.branches.remove(branch)

    def finish_jobs(self):
        """In any order, as when two merges land at once."""
        for commit in self.rng.sample(self.waiting, len(self.waiting)):
            self.push_job(commit)
        self.old_commits += self.waiting
        self.waiting = []
        self.git("fetch", "origin")
        self.recorded = self.read("origin/main")

    def push_job(self, commit):
        self.log.append(f"  the job of {commit[:7]}")
        git(self.hosted.github.bare, "update-ref", "refs/pushed", commit)
        job = self.hosted.job("push", "refs/pushed", {}, self.inputs)
        job.env["GITHUB_REF"] = "refs/heads/main"
        ran = self.run(job)
        assert (ran.code, ran.result["recorded"]) == (0, True), self.story(ran, "main went red")

    def rerun_old_job(self):
        self.push_job(self.rng.choice(self.old_commits))

    def deploy(self):
        ran = self.run(self.hosted.on_main("workflow_dispatch", mode="check", **self.inputs))
        assert ran.verdict == "pass", self.story(ran, "a sound main could not be deployed")

    def skew_clock(self):
        now = self.started + self.rng.uniform(-1, 1) * 10**7
        self.monkeypatch.setattr(time, "time", lambda: now)

    def run(self, job):
        ran = self.hosted.run(job)
        shutil.rmtree(job.workspace.parent)
        return ran

    def step(self):
        on_main = [self.revert, self.rerun_old_job, self.deploy, self.skew_clock, self.finish_jobs]
        edits = {
            **dict.fromkeys([self.swap_judge, self.edit_cases, self.add_category, self.mend], 2),
            **dict.fromkeys([self.drop_category, self.set_repairs, self.tighten], 1),
            **dict.fromkeys([self.write_readme, self.record, self.reword, self.update], 2),
            self.ruin: 6,
            self.accept: 4,
            self.pull_request: 12,
        }
        if self.rng.random() < 0.17:
            action = self.rng.choice(on_main)
            self.log.append(action.__name__)
            return action()
        if len(self.branches) > 3:
            self.branches.pop(0)
        is_new = not self.branches or self.rng.random() < 0.12
        branch = self.open_branch() if is_new else self.rng.choice(self.branches)
        self.git("checkout", "--force", branch.name)
        [action] = self.rng.choices([*edits], edits.values())
        self.log.append(f"{branch.name}: {action.__name__}")
        action(branch)
        return self.bench.commit()


@pytest.mark.parametrize("seed", range(LIVES or 4))
def test_a_ruined_target_is_never_green_and_a_harmless_change_never_red(
    hosted, server, monkeypatch, seed
):
    server.answer = answer
    team = Team(hosted, seed, monkeypatch)
    for _ in range(100 if LIVES else 30):
        team.step()
        server.seen.clear()
    assert team.merges
