"""Puts together an answer that a service sent in events, and follows paths into its JSON."""

import re
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any, NamedTuple

import httpx2
import msgspec

from gate.model.errors import Crash, GateError, Outage
from gate.model.messages import ToolCall
from gate.model.reply_json import decode_reply
from gate.model.text import as_text, listing, quote

SSE = "text/event-stream"
JSON_LINES = ("application/x-ndjson", "application/jsonl")
# Thai, Japanese and Chinese letters.
_WITHOUT_SPACES = re.compile("[\u0e00-\u0e7f\u3040-\u9fff]")
_DONE = "[DONE]"
_ENDS_DONE = re.compile(rb"[\r\n]data: ?\[DONE\]\s+\Z")
_WITH_KIND = re.compile(r"(?:([\w./-]+):)?(.*)", re.S)
_FAILED = re.compile(r"error|failed", re.I)
# The status is 200 by then, so only its words tell an outage from the service's own fault.
_THROTTLED = re.compile(r"\b429\b|rate.?limit|too many requests", re.I)
_DOWN = re.compile(
    r"\b(408|50[234]|529)\b|error code: 5\d\d|overloaded|unavailable|timed? ?out|connection.?error",
    re.I,
)


class Event(NamedTuple):
    # Its `event:` line, or else the `type` or `event` in its JSON.
    kind: str
    text: str
    # The text itself where that is no JSON.
    data: Any


async def until_done(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    """Yields the chunks up to the last event. Some services keep the connection open after their
    last event."""
    tail = b"\n"
    async for chunk in chunks:
        yield chunk
        if _ENDS_DONE.search(tail := (tail + chunk)[-32:]):
            return


def read_events(body: bytes, as_lines: bool) -> list[Event]:
    """Returns the stream's events. Raises Crash or Outage if the stream failed: the words before
    that are no reply."""
    text = body.decode("utf-8-sig", errors="replace")
    if as_lines:
        sent = [("message", line) for line in text.split("\n") if line.strip()]
    else:
        # The blank line ends a last event that lacks its own.
        response = httpx2.Response(
            200,
            headers={"Content-Type": SSE},
            text=f"{text}\n\n",
            request=httpx2.Request("GET", ""),
        )
        sent = [(each.event, each.data) for each in httpx2.EventSource(response, None)]
    if not sent:
        raise (
            Crash(f"its answer has no events: {text}")
            if text.strip()
            else Outage("an empty stream")
        )
    events = [_event(kind, data) for kind, data in sent if data != _DONE]
    for event in events:
        _check(event)
    # A connection that closes early leaves half a line of JSON.
    rest = text.rpartition("\n")[2].strip()
    has_json = any(event.text.startswith('{"') for event in events)
    if rest and has_json and not (rest.endswith(_DONE) or _is_whole(rest, events[-1])):
        raise Outage("the stream broke off in the middle of an event")
    return events


def _is_whole(line: str, event: Event) -> bool:
    return isinstance(event.data, dict) and line.endswith("}")


def joined_reply(events: list[Event], path: str | None, has_calls: bool) -> str:
    """Returns the text of the events. Beside a tool call there need be none."""
    kind, inner = _split(path or "")
    of_kind = [event for event in events if kind in (None, event.kind)]
    if inner:
        pieces = [
            (e.kind, piece) for e in of_kind if (piece := found_at(e.data, inner)) is not None
        ]
    elif any(isinstance(event.data, dict) and event.data for event in of_kind):
        remedy = "Set `reply` to the path of their text, such as `delta.text`, or to `KIND:`"
        raise GateError("target", "its events are JSON, and `reply` has no path", remedy)
    else:
        # A token such as `45` or `"yes"` is JSON by chance, unless all of them are strings of it.
        is_json = all(e.text.startswith('"') and e.data != e.text for e in of_kind)
        pieces = [(event.kind, event.data if is_json else event.text) for event in of_kind]
    if not (pieces or has_calls):
        sample = " ".join(event.text for event in events[:3])
        raise Crash(f"none of its events has {quote(path or 'text')}: {sample}")
    kinds = list(dict.fromkeys(kind for kind, piece in pieces if piece))
    if len(kinds) > 1:
        remedy = f'Name the kind that is the reply: `reply: "KIND:{inner}"`'
        raise GateError("target", f"events of the kinds {listing(kinds)} all have text", remedy)
    return _without_repeats([as_text(piece) for _, piece in pieces if piece != ""])


def values_at(events: list[Event], path: str) -> list[Any]:
    kind, inner = _split(path)
    found = (found_at(event.data, inner) for event in events if kind in (None, event.kind))
    return [value for value in found if value is not None]


def items_at(events: list[Event], path: str) -> list[Any]:
    """Returns the items of all events. A list that repeats the one before it only adds what is
    new."""
    items: list[Any] = []
    for value in values_at(events, path):
        is_repeat = isinstance(value, list) and value[: len(items)] == items
        items = (
            list(value) if is_repeat else items + (value if isinstance(value, list) else [value])
        )
    return items


def whole_calls(items: list[Any]) -> list[Any]:
    """Returns the tool calls, each in one piece. A call may come in fragments that share an
    `index`, of which the first has its name."""
    calls: list[Any] = []
    by_index: dict[str, dict[str, Any]] = {}
    for item in items:
        match item:
            case {"index": index, "function": dict(function)}:
                if function.get("name") or as_text(index) not in by_index:
                    call = ToolCall.read(item)
                    calls.append({"name": call.name, "id": call.id, "arguments": ""})
                    by_index[as_text(index)] = calls[-1]
                by_index[as_text(index)]["arguments"] += as_text(function.get("arguments") or "")
            case _:
                calls.append(item)
    return calls


def _split(path: str) -> tuple[str | None, str]:
    parts = _WITH_KIND.fullmatch(path)
    assert parts
    return parts[1], parts[2]


def _event(kind: str, text: str) -> Event:
    try:
        data = decode_reply(text)
    except msgspec.DecodeError:
        data = text
    if kind == "message" and isinstance(data, dict):
        kind = as_text(data.get("type") or data.get("event") or kind)
    return Event(kind, text, data)


def _check(event: Event) -> None:
    has_error = isinstance(event.data, dict) and event.data.get("error")
    # A tool's failure, which the service reports on its way, does not end the stream.
    if "tool" in event.kind.lower() or not (has_error or _FAILED.search(event.kind)):
        return
    cause = f"its stream ended in an error: {event.text}"
    if _THROTTLED.search(event.text) or _DOWN.search(event.text):
        raise Outage(cause, throttled=bool(_THROTTLED.search(event.text)))
    raise Crash(cause)


def _without_repeats(pieces: list[str]) -> str:
    """Returns the pieces as one text. Some services send the whole text so far each time, or once
    more at the end."""
    *before, last = pieces or [""]
    is_whole = last == "".join(before) or all(map(last.startswith, before))
    # A single word could be a token that only looks like that.
    has_words = " " in last.strip() or len(_WITHOUT_SPACES.findall(last)) > 2
    return last if is_whole and has_words else "".join(pieces)


def at_path(value: Any, path: str) -> Any:
    """Returns the value at the path. Raises LookupError if it leads nowhere."""
    try:
        for step in re.findall(r"[^.\[\]]+", path.removeprefix("$")):
            value = value[int(step)] if isinstance(value, list) else value[step]
    except (ValueError, TypeError):
        raise LookupError(path) from None
    return value


def found_at(value: Any, path: str) -> Any:
    """Returns the value at the path. None where it leads nowhere, since services leave out what is
    empty."""
    try:
        return at_path(value, path)
    except LookupError:
        return None
