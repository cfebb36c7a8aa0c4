"""Reads the JSON of a reply into values that every later step can encode, walk and save."""

import re
from typing import Any

import msgspec

from gate.model.text import as_json

MAX_REPLY_DEPTH = 64
_SURROGATE_START = re.compile(r"\\u[dD][89a-fA-F]")
# A whole pair, half of one, or another escape, which may be of a backslash.
_ESCAPE = re.compile(r"\\(?:ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|(ud[89a-f][\da-f]{2})|.)", re.I)
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|([\[{])|([\]}])', re.DOTALL)


def decode_reply(data: bytes | str) -> Any:
    """Parses a reply's JSON. Raises msgspec.DecodeError for what is not JSON."""
    text = data.decode(errors="replace") if isinstance(data, bytes) else data
    try:
        return msgspec.json.decode(repaired(text))
    except RecursionError:
        raise msgspec.DecodeError("its brackets are never closed") from None


def repaired(text: str) -> str:
    """Returns the JSON with U+FFFD for half a surrogate pair, and strings for what is nested too
    deep."""
    if _SURROGATE_START.search(text):
        text = _ESCAPE.sub(lambda found: r"\ufffd" if found[1] else found[0], text)
    if text.count("[") + text.count("{") <= MAX_REPLY_DEPTH:
        return text
    pieces, depth, start = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(text):
        opens, closes = token.groups()
        if opens and (depth := depth + 1) == MAX_REPLY_DEPTH + 1:
            pieces.append(text[start : token.start()])
            start = token.start()
        elif closes and (depth := depth - 1) == MAX_REPLY_DEPTH:
            pieces.append(as_json(text[start : token.end()]))
            start = token.end()
    return "".join([*pieces, text[start:]])
