"""promptfoo's providers as targets."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gate.inputs.promptfoo.sources import Unconvertible, loaded, mapping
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
_REASONING_MODEL = re.compile(r"(.*/)?(o\d|gpt-[5-9])")
_RENAMED = {"apiBaseUrl": "base_url", "apiKeyEnvar": "api_key_env"}


def convert_provider(given: Any, folder: Path, tell: Callable[[str], None]) -> dict[str, Any]:
    given = loaded(given, folder)
    spec = {"id": given} if isinstance(given, str) else mapping(given)
    if len(spec) == 1 and "id" not in spec:
        [(name, options)] = spec.items()
        spec = mapping(options) | {"id": name}
    if not (parts := _PROVIDER.fullmatch(name := str(spec.get("id")))):
        shown = quote(name.partition("://")[0])
        raise Unconvertible(f"{shown} is no OpenAI-compatible chat model; see the other targets")
    if "transform" in spec:
        raise Unconvertible(f"{quote(name)} has a `transform`, which is code")
    target: dict[str, Any] = {"type": "openai", "model": parts[2], **_SERVICES[parts[1]]}
    # promptfoo sends these unless told otherwise, and the gate sends only what it is given.
    usual = parts[1] != "ollama" and not _REASONING_MODEL.match(parts[2])
    params: dict[str, Any] = {"temperature": 0, "max_tokens": 1024} if usual else {}
    for key, value in mapping(spec.get("config")).items():
        if "{{" in as_text(value):
            tell(f"The option {quote(key)} is left out, since it is a template")
        elif key in _RENAMED:
            target[_RENAMED[key]] = value
        elif key == "passthrough":
            params |= mapping(value)
        elif key.islower() and key not in ("headers", "organization", "cost", "stream"):
            params[key] = loaded(value, folder)
        else:  # which keeps an `apiKey` out of the new files
            tell(f"The option {quote(key)} is left out")
    if "tools" in params:
        tell("Tool calls are no part of a reply's text here, so check them with `tool_called`")
    return target | {"params": params}
