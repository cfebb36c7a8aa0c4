"""Reads a code task's repository as a clean clone of it would be."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from gate.git import git_files
from gate.model.errors import GateError
from gate.model.options import Folder
from gate.project.files.paths import read_bytes, read_text, shown

MAX_FOLDER_BYTES = 100 * 2**20
MAX_FOLDER_FILES = 20_000
_NOT_ITS_OWN = re.compile(
    r"(^|/)(\.git|\.gate|\.env|\.env\.[^/]*|\.npmrc|\.pypirc|\.netrc|__pycache__|node_modules)(/|$)"
)
# Hidden files and Office's lock files.
_NEVER_SHOWN = re.compile(r"(^|/)(\.|~\$)")


def read_folder(root: Path, withheld: Collection[Path]) -> Folder:
    """Reads a folder as a clean clone would have it. `withheld` are files and folders that may lie
    in it and are no part of it."""
    inside = [os.path.relpath(path.resolve(), root.resolve()) for path in withheld]
    listed = git_files(root, "--cached", "--others", "--exclude-standard") or list(_walk(root))
    skipped = tuple(f"{name}/" for name in (*inside, *folders_with("pyvenv.cfg", listed)))
    names = [
        name
        for name in sorted(set(listed), key=lambda name: name.split("/"))
        if not (_NOT_ITS_OWN.search(name) or f"{name}/".startswith(skipped))
        if (root / name).is_file()
    ]
    size = sum((root / name).stat().st_size for name in names)
    if size > MAX_FOLDER_BYTES or len(names) > MAX_FOLDER_FILES:
        limit = f"{MAX_FOLDER_BYTES // 2**20} MiB or {MAX_FOLDER_FILES:,} files"
        raise GateError(shown(root), f"holds more than {limit}", "Name one package of it")
    if not names:
        raise GateError(shown(root), "holds no files", "Paths are relative to the config file")
    contents = {name: (root / name).read_bytes() for name in names}
    texts = {}
    for name in names:
        if not (_NEVER_SHOWN.search(name) or _is_binary(contents[name])):
            with suppress(GateError):
                texts[name] = read_text(root / name)
    executables = frozenset(name for name in names if (root / name).stat().st_mode & 0o100)
    return Folder(root, texts, contents, executables)


def _is_binary(content: bytes) -> bool:
    """Whether the content is binary, as git tells it."""
    return b"\0" in content[:8000]


def _walk(root: Path) -> Iterator[str]:
    """Yields the folder's files where there is no git, as in the action's container."""
    from pathspec import GitIgnoreSpec

    root = root.resolve()
    top = next((each for each in (root, *root.parents) if (each / ".git").exists()), root)
    rules: dict[Path, GitIgnoreSpec] = {}

    def read_rules(folder: Path) -> None:
        if (file := folder / ".gitignore").is_file():
            lines = os.fsdecode(read_bytes(file)).splitlines()
            rules[folder] = GitIgnoreSpec.from_lines(lines)

    def is_ignored(path: Path, ending: str = "") -> bool:
        for folder in filter(rules.__contains__, path.parents):
            found = rules[folder].check_file(f"{path.relative_to(folder)}{ending}").include
            if found is not None:
                return found
        return False

    for folder in (each for each in root.parents if each.is_relative_to(top)):
        read_rules(folder)
    if any(is_ignored(each, "/") for each in (root, *root.parents)):
        rules.clear()  # the user names nothing else
    for name, subfolders, files in os.walk(root):
        read_rules(folder := Path(name))
        subfolders[:] = [
            each
            for each in subfolders
            if not (_NOT_ITS_OWN.search(each) or is_ignored(folder / each, "/"))
        ]
        kept = (folder / each for each in files if not is_ignored(folder / each))
        yield from (path.relative_to(root).as_posix() for path in kept)


def folders_with(file: str, names: Iterable[str]) -> list[str]:
    """Returns the folders that hold a file of this name. A `pyvenv.cfg`, for one, marks its folder
    as a virtual environment."""
    return [name.removesuffix(f"/{file}") for name in names if name.endswith(f"/{file}")]
