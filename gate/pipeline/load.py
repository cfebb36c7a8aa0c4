"""The first step: the policy and history that count, from the workspace or from the base."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from msgspec import structs

from gate.history.store import branch_file, joined
from gate.model.errors import GateError
from gate.model.metrics import figure
from gate.model.policy import Policy
from gate.model.result import Note
from gate.model.revision import Revision, ancestors_up_to, first_parents
from gate.model.snapshots import Acceptance, Snapshot
from gate.model.text import counted, listing, percent, quote
from gate.project.checkouts.base import base_in, find_config
from gate.project.checkouts.checkout import CommitCheckout, check_out, refuse_elsewhere
from gate.project.checkouts.differences import is_unchanged
from gate.project.checkouts.repository import Repository, workspace_history
from gate.project.config import load_history_path, load_policy, target_settings
from gate.project.files.paths import shown
from gate.project.fingerprints import fingerprint
from gate.project.options import fields_of
from gate.project.project import Project
from gate.project.setup import RunOptions, Setup
from gate.verdict.lineage import (
    Lineage,
    as_of,
    in_order,
    later_than,
    name_of,
    plain_leaves,
    regressions_since,
    trace_lineage,
    trace_push,
)
from gate.verdict.marks import resets_of
from gate.verdict.series import PASS_RATES

log = logging.getLogger(__name__)

# They can move a verdict, but describe the target, so the change's own values are used.
_TARGET_KEYS = ("type", "base_url", "price", "timeout_s")


def load(options: RunOptions, project: Project, repository: Repository) -> Setup:
    make = partial(Setup, options=options, project=project, repository=repository)
    if options.mode == "run":
        project.check_scorecard()
        project.check_metrics()
        return make(policy=project.config.policy)
    branch = repository.history_branch()
    in_workspace = workspace_history(project.history, project.workspace, repository)
    if base := repository.base():
        project.check_names(in_workspace)
        if setup := _from_base(make, project, repository, base, branch, in_workspace):
            may_skip = setup.policy.skip_unchanged is not False and touches_nothing(setup)
            return replace(setup, is_unchanged=may_skip)
    if not in_workspace:
        _refuse_missing_history(project, repository)
    head = cache(repository.head)
    history = (
        _with_branch(
            in_workspace,
            project.workspace.name_of(branch_file(project.history)),
            branch,
            head,
            project,
            repository,
        )
        if branch
        else in_workspace
    )
    project.check_names(history)
    before = repository.before_push()
    pushed_onto = check_out(before, project.workspace, repository.scratch) if before else None
    policy, notes = _policy_before_push(project, pushed_onto)
    if base:
        notes = [Note(f"This change adds the gate: {quote(base.name)} has none yet.")]
    log.debug("The workspace gives %s", counted(len(history), "recorded run"))
    anchor, brought = _anchor(history, head), _brought(in_workspace, project, pushed_onto)
    merged = [] if base else _merged_acceptances(repository, project, history)
    lineage = trace_push(history, brought, project.fingerprint, anchor, _runs_of(merged))
    is_red = lineage and regressions_since(history, lineage.line[-1])
    return make(
        policy=policy,
        history=in_order(history),
        lineage=lineage,
        notes=notes,
        before_push=None if is_red else pushed_onto,
        adds_gate=base is not None,
        is_change=pushed_onto is not None,
        acceptances=merged,
    )


def _from_base(
    make: Callable[..., Setup],
    project: Project,
    repository: Repository,
    base: Revision,
    branch: Revision | None,
    in_workspace: list[Snapshot],
) -> Setup | None:
    """Returns the base's policy and history, unless it has no gate. All that the workspace can add
    is an accepted drop."""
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
    by_comment = repository.acceptances(project, ())
    proposed, acceptance_notes = proposed_acceptances(
        [*in_workspace, *_runs_of(by_comment)],
        history,
        trace_lineage(history, project.fingerprint, anchor),
        project,
        start,
    )
    lineage = trace_lineage(history, project.fingerprint, anchor, proposed)
    records = [*acceptance_notes, *history_edits(in_workspace, committed, base.name)]
    return make(
        policy=policy,
        history=in_order([*history, *proposed]),
        lineage=lineage and later_than(in_workspace, lineage),
        notes=[*edits, *behind_notes, *records],
        needs_run=bool(edits or records or lacks_commits),
        base=start,
        acceptances=by_comment,
        is_change=True,
    )


def _runs_of(acceptances: Sequence[Acceptance]) -> list[Snapshot]:
    """Returns the accepted runs. Of a pull request's, only those of its last accepted target."""
    runs = [(each, each.run) for each in acceptances if each.run]
    last = {each.pull_request: run.fingerprint for each, run in runs}
    return [
        structs.replace(run, accepted=each.signed)
        for each, run in runs
        if run.fingerprint == last[each.pull_request]
    ]


