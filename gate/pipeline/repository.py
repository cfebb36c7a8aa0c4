"""Where a run gets its base from and leaves its record: git here, or GitHub in the action."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Protocol

from gate.history.revisions import GitRevision
from gate.history.store import add_to_history
from gate.inputs.files import shown
from gate.model.errors import GateError
from gate.model.revision import Revision
from gate.model.snapshots import Snapshot
from gate.model.text import quote
from gate.pipeline.project import Project


class Repository(Protocol):
    @property
    def scratch(self) -> Path:
        """A folder for checkouts, which lasts as long as the run."""

    def base(self) -> Revision | None:
        """What the change is to be merged into, if this is a check of a change."""

    def history_branch(self) -> Revision | None: ...

    def save(self, project: Project, snapshot: Snapshot) -> str:
        """Adds a run to the history and says where. Raises GateError if it could not."""


@dataclass(frozen=True)
class LocalRepository:
    folder: Path
    base_ref: str | None
    history_ref: str | None
    scratch: Path

    def base(self) -> Revision | None:
        return self._revision(self.base_ref)

    def history_branch(self) -> Revision | None:
        return self._revision(self.history_ref)

    def _revision(self, ref: str | None) -> Revision | None:
        return GitRevision(self.folder, ref, Path(mkdtemp(dir=self.scratch))) if ref else None

    def save(self, project: Project, snapshot: Snapshot) -> str:
        try:
            return quote(shown(add_to_history(project.history, snapshot)))
        except OSError as error:
            remedy = "Mend that, then run the same command with `--resume`"
            raise GateError(shown(project.history), error.strerror or str(error), remedy) from None


@contextmanager
def local_repository(
    config: Path, base: str | None = None, history_branch: str | None = None
) -> Iterator[LocalRepository]:
    with TemporaryDirectory(prefix="gate-") as scratch:
        yield LocalRepository(config.parent, base, history_branch, Path(scratch))
