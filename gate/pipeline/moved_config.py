"""Finds a project's config in another commit, also if it has been moved or renamed since."""

from contextlib import suppress
from pathlib import Path

from gate.history.store import read_history
from gate.inputs.config import load_history_path, load_tests, read_settings
from gate.inputs.options import plain_name
from gate.model.errors import GateError
from gate.pipeline.checkout import CommitCheckout
from gate.pipeline.options import DEFAULT_CONFIG
from gate.pipeline.project import Project

_MAX_CANDIDATES = 50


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
    """Each file's name and whether the workspace has lost it, the likeliest first."""
    usual = (project.file.name, DEFAULT_CONFIG)
    found = [
        (name, is_gone)
        for name in checkout.revision.files(".")
        if Path(name).suffix in (project.file.suffix, ".yml", ".yaml")
        and ((is_gone := not (project.workspace.root / name).exists()) or Path(name).name in usual)
    ]
    return sorted(found, key=lambda each: Path(each[0]).name not in usual)[:_MAX_CANDIDATES]
