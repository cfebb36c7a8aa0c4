"""A regression gate for LLM prompts, models and agents.

The names in `__all__` are the whole Python API. The submodules are internal.
"""

import importlib
from typing import TYPE_CHECKING

from gate.core.release import VERSION

if TYPE_CHECKING:
    from gate.app.api import check, record, run, validate
    from gate.app.validation import Validation
    from gate.core.errors import GateError
    from gate.core.plugins import Check, Exchange
    from gate.core.records import CheckResult
    from gate.core.result import Result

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
    "Check": "core.plugins",
    "CheckResult": "core.records",
    "Exchange": "core.plugins",
    "GateError": "core.errors",
    "Result": "core.result",
    "Validation": "app.validation",
}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that starting the command line stays quick.
    if name not in __all__:
        raise AttributeError(f"module 'gate' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gate.{_HOMES.get(name, 'app.api')}"), name)
