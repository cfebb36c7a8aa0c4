"""Installs a version's own packages: by the config's `setup`, or from a requirements file."""

import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile

from msgspec import structs

from gate.model.errors import GateError
from gate.model.options import Interpreter
from gate.model.target import Target
from gate.model.text import quote
from gate.output import write_text
from gate.project.checkouts.checkout import Checkout
from gate.project.checkouts.dependencies import borrowing
from gate.project.checkouts.versions import Version
from gate.project.project import Project
from gate.targets.processes import LocalProgram, exit_cause, last_words, run
from gate.targets.python_agent import Python

MAX_SETUP_S = 900
# With one of these set, an installer would write to the environment that the change runs in.
_ACTIVE = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "UV_SYSTEM_PYTHON")
_OWN_ENVIRONMENT = {"POETRY_VIRTUALENVS_IN_PROJECT": "true", "POETRY_VIRTUALENVS_CREATE": "true"}
# What uv calls the variables that it does not share with pip.
_AS_UV_HAS_IT = {
    "PIP_INDEX_URL": "UV_INDEX_URL",
    "PIP_EXTRA_INDEX_URL": "UV_EXTRA_INDEX_URL",
    "PIP_FIND_LINKS": "UV_FIND_LINKS",
    "PIP_CERT": "SSL_CERT_FILE",
}
# Python reads no `.pth` file in a folder of PYTHONPATH, and an editable install is one.
_READ_PTH_FILES = "import os, site\nsite.addsitedir(os.path.dirname(__file__))\n"


def needs_installing(version: Version, project: Project) -> bool:
    """Whether the version runs in a checkout that is to have packages of its own."""
    is_apart = version.role in ("base", "probe", "mixture") and not version.target.self_contained
    has_own = bool(version.target.setup_commands or project.requirements)
    return is_apart and has_own and version.checkout.root != project.workspace.root


async def install(version: Version, project: Project) -> None:
    """Installs and builds what the version needs, in its checkout. Raises GateError."""
    root = version.checkout.root
    if project.requirements and (root / project.requirements).is_file():
        await install_requirements(project.requirements, root, _packages(root), project.env)
    if not version.target.setup_commands:
        return
    checkout = _with_own_packages(version.checkout, project)
    env = borrowing(checkout, project.workspace, version.target, link=False).env
    if isinstance(version.target, LocalProgram):
        env = version.target.environment(env)
    env = _apart_from_workspace(env, project.workspace.root.resolve(), root)
    for command in version.target.setup_commands:
        await _run("setup", command.words, _inside(command.folder, project, root), env)


def as_installed(version: Version, project: Project) -> Version:
    """Returns the version with what `install` made, and with the workspace's in place of any
    environment that it did not make."""
    target, checkout = version.target, _with_own_packages(version.checkout, project)
    if target.setup_commands:
        target = _with_own_interpreter(target, project, checkout.root)
        checkout = borrowing(checkout, project.workspace, target)
    return replace(version, target=target, checkout=checkout)


async def install_requirements(file: str, root: Path, into: Path, env: Mapping[str, str]) -> None:
    """Installs the packages of a requirements file, for a PYTHONPATH that has `into`."""
    from uv import find_uv_bin

    words = [find_uv_bin(), "pip", "install", "--quiet", "--python", sys.executable]
    words += ["--index-strategy", "unsafe-best-match", "--target", str(into), "-r", file]
    translated = {uv: env[pip] for pip, uv in _AS_UV_HAS_IT.items() if env.get(pip)}
    await _run(
        "input `requirements`", words, root, {**translated, **env}, f"installing {quote(file)}"
    )
    write_text(into / "sitecustomize.py", _READ_PTH_FILES)


def with_packages(env: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Returns the environment in which a program finds what `install_requirements` put there."""
    first = {"PYTHONPATH": folder, "PATH": folder / "bin"}
    return {**env} | {
        name: os.pathsep.join(filter(None, [str(path), env.get(name)]))
        for name, path in first.items()
    }


def _packages(root: Path) -> Path:
    # Libraries are told from the user's own code by this folder's name.
    return root / ".gate" / "site-packages"


def _with_own_packages(checkout: Checkout, project: Project) -> Checkout:
    """Returns the checkout with its own requirements in place of the workspace's."""
    if not (project.packages and _packages(checkout.root).is_dir()):
        return checkout
    todays, its_own = str(project.packages), str(_packages(checkout.root))
    env = {name: value.replace(todays, its_own) for name, value in checkout.env.items()}
    return replace(checkout, env=env)


def _with_own_interpreter(target: Target, project: Project, root: Path) -> Target:
    if not isinstance(target, Python):
        return target
    todays = Path(target.interpreter(project.env))
    places = [project.file.parent.resolve(), project.workspace.root.resolve()]
    for python in (todays, *(place / ".venv/bin/python" for place in places)):
        if (made := _inside(python, project, root)).is_relative_to(root) and made.exists():
            return structs.replace(target, python=Interpreter(str(made)))
    return target


def _inside(path: Path, project: Project, root: Path) -> Path:
    """Returns where a path of the workspace lies in another checkout. Any other path stays."""
    workspace, path = project.workspace.root.resolve(), path.absolute()
    return root / path.relative_to(workspace) if path.is_relative_to(workspace) else path


def _apart_from_workspace(env: Mapping[str, str], workspace: Path, root: Path) -> dict[str, str]:
    """Returns the variables for `setup`, by which it cannot take the change's environment for its
    own. The workspace's programs stay at the end of the PATH, since an installer may be one."""
    folders = [Path(each) for each in env.get("PATH", os.defpath).split(os.pathsep) if each]
    ours = [each for each in folders if each.is_relative_to(workspace)]
    moved = [root / each.relative_to(workspace) if each in ours else each for each in folders]
    kept = {name: value for name, value in env.items() if name not in _ACTIVE}
    return kept | _OWN_ENVIRONMENT | {"PATH": os.pathsep.join(map(str, moved + ours))}


async def _run(
    place: str, words: Sequence[str], folder: Path, env: Mapping[str, str], what: str = ""
) -> None:
    what = what or f"its `setup`, {quote(shlex.join(words))},"
    with TemporaryFile() as output:
        try:
            code = await run(words, folder, {**env, "PWD": str(folder)}, output, MAX_SETUP_S)
            ending = exit_cause(code) if code else ""
        except TimeoutError:
            ending = f"did not end within {MAX_SETUP_S:g} s"
        except OSError as error:
            ending = f"cannot be started: {error.strerror}"
        if ending:
            cause = f"{what} {ending}{last_words(output)}"
            raise GateError(place, cause, "Try it in a fresh clone, where the gate runs")
