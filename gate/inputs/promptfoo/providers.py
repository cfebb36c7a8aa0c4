"""promptfoo's providers as targets."""

import re
from pathlib import Path
from typing import Any

from gate.inputs.promptfoo.python_code import SCRIPT, python_target
from gate.inputs.promptfoo.services import http_target
from gate.inputs.promptfoo.sources import Tell, Unconvertible, loaded, mapping
from gate.model.text import as_text, quote

# Those that speak OpenAI's protocol, with their address and the variable that holds their key.
_SERVICES = {
    "openai": {},
    "ollama": {"base_url": "http://localhost:11434/v1", "api_key_env": "none"},
    "openrouter": {"base_url": "https://openrouter.ai/api/v1", "api_key_env": "OPENROUTER_API_KEY"},
    "groq": {"base_url": "https://api.groq.com/openai/v1", "api_key_env": "GROQ_API_KEY"},
    "deepseek": {"base_url": "https://api.deepseek.com/v1", "api_key_env": "DEEPSEEK_API_KEY"},
}
_OTHER_APIS = "assistant|completion|embeddings?|image|moderation|realtime|responses|transcription"
_PROVIDER = re.compile(rf"({'|'.join(_SERVICES)}):(?:chat:)?(?!(?:{_OTHER_APIS}):)(.+)")
_CLAUDE = re.compile(r"anthropic:(?:messages:)?(claude-[^:]+|(?<=messages:).+)")
_REASONING_MODEL = re.compile(r"(.*/)?(ft:)?(o\d|gpt-[5-9]|codex-mini)")
# These refuse `temperature`, `top_p` and `top_k`.
_UNSAMPLED_CLAUDE = re.compile(r"claude-(?:opus-4-[78]|mythos|[a-z]+-[5-9])(?!\d)")
_RENAMED = {"apiBaseUrl": "base_url", "apiKeyEnvar": "api_key_env"}
_NO_PARAMS = ("headers", "organization", "cost", "stream", "beta", "mcp")
_FOR_REASONING = ("max_completion_tokens", "reasoning_effort", "verbosity")
_SAMPLING = ("temperature", "top_p", "top_k")


def convert_provider(given: Any, folder: Path, into: Path, tell: Tell) -> dict[str, Any]:
    given = given if SCRIPT.fullmatch(as_text(given)) else loaded(given, folder)
    spec = {"id": given} if isinstance(given, str) else mapping(given)
    if len(spec) == 1 and "id" not in spec:
        [(name, options)] = spec.items()
        spec = mapping(options) | {"id": name}
    name, config = str(spec.get("id")), mapping(spec.get("config"))
    shown = quote(name.partition("://")[0])
    if "transform" in spec:
        raise Unconvertible(f"{shown} has a `transform`, which is code")
    if script := SCRIPT.fullmatch(name):
        return python_target(script, config, folder, into, tell)
    if re.match(r"https?(:|$)", name):
        return http_target(name, config, tell)
    if claude := _CLAUDE.fullmatch(name):
        settings, params, verbatim = _options(config, folder, tell)
        params = _for_claude(claude[1], params)
        return {"type": "anthropic", "model": claude[1], **settings, "params": params | verbatim}
    if not (parts := _PROVIDER.fullmatch(name)):
        raise Unconvertible(f"{shown} has no counterpart")
    settings, params, verbatim = _options(config, folder, tell)
    if parts[1] != "ollama":
        # promptfoo sends these unless told otherwise, and the gate sends only what it is given.
        usual = {} if config.get("omitDefaults") else {"temperature": 0, "max_tokens": 1024}
        params = _for_chat(parts[1], parts[2], usual | params)
    target = {"type": "openai", "model": parts[2], **_SERVICES[parts[1]]}
    return target | settings | {"params": params | verbatim}


def _options(
    config: dict[str, Any], folder: Path, tell: Tell
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """The target's own keys, the parameters, and those that promptfoo sends whatever the model."""
    settings, params, verbatim = {}, {}, dict[str, Any]()
    for key, value in config.items():
        if "{{" in as_text(value):
            tell(f"The option {quote(key)} is left out, since it is a template")
        elif key in _RENAMED:
            settings[_RENAMED[key]] = value
        elif key in ("passthrough", "extra_body"):
            verbatim |= mapping(value)
        elif key.islower() and key not in _NO_PARAMS and not key.endswith("api_key"):
            params[key] = loaded(value, folder)
        elif key != "omitDefaults":  # which keeps an `apiKey` out of the new files
            tell(f"The option {quote(key)} is left out")
    if "tools" in params:
        tell("Tool calls are no part of a reply's text here, so check them with `tool_called`")
    return settings, params, verbatim


def _for_chat(service: str, model: str, params: dict[str, Any]) -> dict[str, Any]:
    """Without what promptfoo leaves out for this model, which the model would refuse."""
    if _REASONING_MODEL.match(model):
        return _without(params, "temperature", "max_tokens")
    is_plain = service == "openai" and "gpt-oss" not in model
    return _without(params, *_FOR_REASONING) if is_plain else params


def _for_claude(model: str, params: dict[str, Any]) -> dict[str, Any]:
    thinking = mapping(params.get("thinking"))
    thinks, budget = thinking.get("type") in ("enabled", "adaptive"), thinking.get("budget_tokens")
    params = {"max_tokens": 2048 if thinks else 1024, "temperature": 0} | params
    limit = params["max_tokens"]
    if isinstance(budget, int) and isinstance(limit, int) and limit <= budget:
        params["max_tokens"] = budget + 1024
    if _UNSAMPLED_CLAUDE.match(model):
        return _without(params, *_SAMPLING)
    if thinks:
        return _without(params, "temperature", "top_k")
    return _without(params, "temperature") if "top_p" in params else params


def _without(params: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in params.items() if key not in keys}
