"""The Python API: the commands as functions, for use from pytest."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gate.lint.validation import Validation, validate_project
from gate.model.result import Result
from gate.pipeline.run import run_locally
from gate.project.project import load_project
from gate.project.setup import DEFAULT_CONFIG, DEFAULT_OUT, RunOptions, base_flags
from gate.session.pool import Silent
from gate.session.session import INTERRUPTED

Overrides = Mapping[str, Any] | None


def run(
    config: str | Path = DEFAULT_CONFIG,
    *,
    out: str | Path = DEFAULT_OUT,
    overrides: Overrides = None,
    categories: Sequence[str] = (),
    cases: Sequence[str] = (),
    trials: int = 1,
    cache: bool = False,
    resume: bool = False,
) -> Result:
    """Runs the suite, with no history. Bad input raises GateError, here and below."""
    options = RunOptions("run", Path(out), _names(categories), _names(cases), trials, cache, resume)
    return _run(options, config, overrides)


def check(
    config: str | Path = DEFAULT_CONFIG,
    *,
    out: str | Path = DEFAULT_OUT,
    overrides: Overrides = None,
    categories: Sequence[str] = (),
    cases: Sequence[str] = (),
    trials: int = 1,
    cache: bool = False,
    resume: bool = False,
    base: str | None = None,
) -> Result:
    """Runs the suite and compares it with the history."""
    options = RunOptions(
        "check",
        Path(out),
        _names(categories),
        _names(cases),
        trials,
        cache,
        resume,
        base_flags=base_flags(base, None),
    )
    return _run(options, config, overrides, base)


def record(
    config: str | Path = DEFAULT_CONFIG,
    *,
    out: str | Path = DEFAULT_OUT,
    overrides: Overrides = None,
    trials: int = 1,
    resume: bool = False,
    accept: str | None = None,
) -> Result:
    """Checks, then adds the run to the history unless it regressed. `accept` overrules that."""
    return _run(
        RunOptions("record", Path(out), trials=trials, resume=resume, accept=accept),
        config,
        overrides,
    )


def validate(config: str | Path = DEFAULT_CONFIG, *, overrides: Overrides = None) -> Validation:
    """Checks the config and suite with no model call."""
    return validate_project(load_project(Path(config), overrides or {}))


def _names(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _run(
    options: RunOptions, config: str | Path, overrides: Overrides, base: str | None = None
) -> Result:
    finished = run_locally(options, load_project(Path(config), overrides or {}), Silent(), base)
    if finished.unsaved:
        raise finished.unsaved
    if finished.result.halted == INTERRUPTED:
        raise KeyboardInterrupt
    return finished.result
