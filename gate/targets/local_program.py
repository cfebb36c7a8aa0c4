"""What the `python` and `command` targets share: variables of their own."""

import os
import re
from collections.abc import Mapping

from gate.model.errors import GateError
from gate.model.secrets import secrets_in
from gate.model.target import Target
from gate.model.text import quote

_INHERITED = re.compile(r"\{\{\s*env\.([A-Za-z_]\w*)\s*\}\}")


class LocalProgram(Target, kw_only=True):
    env: dict[str, str] = {}
    """Environment variables for the program, added to the gate's own. `{{ env.NAME }}` in a value
    stands for one of the gate's."""

    def __post_init__(self) -> None:
        for name, value in self.env.items():
            if not name or "=" in name or "\0" in name + value:
                raise ValueError(f"{quote(name)} cannot be set. Write `env: {{NAME: value}}`")

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        if name := self.missing_key(env):
            raise GateError(name, "is not set", "The target's `env` needs it")
        own = self._filled(env)
        # The base finds its own sources through the inherited path, so that has to stay.
        if own.get("PYTHONPATH") and env.get("PYTHONPATH"):
            own["PYTHONPATH"] += os.pathsep + env["PYTHONPATH"]
        return {**env, **own}

    def missing_key(self, env: Mapping[str, str]) -> str | None:
        return next((name for name in self._inherited() if not env.get(name)), None)

    def secrets(self, env: Mapping[str, str]) -> list[str]:
        return list(secrets_in(self._filled(env)))

    def address(self, env: Mapping[str, str]) -> str:
        return " ".join(env.get(name, "") for name in self._inherited())

    def _inherited(self) -> list[str]:
        return [name for value in self.env.values() for name in _INHERITED.findall(value)]

    def _filled(self, env: Mapping[str, str]) -> dict[str, str]:
        return {
            name: _INHERITED.sub(lambda found: env.get(found[1], ""), value)
            for name, value in self.env.items()
        }
