"""The action's inputs, and the overrides and environment that they stand for."""

from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal

from gate.github.event import ModeInput
from gate.inputs.config import target_settings
from gate.inputs.options import Spot, convert, fields_of, plain_name
from gate.model.errors import GateError
from gate.model.options import Options
from gate.model.policy import Warned
from gate.model.records import Place
from gate.model.text import quote
from gate.pipeline.options import DEFAULT_CONFIG, DEFAULT_OUT

_RUNNER_TOKENS = ("ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN")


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
    requirements: str = ""
    shard: str = ""
    merge: str = ""
    out: str = DEFAULT_OUT


def read_inputs(env: Mapping[str, str]) -> Inputs:
    """The runner keeps the hyphens in names. A shell cannot, so underscores do as well."""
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


def settings_for(inputs: Inputs, env: Mapping[str, str]) -> tuple[dict[str, Any], dict[str, str]]:
    """The config overrides, and the environment for the targets, which lacks GitHub's tokens."""
    target = target_settings(Path(inputs.config), {})
    is_model = plain_name(str(target.get("type"))) == "openai"
    if inputs.model and not is_model:
        raise GateError("input `model`", "only an `openai` target has a model", "Remove the input")
    overrides = {
        "target.model": inputs.model,
        "target.base_url": inputs.base_url if is_model else "",
        "threshold": "" if inputs.threshold is None else f"{float(inputs.threshold):g}",
    }
    own = {
        name: v
        for name, v in env.items()
        if not name.startswith("INPUT_") and name not in _RUNNER_TOKENS
    }
    if inputs.api_key:
        own[str(target.get("api_key_env") or "OPENAI_API_KEY")] = inputs.api_key
    if inputs.base_url:
        own["OPENAI_BASE_URL"] = inputs.base_url
    return {key: value for key, value in overrides.items() if value}, own
