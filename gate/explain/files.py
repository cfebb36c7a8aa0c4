"""A file as git sees it, and a way to change its text that keeps how it is stored."""

import re
from contextlib import suppress
from difflib import SequenceMatcher
from typing import NamedTuple

from gate.model.encodings import encoding_of

REGULAR = "100644"


class File(NamedTuple):
    content: bytes
    mode: str = REGULAR

    @property
    def is_binary(self) -> bool:
        return b"\0" in self.content

    @property
    def text(self) -> str:
        """The content for splitting and diffing. Bytes that are no UTF-8 survive `with_text`."""
        return self.content.decode(errors="surrogateescape")

    def with_text(self, text: str) -> "File":
        return File(text.encode(errors="surrogateescape"), self.mode)


# By name from the repository's root. None stands for a file that is not there.
Files = dict[str, File | None]


class NoPatch(Exception):
    """Says why no patch can be given."""


def lines_of(text: str) -> list[str]:
    """With their ends. As in git, only a line feed ends one."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def rewritten(file: File, read: str, wanted: str) -> File:
    """The file that was read as `read`, so that it reads as `wanted`.

    It keeps its encoding, its BOM and the ends of the lines that stay.
    """
    encoding = encoding_of(file.content)
    with suppress(UnicodeError):
        lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", file.content.decode(encoding))
        if [re.sub(r"\r\n?", "\n", line) for line in lines] == lines_of(read):
            return File(_with_ends(lines, read, wanted).encode(encoding), file.mode)
    raise NoPatch("the text cannot be written back in its file's encoding")


def readable(text: str, file: File | None) -> str:
    """Returns a part of the file's `text`, or of a diff of it, as the file's author sees it."""
    content = text.encode(errors="surrogateescape")
    if content.isascii() or file is None:
        return content.decode(errors="replace")
    return content.decode(encoding_of(file.content), "replace")


def _with_ends(stored: list[str], read: str, wanted: str) -> str:
    end = "\r\n" if stored and stored[0].endswith("\r\n") else "\n"
    lines, result = lines_of(wanted), []
    for kind, a, b, c, d in SequenceMatcher(None, lines_of(read), lines).get_opcodes():
        result += stored[a:b] if kind == "equal" else [x.replace("\n", end) for x in lines[c:d]]
    return "".join(result)
