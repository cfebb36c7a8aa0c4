"""The messages of a conversation."""

from typing import Any

from gate.model.text import as_text

Message = dict[str, Any]


def last_user_text(messages: list[Message]) -> str:
    return next((as_text(m["content"]) for m in reversed(messages) if m["role"] == "user"), "")
