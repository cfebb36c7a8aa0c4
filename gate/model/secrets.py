"""Keeps secrets out of everything that is saved or shown."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import structs

from gate.model.trials import Round, Trial

MASK = "[redacted]"
# Shorter values are placeholders such as "ollama", and masking them would garble replies.
MIN_SECRET_CHARS = 8
# In a text that was made from a secret, this many of its characters in a row are a part of it.
_FRAGMENT_CHARS = 5
# So many of its first characters show that a reply was cut off in the middle of a secret.
_TELLING_CHARS = 16
_SECRET_NAME = re.compile(
    r"(?:^|[_-])(?:API)?(?:KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)(?:$|[_-])", re.I
)


def secrets_in(env: Mapping[str, str]) -> list[str]:
    return [value for name, value in env.items() if _SECRET_NAME.search(name)]


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        values = {value for each in secrets if len(value := each.strip()) >= MIN_SECRET_CHARS}
        self._values = values
        spellings = {
            spelling
            for value in values
            if value.isprintable() or "\n" in value
            for spelling in (value, json.dumps(value)[1:-1], quote(value, safe=""))
        }
        self._secrets = sorted(spellings, key=len, reverse=True)
        self._telling = [each[:_TELLING_CHARS] for each in self._secrets]
        self._in_json = [msgspec.json.encode(secret)[1:-1] for secret in self._telling]

    def including(self, secrets: Iterable[str]) -> "Redactor":
        return Redactor([*self._values, *secrets])

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def finds_any(self, record: object) -> bool:
        encoded = msgspec.json.encode(record) if self._secrets else b""
        return any(secret in encoded for secret in self._in_json)

    def trial(self, trial: Trial) -> Trial:
        """A check may have clipped or respelt a secret in its reason, so the parts go too."""
        if not self.finds_any(trial):
            return trial
        encoded = msgspec.json.encode(trial)
        found = [
            s for s, start in zip(self._secrets, self._in_json, strict=True) if start in encoded
        ]
        data = _without_fragments(self.data(msgspec.to_builtins(trial.rounds)), found)
        reason = _without_fragments(self.text(trial.reason), found)
        return structs.replace(
            trial, reason=reason, rounds=msgspec.convert(data, tuple[Round, ...])
        )

    def data(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        return self.text(value) if isinstance(value, str) else value


def _without_fragments(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, dict):
        return {
            key: item if key in ("status", "role") else _without_fragments(item, secrets)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_without_fragments(item, secrets) for item in value]
    if not isinstance(value, str):
        return value
    return MASK.join(_fragments(tuple(secrets)).sub(MASK, piece) for piece in value.split(MASK))


@cache
def _fragments(secrets: tuple[str, ...]) -> re.Pattern[str]:
    """Matches any run of a secret's characters, and its shorter beginning before an ellipsis."""
    size = _FRAGMENT_CHARS
    pieces = "|".join(
        sorted({re.escape(s[at : at + size]) for s in secrets for at in range(len(s) - size + 1)})
    )
    starts = "|".join(re.escape(s[:length]) for s in secrets for length in range(1, size))
    return re.compile(
        rf"(?:(?=(?:{pieces})).)+.{{{size - 1}}}|(?:{starts})(?=…|\.\.\.)", re.I | re.S
    )
