"""Loads a project's target as another commit has it, ready to be run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gate import targets
from gate.inputs.config import load_target
from gate.inputs.fingerprints import sources_of
from gate.model.errors import GateError
from gate.model.target import Target
from gate.pipeline.checkout import CommitCheckout
from gate.pipeline.dependencies import runnable
from gate.pipeline.moved_config import find_config
from gate.pipeline.project import Project


@dataclass(frozen=True)
class Control:
    target: Target
    checkout: CommitCheckout


def control_in(checkout: CommitCheckout, project: Project, overrides: Mapping[str, Any]) -> Control:
    if (config := find_config(checkout, project)) is None:
        raise GateError(checkout.revision.name, "it has no such config")
    target = load_target(config, overrides, targets.CATALOGUE, checkout.fetch)
    if target.exists_once:
        raise GateError(checkout.revision.name, "it is a service that exists only once")
    if target.self_contained:
        return Control(target, checkout)
    workspace = project.workspace.root.resolve()
    if any(path.resolve().is_relative_to(workspace) for path in sources_of(target)):
        raise GateError(checkout.revision.name, "it names the workspace's files by their full path")
    return Control(target, runnable(checkout))
