"""Finds the base: the target that set the baseline, in a checkout of a commit that has it."""

import logging
import os
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

from gate import targets
from gate.history.store import read_history
from gate.model.errors import GateError
from gate.model.revision import MAX_ANCESTORS, first_parents
from gate.model.snapshots import Snapshot
from gate.model.target import OwnTestsTarget, Target
from gate.output import hide
from gate.project.checkouts.checkout import CommitCheckout, check_out
from gate.project.checkouts.dependencies import runnable, with_todays_tools
from gate.project.checkouts.versions import Version
from gate.project.config import load_history_path, load_target, load_tests, read_settings
from gate.project.fingerprints import fingerprint, sources_of
from gate.project.options import plain_name
from gate.project.project import Project
from gate.project.setup import DEFAULT_CONFIG, Setup
from gate.targets.processes import LocalProgram

log = logging.getLogger(__name__)
_COMMIT = re.compile("[0-9a-f]{7,64}")

_MAX_CANDIDATES = 50


def find_base(setup: Setup, overrides: Mapping[str, Any]) -> Version:
    """Returns the version that set the baseline. Raises GateError, whose cause says why there is
    none. With no baseline, it is the base of the change under these `overrides`."""
    if setup.project.config.target.exists_once:
        raise GateError("the base", "the target is a service that exists only once")
    if setup.lineage is None:
        assert setup.base
        return base_in(setup.base, setup.project, overrides)
    baseline = setup.lineage.line[-1]
    obstacle = "no commit with the baseline's target was found"
    for checkout in baseline_checkouts(setup, baseline):
        # An override applies to the base too, unless it is itself what changed.
        all_overrides = setup.project.overrides
        kept = without_target(all_overrides)
        for given in [all_overrides, kept][: 1 + (kept != all_overrides)]:
            try:
                version = base_in(checkout, setup.project, given)
            except GateError as error:
                obstacle = f"the target of {checkout.revision.name} cannot be loaded: {error.cause}"
                continue
            if fingerprint(version.target) == baseline.fingerprint:
                log.debug("The base is the target of %s", checkout.revision.name)
                return version
            log.debug("%s has another target than the baseline's", checkout.revision.name)
    raise GateError("the base", obstacle)


def without_target(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the overrides that leave the target's fingerprint alone."""
    return {key: value for key, value in overrides.items() if not changes_target(key)}


def changes_target(key: str) -> bool:
    top, _, option = map(plain_name, key.partition("."))
    return top in ("target", "tests") and option.partition(".")[0] not in OwnTestsTarget.operational


def baseline_checkouts(setup: Setup, baseline: Snapshot) -> Iterator[CommitCheckout]:
    """Yields the base of the change, the commit that was measured, and the one that added its
    record."""
    repository, workspace = setup.repository, setup.project.workspace
    if start := setup.base or setup.before_push:
        yield start
    measured = _COMMIT.fullmatch(baseline.commit) and not baseline.uncommitted
    if measured and (revision := repository.revision(baseline.commit)):
        yield check_out(revision, workspace, repository.scratch)
    if checkout := _adder_of(setup, baseline):
        yield checkout


def _adder_of(setup: Setup, baseline: Snapshot) -> CommitCheckout | None:
    """Returns the commit that added the baseline's record. A record that is made by hand is
    committed together with what it measured."""
    repository, project = setup.repository, setup.project
    if not (start := setup.base.revision if setup.base else repository.head()):
        return None
    commits = list(takewhile(baseline.commit.__ne__, first_parents(start)))

    @cache
    def holding(commit: str) -> CommitCheckout | None:
        if not (revision := repository.revision(commit)):
            return None
        checkout = check_out(revision, project.workspace, repository.scratch)
        runs = checkout.history(checkout.path_of(project.history))
        return checkout if any(run.id == baseline.id for run in runs) else None

    lacking = bisect_left(commits, True, key=lambda commit: holding(commit) is None)
    # Past the limit, the oldest commit that is known need not be the one that added it.
    return holding(commits[lacking - 1]) if 0 < lacking < MAX_ANCESTORS else None


def base_target(base: CommitCheckout, project: Project, measured: str) -> Target | None:
    """Returns the target as the base has it. An override applies to the base too, unless the base
    was `measured` without it."""
    overridden = project.overrides
    kept = without_target(overridden)

    def load(overrides: Mapping[str, Any]) -> Target | None:
        if (config := find_config(base, project)) is None:
            return None
        return load_target(config, overrides, targets.CATALOGUE, base.fetch_named)

    with suppress(GateError):
        if kept != overridden and (plain := load(kept)):
            if not (plain.self_contained or plain.exists_once):
                base.fetch(base.root)
            if fingerprint(plain) == measured:
                return plain
    with suppress(GateError):
        return load(overridden)
    return None


def base_in(checkout: CommitCheckout, project: Project, overrides: Mapping[str, Any]) -> Version:
    if (config := find_config(checkout, project)) is None:
        raise GateError(checkout.revision.name, "it has no such config")
    target = load_target(config, overrides, targets.CATALOGUE, checkout.fetch_named)
    hide(target.secrets(checkout.env))
    if isinstance(target, OwnTestsTarget) != bool(project.config.tests):
        raise GateError(checkout.revision.name, "only one of the two has `tests`")
    if target.exists_once:
        raise GateError(checkout.revision.name, "it is a service that exists only once")
    if target.self_contained:
        return Version(target, checkout, "base")
    workspace = project.workspace.root.resolve()
    paths = [*sources_of(target), *_paths_in_env(target)]
    if any(path.resolve().is_relative_to(workspace) for path in paths):
        raise GateError(checkout.revision.name, "it names the workspace's files by their full path")
    target = with_todays_tools(target, project.config.target)
    return Version(target, runnable(checkout, target), "base")


def _paths_in_env(target: Target) -> list[Path]:
    values = target.env.values() if isinstance(target, LocalProgram) else ()
    return [Path(p) for value in values for p in value.split(os.pathsep) if p.startswith("/")]


def find_config(checkout: CommitCheckout, project: Project) -> Path | None:
    checkout.fetch(file := checkout.path_of(project.file))
    if file.is_file():
        return file
    own_runs = set[str]()
    with suppress(GateError):
        own_runs.update(run.id for run in read_history(project.history, "") if run.id)
    for name, is_gone in _candidates(checkout, project):
        checkout.fetch(file := checkout.root / name)
        try:
            keys = set(map(plain_name, read_settings(file, {})))
            if not ({"suite", "target"} <= keys or ("tests" in keys and load_tests(file, {}))):
                continue
            runs = checkout.history(load_history_path(file, {}))
        except GateError:
            continue
        cases = (runs[-1].suite or {}) if runs and not project.config.tests else {}
        # A config that is still in its place belongs to another product, unless this is its copy.
        if own_runs & {run.id for run in runs} or (
            is_gone and (not cases or cases.keys() & project.suite.keys())
        ):
            return file
    return None


def _candidates(checkout: CommitCheckout, project: Project) -> list[tuple[str, bool]]:
    """Returns each file's name and whether the workspace has lost it, the likeliest first."""
    usual = (project.file.name, DEFAULT_CONFIG)
    found = [
        (name, is_gone)
        for name in checkout.revision.files(".")
        if Path(name).suffix in (project.file.suffix, ".yml", ".yaml")
        and ((is_gone := not (project.workspace.root / name).exists()) or Path(name).name in usual)
    ]
    return sorted(found, key=lambda each: Path(each[0]).name not in usual)[:_MAX_CANDIDATES]
