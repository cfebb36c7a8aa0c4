"""Tells whose a key is, so that one provider is never sent another's."""

import re
from typing import NamedTuple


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
