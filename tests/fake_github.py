"""GitHub's REST API on loopback, over a real bare repository.

Where GitHub's own OpenAPI description is at hand, every request is validated against it.
"""

import base64
import itertools
import json
import re
import subprocess
import threading
import time
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from openapi_core import Config, OpenAPI
from openapi_core.testing import MockRequest

from harness.model_server import Loopback, Raw
from harness.workbench import DATA, ROOT, git

REPOSITORY = "acme/shop"
TOKEN = "ghs_writable0123456789"
READ_ONLY_TOKEN = "ghs_readonly0123456789"
PERSONAL_TOKEN = "ghp_personal0123456789"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
PERSON = {"login": "token-owner", "type": "User"}
# As on Enterprise Server, so that joining URLs carelessly shows.
PREFIX = "/api/v3"
MAX_BODY_CHARS = 65_536
_OBJECT = re.compile(r"GET git/(commits|trees|blobs)/[0-9a-f]{40}")
_USED = re.compile(
    r"/repos/\{owner\}/\{repo\}/(issues|git|pulls|tarball|commits|actions/runs|collab)"
)


@cache
def description():
    """The paths that matter, from the whole description or else from the public data's part."""
    files = [ROOT / ".tools/github-api.json", DATA / "github-api.json"]
    if not (file := next(filter(Path.exists, files), None)):
        return None
    whole = json.loads(file.read_bytes())
    paths = {path: each for path, each in whole["paths"].items() if _USED.match(path)}
    return OpenAPI.from_dict(
        whole | {"paths": paths, "servers": []}, Config(spec_validator_cls=None)
    )


def token_with(permissions):
    """A job's token, which may write only what its `permissions` say."""
    return "ghs_scoped0123456789." + ".".join(k for k, v in permissions.items() if v == "write")


@cache
def _fault_in(request):
    """Validating is slow, and most requests differ only in an object's name."""
    method, path, query, body = json.loads(request)
    data = None if body is None else json.dumps(body).encode()
    try:
        if description():
            mock = MockRequest("http://127.0.0.1", method, path, args=query, data=data)
            description().validate_request(mock)
    except Exception as error:
        return str(error) or repr(error)
    return ""


def refused(status, message, **headers):
    return Raw(
        status, {"message": message}, {name.replace("_", "-"): v for name, v in headers.items()}
    )


