"""What a run starts from."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate.model.policy import Policy
from gate.model.result import Note
from gate.model.snapshots import Snapshot
from gate.pipeline.checkout import CommitCheckout
from gate.pipeline.options import RunOptions
from gate.pipeline.project import Project
from gate.pipeline.repository import Repository
from gate.verdict.lineage import Lineage


@dataclass(frozen=True, kw_only=True)
class Setup:
    """All that a run starts from."""

    options: RunOptions
    project: Project
    repository: Repository
    policy: Policy
    # Every run after those that it descends from.
    history: Sequence[Snapshot] = ()
    lineage: Lineage | None = None
    notes: Sequence[Note] = ()
    # For a change that is not merged yet: the commit that it starts from.
    base: CommitCheckout | None = None
    # For a push that is recorded: the commit before it. After one that failed, it answers for both.
    before_push: CommitCheckout | None = None
    # Whether the change adds the config.
    adds_gate: bool = False
    # Whether a change is being judged, as opposed to the state of a branch.
    is_change: bool = False
    # Whether it edits the rules or the history, or lags behind the base. Then it is never skipped.
    needs_run: bool = False
    # Whether it leaves all as it is in the base, and may pass without a call.
    is_unchanged: bool = False
