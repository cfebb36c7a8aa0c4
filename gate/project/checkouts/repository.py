"""Where a run gets its base from and leaves its record: git here, or GitHub in the action."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Protocol

from gate.git import git, git_line
from gate.history.revisions import GitRevision
from gate.history.store import USUAL_BRANCH, add_to_history, branch_file, joined, read_history
from gate.model.cases import Suite
from gate.model.errors import GateError
from gate.model.revision import Revision, lost_file
from gate.model.snapshots import Acceptance, Snapshot
from gate.model.text import quote
from gate.project.checkouts.checkout import Checkout, check_out, workspace_of
from gate.project.files.paths import shown
from gate.project.project import Project


class Repository(Protocol):
    @property
    def scratch(self) -> Path:
        """A folder for checkouts, which lasts as long as the run."""

    def base(self) -> Revision | None:
        """Returns what the change is to be merged into, if this is a check of a change."""

    def fork_point(self, base: Revision) -> Revision:
        """Returns the newest commit of the base that the workspace contains, as far as that is
        known."""

    def before_push(self) -> Revision | None:
        """Returns what the branch was before the push that is being recorded, if one is."""

    def head(self) -> Revision | None: ...

    def revision(self, commit: str) -> Revision | None:
        """Returns that commit, or None if it is not to be had."""

    def uncommitted(self) -> list[Path]:
        """Returns the files that differ from the head's."""

    def history_branch(self) -> Revision | None: ...

    def acceptances(self, project: Project, measured: Collection[str]) -> list[Acceptance]:
        """Returns what was accepted by comment: on the change, or on the changes that were merged
        since the newest of the `measured` commits."""

    def save(self, project: Project, snapshot: Snapshot, lost: Sequence[Suite]) -> str:
        """Adds a run to the history and says where. Raises GateError if it could not."""


@dataclass(frozen=True)
class LocalRepository:
    folder: Path
    base_ref: str | None
    history_ref: str | None
    scratch: Path

    def base(self) -> Revision | None:
        return self._revision(self.base_ref)

    def fork_point(self, base: Revision) -> Revision:
        commit = git_line(self.folder, "merge-base", "HEAD", str(base.commit))
        return (self.revision(commit) if commit not in ("", base.commit) else None) or base

    def before_push(self) -> None:
        return None

    def head(self) -> Revision | None:
        return self.revision(git_line(self.folder, "rev-parse", "--verify", "HEAD"))

    def revision(self, commit: str) -> Revision | None:
        with suppress(GateError):
            if found := self._revision(commit):
                found.name = commit[:7]
                return found
        return None

    def uncommitted(self) -> list[Path]:
        top = Path(git_line(self.folder, "rev-parse", "--show-toplevel"))
        status = git(
            self.folder, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"
        )
        return [top / row[3:] for row in os.fsdecode(status or b"").split("\0") if row]

    def history_branch(self) -> Revision | None:
        return self._revision(self.history_ref, "--history-branch")

    def acceptances(self, project: Project, measured: Collection[str]) -> list[Acceptance]:
        return []

    def _revision(self, ref: str | None, flag: str = "--base") -> Revision | None:
        return GitRevision(self.folder, ref, Path(mkdtemp(dir=self.scratch)), flag) if ref else None

    def save(self, project: Project, snapshot: Snapshot, lost: Sequence[Suite]) -> str:
        try:
            return quote(shown(add_to_history(project.history, snapshot, lost)))
        except OSError as error:
            remedy = "Fix that, then run the same command with `--resume`"
            raise GateError(shown(project.history), error.strerror or str(error), remedy) from None


def workspace_history(path: Path, workspace: Checkout, repository: Repository) -> list[Snapshot]:
    def recover(commit: str, file: Path) -> bytes | None:
        head = repository.head()
        return lost_file(head, commit, workspace.name_of(file)) if head else None

    return read_history(path, shown(path), recover)


@contextmanager
def local_repository(
    config: Path, base: str | None = None, history_branch: str | None = None
) -> Iterator[LocalRepository]:
    with TemporaryDirectory(prefix="gate-") as scratch:
        yield LocalRepository(config.parent, base, history_branch, Path(scratch))


def usual_history_branch(config: Path, history: Path) -> str | None:
    """Returns the branch that `gate init` sets up, once it has been fetched."""
    ref = f"origin/{USUAL_BRANCH}"
    is_inside = history.resolve().is_relative_to(workspace_of(config, {}).root)
    fetched = is_inside and git_line(config.parent, "rev-parse", "--verify", f"refs/remotes/{ref}")
    return ref if fetched else None


def local_history(config: Path, history: Path, branch: str | None = None) -> list[Snapshot]:
    """Returns every run that this clone knows of, on disk or on the data-only branch."""
    workspace, branch = workspace_of(config, {}), branch or usual_history_branch(config, history)
    with local_repository(config, history_branch=branch) as repository:
        runs = workspace_history(history, workspace, repository)
        if revision := repository.history_branch():
            checkout = check_out(revision, workspace, repository.scratch)
            return joined(runs, checkout.history(checkout.path_of(branch_file(history))))
    return runs
