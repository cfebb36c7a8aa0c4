"""A regression gate for LLM prompts, models and agents.

The names in `__all__` are the whole Python API. The submodules are internal.
"""

import importlib
from typing import TYPE_CHECKING

from gate.model.release import VERSION

if TYPE_CHECKING:
    from gate.api import check, record, run, validate
    from gate.lint.validation import Validation
    from gate.model.check import Check, Exchange
    from gate.model.errors import GateError
    from gate.model.result import Result
    from gate.model.trials import CheckResult

__version__ = VERSION
__all__ = [
    "Check",
    "CheckResult",
    "Exchange",
    "GateError",
    "Result",
    "Validation",
    "check",
    "record",
    "run",
    "validate",
]
_HOMES = {
    "Check": "model.check",
    "CheckResult": "model.trials",
    "Exchange": "model.check",
    "GateError": "model.errors",
    "Result": "model.result",
    "Validation": "lint.validation",
}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that starting the command line stays quick.
    if name not in __all__:
        raise AttributeError(f"module 'gate' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gate.{_HOMES.get(name, 'api')}"), name)
