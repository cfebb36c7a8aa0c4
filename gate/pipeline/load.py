"""The first step: the policy and history that count, from the workspace or from the base."""

import logging
from dataclasses import dataclass

from msgspec import structs

from gate.history.store import branch_file, joined, read_history
from gate.inputs.config import load_history_path, load_policy
from gate.inputs.files import shown
from gate.inputs.options import fields_of
from gate.model.errors import GateError
from gate.model.policy import Policy
from gate.model.result import Note
from gate.model.snapshots import Snapshot
from gate.model.text import counted, listing, percent, quote
from gate.pipeline.checkout import CommitCheckout, check_out
from gate.pipeline.options import RunOptions
from gate.pipeline.project import Project
from gate.pipeline.repository import Repository

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setup:
    """All that a run starts from."""

    options: RunOptions
    project: Project
    repository: Repository
    policy: Policy
    history: list[Snapshot]
    notes: tuple[Note, ...] = ()
    base: CommitCheckout | None = None


def load(options: RunOptions, project: Project, repository: Repository) -> Setup:
    if options.mode == "run":
        project.check_scorecard()
        return Setup(options, project, repository, project.config.policy, [])
    branch, base = (
        check_out(revision, project.workspace, repository.scratch) if revision else None
        for revision in (repository.history_branch(), repository.base())
    )
    if base:
        return _from_base(options, project, repository, base, branch)
    history = own_history(project, branch)
    log.debug("The policy and %s come from the workspace", counted(len(history), "recorded run"))
    return Setup(options, project, repository, project.config.policy, history)


def own_history(project: Project, branch: CommitCheckout | None = None) -> list[Snapshot]:
    history = read_history(project.history, shown(project.history))
    if branch:
        history = joined(history, branch.history(branch.path_of(branch_file(project.history))))
    project.check_names(history)
    return history


def _from_base(
    options: RunOptions,
    project: Project,
    repository: Repository,
    base: CommitCheckout,
    branch: CommitCheckout | None,
) -> Setup:
    """The base's policy and history. All that the workspace can add is an accepted drop."""
    own, file, name = own_history(project), base.path_of(project.file), base.revision.name
    base.fetch(file)
    policy, path = project.config.policy, base.path_of(project.history)
    if file.is_file():
        try:
            policy = load_policy(file, project.overrides)
            path = load_history_path(file, project.overrides)
        except GateError as error:
            raise GateError(f"{name}:{base.name_of(file)}", error.cause, error.remedy) from None
    committed = history = base.history(path)
    if branch:
        history = joined(committed, branch.history(branch.root / base.name_of(branch_file(path))))
    if not (file.is_file() or history):
        note = Note(f"This change adds the gate: {quote(name)} has none yet.")
        return Setup(options, project, repository, policy, own, (note,))
    log.debug("The policy and %s come from %s", counted(len(history), "recorded run"), name)
    notes = []
    edited = [
        key for key in fields_of(Policy) if getattr(policy, key) != getattr(project.config, key)
    ]
    edited += ["history"] * (base.name_of(path) != project.workspace.name_of(project.history))
    if edited:
        text = f"This change edits {listing(edited, 20)} in the config."
        notes.append(Note(f"{text} It was judged by the values on {quote(name)}.", True))
    known = {run.id for run in history}
    accepted = [run for run in own if run.accepted and run.id not in known]
    valid = [run for run in accepted if run.fingerprint == project.fingerprint][-1:]
    if valid:
        notes.append(_acceptance(valid[0], history))
    elif accepted:
        text = (
            f"The drop accepted as {quote(accepted[-1].accepted, 200)} was for another prompt "
            "or model"
        )
        notes.append(Note(f"{text}, so it does not count. Run `gate record --accept` again.", True))
    if not _same([run for run in own if run not in accepted], committed):
        text = (
            f"This change's history differs from that on {quote(name)}, "
            "which is the one that counts."
        )
        notes.append(Note(text, True))
    return Setup(options, project, repository, policy, history + valid, tuple(notes), base)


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
