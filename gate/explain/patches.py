"""Writes one file's change as `git apply` takes it, and applies that where there is no git."""

import os
import re
import zlib
from base64 import b85decode, b85encode
from difflib import unified_diff
from string import ascii_letters

from gate.model.revision import blob_id
from gate.project.checkouts.checkout import File, lines_of

_NO_NEWLINE = "\n\\ No newline at end of file\n"
_BINARY = "GIT binary patch\n"
# A line of a binary patch starts with the letter for its number of bytes.
_LENGTHS = ascii_letters.swapcase()
_HUNK = re.compile(r"^@@ -(\d+)(,0)?.*\n", re.M)


def diff_of(name: str, old: File | None, new: File | None) -> str:
    a, b = _quoted(f"a/{name}"), _quoted(f"b/{name}")
    header = f"diff --git {a} {b}\n"
    if old and new:
        header += f"old mode {old.mode}\nnew mode {new.mode}\n" if old.mode != new.mode else ""
    elif file := old or new:
        header += f"{'deleted' if old else 'new'} file mode {file.mode}\n"
    before, after = old or File(b""), new or File(b"")
    if before.content == after.content:
        return header
    if before.is_binary or after.is_binary:
        return f"{header}index {_id(old)}..{_id(new)}\n{_BINARY}{_literal(after.content)}\n"
    # The tab tells where a name with spaces ends.
    tab = "\t" if " " in name else ""
    a, b = a + tab if old else "/dev/null", b + tab if new else "/dev/null"
    lines = unified_diff(lines_of(before.text), lines_of(after.text), a, b)
    return header + "".join(line if line.endswith("\n") else line + _NO_NEWLINE for line in lines)


def applied(diff: str, old: File | None) -> File | None:
    """Returns the file after a diff that `diff_of` made from it."""
    header, *hunks = _HUNK.split(diff)
    if "\ndeleted file mode " in header:
        return None
    file = old or File(b"")
    if mode := re.search(r"^new (?:file )?mode (\d+)", header, re.M):
        file = File(file.content, mode[1])
    if literal := header.partition(f"\n{_BINARY}")[2]:
        rows = literal.split("\n")[1:-2]
        packed = b"".join(b85decode(row[1:])[: _LENGTHS.index(row[0]) + 1] for row in rows)
        return File(zlib.decompress(packed), file.mode)
    lines = lines_of(file.text)
    for start, is_empty, body in reversed(list(zip(*[iter(hunks)] * 3, strict=True))):
        rows = lines_of(body.replace(_NO_NEWLINE, "\0\n"))
        before, after = (
            [row[1:].removesuffix("\0\n") for row in rows if row[0] != other] for other in "+-"
        )
        at = int(start) - (not is_empty)
        assert lines[at : at + len(before)] == before
        lines[at : at + len(before)] = after
    return file.with_text("".join(lines))


def _quoted(name: str) -> str:
    if name.isprintable() and not re.search(r'["\\]', name):
        return name
    escaped = (
        chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\' else f"\\{byte:03o}"
        for byte in os.fsencode(name)
    )
    return f'"{"".join(escaped)}"'


def _id(file: File | None) -> str:
    return "0" * 40 if file is None else blob_id(file.content)


def _literal(content: bytes) -> str:
    packed, width = zlib.compress(content), len(_LENGTHS)
    chunks = (packed[at : at + width] for at in range(0, len(packed), width))
    rows = (f"{_LENGTHS[len(each) - 1]}{b85encode(each, pad=True).decode()}\n" for each in chunks)
    return f"literal {len(content)}\n{''.join(rows)}"
