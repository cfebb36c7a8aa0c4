"""Finds the secrets in a project's `.env` files, which an application loads by itself."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import StringIO
from pathlib import Path

from gate.inputs.files import read_text
from gate.model.errors import GateError
from gate.model.secrets import secrets_in

_SAMPLES = {"example", "sample", "template", "dist"}
# In such a file, a long run of letters and digits is a key whatever it is called.
_RANDOM = re.compile(r"(?=\S*\d)(?=\S*[A-Za-z])[\w+=.-]{0,40}[A-Za-z0-9]{20}[\w+/=.-]*")


def secrets_in_env_files(paths: Iterable[Path], root: Path) -> Iterator[str]:
    """Looks beside each path, in the folders above it up to the root, and one folder down."""
    root, files = root.resolve(), set[Path]()
    folders = {folder for path in paths for folder in path.resolve().parents}
    for folder in (folder for folder in folders if folder.is_relative_to(root)):
        for pattern in (".env*", "*.env", "*/.env*"):
            files.update(folder.glob(pattern))
    for file in files:
        if file.is_file() and _SAMPLES.isdisjoint(file.name.lower().split(".")):
            # One that is encrypted or unreadable gives the application nothing either.
            with suppress(GateError):
                yield from _secrets_of(read_text(file))


def _secrets_of(text: str) -> Iterator[str]:
    from dotenv.parser import parse_stream

    for line in parse_stream(StringIO(text)):
        if line.key and line.value:
            yield from secrets_in({line.key: line.value})
            if _RANDOM.fullmatch(line.value):
                yield line.value