def _merged_acceptances(
    repository: Repository, project: Project, history: list[Snapshot]
) -> list[Acceptance]:
    """Returns those that no record has taken in yet, and that had not lapsed at the merge."""
    baselines = [run for run in in_order(history) if run.is_baseline]
    seen = {each for run in baselines for each in run.acceptances}

    def holds(acceptance: Acceptance) -> bool:
        if (run := acceptance.run) is None or run.id in seen:
            return run is None and acceptance.is_last
        start = _started_from(run, [], history)
        has_moved_on = start is not None and start.fingerprint != baselines[-1].fingerprint
        return acceptance.is_last or run.fingerprint == project.fingerprint or has_moved_on

    measured = {run.commit for run in baselines if run.commit}
    return list(filter(holds, repository.acceptances(project, measured)))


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
    """Returns the policy, and where the history is."""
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
    """Returns the policy that counts for a push, with notes on its edits. A push is held to the
    rules from before it, as its pull request would have been."""
    if checkout:
        # The push may be what fixes an unreadable config.
        with suppress(GateError):
            if config := find_config(checkout, project):
                policy, _ = _rules_in(checkout, config, project)
                return policy, list(config_edits(project, checkout, config, policy, None))
    return project.config.policy, []


def _brought(
    in_workspace: list[Snapshot], project: Project, checkout: CommitCheckout | None
) -> set[str]:
    """Returns the names of the runs that a push adds to the committed history."""
    if checkout and in_workspace:
        # The push may be what fixes an unreadable history.
        with suppress(GateError):
            earlier = checkout.history(checkout.path_of(project.history))
            return set(map(name_of, in_workspace)) - set(map(name_of, earlier))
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
    measured = {run.commit for run in runs if run.is_baseline}
    revision = checked() if runs else None
    commits = ancestors_up_to(revision, measured) if revision else []
    return joined(committed, as_of(runs, commits))


def _anchor(history: list[Snapshot], checked: Callable[[], Revision | None]) -> str:
    """Returns the newest measured commit of our own branch, if that matters. Only a history that
    has forked needs git to say which line is ours."""
    runs = [run for run in history if run.is_baseline]
    if not runs or len(plain_leaves(runs)) == 1:
        return ""
    measured, revision = {run.commit for run in runs if not run.accepted}, checked()
    return next(filter(measured.__contains__, first_parents(revision) if revision else ()), "")


def _refuse_missing_history(project: Project, repository: Repository) -> None:
    """Refuses to run without a history that git has. A history that is committed but was not
    checked out is no first run."""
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


# What a change does to the rules and the history of its base, told in notes.


def config_edits(
    project: Project, base: CommitCheckout, config: Path, policy: Policy, history: str | None
) -> Iterator[Note]:
    """Yields a note for each edit to the rules. `config`, `policy` and `history` are the base's."""
    edited = [
        key for key in fields_of(Policy) if getattr(policy, key) != getattr(project.config, key)
    ]
    if history not in (None, os.path.relpath(project.history.absolute(), project.workspace.root)):
        edited.append("history")
    if edited:
        text = f"This change edits {listing(edited, 20)} in the config."
        yield Note(f"{text} It was judged by the values on {quote(base.revision.name)}.", True)
    before, now = (
        target_settings(f, project.overrides, "defaults") for f in (config, project.file)
    )
    if before != now:
        yield Note("This change edits `defaults`, and so the checks of the cases.", True)
    old, new = (target_settings(file, project.overrides) for file in (config, project.file))
    if keys := [f"target.{key}" for key in _TARGET_KEYS if old.get(key) != new.get(key)]:
        kinds = [quote(str(each.get("type"))) for each in (old, new)]
        swap = (
            f" The target was of type {kinds[0]}, and is now {kinds[1]}."
            if kinds[0] != kinds[1]
            else ""
        )
        yield Note(
            f"This change edits {listing(keys)}.{swap} "
            "Make sure that it still measures what you ship.",
            True,
        )


