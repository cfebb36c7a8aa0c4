"""Tells whose a key is, and a provider's address from one that a team may run itself."""

import re
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

# Endings that no public name has.
_PRIVATE = "localhost localdomain local internal intranet lan home corp private home.arpa svc test"


class Provider(NamedTuple):
    name: str
    host: str
    key_variable: str
    # How its keys start, where no one else's do. Many gateways issue keys with a plain `sk-`.
    key_form: str = ""


PROVIDERS = (
    Provider("Anthropic", "api.anthropic.com", "ANTHROPIC_API_KEY", "sk-ant-"),
    Provider("OpenAI", "api.openai.com", "OPENAI_API_KEY", r"sk-(proj-|svcacct-|\w+T3BlbkFJ)"),
    Provider("Google", "generativelanguage.googleapis.com", "GEMINI_API_KEY", "AIza"),
    Provider("Groq", "api.groq.com", "GROQ_API_KEY", "gsk_"),
    Provider("OpenRouter", "openrouter.ai", "OPENROUTER_API_KEY", "sk-or-"),
    Provider("xAI", "api.x.ai", "XAI_API_KEY", "xai-"),
    Provider("DeepSeek", "api.deepseek.com", "DEEPSEEK_API_KEY"),
    Provider("Mistral", "api.mistral.ai", "MISTRAL_API_KEY"),
    Provider("Together", "api.together.xyz", "TOGETHER_API_KEY"),
)


def issuer_of(key: str) -> Provider | None:
    """Returns the provider that a key's form shows it to be from."""
    return next((p for p in PROVIDERS if p.key_form and re.match(p.key_form, key)), None)


def provider_at(host: str) -> Provider | None:
    return next((provider for provider in PROVIDERS if provider.host == host), None)


def is_public(url: str) -> bool:
    """Whether it is neither a loopback nor a private address, nor a name with a single label."""
    try:
        host = (urlsplit(url).hostname or "").rstrip(".")
    except ValueError:
        return False
    try:
        return ip_address(host).is_global
    except ValueError:
        ending = host.rpartition(".")[2]
        # `127.1` is an address too.
        is_name = "." in host and ending[:1].isalpha()
        return is_name and not host.endswith(tuple(f".{each}" for each in _PRIVATE.split()))
