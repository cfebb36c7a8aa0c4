"""Gives another version's code its packages: its own, or the workspace's without its sources.

A base that imported the change's code would fail where the change fails, and look like drift.
"""

import json
import os
import re
import shutil
import site
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote, urlsplit

from msgspec import structs

from gate.model.errors import GateError
from gate.model.target import OwnTestsTarget, Target
from gate.model.text import quote
from gate.project.checkouts.checkout import Checkout, CommitCheckout
from gate.project.files.paths import shown
from gate.targets.python_agent import Python

C = TypeVar("C", bound=Checkout)

# The files that say which packages are installed.
LOCKFILE = re.compile(
    r"(.*/)?([^/]*(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]+|[^/]*[.-]lock(b|\.\w+)?"
    r"|pyproject\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml|package\.json|go\.(mod|sum))"
)
_SHARED = ("node_modules", ".env")
_START_S = 60


def with_todays_tools(target: Target, today: Target) -> Target:
    """Returns the target with today's interpreter, which is not committed, and with today's `setup`
    if it has none, as before the change that adds one."""
    if isinstance(target, Python) and isinstance(today, Python):
        target = structs.replace(target, python=today.python)
    if today.setup_commands and not target.setup_commands and type(target) is type(today):
        return structs.replace(target, setup=today.setup_commands)
    return target


def runnable(checkout: CommitCheckout, target: Target) -> CommitCheckout:
    """Returns the checkout with all its files, and an environment that points at them."""
    checkout.fetch(checkout.root)
    return with_installed(checkout, checkout.workspace, target)


def with_installed(checkout: C, source: Checkout, target: Target) -> C:
    """Returns the checkout with what `source` has installed. One with a `setup` is left bare, since
    that would write through the links."""
    return checkout if target.setup_commands else borrowing(checkout, source, target)


def borrowing(checkout: C, source: Checkout, target: Target, link: bool = True) -> C:
    """Links in what `source` has installed and the checkout lacks, and points the environment at
    the checkout's files."""
    workspace, root = source.root.resolve(), checkout.root
    environments = _link_installed(workspace, root) if link else []
    site_packages = [path for each in environments for path in each.glob("lib/*/site-packages")]
    env = {name: _moved(value, workspace, root) for name, value in checkout.env.items()}
    if isinstance(target, Python) and target.python:
        if Path(target.python.program).is_relative_to(root):
            return replace(checkout, env=env)
        site_packages = _module_path(target.interpreter(checkout.env))
    else:
        site_packages = [*map(Path, sys.path), *site_packages]
    if isinstance(target, OwnTestsTarget):
        site_packages += _behind(target.command.words[0], env.get("PATH"))
    sources = [root / folder for folder in _installed_sources(site_packages, workspace)]
    if paths := [
        *filter(None, [env.get("PYTHONPATH")]),
        *(str(each) for each in sources if each.is_dir()),
    ]:
        env["PYTHONPATH"] = os.pathsep.join(paths)
    return replace(checkout, env=env)


def _behind(program: str, path: str | None) -> list[Path]:
    """Returns the packages of the Python that a tool may run on: the one beside it, or the usual
    one."""
    tool = shutil.which(program, path=path)
    spellings = (Path(tool), Path(tool).resolve()) if tool else ()
    folders = [path, *(str(each.parent) for each in spellings)]
    pythons = {shutil.which("python3", path=folder) for folder in folders}
    found: list[Path] = []
    for python in sorted(filter(None, pythons)):
        with suppress(GateError):
            found += _module_path(python)
    return found


@cache
def _module_path(python: str) -> list[Path]:
    """Returns where the interpreter looks for modules. Only the interpreter knows: it may be
    Conda's, or stand behind a shim."""
    script = "import sys; print(*sys.path, sep='\\n')"
    try:
        listed = subprocess.run(
            [python, "-E", "-c", script], capture_output=True, check=True, timeout=_START_S
        )
    except (OSError, subprocess.SubprocessError):
        raise GateError("python", f"{quote(python, 300)} cannot be started") from None
    return [Path(line) for line in os.fsdecode(listed.stdout).splitlines() if line]


def _link_installed(workspace: Path, root: Path) -> list[Path]:
    """Links what is installed beside the commit's files. Returns the virtual environments."""
    environments = []
    for folder in list(_source_folders(root)):
        for path in (workspace / folder).iterdir() if (workspace / folder).is_dir() else ():
            is_environment = os.path.isfile(path / "pyvenv.cfg")  # noqa: PTH113 (it never raises)
            if (is_environment or path.name in _SHARED) and not os.path.lexists(
                root / folder / path.name
            ):
                _refuse_linked_sources(path, workspace)
                (root / folder / path.name).symlink_to(path)
                environments += [path] if is_environment else []
    return environments


def _source_folders(root: Path) -> Iterator[Path]:
    """Yields the checkout's folders, from its root, but for those that it has installed itself."""
    for name, inside, files in os.walk(root):
        if "pyvenv.cfg" in files or Path(name).name == "node_modules":
            inside.clear()
        else:
            yield Path(name).relative_to(root)


def _refuse_linked_sources(installed: Path, workspace: Path) -> None:
    packages = (
        [*installed.glob("*"), *installed.glob("@*/*")] if installed.name == "node_modules" else []
    )
    for package in filter(Path.is_symlink, packages):
        source = package.resolve()
        if source.is_relative_to(workspace) and "node_modules" not in source.parts:
            raise GateError(shown(package), "is a link to the change's own code")


def _moved(value: str, workspace: Path, root: Path) -> str:
    """Returns a variable, with the workspace's paths turned into the checkout's where it has
    them."""

    def moved(piece: str) -> str:
        if not (piece.startswith("/") and Path(piece).is_relative_to(workspace)):
            return piece
        there = root / Path(piece).relative_to(workspace)
        return str(there) if os.path.lexists(there) else piece

    return os.pathsep.join(map(moved, value.split(os.pathsep)))


def _installed_sources(site_packages: list[Path], workspace: Path) -> list[Path]:
    """Returns the workspace's folders from which a package was installed, editable or not."""
    sources: list[Path] = []
    for folder in filter(Path.is_dir, site_packages):
        for file in folder.glob("*.pth"):
            sources += map(Path, file.read_text(errors="replace").splitlines())
        for file in folder.glob("*.dist-info/direct_url.json"):
            project = Path(unquote(urlsplit(json.loads(file.read_bytes()).get("url", "")).path))
            sources += [project / "src", project]
    real = (each.resolve() for each in sources if each.is_absolute())
    inside = (each for each in dict.fromkeys(real) if each.is_relative_to(workspace))
    return [each.relative_to(workspace) for each in inside]


def lend_packages_to_checks(target: Target, env: Mapping[str, str]) -> None:
    """Lets a user's checks, which run in the gate's own process, import the target's packages. The
    gate's own come first."""
    folders = [Path(each) for each in env.get("PYTHONPATH", "").split(os.pathsep)]
    if isinstance(target, Python) and target.python:
        # An interpreter that is missing is reported when the target is opened.
        with suppress(GateError):
            folders += _module_path(target.interpreter(env))
    for folder in folders:
        if folder.name in ("site-packages", "dist-packages"):
            site.addsitedir(str(folder))
