"""Whether a change leaves alone all that a check depends on, so that it needs no call."""

import logging
from pathlib import Path

from gate.inputs.config import fetch_named_files, read_settings
from gate.inputs.fingerprints import files_of
from gate.inputs.options import fields_of, plain_name
from gate.inputs.values import resolve
from gate.model.errors import GateError
from gate.model.policy import Policy
from gate.model.revision import blob_id
from gate.model.scored import has_users_code
from gate.pipeline.checkout import CommitCheckout
from gate.pipeline.project import Project, load_project
from gate.verdict.lineage import Lineage

# A workflow can set the model, its address and its key.
_WORKFLOWS = (".github/workflows", ".github/actions")
log = logging.getLogger(__name__)


def is_unchanged(
    project: Project, base: CommitCheckout, lineage: Lineage | None, policy: Policy
) -> bool:
    try:
        reason = _out_of_sight(project, lineage, policy) or _difference(project, base)
    except GateError as error:
        reason = f"the base cannot be loaded: {error.cause}"
    log.debug("`skip_unchanged`: %s", reason or "all is as in the base")
    return not reason


def is_measured(project: Project, lineage: Lineage) -> bool:
    """Whether the baseline is of this very target and suite."""
    baseline = lineage.line[-1]
    same_suite = bool(project.config.tests) or baseline.suite == project.suite
    return baseline.fingerprint == project.fingerprint and same_suite


def _out_of_sight(project: Project, lineage: Lineage | None, policy: Policy) -> str:
    config = project.config
    if any(not project.sees_all(each, policy) for each in (config.target, config.judge) if each):
        return "the gate cannot see all that the target or the judge depends on"
    if any(has_users_code(case.checks) for case in project.cases):
        return "the gate cannot see all that a check of your own depends on"
    keys = [[*map(plain_name, key.split("."))] for key in project.overrides]
    if any(key[-1] == "base_url" for key in keys):
        return "the address is given from outside the config"
    is_known = lineage and is_measured(project, lineage)
    if any(key[0] not in fields_of(Policy) for key in keys) and not is_known:
        return "an override may be the change"
    return ""


def _difference(project: Project, base: CommitCheckout) -> str:
    base.fetch(config := base.path_of(project.file))
    ours, theirs = (resolve(read_settings(file, {})) for file in (project.file, config))
    if ours != theirs:
        return "the config was edited"
    if any(_blobs_in(project, folder) != _blobs_of(base, folder) for folder in _WORKFLOWS):
        return "a workflow was edited"
    fetch_named_files(config, project.overrides, base.fetch)
    try:
        same = load_project(config, project.overrides, base)
    except GateError:
        # Cases can name files of their own.
        base.fetch(config.parent)
        same = load_project(config, project.overrides, base)
    named = [*files_of([same.config.target, same.config.judge]), *same.config.suite]
    if any(file.resolve().is_relative_to(project.workspace.root.resolve()) for file in named):
        return "the config names the workspace's files by their full path"
    if (same.fingerprint, same.judge_fingerprint) != (
        project.fingerprint,
        project.judge_fingerprint,
    ):
        return "the target or the judge was edited"
    return "the suite was edited" * ((same.suite, same.metrics) != (project.suite, project.metrics))


def _blobs_in(project: Project, folder: str) -> dict[Path, str]:
    root = project.workspace.root
    files = (file for file in (root / folder).rglob("*") if file.is_file())
    return {file.relative_to(root): blob_id(file.read_bytes()) for file in files}


def _blobs_of(base: CommitCheckout, folder: str) -> dict[Path, str]:
    return {Path(name): blob.id for name, blob in base.revision.files(folder).items()}
