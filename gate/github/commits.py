"""Reads and writes commits through the API, which needs no git and leaves `.git` alone."""

import base64
import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote as percent_encoded

from gate.github.api import PAGE_SIZE, GitHub
from gate.github.workflow import Event
from gate.model.errors import GitHubError
from gate.model.revision import Blob, blob_id

COMMIT_ATTEMPTS = 8
# Each costs a request, so more than this are taken from the commit's archive.
_MOST_SINGLE_FILES = 15
_RACE_WORDS = ("fast forward", "fast-forward", "already exists")


def branch_tip(github: GitHub, branch: str) -> str | None:
    ref = github.find(f"git/ref/heads/{percent_encoded(branch)}")
    return str(ref["object"]["sha"]) if ref else None


def base_commit(github: GitHub, event: Event, checked_out: str) -> str:
    """Returns the commit of the base that was merged into what is being tested."""
    if event.base_commit:
        return event.base_commit
    # The event's own `base.sha` can be older than that.
    merge = github.find(f"git/commits/{checked_out}") if checked_out else None
    parents = [parent["sha"] for parent in merge["parents"]] if merge else []
    if parents[1:] == [event.head_commit]:
        return str(parents[0])
    if tip := branch_tip(github, event.base_branch or ""):
        return tip
    raise GitHubError(404, f"there is no branch {event.base_branch}")


class RemoteRevision:
    """A commit's files. With no commit it stands for a branch that does not exist yet."""

    def __init__(self, github: GitHub, name: str, commit: str | None) -> None:
        self.name, self.commit = name, commit
        self._github = github
        facts = github.git_object(f"commits/{commit}") if commit else None
        self.tree = facts["tree"]["sha"] if facts else None
        self.message = str(facts.get("message", "")) if facts else ""
        if commit and facts:
            github.parents[commit] = [parent["sha"] for parent in facts["parents"]]

    def files(self, path: str) -> dict[str, Blob]:
        entry = self._entry(path)
        return self._blobs(Path(path), entry) if entry else {}

    def mode_of(self, path: str) -> str | None:
        return (self._entry(path) or {}).get("mode")

    def parents_of(self, commit: str) -> Sequence[str]:
        known = self._github.parents
        if commit not in known:
            # One request gives the commit and those before it.
            for each in self._github.call("GET", "commits", sha=commit, per_page=PAGE_SIZE):
                known[each["sha"]] = [parent["sha"] for parent in each["parents"]]
        return known.get(commit, ())

    def file_at(self, commit: str, path: str) -> bytes | None:
        if not self._github.find(f"git/commits/{commit}"):
            return None
        files = RemoteRevision(self._github, self.name, commit).files(path)
        return next(iter(self.contents(blob.id for blob in files.values())), None)

    def contents(self, blobs: Iterable[str]) -> Iterable[bytes]:
        wanted, found = list(blobs), {}
        if len(distinct := set(wanted)) > _MOST_SINGLE_FILES and self.commit:
            # By their content, since git's attributes can alter a file in an archive or omit it.
            for content in self._github.archive(self.commit):
                if (name := blob_id(content)) in distinct:
                    found[name] = content
        for name in distinct - found.keys():
            found[name] = base64.b64decode(self._github.call("GET", f"git/blobs/{name}")["content"])
        return [found[name] for name in wanted]

    def differences(self, other: "RemoteRevision", folder: str = "") -> Iterator[str]:
        """Yields the paths at which the two differ. Only the folders that do are fetched, one by
        one."""
        ours, theirs = (side._inside(folder) for side in (self, other))
        for name in sorted(ours.keys() | theirs.keys()):
            sides = [side[name] for side in (ours, theirs) if name in side]
            if len(sides) == 1 or any(sides[0][key] != sides[1][key] for key in ("sha", "mode")):
                path = str(Path(folder, name))
                is_folder = all(each["type"] == "tree" for each in sides)
                yield from self.differences(other, path) if is_folder else [path]

    def _inside(self, folder: str) -> dict[str, dict[str, Any]]:
        entry = self._entry(folder)
        return {each["path"]: each for each in self._listing(entry["sha"])} if entry else {}

    def _entry(self, path: str) -> dict[str, Any] | None:
        entry: dict[str, Any] | None = {"type": "tree", "sha": self.tree} if self.tree else None
        for name in Path(path).parts:
            inside = self._listing(entry["sha"]) if entry and entry["type"] == "tree" else []
            entry = next((each for each in inside if each["path"] == name), None)
        return entry

    def _blobs(self, path: Path, entry: dict[str, Any]) -> dict[str, Blob]:
        if entry["type"] != "tree":
            return {str(path): Blob(entry["mode"], entry["sha"])}
        whole = self._github.git_object(f"trees/{entry['sha']}", recursive="1")
        # The listing of a large tree is cut short, and then it goes folder by folder.
        if whole.get("truncated"):
            inside = self._listing(entry["sha"])
        else:
            inside = [each for each in whole["tree"] if each["type"] != "tree"]
        return {
            name: blob
            for each in inside
            for name, blob in self._blobs(path / each["path"], each).items()
        }

    def _listing(self, tree: str) -> list[dict[str, Any]]:
        answer = self._github.git_object(f"trees/{tree}")
        if answer.get("truncated"):
            raise GitHubError(0, "a folder has too many files for GitHub to list")
        return list(answer["tree"])


class RefusedByRule(GitHubError):
    """GitHub would not move or make a branch, although nobody else had."""


def commit_files(
    github: GitHub,
    branch: str,
    message: str,
    files_for: Callable[[RemoteRevision], Mapping[str, bytes]],
) -> str:
    """Commits to the branch's tip, never by force. After a lost race it starts over from the new
    tip. A branch that does not exist is made, with nothing else in it. Returns the commit."""
    for attempt in range(COMMIT_ATTEMPTS):
        tip = RemoteRevision(github, branch, branch_tip(github, branch))
        commit = _new_commit(github, tip, message, files_for(tip))
        try:
            if tip.commit:
                update = {"sha": commit, "force": False}
                github.call("PATCH", f"git/refs/heads/{percent_encoded(branch)}", update)
            else:
                github.call("POST", "git/refs", {"ref": f"refs/heads/{branch}", "sha": commit})
            return commit
        except GitHubError as error:
            if error.status not in (409, 422):
                raise
            # A rule answers with the same statuses as a lost race, and in words that vary.
            says_race = any(words in error.message.lower() for words in _RACE_WORDS)
            if not says_race and branch_tip(github, branch) == tip.commit:
                raise RefusedByRule(error.status, error.message) from None
        time.sleep(random.uniform(0, 0.25 * (attempt + 1)))
    raise GitHubError(0, f"the branch moved {COMMIT_ATTEMPTS} times in a row")


def _new_commit(
    github: GitHub, parent: RemoteRevision, message: str, files: Mapping[str, bytes]
) -> str:
    entries = []
    for path, content in files.items():
        blob = github.call(
            "POST",
            "git/blobs",
            {"content": base64.b64encode(content).decode(), "encoding": "base64"},
        )
        entries.append({"path": path, "mode": "100644", "type": "blob", "sha": blob["sha"]})
    tree = github.call(
        "POST", "git/trees", {"tree": entries} | ({"base_tree": parent.tree} if parent.tree else {})
    )
    parents = [parent.commit] if parent.commit else []
    return str(
        github.call(
            "POST", "git/commits", {"message": message, "tree": tree["sha"], "parents": parents}
        )["sha"]
    )
