"""promptfoo's providers as targets."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote as percent_encoded

import msgspec

from gate.importers.promptfoo.python_code import SCRIPT, python_target
from gate.importers.promptfoo.sources import Tell, Unconvertible, loaded, mapping
from gate.model.secrets import is_secret_name
from gate.model.templates import TemplateFault, compile_template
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

_PARSERS = ("transformResponse", "responseParser")
_KNOWN = {"url", "method", "headers", "body", "queryParams", *_PARSERS}
# Without these the request would be another one.
_NEEDED = (
    "request",
    "transformRequest",
    "sessionParser",
    "session",
    "auth",
    "signatureAuth",
    "tls",
)
_PATH = re.compile(r"""json(?:\??\.(?!length\b)\w+|(?:\?\.)?\[(?:\d+|'[\w-]+'|"[\w-]+")\])+""")
_DUMPED = re.compile(r"\{\{\s*(\w+)\s*\|\s*dump\s*\}\}")
_TAG = re.compile(r"\{\{.*?\}\}", re.DOTALL)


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
    """Returns the target's own keys, the parameters, and those that promptfoo sends whatever the
    model."""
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
    """Returns the parameters, without what promptfoo leaves out for this model, which the model
    would refuse."""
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


# promptfoo's HTTP provider as an `http` target.


def http_target(name: str, config: dict[str, Any], tell: Tell) -> dict[str, Any]:
    for key in sorted(config.keys() - _KNOWN):
        if key in _NEEDED:
            raise Unconvertible(f"the option {quote(key)} of `http` has no counterpart")
        tell(f"The option {quote(key)} is left out")
    method = str(config.get("method") or "GET").upper()
    if method not in ("GET", "POST", "PUT"):
        raise Unconvertible(f"the method {quote(method)} has no counterpart")
    headers = {key: as_text(value) for key, value in mapping(config.get("headers")).items()}
    kinds = [value for key, value in headers.items() if key.lower() == "content-type"]
    body = _parsed(config.get("body")) if method != "GET" else None
    if method != "GET" and not (isinstance(body, dict | list) and all("json" in k for k in kinds)):
        raise Unconvertible("the `body` of `http` is not JSON")
    request = {
        "url": _url(as_text(config.get("url") or name), mapping(config.get("queryParams")), tell),
        "method": method,
        "headers": _from_env(headers, tell),
        "body": _from_env(body, tell),
        "reply": _reply(next((config[key] for key in _PARSERS if config.get(key)), "text")),
    }
    request = _each_text(request, _checked)
    return {"type": "http"} | {key: value for key, value in request.items() if value}


def with_prompt(target: dict[str, Any], is_chat: bool, variables: Collection[str]) -> Any:
    """Returns the target with our names for promptfoo's `prompt` and `sessionId`."""
    # A case's own `input` would hide the rendered prompt.
    ours = "messages" if is_chat else "messages[-1].content" if "input" in variables else "input"

    def renamed(tag: re.Match[str]) -> str:
        text = re.sub(r"(?<![\w.])prompt\b", ours, tag[0])
        return text if "sessionId" in variables else re.sub(r"\bsessionId\b", "session_id", text)

    is_http = target["type"] == "http"
    return _each_text(target, lambda text: _TAG.sub(renamed, text)) if is_http else target


def _parsed(body: Any) -> Any:
    if isinstance(body, str):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(_DUMPED.sub(r'"{{ \1 }}"', body))
    return body


def _url(url: str, more: dict[str, Any], tell: Tell) -> str:
    if not re.match(r"https?://[^/?]|\{\{", url):
        raise Unconvertible("`http` has no `url`")
    address, _, query = url.partition("?")
    if re.match(r"\w+://[^/]*@", address):
        raise Unconvertible("the `url` of `http` has a password in it")
    pairs = [pair.partition("=")[::2] for pair in query.split("&") if pair]
    for key, value in more.items():
        parts = re.split(r"(\{\{.*?\}\})", as_text(value))
        parts[::2] = [percent_encoded(part, safe="") for part in parts[::2]]
        pairs.append((percent_encoded(key), "".join(parts)))
    query = "&".join(f"{key}={_from_env({key: value}, tell)[key]}" for key, value in pairs)
    return f"{address}?{query}" if query else address


def _from_env(value: Any, tell: Tell, key: str = "") -> Any:
    """Returns the value, with each secret that is written out replaced by a variable of the
    environment."""
    if isinstance(value, dict):
        return {name: _from_env(item, tell, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_from_env(item, tell, key) for item in value]
    if not (isinstance(value, str) and value and is_secret_name(key)) or "{{" in value:
        return value
    variable = "SERVICE_" + re.sub(r"[^A-Z\d]+", "_", key.upper())
    tell(f"The value of {quote(key)} is not copied. Put all of it in the variable `{variable}`")
    return f"{{{{ env.{variable} }}}}"


def _reply(parser: Any) -> str | None:
    if (text := as_text(parser).strip().removesuffix(";")) in ("json", "text"):
        return None
    if not _PATH.fullmatch(text):
        raise Unconvertible("the `transformResponse` of `http` is code, and no plain path")
    return ".".join(re.findall(r"[\w-]+", text)[1:])


def _checked(text: str) -> str:
    text = _DUMPED.sub(r"{{ \1 }}", text) if _DUMPED.fullmatch(text) else text
    try:
        compile_template(text)
    except TemplateFault as fault:
        raise Unconvertible(f"in the request of `http`, {fault}") from None
    return text


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
