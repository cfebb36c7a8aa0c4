"""Reads an object that is JSON but for the habits of JavaScript and Python."""

import json
import re
from typing import Any

_TOKEN = re.compile(
    r"""
    (?P<blank>\s++ | (?://|\#)[^\n]*+ | /\*.*?\*/)
  | (?P<same>"(?:[^"\\]++|\\.)*+" | [{}\[\]:,] | -?\d[\d.eE+-]*+)
  | '(?P<single>(?:[^'\\]++|\\.|'(?=\w))*+)'
  | “(?P<curly>[^”]*+)”
  | (?P<word>\w++)
    """,
    re.VERBOSE | re.DOTALL,
)
_CONSTANTS = {"true": "true", "false": "false", "null": "null", "none": "null"}
_ESCAPE_OR_QUOTE = re.compile(r'\\(["\\/bfnrt]|u[\da-fA-F]{4})|\\(\')|["\\]')


def object_at(text: str, index: int) -> tuple[Any, int]:
    """The object whose brace is at `index`, and where it ends. It may have comments, trailing
    commas, single or curly quotes, bare keys and `True`. Nothing that is missing is guessed.

    Raises ValueError."""
    tokens: list[str] = []
    depth = 0
    while token := _TOKEN.match(text, index):
        index = token.end()
        if token["blank"]:
            continue
        if token[0] in ("}", "]") and tokens[-1] == ",":
            tokens.pop()
        tokens.append(_as_json(token))
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if not depth:
            return json.loads(" ".join(tokens), strict=False), index
    raise ValueError("the object does not end")


def _as_json(token: re.Match[str]) -> str:
    if word := token["word"]:
        # As a value, a bare word stays as it is, and so is refused.
        is_key = token.string.startswith((":", " :"), token.end())
        return f'"{word}"' if is_key else _CONSTANTS.get(word.lower(), word)
    if token["same"] and not token[0].startswith('"'):
        return token[0]
    inside = _ESCAPE_OR_QUOTE.sub(lambda f: f[0] if f[1] else f[2] or "\\" + f[0], token[0][1:-1])
    return f'"{inside}"'
