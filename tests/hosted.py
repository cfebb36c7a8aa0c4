"""A repository on the fake GitHub, and the jobs that its events start."""

import itertools
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from harness.workbench import git
from tests.fake_github import REPOSITORY, TOKEN

API_KEY = "sk-model-0123456789"


@dataclass
class Job:
    """A depth-1 checkout, and the variables that the runner sets."""

    workspace: Path
    env: dict

    @property
    def outputs(self):
        return dict(
            line.split("=", 1) for line in Path(self.env["GITHUB_OUTPUT"]).read_text().splitlines()
        )

    @property
    def summary(self):
        return Path(self.env["GITHUB_STEP_SUMMARY"]).read_text()

    def git_files(self):
        return {
            file: file.read_bytes()
            for file in (self.workspace / ".git").rglob("*")
            if file.is_file()
        }


class Hosted:
    """`bench` is the developer's clone. The action keeps its records on main, unless told."""

    def __init__(self, bench, github):
        self.bench, self.github = bench, github
        self._jobs = itertools.count()
        github.has_earlier_records = True
        bench.commit("start")
        git(bench.folder, "remote", "add", "origin", f"file://{github.bare}")
        self.git("push", "origin", "main")

    def git(self, *arguments):
        return git(self.bench.folder, *arguments)

    def start_branch(self):
        self.git("fetch", "origin")
        self.git("checkout", "--force", "-B", "work", "origin/main")

    def push_to_main(self, **inputs):
        """Commits the working folder to main, as a merge does."""
        self.bench.commit()
        self.git("pull", "--no-rebase", "--no-edit", "origin", "main")
        before = self.git("rev-parse", "origin/main")
        self.git("push", "origin", "HEAD:main")
        return self.job("push", "refs/heads/main", {"before": before}, inputs)

    def on_main(self, event, **inputs):
        return self.job(event, "refs/heads/main", {}, inputs)

    def pull_request(
        self, number, event="pull_request", origin=REPOSITORY, author="someone", **inputs
    ):
        """Commits the working folder, and makes the test merge as GitHub does."""
        head = self.bench.commit()
        self.git("fetch", "origin")
        tree = self.git("merge-tree", "--write-tree", "origin/main", head)
        merge = self.git("commit-tree", tree, "-p", "origin/main", "-p", head, "-m", "merge")
        self.git("push", "--force", "origin", f"{merge}:refs/pull/{number}/merge")
        pull = {
            "number": number,
            "state": "open",
            "user": {"login": author, "type": "Bot" if "[bot]" in author else "User"},
            "head": {"sha": head, "repo": {"full_name": origin}},
            # Stale on purpose, as it can be on GitHub.
            "base": {"ref": "main", "sha": self.git("rev-list", "--max-parents=0", "origin/main")},
        }
        pull["base"]["repo"] = {"full_name": REPOSITORY}
        self.github.pulls[number] = pull
        return self.job(event, f"refs/pull/{number}/merge", {"pull_request": pull}, inputs)

    def rerun(self, number, **inputs):
        """The same event again, on a fresh checkout."""
        payload = {"pull_request": self.github.pulls[number]}
        return self.job("pull_request", f"refs/pull/{number}/merge", payload, inputs)

    def comment(self, number, body, login="maintainer", **inputs):
        user = {"login": login, "type": "Bot" if "[bot]" in login else "User"}
        comment = self.github.add_comment({"body": body}, number, user)
        issue = {"number": number, "pull_request": {}}
        payload = {"action": "created", "issue": issue, "comment": comment}
        return self.job("issue_comment", "refs/heads/main", payload, {"api_key": ""} | inputs)

    def squash(self, number, **inputs):
        """Merges the pull request, and gives the push event."""
        bare, pull = self.github.bare, self.github.pulls[number]
        before = git(bare, "rev-parse", "main")
        tree = git(bare, "merge-tree", "--write-tree", before, pull["head"]["sha"])
        squashed = git(bare, "commit-tree", tree, "-p", before, "-m", f"Change {number}")
        git(bare, "update-ref", "refs/heads/main", squashed)
        pull.update(state="closed", merged_at=self.github.now(), merge_commit_sha=squashed)
        self.start_branch()
        return self.job("push", "refs/heads/main", {"before": before}, inputs)

    def job(self, event, ref, payload, inputs):
        folder = self.bench.folder.parent / f"job-{next(self._jobs)}"
        (workspace := folder / "workspace").mkdir(parents=True)
        git(workspace, "init")
        git(workspace, "fetch", "--depth=1", f"file://{self.github.bare}", ref)
        git(workspace, "checkout", "FETCH_HEAD")
        (folder / "event.json").write_text(
            json.dumps({"repository": {"default_branch": "main"}, **payload})
        )
        inputs = {"github_token": TOKEN, "api_key": API_KEY} | inputs
        env = {
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_REF": ref,
            "GITHUB_SHA": git(workspace, "rev-parse", "HEAD"),
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_API_URL": self.github.url,
            "GITHUB_SERVER_URL": self.github.origin,
            "GITHUB_RUN_ID": "7",
            "GITHUB_WORKSPACE": str(workspace),
            "GITHUB_OUTPUT": str(folder / "output"),
            "GITHUB_STEP_SUMMARY": str(folder / "summary"),
        }
        return Job(
            workspace, env | {f"INPUT_{k.upper().replace('_', '-')}": v for k, v in inputs.items()}
        )

    def commit_suggestion(self, comment):
        """As the button under a suggested change does, in the working folder."""
        fence, text = re.search(r"(?s)(`{3,})suggestion\n(.*)\1$", comment["body"]).groups()
        assert fence not in text
        file = self.bench.folder / comment["path"]
        lines = file.read_text().splitlines(keepends=True)
        lines[comment.get("start_line", comment["line"]) - 1 : comment["line"]] = [text]
        file.write_text("".join(lines))

    def run(self, job):
        before = job.git_files()
        with mock.patch.dict(os.environ, job.env):
            ran = self.bench.gate("action", out=job.env.get("INPUT_OUT", ".gate/last"))
        os.chdir(self.bench.folder)
        assert job.git_files() == before
        ran.job = job
        if job.env["GITHUB_EVENT_NAME"] == "pull_request":
            self._finish_run(job, ran.code)
        return ran

    def _finish_run(self, job, code):
        pull = json.loads(Path(job.env["GITHUB_EVENT_PATH"]).read_text()).get("pull_request", {})
        run = {"id": 7, "path": ".github/workflows/gate.yml", "status": "completed"}
        ending = {"conclusion": "failure" if code else "success", "updated_at": self.github.now()}
        head = (pull.get("head") or {}).get("sha")
        self.github.runs[:] = [each for each in self.github.runs if each["head_sha"] != head]
        self.github.runs.append(run | ending | {"head_sha": head})

    def records(self, branch="main"):
        names = git(self.github.bare, "ls-tree", "--name-only", branch, "history/").split()
        runs = [
            json.loads(git(self.github.bare, "show", f"{branch}:{n}"))
            for n in names
            if n.endswith(".json")
        ]
        return sorted(runs, key=lambda run: run["timestamp"])
