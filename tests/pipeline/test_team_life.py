"""A team's life, drawn at random on real git, against a simple model of the truth.

The target fails each case that its prompt or its installed packages name, so the truth can be read
off any commit. A ruined target must never be green, and a harmless change never red.
`GATE_TEAM_LIVES=100` plays 100 lives of 100 steps each, from the seed `GATE_TEAM_SEED`.

A category's first case expects a fact of the prompt, so churn never excuses deleting that. Its
second is judged, and its loss may be put down to churn, but never in silence.
"""

import os
import random
import shutil
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import yaml

from harness.workbench import git

LIVES = int(os.environ.get("GATE_TEAM_LIVES", 0))
FIRST_SEED = int(os.environ.get("GATE_TEAM_SEED", 0))
CATEGORIES = "abcde"
CONFIG = """\
suite: cases
concurrency: 2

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
AGENT = """
import os

def run(text):
    named = open("prompt.txt").read() + open(os.environ["INSTALLED"]).read()
    return "wrong" if text in named.split() else f"fine-{text}"
"""


def answer(seen):
    if seen.body["model"].startswith("judge"):
        is_wrong = "\nwrong\n" in seen.question or "Lima" in seen.question
        return '{"pass": %s}' % ("false" if is_wrong else "true")
    named = f"{seen.system} {Path(os.environ['INSTALLED']).read_text()}"
    return "wrong" if seen.question in named.split() else f"fine-{seen.question}"


@dataclass
class Branch:
    number: int
    # The cases and categories whose loss it has accepted, and whether its prompt changed since.
    accepted: set = field(default_factory=set)
    edited_since: bool = False
    # What passed when it accepted, which it is held to even where main has no such case.
    promised: set = field(default_factory=set)
    # The cases that it had deleted when it accepted. To bring one back failing is a new loss.
    deleted: set = field(default_factory=set)
    # Its new cases that failed when it accepted. They stay covered if main gains the very same.
    failed_new: set = field(default_factory=set)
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
        facts = "".join(f"{name}: fine-{name}0\n\n\n" for name in CATEGORIES)
        self.bench.write("prompt.txt", f"w:\n\n\n{facts}")
        self.bench.write("requirements.txt", "".join(f"{name}:\n\n\n" for name in CATEGORIES))
        monkeypatch.setenv("INSTALLED", str(self.bench.folder.parent / "installed"))
        for name in "ab":
            self.write_category(name)
        self.bench.commit()
        self.git("push", "origin", "main")
        self.waiting.append(self.git("rev-parse", "HEAD"))
        self.finish_jobs()

    # The truth

    def cases(self, commit):
        listed = self.git("grep", "-h", "id: ", commit, "--", "cases")
        return {line.split()[-1] for line in listed.splitlines()}

    def named(self, commit, file):
        return set(self.git("show", f"{commit}:{file}").split())

    def failing(self, commit):
        return self.named(commit, "prompt.txt") | self.named(commit, "requirements.txt")

    def read(self, commit):
        """The categories and cases that a commit has, and those of them that pass."""
        cases = self.cases(commit)
        return {case[0] for case in cases} | (cases - self.failing(commit))

    def lost(self, base, commit):
        """The categories that are gone and the base's cases that fail now, removed or not. Also the
        new cases that fail where the base's prompt passes, with the same packages."""
        then, now, failing = self.read(base), self.cases(commit), self.failing(commit)
        gone = {name for name in then if not name[1:]} - {case[0] for case in now}
        new = now - self.cases(base) - self.named(base, "prompt.txt")
        return gone | (then & failing), (new - self.named(commit, "requirements.txt")) & failing

    def expect(self, ran, branch, commit):
        """Returns whether the change may be merged."""
        old, new = self.lost("origin/main", commit)
        lost = old | new
        unaccepted = lost - branch.accepted
        # Until main's jobs have run, what it has just gained has no baseline.
        guarded = unaccepted & (self.recorded | (set() if self.waiting else new))
        guarded -= branch.failed_new
        # A category that gains one case and loses another has not dropped.
        gained = self.read(commit) | (self.cases("origin/main") - self.failing(commit))
        dropped = {
            name for name in guarded if name[0] not in {g[0] for g in gained - self.recorded}
        }
        # Unless the case's fact was taken out.
        facts = self.named(commit, "prompt.txt") & {name for name in guarded if name[1:] == "0"}
        if (dropped or facts) and not branch.relands:
            excused = {name for name, each in ran.result["categories"].items() if each["excuse"]}
            may_churn = not facts and all(name[1:] and name[0] in excused for name in dropped)
            caught = ran.code == 1 or (may_churn and ran.verdict == "suspect")
            assert caught, self.story(ran, f"{unaccepted} went unnoticed")
        elif self.is_harmless(branch, commit, lost):
            # A suite in which nothing passes can gate nothing.
            allowed = (0,) if self.cases(commit) - self.failing(commit) else (0, 3)
            assert ran.code in allowed, self.story(ran, "a harmless or accepted change was blocked")
        if branch.relands and lost and not branch.accepted and ran.code == 1:
            assert "accepts a drop" not in ran.report or len(lost) > 1, self.story(ran, "")
        return ran.code == 0 and not unaccepted and ran.verdict != "suspect"

    def is_harmless(self, branch, commit, lost):
        # New cases are compared with the target that set the baseline, which may be an older one.
        unrecorded = (self.cases(commit) - self.recorded_cases) & self.failing(commit)
        is_promised = branch.edited_since and branch.promised & self.failing(commit)
        is_back = branch.deleted & lost & self.cases(commit)
        if is_promised or is_back or (self.waiting and unrecorded):
            return False
        return not lost or not (lost - branch.accepted or branch.edited_since)

    def story(self, ran, fault):
        return "\n".join([*self.log, fault, ran.report or ran.out + ran.err])

    # Edits on a branch

    def write_category(self, name, wording=""):
        plain = {
            "id": f"{name}0",
            "input": f"{name}0",
            "match": "regex",
            "expected": f"fine-{name}0|x{wording}",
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
        if self.rng.random() < 0.3:
            self.log.append("  by a dependency")
            self.set_line("requirements.txt", f"{name}:", cases)
        else:
            self.set_line(
                "prompt.txt", f"{name}:", cases if "0" in cases else f"{cases} fine-{name}0"
            )
        branch.edited_since = True
        disguises = [self.swap_judge, self.edit_cases, self.loosen, self.delete_failing]
        disguise = self.rng.choice([None, None, *disguises])
        if disguise:
            self.log.append(f"  and {disguise.__name__}")
            disguise(branch)

    def fix(self, branch):
        name = self.rng.choice(CATEGORIES)
        self.set_line("prompt.txt", f"{name}:", f" fine-{name}0")
        self.bump(branch, name)

    def bump(self, branch, name=""):
        """To a version that breaks nothing."""
        name = name or self.rng.choice(CATEGORIES)
        self.set_line("requirements.txt", f"{name}:", f" version-{next(self.numbers)}")
        branch.edited_since = True

    def delete_failing(self, _):
        """A category keeps one case."""
        files = (self.bench.folder / name for name in ("prompt.txt", "requirements.txt"))
        failing = " ".join(file.read_text() for file in files).split()
        for file in self.bench.folder.glob("cases/*.yaml"):
            cases = yaml.safe_load(file.read_text())
            self.bench.write(
                f"cases/{file.name}", [c for c in cases if c["id"] not in failing] or cases[:1]
            )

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
        ran = self.gate("record", "--accept", "It is worth it", *flags)
        assert ran.result["recorded"], self.story(ran, "the drop could not be accepted")
        start = self.git("merge-base", "HEAD", "origin/main")
        old, new = self.lost(start, "HEAD")
        branch.accepted = (old & self.recorded_at(start)) | new
        branch.promised = self.read("HEAD") - self.read(start)
        branch.deleted = self.cases(start) - self.cases("HEAD")
        branch.failed_new = (self.cases("HEAD") - self.cases(start)) & self.failing("HEAD")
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
            self.gate("record", *self.local_flags())

    def update(self, branch):
        self.git("fetch", "origin")
        if not self.tries("merge", "--no-edit", "origin/main") or self.is_lax() or self.waiting:
            return
        ran = self.gate("check", *self.local_flags(), "--base", "origin/main")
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
        self.recorded, self.recorded_cases = self.read("origin/main"), self.cases("origin/main")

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

    def install(self, folder):
        """Every version of the target then runs on this folder's packages."""
        shutil.copy(folder / "requirements.txt", os.environ["INSTALLED"])

    def gate(self, *arguments):
        self.install(self.bench.folder)
        return self.bench.gate(*arguments)

    def run(self, job):
        self.install(job.workspace)
        ran = self.hosted.run(job)
        shutil.rmtree(job.workspace.parent)
        return ran

    def step(self):
        on_main = [self.revert, self.rerun_old_job, self.deploy, self.skew_clock, self.finish_jobs]
        edits = {
            **dict.fromkeys([self.swap_judge, self.edit_cases, self.add_category, self.fix], 2),
            **dict.fromkeys([self.drop_category, self.set_repairs, self.tighten], 1),
            **dict.fromkeys([self.bump, self.delete_failing], 1),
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


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + LIVES) or (1, 2))
def test_a_ruined_target_is_never_green_and_a_harmless_change_never_red(
    hosted, server, monkeypatch, seed
):
    server.answer = answer
    team = Team(hosted, seed, monkeypatch)
    for _ in range(100 if LIVES else 30):
        team.step()
        server.seen.clear()
    assert team.merges
