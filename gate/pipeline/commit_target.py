"""Loads a project's target as another commit has it, ready to be run."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gate import targets
from gate.inputs.config import load_target
from gate.inputs.fingerprints import sources_of
from gate.model.errors import GateError
from gate.model.own_tests import OwnTestsTarget
from gate.model.target import Target
from gate.output import hide
from gate.pipeline.checkout import CommitCheckout
from gate.pipeline.dependencies import runnable, with_interpreter
from gate.pipeline.moved_config import find_config
from gate.pipeline.project import Project
from gate.pipeline.versions import Version
from gate.targets.local_program import LocalProgram


def control_in(checkout: CommitCheckout, project: Project, overrides: Mapping[str, Any]) -> Version:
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
    target = with_interpreter(target, project.config.target)
    return Version(target, runnable(checkout, target), "base")


def _paths_in_env(target: Target) -> list[Path]:
    values = target.env.values() if isinstance(target, LocalProgram) else ()
    return [Path(p) for value in values for p in value.split(os.pathsep) if p.startswith("/")]
