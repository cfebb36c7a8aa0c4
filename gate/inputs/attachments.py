"""Finds the files that a case attaches, and makes sure that a model can be sent them."""

import re
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from os.path import isfile
from pathlib import Path
from typing import Any
from unicodedata import normalize

from gate.inputs.files import read_bytes, shown
from gate.inputs.options import Spot, convert, unpacked
from gate.inputs.tables import Cell
from gate.inputs.values import is_blank
from gate.model.attachments import Attachment
from gate.model.errors import GateError
from gate.model.text import quote

# As base64 this is 28 MB, and Anthropic takes requests of up to 32 MB.
MAX_ATTACHED_BYTES = 20 * 2**20
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
    "application/pdf": rb".{0,1024}%PDF-\d",
}
_FILE_ENDING = re.compile(r"""\.[a-z][a-z\d]{1,4}["'\s]*(?:$|[,;|\n\]])""", re.I)
_MEDIA_ENDING = re.compile(r"\.(?:png|jpe?g|gif|webp|pdf)$", re.I)
# A comma may also be part of a name.
_SEPARATOR = re.compile(r"[;|\n]|(?<=\.(?:png|jpg|gif|pdf)),|(?<=\.(?:jpeg|webp)),", re.I)
_TOO_LARGE = f"over the limit of {MAX_ATTACHED_BYTES // 2**20} MiB for a case"
_SHRINK = "Scale images down, or attach fewer pages"


def names_files(cell: str) -> bool:
    """A table's column of this name may be a mere variable, with values such as `2` or `none`."""
    return bool(_FILE_ENDING.search(cell))


def finds_a_file(cell: Cell, spot: Spot) -> bool:
    """Whether it names a file that is there, and is called an image or a PDF."""
    try:
        return any(_MEDIA_ENDING.search(name) and _file(name, spot) for name in _names(cell, spot))
    except GateError:  # it holds no paths
        return False


def read_attachments(value: Any, spot: Spot) -> tuple[Attachment, ...]:
    return tuple(_attachment(name, spot, isinstance(value, Cell)) for name in _names(value, spot))


def _names(value: Any, spot: Spot) -> list[str]:
    names = unpacked(value, spot)
    if isinstance(names, Cell):
        names = [name for name in _SEPARATOR.split(names) if name.strip()]
    return [] if is_blank(names) else [name.strip() for name in convert(names, list[str], spot)]


def _file(name: str, spot: Spot) -> Path | None:
    # A Mac and a spreadsheet may spell the same accent differently.
    spellings = (name, normalize("NFC", name), normalize("NFD", name))
    return next(filter(isfile, (convert(each, Path, spot) for each in spellings)), None)


def require_room(attachments: Iterable[Attachment], spot: Spot) -> None:
    """Those of all its turns count, since the last request holds them all."""
    if sum(each.size for each in attachments) > MAX_ATTACHED_BYTES:
        raise spot.error(f"its attachments are {_TOO_LARGE}", _SHRINK)


def _attachment(name: str, spot: Spot, in_table: bool) -> Attachment:
    otherwise = ". If the column is a prompt's variable, list it under `columns.vars`" * in_table
    if "://" in name:
        remedy = "Save it beside the suite, so that it cannot change unseen"
        raise spot.error(f"{quote(name)} is a web address", remedy + otherwise)
    if (file := _file(name, spot)) is None:
        remedy = "Paths are relative to the config file"
        raise spot.error(f"there is no file {quote(name)}", remedy + otherwise)
    if (status := file.stat()).st_size > MAX_ATTACHED_BYTES:
        raise spot.error(f"{quote(name)} is {_TOO_LARGE}", _SHRINK)
    try:
        media_type, digest = _examined(file.absolute(), status.st_size, status.st_ctime_ns)
    except ValueError as remedy:
        cause = f"{quote(name)} is no PNG, JPEG, GIF, WebP or PDF"
        raise spot.error(cause, f"{remedy}{otherwise}") from None
    return Attachment(shown(file), media_type, status.st_size, digest)


@cache
def _examined(file: Path, size: int, changed_ns: int) -> tuple[str, str]:
    """Its type, by its content since providers refuse a wrong one, and its hash."""
    if file.suffix.lower() == ".gz":
        raise ValueError("Unpack it")
    content = read_bytes(file)
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, content, re.DOTALL):
            return media_type, sha256(content).hexdigest()
    if content.startswith(b"version https://git-lfs"):
        raise ValueError(
            "It is a pointer of Git LFS: run `git lfs pull`, or check out with `lfs: true`"
        )
    raise ValueError("Convert it, or put its text in `input`")
