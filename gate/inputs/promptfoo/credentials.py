"""Tells by its name a setting whose value must not be copied into the new files."""

import re

_SECRET = re.compile(
    r"(?:key|token|secret|password|auth|authorization|cookie|signature|sig)$", re.I
)


def is_secret(name: str) -> bool:
    return bool(_SECRET.search(name))
