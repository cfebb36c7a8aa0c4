"""Tells a library's classes from the user's own, without importing the library."""

import sys
from typing import Any

# The entry's package is the user's own, even where it is installed among the libraries.
own_packages: set[str] = set()


def is_a(value: Any, package: str, *names: str) -> bool:
    """A user may have a package `agents` with a class `Agent` too."""
    return any(
        kind.__name__ in names and kind.__module__.startswith(package) and _is_installed(kind)
        for kind in type(value).__mro__
    )


def is_own(value: Any) -> bool:
    return any(
        (package := kind.__module__.partition(".")[0]) in own_packages
        or not (_is_installed(kind) or package in sys.stdlib_module_names)
        for kind in type(value).__mro__
    )


def name_of(value: Any) -> str:
    kind = type(value)
    return f"`{kind.__module__}.{kind.__qualname__}`".replace("`builtins.", "`")


def _is_installed(kind: type) -> bool:
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    return "site-packages" in file or "dist-packages" in file
