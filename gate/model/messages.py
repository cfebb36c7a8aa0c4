"""The messages of a conversation, and the kinds of content that they hold."""

from base64 import b64encode
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

import msgspec

from gate.model.errors import GateError
from gate.model.records import Record
from gate.model.reply_json import decode_reply
from gate.model.text import as_text

# A message as suites write it and checks see it, in the form of OpenAI's chat completions.
MessageDict = dict[str, Any]
Role = Literal["system", "developer", "user", "assistant", "tool"]


class TextContent(Record):
    text: str


class ImageContent(Record):
    # A web address or a `data:` URL.
    url: str
    detail: str | None = None


class DocumentContent(Record):
    # A `data:` URL.
    url: str
    filename: str | None = None


class ToolCall(Record):
    name: str
    # The raw text where the model sent something other than JSON.
    arguments: Any = None
    id: str = ""
    result: str | None = None

    @classmethod
    def read(cls, call: Any) -> "ToolCall":
        """Returns a call, from any of the forms that servers, agents and suites write."""
        if not isinstance(call, dict):
            return cls(as_text(call))
        inner = next(
            (call[key] for key in ("function", "custom") if isinstance(call.get(key), dict)), call
        )
        arguments = next((inner[k] for k in ("arguments", "args", "input") if k in inner), None)
        if isinstance(arguments, str):
            try:
                arguments = decode_reply(arguments or "{}")
            except msgspec.DecodeError:
                arguments = str(arguments)  # kept as sent, for the checks to fail on
        result = None if call.get("result") is None else as_text(call["result"])
        return cls(as_text(inner.get("name", "")), arguments, as_text(call.get("id") or ""), result)


class ToolResult(Record):
    call_id: str
    text: str


class ProviderItem(Record):
    """Content that only the provider understands, such as audio. It is sent as it is."""

    data: Any


Content = TextContent | ImageContent | DocumentContent | ToolCall | ToolResult | ProviderItem


class Message(Record):
    """A message with typed content: `Message.of("user", "Hi").content == (TextContent("Hi"),)`.

    It keeps the dict and reads the content from it, because digests and cache keys depend on every
    key that a suite wrote, and a program that is sent the messages also sees their order.
    """

    data: MessageDict
    # A model's own message as its server spelled it, with any signatures that must go back.
    original: Any = None

    @classmethod
    def of(cls, role: Role, text: str, original: Any = None) -> "Message":
        return cls({"role": role, "content": text}, original)

    @classmethod
    def of_tool_calls(
        cls, text: str, calls: tuple[ToolCall, ...], original: Any = None
    ) -> "Message":
        written = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": as_text(call.arguments)},
            }
            for call in calls
        ]
        return cls({"role": "assistant", "content": text or None, "tool_calls": written}, original)

    @classmethod
    def of_tool_result(cls, call: ToolCall) -> "Message":
        return cls({"role": "tool", "tool_call_id": call.id, "content": call.result})

    @property
    def role(self) -> Role:
        role: Role = self.data["role"]
        return role

    @property
    def content(self) -> tuple[Content, ...]:
        if self.role == "tool":
            return (ToolResult(as_text(self.data.get("tool_call_id", "")), self.text),)
        return (*self._parts(), *self.tool_calls)

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return tuple(map(ToolCall.read, _listed(self.data.get("tool_calls"))))

    @property
    def text(self) -> str:
        return "".join(part.text for part in self._parts() if isinstance(part, TextContent))

    def _parts(self) -> list[Content]:
        return [_part(part) for part in _listed(self.data.get("content"))]


def as_dicts(messages: list[Message]) -> list[MessageDict]:
    return [message.data for message in messages]


def last_user_text(messages: list[MessageDict]) -> str:
    return next((readable(m["content"]) for m in reversed(messages) if m["role"] == "user"), "")


def readable(content: Any) -> str:
    """Returns a message's content for a person or a judge: a file is named, and never spelled
    out."""
    if not isinstance(content, list):
        return as_text(content)
    return "\n".join(_named(part) for part in content)


def _named(part: Any) -> str:
    if attachment := attachment_in(part):
        return f"[{'image' if attachment.is_image else 'document'}: {attachment.name}]"
    match _part(part):
        case TextContent(text):
            return text
        case ImageContent():
            return "[image]"
        case DocumentContent(_, filename):
            return f"[document: {filename}]" if filename else "[document]"
    return f"[{part['type']}]" if isinstance(part, dict) and "type" in part else as_text(part)


def _listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _part(part: Any) -> Content:
    match part:
        case str(text) | {"type": "text", "text": str(text)}:
            return TextContent(text)
        case {"type": "image_url", "image_url": {"url": str(url)} as image}:
            return ImageContent(url, image.get("detail"))
        case {"type": "image_url", "image_url": str(url)}:
            return ImageContent(url)
        case {"type": "file", "file": {"file_data": str(url)} as file}:
            return DocumentContent(url, file.get("filename"))
    return ProviderItem(part)


# Images and PDFs that a case sends with its input.
#
# A message holds only a file's path and hash. Its bytes are read for each call, so that neither the
# memory nor the run's folder grows with the files of a suite.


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
        """Returns the attachment as a data URL. None if the file is gone, or is not what it was
        when the suite was read."""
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
    """Returns the message as it is sent: each attachment as a part of OpenAI's chat completions."""
    return _replaced(message, _inline)


def by_content(message: dict[str, Any]) -> dict[str, Any]:
    """Returns the message as it is digested, which no renaming or moving of a file changes."""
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
