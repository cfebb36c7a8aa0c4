"""Finds the files that `--from` names, and the sentences and sections in a text."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from gate.audit.variants import Span, spans_of
from gate.model.errors import GateError
from gate.project.files.folders import read_folder
from gate.project.files.paths import expand, format_of, read_bytes, read_text, shown

MAX_DOCUMENT_CHARS = 2_000_000
_PROSE = re.compile(r"\.(?:md|markdown|mdx|txt|rst|html?|[ct]sv|ya?ml|j2|prompt)")
_CODE = re.compile(r"\.(?:py|m?js|jsx|tsx?|go|java|rb|jsonl?)")
_OFFICE = (".pdf", ".doc", ".docx", ".xlsx", ".pptx")
_PACKAGING = re.compile(r".*lock\.\w+|package\.json|tsconfig\.json|requirements.*\.txt")

CONSTANT = re.compile(r"^[ \t]*(?:export |const )*[A-Z][A-Z\d_]+ *(?:: *\w+ *)?= *\d[\d.]*", re.M)
# A comment is matched only so that a quotation mark in it opens no string.
_LITERAL = re.compile(
    r'''(?:\#|//)[^\n]*|"""(.*?)"""|\'\'\'(.*?)\'\'\'|`([^`]*)`'''
    r"""|"((?:[^"\\\n]|\\.)*+)"|'((?:[^'\\\n]|\\.)*+)'""",
    re.S,
)
_WORDS = re.compile(r"\w\S* +\S+ +\S|[\u3040-\u9fff]{4}")
_TOOL = re.compile(r"""@[\w.]*tool.*\n\s*(?:async )?def (\w+)\([^"']*?:\n\s*(?:"{3}|'{3})\s*""")
_HEADING = re.compile(
    r"^[ \t]*(?:#+ +(.+?)[ #]*$|<([\w-]+)>$|【(.{1,20})】"
    r"|\**([^\W\d][\w &/-]{0,28}?)\**(?::\**(?!\S)|：))",
    re.M,
)


def documents_in(paths: Iterable[Path], left_out: Collection[Path]) -> dict[Path, str]:
    """Returns the text of each file, by its full path. A folder gives its documents and source
    files, without what git ignores and what is `left_out`."""
    found: dict[Path, str] = {}
    for path in paths:
        if path.is_dir():
            texts = read_folder(path, left_out).files
            found |= {path / name: text for name, text in texts.items() if _is_document(name)}
        else:
            found |= {file: _text_of(file) for file in _files_at(path)}
    for file, text in found.items():
        if len(text) > MAX_DOCUMENT_CHARS:
            cause = f"has more than {MAX_DOCUMENT_CHARS:,} characters"
            raise GateError(shown(file), cause, "Split it up, or leave it out of `--from`")
    return {file.resolve(): text for file, text in found.items()}


def _is_document(name: str) -> bool:
    ending = format_of(Path(name))
    is_known = _PROSE.fullmatch(ending) or _CODE.fullmatch(ending)
    return bool(is_known) and not _PACKAGING.fullmatch(Path(name).name)


def _files_at(pattern: Path) -> list[Path]:
    try:
        return expand([pattern])
    except GateError as error:
        raise GateError(error.place, error.cause, "Check the path after `--from`") from None


def _text_of(file: Path) -> str:
    if format_of(file) in _OFFICE or read_bytes(file).startswith((b"%PDF", b"PK\3\4")):
        raise GateError(shown(file), "is not plain text", "Save it as text or markdown")
    return read_text(file)


def spans_in(file: Path, text: str) -> list[Span]:
    """Returns where the file's sentences stand. Those of a source file are its numeric constants
    and the sentences inside its strings, so that no edit to one can add code."""
    if _PROSE.fullmatch(format_of(file)):
        return spans_of(text)
    spans = [found.span() for found in CONSTANT.finditer(text)]
    for literal in _LITERAL.finditer(text):
        if literal.lastindex:
            start = literal.start(literal.lastindex)
            inside = re.sub(r"\\[n\n]", " \n", literal[literal.lastindex])
            spans += [
                (start + a, start + b) for a, b in spans_of(inside) if _WORDS.search(inside[a:b])
            ]
    return sorted(spans)


def tools_in(text: str) -> dict[int, str]:
    """Returns the functions that a decorator makes tools of, by where their docstring starts."""
    return {found.end(): found[1] for found in _TOOL.finditer(text)}


def section_finder(text: str) -> Callable[[int], str]:
    """Returns a function from a place in the text to the heading or label that it stands under."""
    headings = list(_HEADING.finditer(text))
    if any(found[0].lstrip().startswith("#") for found in headings):
        headings = [found for found in headings if not found[4]]
    starts = [found.start() for found in headings]

    def section_at(offset: int) -> str:
        at = bisect_right(starts, offset)
        return next(filter(None, headings[at - 1].groups())) if at else ""

    return section_at
