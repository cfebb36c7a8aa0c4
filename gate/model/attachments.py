"""Images and PDFs that a case sends with its input.

A message holds only a file's path and hash. Its bytes are read for each call, so that neither the
memory nor the run's folder grows with the files of a suite.
"""

from base64 import b64encode
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from gate.model.errors import GateError
from gate.model.records import Record


class Attachment(Record, tag="attachment"):
    """As a message's content has it, with `type: attachment`."""

    # From the working folder.
    path: str
    media_type: str
    size: int
    sha256: str

    @property
    def name(self) -> str:
        return Path(self.path).name

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    def data_url(self) -> str | None:
        """None if the file is gone, or is not what it was when the suite was read."""
        try:
            file = Path(self.path)
            fits = file.is_file() and file.stat().st_size == self.size
            content = file.read_bytes() if fits else b""
        except (OSError, ValueError):
            return None
        if sha256(content).hexdigest() != self.sha256:
            return None
        return f"data:{self.media_type};base64,{b64encode(content).decode()}"


def attachment_in(part: Any) -> Attachment | None:
    if not (isinstance(part, dict) and part.get("type") == "attachment"):
        return None
    try:
        return msgspec.convert(part, Attachment)
    except msgspec.ValidationError:
        return None


def with_bytes(message: dict[str, Any]) -> dict[str, Any]:
    """The message as it is sent: each attachment as a part of OpenAI's chat completions."""
    return _replaced(message, _inline)


def by_content(message: dict[str, Any]) -> dict[str, Any]:
    """The message as it is digested, which no renaming or moving of a file changes."""
    return _replaced(message, lambda attachment: {"sha256": attachment.sha256})


def without_attachments(message: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(parts := message.get("content"), list):
        return message
    return message | {"content": [part for part in parts if not attachment_in(part)]}


def _replaced(message: dict[str, Any], spelling: Callable[[Attachment], Any]) -> dict[str, Any]:
    if not isinstance(parts := message.get("content"), list):
        return message
    content = [spelling(found) if (found := attachment_in(part)) else part for part in parts]
    return message | {"content": content}


def _inline(attachment: Attachment) -> dict[str, Any]:
    if (url := attachment.data_url()) is None:
        raise GateError(attachment.path, "was changed or removed during the run", "Run it again")
    if attachment.is_image:
        return {"type": "image_url", "image_url": {"url": url}}
    return {"type": "file", "file": {"filename": attachment.name, "file_data": url}}
