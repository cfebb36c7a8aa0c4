"""A trial as a reader follows it: who said what, in order."""

from itertools import islice
from typing import Any

from gate.model.attachments import Attachment, attachment_in
from gate.model.messages import (
    DocumentContent,
    ImageContent,
    Message,
    MessageDict,
    ToolCall,
    readable,
)
from gate.model.metrics import figure
from gate.model.replies import Reply, Step
from gate.model.text import as_text
from gate.model.trials import Round, Trial

# A larger image is only named, since the page holds every one that it shows.
MAX_SHOWN_IMAGE_BYTES = 5 * 2**20
Line = tuple[str, str]


def transcript(trial: Trial) -> list[Line]:
    """Pairs of a speaker and a text."""
    lines = [line for each in trial.rounds for line in _lines(each)]
    if trial.reason and not (trial.rounds and trial.rounds[-1].checks):
        lines.append(("error", trial.reason))
    return lines


def _lines(round_: Round) -> list[Line]:
    lines = [line for message in round_.messages for line in _message(message, round_.repair)]
    if round_.unfinished:
        lines += _steps(round_.unfinished)
    # A test's report has neither a request nor a reply.
    if (reply := round_.reply) and (round_.messages or reply.text):
        lines += _steps(reply)
        lines += [
            ("context", f"[{passage.id}] {passage.text}" if passage.id else passage.text)
            for passage in reply.context or ()
        ]
        lines.append(("reply", reply.text or "(empty)"))
    lines += [("score", f"{name}: {figure(score)}") for name, score in round_.scores]
    return lines + [(check.status, check.reason) for check in round_.checks if check.reason]


def _message(message: MessageDict, is_repair: bool) -> list[Line]:
    speaker, content = "repair" if is_repair else message["role"], message.get("content")
    if content and isinstance(content, list):
        return [_file(part) or (speaker, readable([part])) for part in content]
    return [(speaker, as_text(content or message))]


def _file(part: Any) -> Line | None:
    if attachment := attachment_in(part):
        return _attachment(attachment)
    match Message({"role": "user", "content": [part]}).content:
        case [ImageContent(url)] if url.startswith("data:image/"):
            return "image", url
        case [ImageContent(url)]:
            return "document", url
        case [DocumentContent(url, filename)]:
            size = len(url.rpartition(",")[2].rstrip("=")) * 3 // 4
            return "document", _label(filename or "file", size)
    return None


def _attachment(attachment: Attachment) -> Line:
    is_shown = attachment.is_image and attachment.size <= MAX_SHOWN_IMAGE_BYTES
    if is_shown and (url := attachment.data_url()):
        return "image", url
    return "document", _label(attachment.name, attachment.size)


def _label(name: str, size: int) -> str:
    return f"{name} ({size:,} bytes)" if size < 10_000 else f"{name} ({size / 1000:,.0f} kB)"


def _steps(reply: Reply) -> list[Line]:
    """All that came before the reply's text."""
    lines, calls = [], iter(reply.tool_calls)
    for step in (*reply.earlier, Step("", reply.thinking, len(reply.tool_calls))):
        lines += [("thinking", step.thinking), ("says", step.text)]
        lines += [("tool call", _spelled(call)) for call in islice(calls, step.calls)]
    return [(speaker, text) for speaker, text in lines if text.strip()]


def _spelled(call: ToolCall) -> str:
    outcome = "" if call.result is None else f"\n→ {call.result}"
    return f"{call.name}({as_text(call.arguments)}){outcome}"
