"""promptfoo's HTTP provider as an `http` target."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any
from urllib.parse import quote as percent_encoded

import msgspec

from gate.inputs.promptfoo.sources import Tell, Unconvertible, mapping
from gate.model.secrets import is_secret_name
from gate.model.templates import TemplateFault, compile_template
from gate.model.text import as_text, quote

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
    """The target with our names for promptfoo's `prompt` and `sessionId`."""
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
    """With each secret that is written out replaced by a variable of the environment."""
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
