"""The repository as the action reaches it: through the API, which needs no git."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path

from msgspec import structs

from gate.action.accept import is_set_up
from gate.github.acceptances import acceptances_on
from gate.github.api import PAGE_SIZE, GitHub
from gate.github.commits import RefusedByRule, RemoteRevision, base_commit, branch_tip, commit_files
from gate.github.threads import marker_for
from gate.github.workflow import Event
from gate.history.store import USUAL_BRANCH, branch_file, files_to_write, is_single_file
from gate.model.cases import Suite
from gate.model.errors import GateError, GitHubError
from gate.model.revision import Revision, first_parents
from gate.model.snapshots import Acceptance, Snapshot
from gate.model.text import quote
from gate.project.checkouts.checkout import check_out
from gate.project.project import Project

# Each costs a request or two. All but the last few have been recorded long since.
_MAX_MERGES = 20
_MESSAGE = "Record the gate's run of"


@dataclass(frozen=True)
class RemoteRepository:
    github: GitHub
    event: Event
    # The commit that is checked out.
    checked_out: str
    # The data-only branch that the workflow names for the history, if it names one.
    named_branch: str
    scratch: Path

    def base(self) -> Revision | None:
        event = self.event
        if not (event.base_branch or event.base_commit):
            return None
        commit = base_commit(self.github, event, self.checked_out)
        return RemoteRevision(self.github, event.base_branch or "the base", commit)

    def fork_point(self, base: Revision) -> Revision:
        """Returns the base itself. What is checked out is the change already merged into its
        base."""
        return base

    def before_push(self) -> Revision | None:
        if not (self.event.pushed and (head := self.head())):
            return None
        commit = self.event.before or next(iter(head.parents_of(self.checked_out)), None)
        return self.revision(commit) if commit else None

    def head(self) -> RemoteRevision | None:
        return self.revision(self.checked_out) if self.checked_out else None

    def revision(self, commit: str) -> RemoteRevision | None:
        try:
            return RemoteRevision(self.github, commit[:7], commit)
        except GitHubError as error:
            # A job that only checks its own history has always needed no right to read.
            if error.status in (401, 403, 404, 422):
                return None
            raise

    def uncommitted(self) -> list[Path]:
        return []

    def history_branch(self) -> Revision | None:
        name = self.named_branch or USUAL_BRANCH
        tip = branch_tip(self.github, name)
        if tip is None and not self.named_branch:
            return None
        if tip is None:
            # A token that cannot see the repository gets a 404 too, and that is no first run.
            self.github.call("GET", f"git/commits/{self.checked_out}")
        return RemoteRevision(self.github, name, tip)

    def acceptances(self, project: Project, measured: Collection[str]) -> list[Acceptance]:
        marker, event = marker_for(project.workspace.name_of(project.file)), self.event
        if not is_set_up(project.workspace.root):
            return []
        try:
            if number := event.pull_request or event.queued:
                heads = {number: event.head_commit}
            else:
                heads = self._merged(measured)
            return [
                structs.replace(each, is_last=each.head == head)
                for number, head in heads.items()
                for each in acceptances_on(self.github, number, marker)
            ]
        except GitHubError as error:
            # A job that may not read pull requests sees no acceptance, and so blocks.
            if error.status in (403, 404):
                return []
            raise

    def _merged(self, measured: Collection[str]) -> dict[int, str | None]:
        """Returns the last commit of each pull request that was merged since, oldest first."""
        head = self.head() if measured else None
        commits = takewhile(lambda each: each not in measured, first_parents(head) if head else ())
        pulls = [
            pull
            for commit in islice(commits, _MAX_MERGES)
            for pull in self.github.call("GET", f"commits/{commit}/pulls")
            if pull["merged_at"]
        ]
        return {pull["number"]: pull["head"]["sha"] for pull in reversed(pulls)}

    def _data_branch(self, project: Project) -> str:
        """Returns the branch that holds the history. Where records go. It is empty for a project
        whose records the action commits in place."""
        if self.named_branch:
            return self.named_branch
        name_of, usual = project.workspace.name_of, self.history_branch()
        if usual and usual.mode_of(name_of(branch_file(project.history))):
            return USUAL_BRANCH
        query = {"sha": self.checked_out, "path": name_of(project.history), "per_page": PAGE_SIZE}
        commits = self.github.find("commits", **query) or ()
        in_place = any(each["commit"]["message"].startswith(_MESSAGE) for each in commits)
        return "" if in_place else USUAL_BRANCH

    def save(self, project: Project, snapshot: Snapshot, lost: Sequence[Suite]) -> str:
        try:
            data_branch = self._data_branch(project)
        except GitHubError as error:
            raise GateError(quote(self.event.branch), str(error), _remedy(error, "")) from None
        branch = data_branch or self.event.branch
        path = branch_file(project.history) if data_branch else project.history

        def files_for(tip: RemoteRevision) -> Mapping[str, bytes]:
            if not (tip.commit or data_branch):
                raise GitHubError(404, f"there is no branch {branch}")
            checkout = check_out(tip, project.workspace, self.scratch)
            history = checkout.path_of(path)
            # The update may have gone through although its answer was lost.
            if is_single_file(path) and any(r.id == snapshot.id for r in checkout.history(history)):
                return {checkout.name_of(history): history.read_bytes()}
            files = files_to_write(history, snapshot, lost)
            return {checkout.name_of(file): content for file, content in files.items()}

        try:
            commit = commit_files(self.github, branch, f"{_MESSAGE} {snapshot.version}", files_for)
        except GitHubError as error:
            raise GateError(quote(branch), str(error), _remedy(error, data_branch)) from None
        return f"commit {commit[:7]} on {quote(branch)}"

    def pushed_only_records(self, project: Project) -> bool:
        """Whether the push changed only the history. With a token other than the default one, a
        record's commit starts the workflow again, and every other product's too."""
        if not (self.event.pushed and self.event.before):
            return False
        head, before = self.head(), self.revision(self.event.before)
        if not (head and before and head.tree != before.tree):
            return False
        history = Path(project.workspace.name_of(project.history))
        is_record = head.message.startswith(_MESSAGE)
        return all(
            name.endswith(".json") and (is_record or Path(name).is_relative_to(history))
            for name in head.differences(before)
        )


def _remedy(error: GitHubError, data_branch: str) -> str:
    if isinstance(error, RefusedByRule) and data_branch:
        return (
            f"A rule keeps the job from making or moving {quote(data_branch)}, or another "
            "branch's name is in the way. Exclude it from the repository's rulesets and "
            "branch protection, or choose another `history-branch`"
        )
    if isinstance(error, RefusedByRule):
        return (
            f"The branch is protected. Set the input `history-branch` to `{USUAL_BRANCH}` in "
            "every gate workflow"
        )
    if error.status in (401, 403, 404):
        return "Give the job `permissions: {contents: write}`"
    return "Rerun the job"