class FakeGitHub(Loopback):
    def __init__(self, bare):
        super().__init__()
        self.bare, self.url = bare, self.origin + PREFIX
        git(bare.parent, "init", "--bare", "--initial-branch=main", bare)
        self.comments, self.issues, self.protected, self.invalid = [], [], set(), []
        self.truncates = False
        # Pull requests by number, finished workflow runs, the ids of those to rerun, and rights.
        self.pulls, self.runs, self.reruns, self.rights = {}, [], [], {"maintainer": "write"}
        self._seconds = itertools.count()
        # Whether the action has committed records to the default branch before the first commit.
        self.has_earlier_records = False
        self.review_comments, self._review_ids = [], itertools.count(1)
        # May return an answer of its own, or just do something first.
        self.intercept = lambda seen: None
        self._lock = threading.Lock()
        # Git's objects never change, and asking git for one costs a process.
        self._objects = {}

    def respond(self, seen):
        if answer := self.intercept(seen):
            return answer
        url = urlsplit(seen.path)
        path, query = unquote(url.path).removeprefix(PREFIX), dict(parse_qsl(url.query))
        token = seen.headers.get("Authorization", "").removeprefix("Bearer ")
        is_scoped = token.startswith(token_with({}))
        is_known = is_scoped or token in (TOKEN, READ_ONLY_TOKEN, PERSONAL_TOKEN)
        if not (is_known and url.path.startswith(PREFIX)):
            return refused(404, "Not Found")
        if path == "/user" and token == PERSONAL_TOKEN:
            return Raw(200, PERSON)
        may_write = (
            self._scope_of(path) in token.split(".") if is_scoped else token != READ_ONLY_TOKEN
        )
        if path == "/user" or (seen.method != "GET" and not may_write):
            return refused(403, "Resource not accessible by integration")
        if len((seen.body or {}).get("body", "")) > MAX_BODY_CHARS:
            return refused(422, "Body is too long")
        with self._lock:
            self._validate(seen, path, query)
            self._author = PERSON if token == PERSONAL_TOKEN else BOT
            route = f"{seen.method} {path.removeprefix(f'/repos/{REPOSITORY}/')}"
            for pattern, handler in self._ROUTES.items():
                if found := re.fullmatch(pattern, route):
                    answer = self._objects.get(seen.path) or handler(
                        self, seen.body or query, *found.groups()
                    )
                    if _OBJECT.fullmatch(route) and not (isinstance(answer, Raw) or self.truncates):
                        self._objects[seen.path] = answer
                    return (
                        answer
                        if isinstance(answer, Raw)
                        else Raw(201 if seen.method == "POST" else 200, answer)
                    )
        return refused(404, "Not Found")

    @staticmethod
    def _scope_of(path):
        """The issues' numbers start at 1001."""
        if re.search(r"/issues(/\d{4}(/comments)?)?$", path):
            return "issues"
        if "/actions/" in path:
            return "actions"
        return "contents" if "/git/" in path else "pull-requests"

    def now(self):
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(next(self._seconds)))

    def _validate(self, seen, path, query):
        if (
            re.search("/pulls|/tarball/|(?<!git)/commits$|/actions/|/collab", path)
            and not (ROOT / ".tools/github-api.json").exists()
        ):
            return  # the public data's part of the description lacks these
        # A ref is one parameter, although GitHub takes its slashes unescaped.
        path = re.sub(
            r"(?<=/git/ref/).*|(?<=/git/refs/).*", lambda ref: quote(ref[0], safe=""), path
        )
        request = json.dumps([seen.method, path, query, seen.body])
        if fault := _fault_in(re.sub("[0-9a-f]{40}", "a" * 40, request)):
            self.invalid.append(f"{seen.method} {path}: {fault}")

    def _object(self, name):
        done = subprocess.run(
            ["git", "-C", self.bare, "rev-parse", "--verify", name], capture_output=True, text=True
        )
        return done.stdout.strip() if done.returncode == 0 else None

    @staticmethod
    def _page(items, query):
        size, page = min(100, int(query.get("per_page", 30))), int(query.get("page", 1))
        return items[(page - 1) * size : page * size]

    def add_comment(self, body, number, user=None):
        facts = {"id": len(self.comments) + 1, "on": int(number), "user": user or self._author}
        self.comments.append(facts | dict.fromkeys(["created_at", "updated_at"], self.now()) | body)
        return self.comments[-1]

    def comments_on(self, number):
        return [comment for comment in self.comments if comment["on"] == int(number)]

    def _add_issue(self, body):
        self.issues.append(
            {"number": 1001 + len(self.issues), "state": "open", "user": self._author, **body}
        )
        return self.issues[-1]

    def _add_review_comment(self, body, number):
        """Its lines must lie in one hunk of the pull request's diff."""
        diff = git(self.bare, "diff", f"main...{body['commit_id']}", "--", body["path"])
        hunks = re.findall(r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))?", diff)
        spans = [range(int(start), int(start) + int(size or 1)) for start, size in hunks]
        ends = (body.get("start_line", body["line"]), body["line"])
        if not any(all(end in span for end in ends) for span in spans):
            return refused(422, "Validation Failed")
        comment = {"id": next(self._review_ids), "on": int(number), "user": self._author, **body}
        self.review_comments.append(comment)
        return comment

    def _delete_review_comment(self, _, number):
        self.review_comments[:] = [c for c in self.review_comments if c["id"] != int(number)]
        return Raw(204)

    def _ref(self, _, branch):
        commit = self._object(f"refs/heads/{branch}")
        return {"object": {"sha": commit}} if commit else refused(404, "Not Found")

    def _commit(self, _, sha):
        if not (tree := self._object(f"{sha}^{{tree}}")):
            return refused(404, "Not Found")
        parents, _, message = git(self.bare, "log", "-1", "--format=%P%n%B", sha).partition("\n")
        return {
            "sha": sha,
            "message": message,
            "tree": {"sha": tree},
            "parents": [{"sha": parent} for parent in parents.split()],
        }

    def _archive(self, _, sha):
        command = ["git", "-C", self.bare, "archive", "--format=tar.gz", "--prefix=shop/", sha]
        return Raw(200, subprocess.run(command, capture_output=True, check=True).stdout)

    def _commits(self, query):
        if "path" not in query:
            rows = git(self.bare, "rev-list", "--parents", "-n100", query["sha"]).splitlines()
            listed = [
                {"sha": sha, "parents": [{"sha": parent} for parent in parents]}
                for sha, *parents in map(str.split, rows)
            ]
            return self._page(listed, query)
        log = git(self.bare, "log", "--format=%s", query["sha"], "--", query["path"]).splitlines()
        log += ["Record the gate's run of 0000000"] * self.has_earlier_records
        return self._page([{"commit": {"message": each}} for each in log], query)

    def _tree(self, query, sha):
        depth = ["-r", "-t"] if query.get("recursive") else []
        rows = (
            re.split(r"[ \t]", row, maxsplit=3)
            for row in git(self.bare, "ls-tree", "-z", *depth, sha).split("\0")
            if row
        )
        return {
            "truncated": bool(depth) and self.truncates,
            "tree": [dict(zip(("mode", "type", "sha", "path"), row, strict=True)) for row in rows],
        }

    def _blob(self, _, sha):
        content = subprocess.check_output(["git", "-C", self.bare, "cat-file", "blob", sha])
        return {"encoding": "base64", "content": base64.encodebytes(content).decode()}

    def _add_blob(self, body):
        return {
            "sha": git(
                self.bare, "hash-object", "-w", "--stdin", given=base64.b64decode(body["content"])
            )
        }

    def _add_tree(self, body):
        env = {"GIT_INDEX_FILE": str(self.bare / "scratch-index")}
        git(self.bare, "read-tree", body.get("base_tree", "--empty"), env=env)
        for entry in body["tree"]:
            git(
                self.bare,
                "update-index",
                "--add",
                "--cacheinfo",
                entry["mode"],
                entry["sha"],
                entry["path"],
                env=env,
            )
        return {"sha": git(self.bare, "write-tree", env=env)}

    def _add_commit(self, body):
        parents = [word for parent in body["parents"] for word in ("-p", parent)]
        return {"sha": git(self.bare, "commit-tree", body["tree"], *parents, "-m", body["message"])}

    def _add_ref(self, body):
        if self._object(body["ref"]):
            return refused(422, "Reference already exists")
        if body["ref"].removeprefix("refs/heads/") in self.protected:
            return refused(422, "Reference update failed")
        git(self.bare, "update-ref", body["ref"], body["sha"])
        return {}

    def _move_ref(self, body, branch):
        if branch in self.protected:
            return refused(422, "Changes must be made through a pull request.")
        if not body.get("force") and git(
            self.bare, "rev-list", f"{body['sha']}..refs/heads/{branch}"
        ):
            return refused(422, "Update is not a fast forward")
        git(self.bare, "update-ref", f"refs/heads/{branch}", body["sha"])
        return {}

    _ROUTES = {  # noqa: RUF012
        r"GET issues/(\d+)/comments": lambda self, query, n: self._page(self.comments_on(n), query),
        r"POST issues/(\d+)/comments": add_comment,
        r"PATCH issues/comments/(\d+)": lambda self, body, n: (
            self.comments[int(n) - 1].update(body, updated_at=self.now()) or {}
        ),
        r"GET pulls/(\d+)": lambda self, _, n: self.pulls[int(n)],
        r"GET commits/(\w+)/pulls": lambda self, _, sha: [
            pull for pull in self.pulls.values() if pull.get("merge_commit_sha") == sha
        ],
        r"GET collaborators/(.+)/permission": lambda self, _, login: {
            "permission": self.rights.get(login, "read")
        },
        r"GET actions/runs": lambda self, query: {
            "workflow_runs": [run for run in self.runs if run["head_sha"] == query["head_sha"]]
        },
        r"POST actions/runs/(\d+)/rerun-failed-jobs": lambda self, _, n: (
            self.reruns.append(int(n)) or Raw(201)
        ),
        r"GET pulls/(\d+)/comments": lambda self, query, n: self._page(
            [each for each in self.review_comments if each["on"] == int(n)], query
        ),
        r"POST pulls/(\d+)/comments": _add_review_comment,
        r"DELETE pulls/comments/(\d+)": _delete_review_comment,
        r"GET issues": lambda self, query: self._page(
            [i for i in self.issues if i["state"] == query["state"]], query
        ),
        r"POST issues": _add_issue,
        r"PATCH issues/(\d+)": lambda self, body, n: self.issues[int(n) - 1001].update(body) or {},
        r"GET git/ref/heads/(.+)": _ref,
        r"GET commits": _commits,
        r"GET tarball/(\w+)": _archive,
        r"GET git/commits/(\w+)": _commit,
        r"GET git/trees/(\w+)": _tree,
        r"GET git/blobs/(\w+)": _blob,
        r"POST git/blobs": _add_blob,
        r"POST git/trees": _add_tree,
        r"POST git/commits": _add_commit,
        r"POST git/refs": _add_ref,
        r"PATCH git/refs/heads/(.+)": _move_ref,
    }
