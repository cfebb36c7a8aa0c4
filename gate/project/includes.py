"""Puts the shared fragments that a prompt includes into its text."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from gate.model.errors import GateError
from gate.model.options import Fragment, Prompt
from gate.model.records import Place
from gate.model.templates import MAX_OUTPUT_CHARS
from gate.model.text import quote
from gate.project.files.paths import read_text, shown

MAX_INCLUDES = 200
_TAG = re.compile(
    r"\{%-?\s*raw\s*-?%\}.*?(?:endraw\s*-?%\}|\Z)|\{#.*?(?:#\}|\Z)"
    r"|\{%(?P<left>-?)\s*include\b(?P<name>[^%]*?)(?P<right>-?)%\}",
    re.DOTALL,
)
_QUOTED = re.compile(r"""\s*(["'])([^"'\0\n]{1,300})\1(?:\s+with\s+context)?\s*""")


def with_includes(prompt: Prompt, folder: Path, fetch: Callable[[Path], None]) -> Prompt:
    """Returns the prompt, with each `{% include "name" %}` replaced by that file's text. A name is
    looked up beside the file that has the tag, and then in `folder`."""
    parts: list[str] = []
    fragments: list[Fragment] = []
    file, size = prompt.file, 0
    for source, offset, part in _parts(prompt.text, (file,), folder, fetch):
        fragments.append(Fragment(size, size := size + len(part), source, offset))
        parts.append(part)
        if len(parts) > 2 * MAX_INCLUDES + 1 or size > MAX_OUTPUT_CHARS:
            limits = f"{MAX_INCLUDES} includes or {MAX_OUTPUT_CHARS:,} characters"
            place = shown(file) if file else "the prompt"
            raise GateError(place, f"it has more than {limits}", "Shorten it")
    return Prompt("".join(parts), file, fragments=tuple(fragments) if len(parts) > 1 else ())


def _parts(
    text: str, chain: tuple[Path | None, ...], folder: Path, fetch: Callable[[Path], None]
) -> Iterator[tuple[Path | None, int, str]]:
    """Yields the prompt's text in order, each part with its file and its place in that."""
    file, start = chain[-1], 0
    for tag in _TAG.finditer(text):
        if tag["name"] is None:
            continue
        place = Place(shown(file) if file else "the prompt", text.count("\n", 0, tag.start()) + 1)
        included = _included(tag["name"], (file.parent if file else folder, folder), fetch, place)
        if included.resolve() in (each and each.resolve() for each in chain):
            raise GateError(place, f"{quote(included.name)} includes itself", "Remove this tag")
        before = text[start : tag.start()]
        yield file, start, before.rstrip() if tag["left"] else before
        yield from _parts(read_text(included).rstrip("\n"), (*chain, included), folder, fetch)
        start = len(text) - len(text[tag.end() :].lstrip()) if tag["right"] else tag.end()
    yield file, start, text[start:]


def _included(
    written: str, folders: tuple[Path, ...], fetch: Callable[[Path], None], place: Place
) -> Path:
    if not (name := _QUOTED.fullmatch(written)):
        remedy = 'Write it like `{% include "shared.md" %}`. Choose between files with `{% if %}`'
        raise GateError(place, "an include must name one file, in quotes", remedy)
    for file in (folder / name[2] for folder in folders):
        fetch(file)
        if file.is_file():
            return file
    remedy = "Give its path from this file, or from the config file"
    raise GateError(place, f"there is no file {quote(name[2])} to include", remedy)
