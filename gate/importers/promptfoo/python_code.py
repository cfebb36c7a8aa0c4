"""promptfoo's Python providers and assertions, which the new project runs through an adapter."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gate.importers.promptfoo.sources import FILE, Tell, Unconvertible, mapping
from gate.model.secrets import is_secret_name
from gate.model.text import as_json, quote

PROVIDER = "promptfoo_provider.py"
ASSERTION = "promptfoo_assertion.py"
ASSERTION_TYPE = f"{ASSERTION}:Python"
SCRIPT = re.compile(rf"(?:{FILE}|python:)(.+\.py)(?::(\w+))?")


def adapters_for(files: Mapping[str, str]) -> dict[str, str]:
    """Returns those that the new files name."""
    return {
        name: (Path(__file__).parent / "adapters" / name).read_text(encoding="utf-8")
        for name in (PROVIDER, ASSERTION)
        if any(f"{name}:" in text for text in files.values())
    }


def python_target(
    script: re.Match[str],
    config: dict[str, Any],
    folder: Path,
    into: Path,
    tell: Tell,
) -> dict[str, Any]:
    file = _path(script[1], folder, into)
    env = {"PROVIDER": f"{file}:{script[2] or 'call_api'}"}
    if kept := _without_secrets(config, tell):
        env["PROVIDER_CONFIG"] = as_json(kept)
    target = {"type": "python", "entry": f"{PROVIDER}:run", "env": env, "watch": [file]}
    if isinstance(python := config.get("pythonExecutable"), str):
        is_relative = "/" in python and not python.startswith("/")
        target["python"] = os.path.relpath(folder / python, into) if is_relative else python
    tell("A Python provider runs in the folder of the new config, and its `error` is a crash")
    return target


def python_check(
    given: dict[str, Any], code: Any, variables: Mapping[str, Any], folder: Path, into: Path
) -> dict[str, Any]:
    if not (isinstance(code, str) and code.strip()):
        raise Unconvertible("a `python` assertion has no code")
    check: dict[str, Any] = {"type": ASSERTION_TYPE, "code": code}
    if script := SCRIPT.fullmatch(code):
        check = {"type": ASSERTION_TYPE, "file": _path(script[1], folder, into)}
        check |= {"function": script[2]} if script[2] else {}
    elif code.startswith(FILE):
        raise Unconvertible(f"{quote(code)} is no Python file")
    if (threshold := given.get("threshold")) is not None:
        if not isinstance(threshold, int | float) or isinstance(threshold, bool):
            raise Unconvertible("the `threshold` of `python` is no number")
        check["threshold"] = threshold
    extras = {
        "negated": given["type"] != "python",
        "vars": dict(variables) if script or "context" in code else {},
        "config": mapping(given.get("config")),
    }
    return check | {key: value for key, value in extras.items() if value}


def _path(name: str, folder: Path, into: Path) -> str:
    if not (folder / name).is_file():
        raise Unconvertible(f"there is no file {quote(name)}")
    return os.path.relpath(folder / name, into)


def _without_secrets(value: Any, tell: Tell) -> Any:
    if isinstance(value, list):
        return [_without_secrets(item, tell) for item in value]
    if not isinstance(value, dict):
        return value
    for key in filter(is_secret_name, value):
        tell(f"The option {quote(key)} is left out")
    return {
        key: _without_secrets(item, tell) for key, item in value.items() if not is_secret_name(key)
    }
