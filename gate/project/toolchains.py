"""Tells how a project installs its packages, for the config and workflows of `gate init`."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from gate.project.files.paths import read_text

_VENV_ON_PATH = 'echo "$PWD/.venv/bin" >> "$GITHUB_PATH"'
_MODEL_LIBRARY = re.compile(
    r"""(?im)(^|["'\s])(openai|anthropic|litellm|langchain|langgraph|llama.index|pydantic.ai)\b"""
    r"""|"(ai|@ai-sdk/|@anthropic-ai/|@langchain/|@openai/)["\w]"""
)
_ACTION_STEP = re.compile(r"(?m)^      - uses: @@ACTION@@\n        with:\n((?:          .*\n)+)")
_APPLICATION = """\
suite: @@SUITE@@
target:
{target}
  setup: {setup}    # gives the old version its own packages
judge: {{type: @@TYPE@@, model: @@MODEL@@}}    # writes the cases
"""
_PYTHON = """\
  type: python
  entry: @@ENTRY@@    # your function or agent
  python: .venv"""
_NODE = """\
  type: command
  command: node bot.js    # reads a line of JSON, and answers with one
  format: jsonl"""


class Toolchain(NamedTuple):
    # The file that shows it, and the one that lists the project's packages.
    sign: str
    manifest: str
    setup: tuple[str, ...]
    # Shell lines that put the installer on a runner.
    prepare: tuple[str, ...] = ()

    @property
    def is_python(self) -> bool:
        return self.manifest != "package.json"

    @property
    def setup_value(self) -> str:
        """`setup` as a config has it."""
        return self.setup[0] if len(self.setup) == 1 else f"[{', '.join(self.setup)}]"

    @property
    def install(self) -> list[str]:
        """Shell lines that install the project on a runner."""
        return [*self.prepare, *self.setup, *([_VENV_ON_PATH] if self.is_python else [])]

    @property
    def config(self) -> str:
        target = _PYTHON if self.is_python else _NODE
        return _APPLICATION.format(target=target, setup=self.setup_value)

    def calls_a_model(self, folder: Path) -> bool:
        manifest = folder / self.manifest
        return manifest.is_file() and bool(_MODEL_LIBRARY.search(read_text(manifest)))


_TOOLCHAINS = (
    Toolchain("uv.lock", "pyproject.toml", ("uv sync --frozen",), ("pipx install uv",)),
    Toolchain(
        "poetry.lock",
        "pyproject.toml",
        ("poetry install",),
        ("pipx install poetry", "poetry config virtualenvs.in-project true"),
    ),
    Toolchain(
        "requirements.txt",
        "requirements.txt",
        ("python3 -m venv .venv", ".venv/bin/pip install -r requirements.txt"),
    ),
    Toolchain(
        "pnpm-lock.yaml",
        "package.json",
        ("pnpm install --frozen-lockfile",),
        ("npm install --global pnpm",),
    ),
    Toolchain("package-lock.json", "package.json", ("npm ci",)),
)


def toolchains_in(folder: Path) -> list[Toolchain]:
    """Returns at most one for Python and one for Node, first any with a model's client."""
    found = {
        each.is_python: each for each in reversed(_TOOLCHAINS) if (folder / each.sign).is_file()
    }
    return sorted(
        found.values(), key=lambda each: (not each.calls_a_model(folder), not each.is_python)
    )


def on_the_runner(workflow: str, action: str, folder: str, install: list[str]) -> str:
    """Returns the workflow without the container, which has none of a project's tools. `install`
    are shell lines to run in the `folder` first."""

    def steps(found: re.Match[str]) -> str:
        inputs = re.sub(
            r"(?m)^ +([\w-]+):",
            lambda key: f"          INPUT_{key[1].upper().replace('-', '_')}:",
            found[1],
        )
        inputs = re.sub(r"# (\w+): true", lambda key: f"# INPUT_{key[1].upper()}: true", inputs)
        lines = "".join(f"          {line}\n" for line in install)
        return (
            f"      - name: Install what your project needs\n"
            f"        working-directory: {json.dumps(folder or '.', ensure_ascii=False)}\n"
            f"        run: |\n{lines}"
            f"      - run: pipx install git+https://github.com/{action}\n"
            f"      - run: exec gate action # so that no shell stays behind with the token\n"
            f"        env:\n"
            f"          INPUT_GITHUB_TOKEN: ${{{{ github.token }}}}\n{inputs}"
        )

    return _ACTION_STEP.sub(steps, workflow)
