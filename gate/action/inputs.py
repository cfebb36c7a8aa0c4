"""The action's inputs, and the overrides and environment that they stand for."""

from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal

import certifi

from gate.github.workflow import ModeInput
from gate.model.errors import GateError
from gate.model.options import Options
from gate.model.policy import Warned
from gate.model.providers import issuer_of
from gate.model.records import Place
from gate.model.text import quote
from gate.project.config import target_settings
from gate.project.options import Spot, convert, fields_of, plain_name
from gate.project.plugins import built_in
from gate.project.setup import DEFAULT_CONFIG, DEFAULT_OUT
from gate.targets import CATALOGUE
from gate.targets.chat_model import ChatModel

Settings = Mapping[str, Any]


class Inputs(Options):
    config: str = DEFAULT_CONFIG
    mode: ModeInput = "auto"
    github_token: str = ""
    api_key: str = ""
    base_url: str = ""
    model: str = ""
    threshold: Fraction | None = None
    comment: Literal["always", "on-change", "never"] = "always"
    history_branch: str = ""
    fail_on: tuple[Warned, ...] = ()
    explain: bool = False
    audit: bool = False
    diff: bool = False
    requirements: str = ""
    shard: str = ""
    merge: str = ""
    out: str = DEFAULT_OUT


def read_inputs(env: Mapping[str, str]) -> Inputs:
    """Reads the inputs from the environment. The runner keeps the hyphens in names. A shell cannot,
    so underscores do as well."""
    known, values = fields_of(Inputs), {}
    for variable, text in env.items():
        name = plain_name(variable.removeprefix("INPUT_"))
        if variable.startswith("INPUT_") and name in known and text.strip():
            given = (
                text.strip("[] \n").replace(",", " ").split() if name == "fail_on" else text.strip()
            )
            spot = Spot(Place(f"input {quote(name.replace('_', '-'))}"), Path())
            values[name] = convert(given, known[name].type, spot)
    inputs = Inputs(**values)
    if inputs.shard and inputs.merge:
        raise GateError(
            "input `merge`", "cannot be combined with `shard`", "Merge in a job of its own"
        )
    if not Path(inputs.config).is_file():
        remedy = "Run actions/checkout first, and give the path from the repository's root"
        raise GateError("input `config`", f"there is no file {quote(inputs.config)}", remedy)
    return inputs


def settings_for(
    inputs: Inputs, env: Mapping[str, str], scratch: Path
) -> tuple[dict[str, Any], dict[str, str]]:
    """Returns the config's overrides, and the environment for the targets."""
    target, judge = (target_settings(Path(inputs.config), {}, role) for role in ("target", "judge"))
    model = _model_class(target)
    if inputs.model and not model:
        raise GateError("input `model`", "the target has no model of its own", "Remove the input")
    overrides = {
        "target.model": inputs.model,
        "target.base_url": inputs.base_url if model else "",
        "threshold": "" if inputs.threshold is None else f"{float(inputs.threshold):g}",
    }
    target_env = dict(env)
    if inputs.api_key:
        target_env |= dict.fromkeys(
            _key_variables(inputs.api_key, target, judge, target_env), inputs.api_key
        )
    if private := env.get("SSL_CERT_FILE"):
        # An application trusts only that file, so it gets one with the public authorities too.
        joined = scratch / "authorities.pem"
        joined.write_bytes(certifi.contents().encode() + b"\n" + Path(private).read_bytes())
        target_env["SSL_CERT_FILE"] = str(joined)
    if inputs.base_url:
        target_env[model.base_url_env if model else "OPENAI_BASE_URL"] = inputs.base_url
    return {key: value for key, value in overrides.items() if value}, target_env


def _key_variables(
    key: str, target: Settings, judge: Settings, env: Mapping[str, str]
) -> list[str]:
    """Returns the variables that get the input's key. One that is set already keeps its own."""
    targets = _key_variable(target, key)
    leaves_it = targets is None or plain_name(str(target.get("type"))) in ("http", "replay")
    judges = _key_variable(judge, key) if leaves_it and _model_class(judge) else None
    return [name for name in (targets, judges) if name and not env.get(name)]


def _key_variable(settings: Settings, key: str = "") -> str | None:
    """Returns the variable in which a target looks for its key, unless that key is not for it."""
    model, issuer = _model_class(settings), issuer_of(key)
    if name := settings.get("api_key_env"):
        return None if name == "none" else str(name)
    if model is None:
        # An application may reach any other provider with OpenAI's client.
        is_anthropics = issuer and issuer.name == "Anthropic"
        return "ANTHROPIC_API_KEY" if is_anthropics else "OPENAI_API_KEY"
    usual = str(fields_of(model)["api_key_env"].default)
    # Many providers speak OpenAI's API, and there the address decides whose key it may be.
    is_foreign = issuer and usual not in (issuer.key_variable, "OPENAI_API_KEY")
    return None if is_foreign else usual


def _model_class(settings: Settings) -> type[ChatModel] | None:
    name = plain_name(str(settings.get("type")))
    kind = built_in(name, CATALOGUE) if name in CATALOGUE else None
    return kind if kind and issubclass(kind, ChatModel) else None
