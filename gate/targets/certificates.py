"""Adds a private certificate authority to the public ones, which OpenSSL would replace."""

import os
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

import certifi


def authorities_file() -> str | None:
    """Returns a file with the public authorities and those of `SSL_CERT_FILE`, if it is set."""
    private = os.environ.get("SSL_CERT_FILE")
    return _joined(Path(private).absolute()).name if private else None


@cache
def _joined(private: Path) -> IO[bytes]:
    # The cache keeps it open, and so in place, until the process ends.
    file = NamedTemporaryFile(prefix="gate-", suffix=".pem")  # noqa: SIM115
    file.write(certifi.contents().encode() + b"\n" + private.read_bytes())
    file.flush()
    return file
