"""One module for each command, with `main(arguments) -> exit code`, and what they share."""

from argparse import Namespace
from pathlib import Path

from gate.model.errors import GateError
from gate.project.config import parse_override
from gate.project.project import Project, load_project

_WITH_TESTS = ("validate", "run", "check", "record", "merge", "explain")


def project_of(arguments: Namespace, needs_cases: bool = True) -> Project:
    """Loads the project that `--config` and `--set` name."""
    overrides = dict(map(parse_override, arguments.set))
    project = load_project(Path(arguments.config), overrides, needs_cases=needs_cases)
    if project.config.tests and arguments.command not in _WITH_TESTS:
        cause = "needs a `suite` and a `target`, and this config has `tests`"
        raise GateError(f"gate {arguments.command}", cause, "Name another with --config")
    return project
