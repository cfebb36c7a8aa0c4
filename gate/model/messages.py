"""The messages of a conversation, and the kinds of content that they hold."""

from typing import Any, Literal

import msgspec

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
        """From any of the forms that servers, agents and suites write."""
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
    """Content that only the provider understands, such as signed reasoning. It goes back as is."""

    data: Any


Content = TextContent | ImageContent | DocumentContent | ToolCall | ToolResult | ProviderItem


class Message(Record):
    """A message with typed content: `Message.of("user", "Hi").content == (TextContent("Hi"),)`.

    It keeps the dict and reads the content from it, because digests and cache keys depend on every
    key that a suite wrote, and a program that is sent the messages also sees their order.
    """

    data: MessageDict

    @classmethod
    def of(cls, role: Role, text: str) -> "Message":
        return cls({"role": role, "content": text})

    @classmethod
    def of_tool_calls(
        cls, text: str, calls: tuple[ToolCall, ...], items: tuple[ProviderItem, ...]
    ) -> "Message":
        content: Any = text or None
        if items:
            content = [item.data for item in items]
            content += [{"type": "text", "text": text}] if text else []
        written = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": as_text(call.arguments)},
            }
            for call in calls
        ]
        return cls({"role": "assistant", "content": content, "tool_calls": written})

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
        return (*self._parts(), *map(ToolCall.read, _listed(self.data.get("tool_calls"))))

    @property
    def text(self) -> str:
        return "".join(part.text for part in self._parts() if isinstance(part, TextContent))

    def _parts(self) -> list[Content]:
        return [_part(part) for part in _listed(self.data.get("content"))]


def as_dicts(messages: list[Message]) -> list[MessageDict]:
    return [message.data for message in messages]


def last_user_text(messages: list[MessageDict]) -> str:
    return next((as_text(m["content"]) for m in reversed(messages) if m["role"] == "user"), "")


def _listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _part(part: Any) -> Content:
    match part:
        case str(text) | {"type": "text", "text": str(text)}:
            return TextContent(text)
        case {"type": "image_url", "image_url": {"url": str(url)} | str(url)}:
            return ImageContent(url)
        case {"type": "file", "file": {"file_data": str(url)} as file}:
            return DocumentContent(url, file.get("filename"))
    return ProviderItem(part)
