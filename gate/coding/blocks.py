"""Splits a reply into its fenced blocks, each with the file name that it is given."""

import re
import textwrap
from typing import NamedTuple

_FENCE = re.compile(r"([ \t]*)(`{3,}|~{3,})[ \t]*([^`]*)")
_PATH = r"([\w./\\:-]*\w\.(?:py|txt|md|json|toml|cfg|ini|ya?ml|csv|sh))"
_IN_INFO = re.compile(rf"(?:.*[\s\"'=]|[a-z]+:|){_PATH}[\"']?")
# A line that is nothing but a name: a heading, bold or code text, or a comment.
_NAMING_LINE = re.compile(
    r"[\s#*`>-]*(?:\d\.\s)?[*`]*(?:(?:new |updated "
    rf")?(?:file(?:name)?|path):?[\s*`]+)?{_PATH}[\s*`:]*(?:\(.*\))?[\s*:]*",
    re.IGNORECASE,
)
_PYTHON = ("", "python", "python3", "py", "py3")


class Block(NamedTuple):
    language: str
    path: str | None
    text: str

    @property
    def is_python(self) -> bool:
        return self.path.endswith(".py") if self.path else self.language in _PYTHON

    @property
    def is_diff(self) -> bool:
        return re.search(r"^--- .*\n\+\+\+ .*\n@@", self.text, re.MULTILINE) is not None


def blocks_in(reply: str) -> list[Block]:
    """A fence that is never closed runs to the end, as in markdown."""
    blocks, before = [], ""
    lines = iter(reply.replace("\r\n", "\n").split("\n"))
    for line in lines:
        if not (opening := _FENCE.fullmatch(line)):
            before = line if line.strip() else before
            continue
        indent, fence, info = opening[1], opening[2], opening[3].strip()[:300]
        body = []
        for inner in lines:
            is_fence = inner.strip().startswith(fence) and not inner.strip().strip(fence[0])
            if is_fence and len(inner) - len(inner.lstrip()) < len(indent) + 4:
                break
            body.append(inner)
        comment = body[0] if body and body[0].startswith("#") else ""
        named = (
            _IN_INFO.fullmatch(info)
            or _NAMING_LINE.fullmatch(before[:300])
            or _NAMING_LINE.fullmatch(comment[:300])
        )
        text = "\n".join(body) + "\n"
        language = re.split(r"[\s:{]", info.lower())[0]
        blocks.append(
            Block(language, named and named[1], textwrap.dedent(text) if indent else text)
        )
        before = ""
    return blocks
