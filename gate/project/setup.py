"""What a run starts from: what it is asked to do, and the policy and history that count."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.model.errors import GateError
from gate.model.policy import Policy, Warned
from gate.model.result import Mode, Note
from gate.model.snapshots import Acceptance, Snapshot
from gate.model.text import as_text, quote
from gate.project.checkouts.checkout import CommitCheckout
from gate.project.checkouts.repository import Repository
from gate.project.files.paths import shown
from gate.project.files.values import resolve
from gate.project.project import Project
from gate.verdict.lineage import Lineage

DEFAULT_CONFIG = "gate.yml"
DEFAULT_OUT = ".gate/last"
MAX_TRIALS = 1000


@dataclass(frozen=True)
class RunOptions:
    mode: Mode
    out: Path = Path(DEFAULT_OUT)
    categories: Sequence[str] = ()
    cases: Sequence[str] = ()
    trials: int = 1
    cache: bool = False
    resume: bool = False
    accept: str | None = None
    shard: tuple[int, int] | None = None
    # The folders of shards whose trials this run takes over.
    merge: Sequence[Path] = ()
    # A run of main is stored even if it regressed, though then never as a baseline.
    scheduled: bool = False
    of_main: bool = False
    # The flags that name the base, for the command that reproduces the run.
    base_flags: Sequence[str] = ()
    # The trials that the search for a harmful edit may take. With none there is no search.
    explain_calls: int = 0
    # Whether to find out, after the verdict, which of a change's new sentences no case guards.
    audit: bool = False
    # Verdicts that fail this run besides those that the policy names.
    fail_on: tuple[Warned, ...] = ()
    # Whether to ask the base every case, to find the answers that changed.
    diff: bool = False
    # Whether a drop can be accepted by a comment.
    offers_acceptance: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.trials <= MAX_TRIALS:
            raise GateError(
                "--trials", f"{self.trials} is out of range", f"Choose 1 to {MAX_TRIALS}"
            )
        if self.accept is not None and not self.accept.strip():
            raise GateError("--accept", "the reason is empty", "Say why the drop is intended")
        if self.mode == "record" and (self.categories or self.cases):
            raise GateError(
                "gate record", "a baseline needs the whole suite", "Leave out --category and --case"
            )
        if self.mode == "record" and self.cache:
            raise GateError("gate record", "a baseline needs fresh replies", "Leave out --cache")

    @property
    def compares(self) -> bool:
        """Whether it gives a verdict. A shard leaves that to the merge."""
        return self.mode != "run" and not self.shard

    def scope_flags(self, categories: Sequence[str]) -> list[str]:
        """Returns the flags that run the same again, or just these categories of the whole
        suite."""
        words = ["--trials", str(self.trials)] if self.trials > 1 else []
        for flag, names in (("--category", self.categories or categories), ("--case", self.cases)):
            for name in names:
                words += [f"{flag}={name}"] if name.startswith("-") else [flag, name]
        return words


def project_flags(config: Path, overrides: Mapping[str, Any]) -> list[str]:
    words = [] if shown(config) == DEFAULT_CONFIG else ["--config", shown(config)]
    for key, value in overrides.items():
        if not key.endswith("base_url"):  # often private, and different on a laptop
            text = value if isinstance(value, str | Path) else as_text(resolve(value))
            words += ["--set", f"{key}={text}"]
    return words


def base_flags(base: str | None, history_branch: str | None) -> list[str]:
    given = {"--base": base, "--history-branch": history_branch}
    return [word for flag, ref in given.items() if ref for word in (flag, ref)]


def parse_shard(text: str, place: str) -> tuple[int, int]:
    parts = re.fullmatch(r"\s*([0-9]{1,4})\s*/\s*([0-9]{1,4})\s*", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise GateError(place, f"{quote(text)} is no shard", "Write it like `2/4`, counting from 1")
    return int(parts[1]), int(parts[2])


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
    # What was accepted by comment: on this pull request, or on those merged since the baseline.
    acceptances: Sequence[Acceptance] = ()
