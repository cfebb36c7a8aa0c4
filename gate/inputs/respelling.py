"""Spells a prompt in other ways that mean the same: only its white space and rules change."""

import re

# A template's tags and a block of code mean what they spell, so they stay as they are.
_VERBATIM = re.compile(
    r"(\{%-?\s*raw.*?endraw\s*-?%\}|\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|```.*?```)", re.DOTALL
)
# The end of a sentence, but not the number of a list's item.
_STOP = r"(?:(?<=[^\d\s][.!?])|(?<=\d\d[.!?])) (?=[^\sa-z])"
_INSIDE = [
    (_STOP, "\n"),
    (r"\n\n+", "\n\n---\n\n"),
    (_STOP, "  "),
    (r"\n\n+", "\n"),
    (r"(?<=[。！？])(?=\S)", "\n"),
]
_AROUND = [("", "\n\n"), ("\n", ""), ("", "\n\n---"), ("---\n\n", "")]


def respellings(text: str) -> list[str]:
    """The most telling first. All differ from the text and from each other."""
    pieces = _VERBATIM.split(text)
    inside = (
        "".join(piece if at % 2 else re.sub(pattern, new, piece) for at, piece in enumerate(pieces))
        for pattern, new in _INSIDE
    )
    around = (f"{before}{text}{after}" for before, after in _AROUND)
    return [each for each in dict.fromkeys([*inside, *around]) if each != text]
