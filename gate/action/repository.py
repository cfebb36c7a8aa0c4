"""The repository as the action reaches it, through the API: the bar, and saving the history."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from gate.github.api import GitHub, GitHubError
from gate.github.commits import RemoteRevision, base_commit, branch_tip, commit_files
from gate.github.event import Event
from gate.history.store import files_to_write, is_single_file
from gate.model.errors import GateError
from gate.model.snapshots import Snapshot
from gate.model.text import quote
from gate.pipeline.base import Bar, Copy, base_bar, branch_file, in_repository, own_bar
from gate.pipeline.project import Project


@dataclass(frozen=True)
class Repository:
    github: GitHub
    event: Event
    root: Path
    history_branch: str
    scratch: Path

    def bar(self, project: Project) -> Bar:
        event, branch = self.event, None
        try:
            if self.history_branch:
                branch = self._copy(self.history_branch, self._history_tip(project))
            if not (event.base_branch or event.base_commit):
                return own_bar(project, branch)
            commit = base_commit(self.github, event, project.env.get("GITHUB_SHA", ""))
            return base_bar(project, self._copy(event.base_branch or "the base", commit), branch)
        except GitHubError as error:
            remedy = "Give the job `permissions: {contents: read}`, or rerun it if GitHub was down"
            raise GateError("the baseline", f"cannot be read: {error}", remedy) from None

    def _history_tip(self, project: Project) -> str | None:
        tip = branch_tip(self.github, self.history_branch)
        if tip is None:
            # A token that cannot see the repository gets a 404 too, and that is no first run.
            self.github.call("GET", f"git/commits/{project.env.get('GITHUB_SHA', '')}")
        return tip

    def _copy(self, name: str, commit: str | None) -> Copy:
        return self._copy_of(RemoteRevision(self.github, name, commit, self.root))

    def _copy_of(self, revision: RemoteRevision) -> Copy:
        return Copy(revision, Path(mkdtemp(dir=self.scratch)))

    def save(self, project: Project, snapshot: Snapshot) -> str:
        branch = self.history_branch or self.event.branch
        path = branch_file(project.history) if self.history_branch else project.history

        def files_for(tip: RemoteRevision) -> Mapping[str, bytes]:
            if not (tip.commit or self.history_branch):
                raise GitHubError(404, f"there is no branch {branch}")
            copy = self._copy_of(tip)
            # The update may have gone through although its answer was lost.
            if is_single_file(path) and any(
                run.id == snapshot.id for run in copy.history(copy.of(path))
            ):
                return {in_repository(path, self.root): copy.of(path).read_bytes()}
            files = files_to_write(copy.of(path), snapshot)
            return {in_repository(file, copy.folder): content for file, content in files.items()}

        # With a token other than the default one, the commit would start this workflow again.
        message = f"Record the gate's run of {snapshot.stamp.version} [skip ci]"
        commit = commit_files(self.github, branch, self.root, message, files_for)
        return f"commit {commit[:7]} on {quote(branch)}"
