"""Keeps secrets out of everything that is saved or shown."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import structs

from gate.model.trials import Round, Trial

MASK = "[redacted]"
# Shorter values are placeholders such as "ollama", and masking them would garble replies.
MIN_SECRET_CHARS = 8
_SECRET_NAME = re.compile(
    r"(?:^|[_-])(?:API)?(?:KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)(?:$|[_-])", re.I
)


def secrets_in(env: Mapping[str, str]) -> list[str]:
    return [value for name, value in env.items() if _SECRET_NAME.search(name)]


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        values = {value for each in secrets if len(value := each.strip()) >= MIN_SECRET_CHARS}
        spellings = {
            spelling
            for value in values
            if value.isprintable() or "\n" in value
            for spelling in (value, json.dumps(value)[1:-1], quote(value, safe=""))
        }
        self._secrets = sorted(spellings, key=len, reverse=True)
        self._in_json = [msgspec.json.encode(secret)[1:-1] for secret in self._secrets]

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def finds_any(self, record: object) -> bool:
        encoded = msgspec.json.encode(record) if self._secrets else b""
        return any(secret in encoded for secret in self._in_json)

    def trial(self, trial: Trial) -> Trial:
        if not self.finds_any(trial):
            return trial
        rounds = msgspec.convert(self.data(msgspec.to_builtins(trial.rounds)), tuple[Round, ...])
        return structs.replace(trial, reason=self.text(trial.reason), rounds=rounds)

    def data(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        return self.text(value) if isinstance(value, str) else value
