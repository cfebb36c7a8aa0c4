"""The first step: the policy and history that count, from the workspace or from the base."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from gate.history.store import branch_file, joined
from gate.inputs.config import load_history_path, load_policy
from gate.inputs.files import shown
from gate.model.errors import GateError
from gate.model.policy import Policy
from gate.model.result import Note
from gate.model.revision import Revision, ancestors_up_to, first_parents
from gate.model.snapshots import Snapshot
from gate.model.text import counted, quote
from gate.pipeline.base_edits import behind_note, config_edits, history_edits, proposed_acceptances
from gate.pipeline.checkout import CommitCheckout, check_out, refuse_elsewhere
from gate.pipeline.moved_config import find_config
from gate.pipeline.options import RunOptions
from gate.pipeline.project import Project
from gate.pipeline.repository import Repository, workspace_history
from gate.pipeline.setup import Setup
from gate.pipeline.unchanged import is_unchanged
from gate.verdict.lineage import (
    as_of,
    in_order,
    later_than,
    name_of,
    plain_leaves,
    regressions_since,
    trace_lineage,
    trace_push,
)

log = logging.getLogger(__name__)


def load(options: RunOptions, project: Project, repository: Repository) -> Setup:
    make = partial(Setup, options=options, project=project, repository=repository)
    if options.mode == "run":
        project.check_scorecard()
        project.check_metrics()
        return make(policy=project.config.policy)
    branch, own = (
        repository.history_branch(),
        workspace_history(project.history, project.workspace, repository),
    )
    if base := repository.base():
        project.check_names(own)
        if setup := _from_base(make, project, repository, base, branch, own):
            may_skip = setup.policy.skip_unchanged is not False and touches_nothing(setup)
            return replace(setup, is_unchanged=may_skip)
    if not own:
        _refuse_missing_history(project, repository)
    head = cache(repository.head)
    history = (
        _with_branch(
            own,
            project.workspace.name_of(branch_file(project.history)),
            branch,
            head,
            project,
            repository,
        )
        if branch
        else own
    )
    project.check_names(history)
    before = repository.before_push()
    pushed_onto = check_out(before, project.workspace, repository.scratch) if before else None
    policy, notes = _policy_before_push(project, pushed_onto)
    if base:
        notes = [Note(f"This change adds the gate: {quote(base.name)} has none yet.")]
    log.debug("The workspace gives %s", counted(len(history), "recorded run"))
    anchor, brought = _anchor(history, head), _brought(own, project, pushed_onto)
    lineage = trace_push(history, brought, project.fingerprint, anchor)
    is_red = lineage and regressions_since(history, lineage.line[-1])
    return make(
        policy=policy,
        history=in_order(history),
        lineage=lineage,
        notes=notes,
        before_push=None if is_red else pushed_onto,
        adds_gate=base is not None,
        is_change=pushed_onto is not None,
    )


def _from_base(
    make: Callable[..., Setup],
    project: Project,
    repository: Repository,
    base: Revision,
    branch: Revision | None,
    own: list[Snapshot],
) -> Setup | None:
    """The base's policy and history, unless it has no gate. All that the workspace can add is an
    accepted drop."""
    tip = check_out(base, project.workspace, repository.scratch)
    config = find_config(tip, project)
    policy, path = _rules_in(tip, config, project)
    start, committed, name = tip, tip.history(path), tip.name_of(path)
    edits = list(config_edits(project, tip, config, policy, name)) if config else []
    behind_notes, lacks_commits = [], False
    if (fork := repository.fork_point(base)) is not base:
        # What the base has gained since is nothing that this change has lost.
        behind = check_out(fork, project.workspace, repository.scratch)
        if (earlier := behind.history(behind.root / name)) or branch or not committed:
            start, committed = behind, earlier
        lacks_commits = start is not behind
        behind_notes.append(behind_note(base, None if lacks_commits else fork))
    history = committed
    if branch:
        history = _with_branch(
            committed,
            tip.name_of(branch_file(path)),
            branch,
            lambda: start.revision,
            project,
            repository,
        )
    if not (config or history):
        return None
    log.debug("The policy and %s come from %s", counted(len(history), "recorded run"), base.name)
    anchor = _anchor(history, lambda: start.revision)
    proposed, acceptance_notes = proposed_acceptances(
        own, history, trace_lineage(history, project.fingerprint, anchor), project, start
    )
    lineage = trace_lineage(history, project.fingerprint, anchor, proposed)
    records = [*acceptance_notes, *history_edits(own, committed, base.name)]
    return make(
        policy=policy,
        history=in_order([*history, *proposed]),
        lineage=lineage and later_than(own, lineage),
        notes=[*edits, *behind_notes, *records],
        needs_run=bool(edits or records or lacks_commits),
        base=start,
        is_change=True,
    )


def touches_nothing(setup: Setup) -> bool:
    """Whether this change can pass without a run."""
    options = setup.options
    whole_check = options.mode == "check" and not (options.categories or options.cases)
    if not (whole_check and setup.base) or setup.needs_run:
        return False
    return is_unchanged(setup.project, setup.base, setup.lineage, setup.policy)


def _rules_in(
    checkout: CommitCheckout, config: Path | None, project: Project
) -> tuple[Policy, Path]:
    """The policy, and where the history is."""
    if config is None:
        return project.config.policy, checkout.path_of(project.history)
    try:
        return load_policy(config, project.overrides), load_history_path(config, project.overrides)
    except GateError as error:
        place = f"{checkout.revision.name}:{checkout.name_of(config)}"
        raise GateError(place, error.cause, error.remedy) from None


def _policy_before_push(
    project: Project, checkout: CommitCheckout | None
) -> tuple[Policy, list[Note]]:
    """A push is held to the rules from before it, as its pull request would have been."""
    if checkout:
        # The push may be what mends an unreadable config.
        with suppress(GateError):
            if config := find_config(checkout, project):
                policy, _ = _rules_in(checkout, config, project)
                return policy, list(config_edits(project, checkout, config, policy, None))
    return project.config.policy, []


def _brought(own: list[Snapshot], project: Project, checkout: CommitCheckout | None) -> set[str]:
    """The names of the runs that a push adds to the committed history."""
    if checkout and own:
        # The push may be what mends an unreadable history.
        with suppress(GateError):
            earlier = checkout.history(checkout.path_of(project.history))
            return set(map(name_of, own)) - set(map(name_of, earlier))
    return set()


def _with_branch(
    committed: list[Snapshot],
    file: str,
    branch: Revision,
    checked: Callable[[], Revision | None],
    project: Project,
    repository: Repository,
) -> list[Snapshot]:
    checkout = check_out(branch, project.workspace, repository.scratch)
    runs = checkout.history(checkout.root / file)
    measured, revision = (
        {run.commit for run in runs if run.is_baseline},
        checked() if runs else None,
    )
    commits = ancestors_up_to(revision, measured) if revision else []
    return joined(committed, as_of(runs, commits))


def _anchor(history: list[Snapshot], checked: Callable[[], Revision | None]) -> str:
    """Only a history that has forked needs git to say which line is ours."""
    runs = [run for run in history if run.is_baseline]
    if not runs or len(plain_leaves(runs)) == 1:
        return ""
    measured, revision = {run.commit for run in runs if not run.accepted}, checked()
    return next(filter(measured.__contains__, first_parents(revision) if revision else ()), "")


def _refuse_missing_history(project: Project, repository: Repository) -> None:
    """A history that is committed but was not checked out is no first run."""
    inside = project.history.resolve().is_relative_to(project.workspace.root.resolve())
    if not (inside and (head := repository.head())):
        return
    name = project.workspace.name_of(project.history)
    refuse_elsewhere(head, name)
    committed = [
        project.workspace.root / file for file in head.files(name) if file.endswith(".json")
    ]
    if set(committed) - set(repository.uncommitted()) and not any(
        file.exists() for file in committed
    ):
        raise GateError(
            shown(project.history),
            "is committed, but not checked out",
            "Add it to the sparse checkout",
        )
