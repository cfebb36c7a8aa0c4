"""Finds users' files and turns them into text."""

import glob
import gzip
import os
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path

from gate.model.errors import GateError
from gate.model.text import decoded

MAX_FILE_BYTES = 128 * 2**20


def shown(path: Path) -> str:
    """Returns the path as the user would type it from here."""
    relative = os.path.relpath(path)
    return str(path) if relative.startswith("..") else relative


def read_bytes(path: Path) -> bytes:
    """Returns the file's content, unpacked if its name ends in .gz."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise GateError(
            shown(path), f"cannot be read: {cause}", "Check the path and the file"
        ) from None
    if len(content) > MAX_FILE_BYTES:
        limit = f"{MAX_FILE_BYTES // 2**20} MiB"
        raise GateError(shown(path), f"holds more than the limit of {limit}", "Split it up")
    return content


def read_text(path: Path) -> str:
    """Returns the file's text, in whichever encoding it was saved, with plain line ends."""
    try:
        return decoded(read_bytes(path))
    except UnicodeError:
        raise GateError(
            shown(path), "is not text in a known encoding", "Save it as UTF-8"
        ) from None


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def expand(patterns: Iterable[Path], formats: Collection[str] | None = None) -> list[Path]:
    """Returns the files that files, folders and globs stand for. Folders give only the wanted
    formats."""
    found: dict[Path, None] = {}
    for pattern in patterns:
        if pattern.is_dir():
            files = [file for file in _walk(pattern) if not formats or format_of(file) in formats]
        elif pattern.exists():
            files = [pattern]
        else:
            files = sorted(file for file in _matching(pattern) if file.is_file())
        if not files:
            wanted = f" Its files must end in {', '.join(formats)}" if formats else ""
            remedy = f"Paths are relative to the config file.{wanted}"
            raise GateError(shown(pattern), "no such file", remedy)
        found.update(dict.fromkeys(files))
    return list(found)


def has_files(pattern: Path) -> bool:
    try:
        return bool(expand([pattern]))
    except GateError:
        return False


def is_named_by(patterns: Iterable[Path], file: Path) -> bool:
    """Whether the files, folders and globs stand for this file too."""
    return file.resolve() in {each.resolve() for each in expand(filter(has_files, patterns))}


def _walk(folder: Path) -> list[Path]:
    files = (file for file in folder.rglob("*") if file.is_file())
    # Hidden files, bytecode and Office's lock files are no part of what the user wrote.
    litter = (".", "~$", "__pycache__")
    return sorted(
        f for f in files if not any(p.startswith(litter) for p in f.relative_to(folder).parts)
    )


def _matching(pattern: Path) -> list[Path]:
    # The folders above the pattern may have brackets in their real names.
    root = next(parent for parent in pattern.absolute().parents if parent.is_dir())
    rest = str(pattern.absolute().relative_to(root))
    return [root / name for name in glob.glob(rest, root_dir=root, recursive=True)]  # noqa: PTH207
