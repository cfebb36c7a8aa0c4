"""The sentences of a prompt that can be taken out, and the prompt without some of them."""

import re
from collections.abc import Iterable

from gate.explain.pieces import sentences_of

# From where to where a sentence stands in its prompt.
Span = tuple[int, int]
# Half of a template's `if` or `for` is no template, so its tags stay.
_TAG = re.compile(r"\{%.*?%\}|\{#.*?#\}", re.S)
_VALUE = re.compile(r"\{\{.*?\}\}", re.S)
# No sentence ends in a value, a block of code, an abbreviation, or a line that was wrapped.
_UNBROKEN = re.compile(
    rf"{_VALUE.pattern}|```.*?```|\b(?:e\.g|i\.e|vs|Mrs?|Ms|Dr)\."
    r"|(?<=[^\n]{50}[\w,])\n(?=[ \t]*[a-z])",
    re.S,
)
# A short heading, a lone XML tag, or no word at all.
_LAYOUT = re.compile(r"#+(?: +\S+){1,4}(?<![.!?])|</?[\w -]+>|[\W\d_]*")


def spans_of(prompt: str) -> list[Span]:
    masked = _UNBROKEN.sub(lambda found: "x" * len(found[0]), prompt)
    for tag in _TAG.finditer(prompt):
        masked = masked[: tag.start()] + "\n" * len(tag[0]) + masked[tag.end() :]
    spans, end = [], 0
    for piece in sentences_of(masked):
        end += len(piece)
        span = end - len(piece.lstrip()), end - len(piece) + len(piece.rstrip())
        if not _LAYOUT.fullmatch(_VALUE.sub("", prompt[slice(*span)]).strip()):
            spans.append(span)
    return spans


def values_in(prompt: str) -> str:
    return "\n".join(_VALUE.findall(prompt))


def without(prompt: str, spans: Iterable[Span]) -> str:
    """As someone would delete them: lines and paragraphs stay apart, and no gap grows."""
    for start, end in sorted(spans, reverse=True):
        head, tail = prompt[:start].rstrip(), prompt[end:].lstrip()
        gaps = prompt[len(head) : start], prompt[end : len(prompt) - len(tail)]
        gap = max(gaps, key=lambda each: each.count("\n")) if head and tail else ""
        prompt = head + gap + tail
    return prompt
