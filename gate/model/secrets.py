"""Tells what is a secret: by the name that it goes by, or by its form."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

# Matched against a name in capitals, with `_` between its words.
_SECRET_NAME = re.compile(
    r"(?:SECRET|PASSWORD|PASSWD|PASSPHRASE|TOKEN|CREDENTIALS?)\d*(?:$|_)"
    r"|(?:^|_)(?:(?:API|ACCESS|SECRET|PRIVATE|MASTER|APP)?KEYS?|(?:DB|PG)?PASS|PW|CREDS)\d*(?:$|_)"
    r"|(?:^|_)(?:AUTH|AUTHORIZATION|BEARER|COOKIE|JWT|PAT|SALT|SIG|SIGNATURE|WEBHOOK(?:_URL)?)$"
    r"|_PWD(?:$|_)"
)
# What a development setup has in place of a password. Masking these would garble replies.
_PLACEHOLDERS = ("password", "postgres", "changeme", "required", "disabled", "lm-studio")
# Braces are a template's, and the rest end a value in markup.
_NOT_IN_A_VALUE = r"\s\"'`<>{}\\"

_PREFIXES = (
    *("sk-", "sk_", "rk-", "rk_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-"),
    *("hf_", "gsk_", "xai-", "npm_", "pypi-", "pplx-", "r8_", "tvly-", "lsv2_", "whsec_"),
)
# Keys that show by their form who issued them. A name such as `sk-learn-basics-12` is none.
KEY_FORMS = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=:,\\]*(?:-----END [A-Z ]{0,30}-----)?"
    rf"|\b(?:(?:{'|'.join(_PREFIXES)}|xox[a-z]-)"
    r"(?=[\w-]{0,200}?[A-Za-z0-9]{14})(?=[\w-]{0,200}[A-Z0-9])[\w-]{16,}"
    r"|AIza[\w-]{30,}|A[KS]IA[A-Z0-9]{16}\b|SG\.[\w-]{20,30}\.[\w-]{20,}"
    r"|eyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]*)",
    re.A,
)
# A text with none of these matches neither pattern, and looking for them is many times as quick.
SIGNS = (*_PREFIXES, "-----B", "xox", "AIza", "AKIA", "ASIA", "SG.", "eyJ", "://", "=", "Bearer ")
# A secret that its surroundings give away. Each alternative has it as its only group.
CREDENTIALS = re.compile(
    rf"://[^{_NOT_IN_A_VALUE}:/@]{{0,64}}:(?!(?i:{'|'.join(_PLACEHOLDERS)})@)"
    rf"((?!\[redacted])[^{_NOT_IN_A_VALUE}/]{{1,200}})@"
    r"|://(\w{20,200})@"
    r"|[?&;](?i:(?:api|access|auth)?[_-]?(?:key|token)|sig|secret|password|pwd|accountkey)"
    rf"=(?!\[redacted])([^{_NOT_IN_A_VALUE}&;]{{8,500}})"
    r"|Bearer (?=[\w.~+/-]{0,200}\d)([\w.~+/-]{16,}=*)",
    re.A,
)


def is_secret_name(name: str) -> bool:
    """Whether a variable, header or field of this name holds a secret."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name)
    return bool(_SECRET_NAME.search(words.upper()))


def secrets_in(settings: Mapping[str, Any]) -> Iterator[str]:
    """Yields the values with a secret's name, at any depth, and the credentials in any value."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from secrets_in(value)
        elif isinstance(value, str) and "{{" not in value:
            if is_secret_name(str(name)):
                yield from (value, re.sub(r"(?i)^(?:bearer|basic|token) +", "", value))
            for found in CREDENTIALS.finditer(value):
                credential = found[found.lastindex or 0]
                yield from (credential, unquote(credential))


def is_distinctive(secret: str) -> bool:
    """Whether the value can be masked wherever it occurs, without hitting ordinary words."""
    is_mixed = bool(re.search("[A-Za-z]", secret) and re.search("[^A-Za-z. -]", secret))
    return len(secret) >= (6 if is_mixed else 8) and secret.lower() not in _PLACEHOLDERS
