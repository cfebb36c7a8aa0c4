"""Finds the control: the target that set the baseline, in a checkout of a commit that has it."""

import logging
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import takewhile
from typing import Any

from gate import targets
from gate.inputs.config import load_target
from gate.inputs.fingerprints import fingerprint
from gate.inputs.options import plain_name
from gate.model.errors import GateError
from gate.model.own_tests import OwnTestsTarget
from gate.model.revision import MAX_ANCESTORS, first_parents
from gate.model.snapshots import Snapshot
from gate.model.target import Target
from gate.pipeline.checkout import CommitCheckout, check_out
from gate.pipeline.commit_target import control_in
from gate.pipeline.moved_config import find_config
from gate.pipeline.project import Project
from gate.pipeline.setup import Setup
from gate.pipeline.versions import Version

log = logging.getLogger(__name__)
_COMMIT = re.compile("[0-9a-f]{7,64}")


def find_control(setup: Setup, overrides: Mapping[str, Any]) -> Version:
    """Raises GateError, whose cause says why there is none. With no baseline, it is the base of the
    change under these `overrides`."""
    if setup.project.config.target.exists_once:
        raise GateError("the base", "the target is a service that exists only once")
    if setup.lineage is None:
        assert setup.base
        return control_in(setup.base, setup.project, overrides)
    baseline = setup.lineage.line[-1]
    obstacle = "no commit with the baseline's target was found"
    for checkout in baseline_checkouts(setup, baseline):
        # An override applies to the base too, unless it is itself what changed.
        own = setup.project.overrides
        kept = without_target(own)
        for given in [own, kept][: 1 + (kept != own)]:
            try:
                control = control_in(checkout, setup.project, given)
            except GateError as error:
                obstacle = f"the target of {checkout.revision.name} cannot be loaded: {error.cause}"
                continue
            if fingerprint(control.target) == baseline.fingerprint:
                log.debug("The control is the target of %s", checkout.revision.name)
                return control
            log.debug("%s has another target than the baseline's", checkout.revision.name)
    raise GateError("the base", obstacle)


def without_target(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the overrides that leave the target's fingerprint alone."""
    return {key: value for key, value in overrides.items() if not changes_target(key)}


def changes_target(key: str) -> bool:
    top, _, option = map(plain_name, key.partition("."))
    return top in ("target", "tests") and option.partition(".")[0] not in OwnTestsTarget.operational


def baseline_checkouts(setup: Setup, baseline: Snapshot) -> Iterator[CommitCheckout]:
    """The base of the change, the commit that was measured, and the one that added its record."""
    repository, workspace = setup.repository, setup.project.workspace
    if start := setup.base or setup.before_push:
        yield start
    measured = _COMMIT.fullmatch(baseline.commit) and not baseline.uncommitted
    if measured and (revision := repository.revision(baseline.commit)):
        yield check_out(revision, workspace, repository.scratch)
    if checkout := _adder_of(setup, baseline):
        yield checkout


def _adder_of(setup: Setup, baseline: Snapshot) -> CommitCheckout | None:
    """A record that is made by hand is committed together with what it measured."""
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
    """An override applies to the base too, unless the base was `measured` without it."""
    own = project.overrides
    kept = without_target(own)

    def load(overrides: Mapping[str, Any]) -> Target | None:
        if (config := find_config(base, project)) is None:
            return None
        return load_target(config, overrides, targets.CATALOGUE, base.fetch_named)

    with suppress(GateError):
        if kept != own and (plain := load(kept)):
            if not (plain.self_contained or plain.exists_once):
                base.fetch(base.root)
            if fingerprint(plain) == measured:
                return plain
    with suppress(GateError):
        return load(own)
    return None
