"""The project's own files, any of which an agent may import or read."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from gate.git import git_files
from gate.inputs.folders import folders_with
from gate.model.revision import blob_id
from gate.model.text import digest

# What a run itself leaves behind, or installs.
_OUTPUT_ENDINGS = (".log", ".out", ".pyc", ".tmp", ".pid", ".sqlite", ".sqlite3", ".db")
_INSTALLED = ("node_modules", "__pycache__")
# A larger file is data, and goes by its size.
_MAX_READ_BYTES = 2**20


def source_files(root: Path, others: Collection[Path]) -> list[str]:
    """By name from the root. `others` are the gate's own files and folders, such as the suite."""
    names = git_files(root, "--cached", "--others", "--exclude-standard")
    return without_output(root, _walk(root) if names is None else names, others)


def without_output(root: Path, names: Iterable[str], others: Collection[Path]) -> list[str]:
    listed = sorted(set(names))
    own = [os.path.relpath(path.resolve(), root.resolve()) for path in others]
    runs, environments = folders_with("trials.jsonl", listed), folders_with("pyvenv.cfg", listed)
    skipped = tuple(f"{name}/" for name in [*own, *runs, *environments, ".gate"])
    return [
        name
        for name in listed
        if not (
            f"{name}/".startswith(skipped)
            or name.endswith(_OUTPUT_ENDINGS)
            or any(f"/{folder}/" in f"/{name}" for folder in _INSTALLED)
        )
    ]


def sources_digest(root: Path, others: Collection[Path]) -> str:
    return digest({name: _content(root / name) for name in source_files(root, others)})


def _walk(root: Path) -> Iterator[str]:
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = [
            name
            for name in subfolders
            if not (
                name.startswith(".")
                or name in _INSTALLED
                or Path(folder, name, "pyvenv.cfg").exists()
            )
        ]
        yield from (os.path.relpath(Path(folder, name), root) for name in files)


def _content(file: Path) -> str:
    try:
        size = file.stat().st_size
        return (
            blob_id(file.read_bytes()) if file.is_file() and size <= _MAX_READ_BYTES else str(size)
        )
    except OSError:
        return ""
