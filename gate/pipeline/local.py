"""The pipeline on a developer's machine: the base comes from git, and the history is on disk."""

from pathlib import Path
from tempfile import TemporaryDirectory

from gate.history.revisions import GitRevision
from gate.history.store import add_to_history
from gate.inputs.files import shown
from gate.model.errors import GateError
from gate.model.snapshots import Snapshot
from gate.model.text import quote
from gate.pipeline.base import Bar, Copy, base_bar, own_bar
from gate.pipeline.options import RunOptions
from gate.pipeline.project import Project
from gate.pipeline.run import FinishedRun, conduct
from gate.runner.progress import Progress


def git_copy(config: Path, ref: str, scratch: Path) -> Copy:
    return Copy(GitRevision(config.parent, ref, scratch.with_suffix(".git")), scratch)


def conduct_locally(
    job: RunOptions,
    project: Project,
    progress: Progress,
    base: str | None = None,
    history_branch: str | None = None,
) -> FinishedRun:
    def save(snapshot: Snapshot) -> str:
        try:
            return quote(shown(add_to_history(project.history, snapshot)))
        except OSError as error:
            remedy = "Mend that, then run the same command with `--resume`"
            raise GateError(shown(project.history), error.strerror or str(error), remedy) from None

    with TemporaryDirectory(prefix="gate-") as scratch:
        branch = (
            git_copy(project.file, history_branch, Path(scratch, "branch"))
            if history_branch
            else None
        )
        if job.mode == "run":
            project.check_scorecard()
            bar = Bar(project.config.policy, [])
        elif base:
            bar = base_bar(project, git_copy(project.file, base, Path(scratch, "base")), branch)
        else:
            bar = own_bar(project, branch)
        return conduct(job, project, bar, progress, save)
