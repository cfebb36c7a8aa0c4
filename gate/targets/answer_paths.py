"""Paths into a service's JSON, such as `data[0].text`."""

import re
from typing import Any


def at_path(value: Any, path: str) -> Any:
    """Raises LookupError if it leads nowhere."""
    try:
        for step in re.findall(r"[^.\[\]]+", path.removeprefix("$")):
            value = value[int(step)] if isinstance(value, list) else value[step]
    except (ValueError, TypeError):
        raise LookupError(path) from None
    return value


def found_at(value: Any, path: str) -> Any:
    """None where it leads nowhere, since services leave out what is empty."""
    try:
        return at_path(value, path)
    except LookupError:
        return None
