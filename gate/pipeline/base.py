"""The bar that a run must clear: policy and history, from the workspace or from a base commit."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from msgspec import structs

from gate import targets
from gate.history.store import is_single_file, read_history
from gate.inputs.config import history_path, load_old_target, load_standard
from gate.inputs.files import shown
from gate.inputs.options import fields_of
from gate.model.errors import GateError
from gate.model.policy import Policy
from gate.model.result import Note
from gate.model.snapshots import Snapshot
from gate.model.target import Target
from gate.model.text import listing, percent, quote
from gate.pipeline.project import Project


class Revision(Protocol):
    """A commit of the repository that is checked out at `root`."""

    name: str
    root: Path

    def files(self, path: str) -> dict[str, str]: ...

    def contents(self, blobs: Iterable[str]) -> Iterable[bytes]: ...


@dataclass(frozen=True)
class Copy:
    """The files of a commit that are needed, laid out in a scratch folder as in the workspace."""

    revision: Revision
    folder: Path

    def of(self, path: Path) -> Path:
        """Where a path of the workspace lies in the copy."""
        return self.folder / in_repository(path, self.revision.root)

    def fetch(self, path: Path) -> None:
        """Bring a file or folder of the copy in, if the commit has it."""
        name = os.path.relpath(path, self.folder)
        wanted = {}
        for file, blob in ({} if name.startswith("..") else self.revision.files(name)).items():
            local = self.revision.root / file
            # Most of a history is the same as in the workspace, and need not be downloaded.
            if local.is_file() and _blob_id(content := local.read_bytes()) == blob:
                self._write(file, content)
            else:
                wanted[file] = blob
        for file, content in zip(wanted, self.revision.contents(wanted.values()), strict=True):
            self._write(file, content)

    def history(self, path: Path) -> list[Snapshot]:
        place = f"{self.revision.name}:{in_repository(path, self.folder)}"
        self.fetch(path)
        return read_history(path, place)

    def _write(self, file: str, content: bytes) -> None:
        path = self.folder / in_repository(self.folder / file, self.folder)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


@dataclass(frozen=True)
class Bar:
    policy: Policy
    history: list[Snapshot]
    notes: tuple[Note, ...] = ()
    base: Copy | None = None

    def base_target(self, project: Project) -> Target | None:
        """The base's target, if it can still be read."""
        if self.base is None:
            return None
        try:
            file = self.base.of(project.file)
            return load_old_target(file, project.overrides, targets.CATALOGUE, self.base.fetch)
        except GateError:
            return None


def in_repository(path: Path, root: Path) -> str:
    name = os.path.relpath(path.parent.resolve() / path.name, root.resolve())
    if name.split("/")[0] == "..":
        raise GateError(
            shown(path), "lies outside the repository", "Keep the config and history in it"
        )
    return name


def branch_file(history: Path) -> Path:
    """A data-only branch keeps its history in one file, which one request can fetch."""
    return history if is_single_file(history) else history.with_name(history.name + ".json")


def own_bar(project: Project, branch: Copy | None = None) -> Bar:
    history = read_history(project.history, shown(project.history))
    if branch:
        history = joined(history, branch.history(branch.of(branch_file(project.history))))
    project.check_names(history)
    return Bar(project.config.policy, history)


def base_bar(project: Project, base: Copy, branch: Copy | None = None) -> Bar:
    """The base's policy and history. All that the workspace can add is an accepted drop."""
    own, file, name = own_bar(project), base.of(project.file), base.revision.name
    base.fetch(file)
    policy, path, notes = own.policy, base.of(project.history), []
    if file.is_file():
        try:
            standard = load_standard(file, project.overrides)
        except GateError as error:
            place = f"{name}:{in_repository(file, base.folder)}"
            raise GateError(place, error.cause, error.remedy) from None
        policy = standard.policy
        edited = [
            key for key in fields_of(Policy) if getattr(policy, key) != getattr(own.policy, key)
        ]
        if in_repository(history_path(standard, file), base.folder) != in_repository(
            path, base.folder
        ):
            edited.append("history")
        path = history_path(standard, file)
        if edited:
            text = f"This change edits {listing(edited, 20)} in the config."
            notes.append(Note(f"{text} It was judged by the values on {quote(name)}.", True))
    committed = history = base.history(path)
    if branch:
        history = joined(
            committed, branch.history(branch.folder / in_repository(branch_file(path), base.folder))
        )
    if not (file.is_file() or history):
        return replace(
            own, notes=(Note(f"This change adds the gate: {quote(name)} has none yet."),)
        )
    known = {run.id for run in history}
    accepted = [run for run in own.history if run.accepted and run.id not in known]
    valid = [run for run in accepted if run.stamp.fingerprint == project.fingerprint][-1:]
    if valid:
        notes.append(_acceptance(valid[0], history))
    elif accepted:
        text = (
            f"The drop accepted as {quote(accepted[-1].accepted, 200)} was for another prompt "
            "or model"
        )
        notes.append(Note(f"{text}, so it does not count. Run `gate record --accept` again.", True))
    if not _same([run for run in own.history if run not in accepted], committed):
        text = (
            f"This change's history differs from that on {quote(name)}, "
            "which is the one that counts."
        )
        notes.append(Note(text, True))
    return Bar(policy, history + valid, tuple(notes), base)


def _same(ours: list[Snapshot], theirs: list[Snapshot]) -> bool:
    """Runs share their lists of cases, so each pair of lists is compared once."""
    if len(ours) != len(theirs):
        return False
    pairs = list(zip(ours, theirs, strict=True))
    suites = {(id(a.suite), id(b.suite)): (a.suite, b.suite) for a, b in pairs}
    return all(a == b for a, b in suites.values()) and all(
        a == structs.replace(b, suite=a.suite) for a, b in pairs
    )


def _acceptance(accepted: Snapshot, history: list[Snapshot]) -> Note:
    before = next((run.results for run in reversed(history) if run.is_baseline), {})
    drops = []
    for name, old in before.items():
        new = accepted.results[name].pass_rate if name in accepted.results else None
        if old.pass_rate is not None and (new is None or new < old.pass_rate):
            now = "gone" if new is None else percent(new)
            drops.append(f"{quote(name, 60)} {percent(old.pass_rate)} → {now}")
    figures = f" ({', '.join(drops[:10])})" if drops else ""
    return Note(
        f"This change accepts a new baseline{figures}. Its reason: {quote(accepted.accepted, 500)}",
        True,
    )


def joined(committed: list[Snapshot], on_branch: list[Snapshot]) -> list[Snapshot]:
    known = {run.id for run in committed}
    extra = [run for run in on_branch if run.id not in known]
    return sorted(committed + extra, key=lambda run: run.stamp.timestamp)


def _blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()