def history_edits(
    in_workspace: list[Snapshot], committed: list[Snapshot], base: str
) -> Iterator[Note]:
    known = {run.id for run in committed}
    if not _same([run for run in in_workspace if run.id in known or not run.accepted], committed):
        text = f"This change's history differs from that on {quote(base)}"
        yield Note(f"{text}, which is the one that counts.", True)


def behind_note(base: Revision, fork: Revision | None) -> Note:
    """Returns the note on a branch that is behind its base. `fork` is the commit whose history was
    used instead of the base's, if one was."""
    text = f"This branch is behind {quote(base.name)}"
    if fork:
        return Note(
            f"{text}, so it was compared with {quote(fork.name)}, where it began. "
            "Update the branch to compare it with the newest."
        )
    return Note(f"{text}, and may lack what that has gained. Update the branch.", True)


def proposed_acceptances(
    in_workspace: list[Snapshot],
    history: list[Snapshot],
    lineage: Lineage | None,
    project: Project,
    base: CommitCheckout,
) -> tuple[list[Snapshot], list[Note]]:
    """Returns the change's accepted drops that count, given the base's history and its lineage."""
    known = {run.id for run in history}
    accepted = [run for run in in_order(in_workspace) if run.accepted and run.id not in known]
    if not accepted:
        return [], []
    last, again = accepted[-1], "so it does not count. Accept it again."
    text = f"The drop accepted as {quote(last.accepted, 200)}"
    if lineage and last.id in lineage.acceptances:
        return [], [Note(f"{text} was merged once and then undone, {again}", True)]
    is_for_this = any(run.fingerprint == project.fingerprint for run in accepted)
    if not (
        is_for_this or _has_moved_on(base, project, _started_from(last, in_workspace, history))
    ):
        return [], [Note(f"{text} was for another prompt or model, {again}", True)]
    return accepted, [
        _acceptance(run, lineage.line[-1] if lineage else None) for run in accepted[-3:]
    ]


def _has_moved_on(base: CommitCheckout, project: Project, start: Snapshot | None) -> bool:
    """Whether the base's target has changed since that run. Once the base's target has changed too,
    the merged one is neither side's, and then only the size of the drop can be held to."""
    with suppress(GateError):
        if start:
            return (
                fingerprint(base_in(base, project, project.overrides).target) != start.fingerprint
            )
    return False


def _started_from(
    run: Snapshot, in_workspace: list[Snapshot], history: list[Snapshot]
) -> Snapshot | None:
    """Returns the newest of the base's runs that a run on the branch descends from."""
    parents = run.parents[:1]
    for each in reversed(in_order([*in_workspace, *history])):
        if (name_of(each),) == parents:
            if any(each is known for known in history):
                return each
            parents = each.parents[:1]
    return None


def _acceptance(accepted: Snapshot, baseline: Snapshot | None) -> Note:
    drops, suite = [], accepted.suite or {}
    covered = {suite[i].category for i in accepted.waived if i in suite}
    covered.update(resets_of(PASS_RATES, accepted, baseline) if baseline else ())
    for name, old in baseline.results.items() if baseline else ():
        new = accepted.results[name].pass_rate if name in accepted.results else None
        if name in covered and old.pass_rate is not None and (new is None or new < old.pass_rate):
            now = "gone" if new is None else percent(new)
            drops.append(f"{quote(name, 60)} {percent(old.pass_rate)} → {now}")
    for name, then in baseline.metrics.items() if baseline else ():
        if (metric := accepted.metrics.get(name)) and metric.reset and then.mean is not None:
            now = "gone" if metric.mean is None else figure(metric.mean)
            drops.append(f"{quote(name, 60)} {figure(then.mean)} → {now}")
    figures = f" ({', '.join(drops[:10])})" if drops else ""
    reason = quote(accepted.accepted, 500)
    return Note(f"This change accepts a drop{figures}. Its reason: {reason}", True)


def _same(ours: list[Snapshot], theirs: list[Snapshot]) -> bool:
    """Runs share their lists of cases, so each pair of lists is compared once."""
    if len(ours) != len(theirs):
        return False
    pairs = list(zip(ours, theirs, strict=True))
    suites = {(id(a.suite), id(b.suite)): (a.suite, b.suite) for a, b in pairs}
    return all(a == b for a, b in suites.values()) and all(
        a == structs.replace(b, suite=a.suite) for a, b in pairs
    )
