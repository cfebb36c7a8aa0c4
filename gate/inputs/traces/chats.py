"""Reads a row of a chat log: a conversation, a request with its response, or one message."""

from typing import Any

from gate.inputs.traces.messages import (
    decoded,
    input_messages,
    output_messages,
    role_of,
    system_message,
)
from gate.inputs.traces.ratings import ratings_in
from gate.inputs.traces.spans import Span, as_mapping, first_of, moment, text_of
from gate.model.text import as_text

_CHAT_SESSION = (
    "conversation_id",
    "conversationId",
    "session_id",
    "sessionId",
    "thread_id",
    "chat_id",
)
_TIME = ("timestamp", "created_at", "createdAt", "created", "time")
_MESSAGES = ("messages", "conversation", "conversations", "input")
_REPLY = ("response", "output", "completion", "reply", "choices")


class ChatReader:
    """Reads one file, in which a row with no id is known by its place."""

    def __init__(self, file: str) -> None:
        self._file = file
        # Where the conversation began that rows of one message are part of.
        self._began = 0

    def read(self, record: Any, number: int) -> Span | None:
        row = {"messages": record} if isinstance(record, list) else as_mapping(record)
        if role_of(row):
            return self._one_message(row, number)
        request = as_mapping(decoded(first_of(row, "request", "body"))) or row
        listed = decoded(first_of(request, *_MESSAGES))
        if not (isinstance(listed, list) and any(role_of(as_mapping(each)) for each in listed)):
            return None
        messages = input_messages(listed)
        if system := first_of(request, "system", "instructions"):
            messages = (system_message(system), *messages)
        is_open = not messages or messages[-1].role != "assistant"
        metadata = as_mapping(row.get("metadata"))
        return Span(
            trace=f"{self._file}, row {number}",
            kind="chat",
            start=moment(first_of(row, *_TIME)),
            input=messages + (output_messages(first_of(row, *_REPLY), True) if is_open else ()),
            error=_error(row),
            model=text_of(request, "model") or text_of(row, "model"),
            ratings=ratings_in(row) + ratings_in(metadata),
        )

    def _one_message(self, row: dict[str, Any], number: int) -> Span:
        if role_of(row) == "system" or not self._began:
            self._began = number
        return Span(
            trace=text_of(row, *_CHAT_SESSION) or f"{self._file}, row {self._began}",
            kind="chat",
            start=moment(first_of(row, *_TIME)),
            input=input_messages(row),
            error=_error(row),
            model=text_of(row, "model"),
        )


def _error(row: dict[str, Any]) -> str:
    if error := row.get("error") or as_mapping(row.get("response")).get("error"):
        said = text_of(error, "message") if isinstance(error, dict) else error
        return as_text(said) if said and said is not True else "an error"
    status = text_of(row, "status", "status_code").lower()
    is_code = len(status) == 3 and status.isdecimal() and status >= "400"
    return f"status {status}" if is_code or status in ("error", "failed", "failure") else ""
