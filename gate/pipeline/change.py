"""All the edits between the base and the workspace: of the target's options, and of its files."""

from collections.abc import Collection
from pathlib import Path

from gate.explain.bisection import Subset
from gate.explain.files import Files
from gate.explain.hunks import SplitFiles
from gate.explain.splitting import SplitChange
from gate.model.errors import GateError
from gate.model.target import Target
from gate.pipeline.changed_files import changed_files
from gate.pipeline.checkout import CommitCheckout
from gate.pipeline.commit_target import control_in
from gate.pipeline.project import Project
from gate.pipeline.prompt_files import line_finders, without_prompt_edits
from gate.pipeline.versions import moved

MAX_EDITS = 2000


class Change:
    """With `files`, as the base and the workspace have them, an agent's code is mixed too."""

    def __init__(
        self, old: Target, new: Target, root: Path, files: tuple[Files, Files] | None = None
    ) -> None:
        self.root, self.new, self.has_files = root, new, files is not None
        self.options = SplitChange(old, new, self.has_files, line_finders(new))
        self.files = SplitFiles(*(files or ({}, {})), first=len(self.options.edits))
        self.edits = [*self.options.edits, *self.files.edits]

    @property
    def groups(self) -> list[Subset]:
        return [*(frozenset([edit]) for edit in range(len(self.options.edits))), *self.files.groups]

    def all_but(self, edits: Collection[int]) -> Subset:
        return frozenset(range(len(self.edits))).difference(edits)


def options_change(base: CommitCheckout, project: Project, old: Target) -> Change:
    root = project.workspace.root.resolve()
    return Change(moved(old, base.root, root), moved(project.config.target, root, root), root)


def whole_change(base: CommitCheckout, project: Project, old: Target, out: Path) -> Change:
    """Raises GateError, whose cause says why the files cannot be mixed."""
    control_in(base, project, project.overrides)
    root = project.workspace.root.resolve()
    old, new = moved(old, base.root, root), moved(project.config.target, root, root)
    # A prompt's file is split into sentences instead.
    prompts = project.prompt_files
    try:
        files = changed_files(base, [*project.own_files, out, *prompts])
    except OSError as error:
        raise GateError("the change", f"a file cannot be read: {error}") from None
    change = Change(old, new, root, without_prompt_edits(*files, new, root))
    if len(change.edits) > MAX_EDITS:
        raise GateError("the change", f"there are more than {MAX_EDITS:,} edits")
    return change
