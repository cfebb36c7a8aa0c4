"""A target's prompts in their files: where their words stand, and how to change them there."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import accumulate, pairwise, product
from pathlib import Path
from typing import NamedTuple

from gate.explain.pieces import leading_space, sentences_of, shared_ends
from gate.model.errors import GateError
from gate.model.options import Excerpt, Fragment, Prompt
from gate.model.records import Place
from gate.model.target import Target
from gate.model.text import decoded, quote
from gate.project.checkouts.checkout import File, Files, NoPatch, rewritten
from gate.project.checkouts.sources import read_file
from gate.project.files.paths import read_text, shown
from gate.project.references import excerpt_of

# Finds the prompt in a version of the file, or gives None if that is broken.
Read = Callable[[str], Excerpt | None]
_WORD = re.compile(r"\w+|\S")
_CHARACTER = re.compile(r"""(\\ud[89ab]..\\u....|\\u[\da-f]{4}|\\[nrt"/\\])|\\'|.""", re.I | re.S)
# How many places to try on each side of a change.
_NEAREST = 3


def prompts_of(target: Target) -> dict[str, Prompt]:
    named = {"system_prompt": target.system_prompt, "prompt": target.prompt}
    return {name: prompt for name, prompt in named.items() if prompt}


def place_finder(prompt: Prompt) -> Callable[[int], Place]:
    """Returns a function from a place in the prompt to the file and line of its next word. What is
    written in the config has no file."""
    if prompt.file and prompt.key:
        source = read_text(prompt.file)
        line_at = line_finder(source, excerpt_of(source, prompt.file, prompt.key))
        return lambda offset: Place(str(prompt.file), line_at(offset))
    fragments = prompt.fragments or (Fragment(0, len(prompt.text), prompt.file, 0),)
    texts = {file: read_text(file) for file in prompt.files}

    def place_at(offset: int) -> Place:
        offset += len(leading_space(prompt.text[offset:]))
        fragment = next((each for each in fragments if offset < each.end), fragments[-1])
        if fragment.file is None:
            return Place("")
        end = fragment.offset + offset - fragment.start
        return Place(str(fragment.file), texts[fragment.file].count("\n", 0, end) + 1)

    return place_at


def file_with(prompt: Prompt, text: str, file: File, source: str | None = None) -> File:
    """Returns a version of the prompt's file, in which the prompt is this text. Raises NoPatch."""

    def read(version: str) -> Excerpt | None:
        assert prompt.file
        with suppress(GateError):
            return excerpt_of(version, prompt.file, prompt.key)
        return None

    source = source or decoded(file.content, "replace")
    return rewritten(file, source, with_prompt(source, text, read))


def without_prompt_edits(old: Files, new: Files, target: Target, root: Path) -> tuple[Files, Files]:
    """Returns the old and new files without their prompts' edits. A prompt is split into sentences,
    so only the rest of its file is split into lines."""
    old = dict(old)
    for prompt in prompts_of(target).values():
        is_inside = prompt.key and prompt.file and prompt.file.is_relative_to(root)
        name = str(prompt.file.relative_to(root)) if prompt.file and is_inside else ""
        if file := old.get(name):
            with suppress(NoPatch):
                old[name] = file_with(prompt, prompt.text, file)
    changed = [name for name in new if old[name] != new[name]]
    return {name: old[name] for name in changed}, {name: new[name] for name in changed}


def with_prompt_texts(target: Target, texts: Mapping[str, str], root: Path, files: Files) -> Files:
    """Returns these files, and the target's prompt files where they differ with these texts, by
    option."""
    files = dict(files)
    for option, prompt in prompts_of(target).items():
        if (wanted := texts.get(option, prompt.text)) == prompt.text:
            continue
        if prompt.fragments and prompt.file:
            files |= _with_fragment_texts(prompt, wanted, root)
            continue
        if not prompt.file:
            continue
        name, read = _name_of(root, prompt.file), read_text(prompt.file)
        if not prompt.key:
            files |= with_file_text(root, prompt.file, read, wanted + read[len(prompt.text) :])
        elif file := files.get(name):
            # It holds code that is mixed too, or the other prompt.
            files[name] = file_with(prompt, wanted, file)
        else:
            files[name] = file_with(prompt, wanted, read_file(prompt.file) or File(b""), read)
    return files


def _with_fragment_texts(prompt: Prompt, wanted: str, root: Path) -> Files:
    """Returns the files of a prompt with includes that differ where its text is `wanted`."""
    old, new = (re.findall(r"\s+|\S+", text) for text in (prompt.text, wanted))
    starts = [0, *accumulate(map(len, old))]
    edits: dict[Path, set[tuple[int, int, str]]] = {}
    for kind, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind == "equal":
            continue
        start, end, text = starts[a], starts[b], "".join(new[c:d])
        for part in _fragments_at(prompt, start, end):
            assert part.file
            shift = part.offset - part.start
            edit = max(start, part.start) + shift, min(end, part.end) + shift, text
            edits.setdefault(part.file, set()).add(edit)
            text = ""
    files: Files = {}
    for file, changes in edits.items():
        if sum(part.file == file and not part.offset for part in prompt.fragments) > 1:
            raise NoPatch(f"{quote(shown(file))} is included more than once")
        read = changed = read_text(file)
        for start, end, text in sorted(changes, reverse=True):
            changed = changed[:start] + text + changed[end:]
        files |= with_file_text(root, file, read, changed)
    return files


def _fragments_at(prompt: Prompt, start: int, end: int) -> list[Fragment]:
    """Returns the parts of the prompt that an edit of this stretch changes."""
    if touched := [part for part in prompt.fragments if part.start < end and start < part.end]:
        return touched
    # Words that are added between two parts go on from the one that has text before them.
    before = [part for part in prompt.fragments if part.start < start <= part.end]
    return before or [prompt.fragments[0]]


def with_file_text(root: Path, path: Path, read: str, wanted: str) -> Files:
    return {_name_of(root, path): rewritten(read_file(path) or File(b""), read, wanted)}


def _name_of(root: Path, path: Path) -> str:
    if not path.is_relative_to(root):
        raise NoPatch(f"{quote(shown(path))} lies outside the repository")
    return str(path.relative_to(root))


# A prompt inside a file of code or data: where its words stand, and how to change them there.


class _Anchor(NamedTuple):
    """The start or end of a word, in the prompt and in the file."""

    in_text: int
    in_source: int
    span: int


class _Word(NamedTuple):
    text: str
    start: int
    end: int


def line_finder(source: str, excerpt: Excerpt) -> Callable[[int], int]:
    """Returns a function from a place in the prompt to the line of the file on which its next word
    stands."""
    anchors = _anchors(source, excerpt) or [_Anchor(0, excerpt.spans[0][0], 0)]
    starts = anchors[::2]

    def line_at(offset: int) -> int:
        anchor = starts[min(bisect_left(starts, (offset,)), len(starts) - 1)]
        return source.count("\n", 0, anchor.in_source) + 1

    return line_at


def with_prompt(source: str, wanted: str, read: Read) -> str:
    """Returns the file, changed as little as can be so that its prompt is `wanted`. Raises NoPatch.

    Quoting and indentation differ too much to be known. So each change is spelt in several ways,
    and kept in the first that reads back right.
    """
    wanted, excerpt = wanted.rstrip("\n"), read(source)
    if excerpt is None:
        raise NoPatch("the prompt is not found in its file")
    result = source
    for goal in _stages(excerpt.text, wanted):
        if not (changed := _first_that_reads(_rewrites(result, goal, read), goal, read)):
            break
        result = changed
    else:
        return result
    (start, end), *others = excerpt.spans
    whole = source[:start] + json.dumps(wanted, ensure_ascii=False) + source[end:]
    if others or not _first_that_reads(iter([whole]), wanted, read):
        raise NoPatch("the prompt cannot be rewritten where it stands in its file")
    return whole


def _first_that_reads(sources: Iterator[str], goal: str, read: Read) -> str | None:
    tried = dict.fromkeys(sources)
    return next((each for each in tried if (found := read(each)) and found.text == goal), None)


def _stages(text: str, wanted: str) -> Iterator[str]:
    """Yields the texts on the way, with one more passage changed in each."""
    old, new = sentences_of(text), sentences_of(wanted)
    for kind, _, b, _, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind != "equal":
            yield "".join([*new[:d], *old[b:]]).rstrip("\n")


def _rewrites(source: str, goal: str, read: Read) -> Iterator[str]:
    excerpt = read(source)
    assert excerpt
    text, anchors = excerpt.text, _anchors(source, excerpt)
    head, tail = shared_ends(text, goal)
    places = [anchor.in_text for anchor in anchors]
    lefts = anchors[: bisect_right(places, head)][::-1][:_NEAREST]
    rights = anchors[bisect_left(places, len(text) - tail) :][:_NEAREST]
    for left, right in product(lefts, rights):
        if left.span == right.span and left.in_source <= right.in_source:
            new = goal[left.in_text : len(goal) - len(text) + right.in_text]
            breaks = _line_breaks(source, text, anchors, left)
            for spelling in _spellings(new, breaks, source[: left.in_source]):
                yield source[: left.in_source] + spelling + source[right.in_source :]


def _line_breaks(source: str, text: str, anchors: list[_Anchor], near: _Anchor) -> dict[str, str]:
    """Returns how the file spells the white space between two lines, where that is nearest."""
    gaps = [
        (text[a.in_text : b.in_text], source[a.in_source : b.in_source], a.in_text)
        for a, b in pairwise(anchors)
        if a.span == b.span == near.span
    ]
    gaps.sort(key=lambda gap: -abs(gap[2] - near.in_text))
    return {gap: spelt for gap, spelt, _ in gaps if "\n" in gap and "#" not in spelt}


def _spellings(text: str, breaks: dict[str, str], before: str) -> Iterator[str]:
    indent = leading_space(before.rpartition("\n")[2])
    words: list[Callable[[str], str]] = [
        (lambda word: json.dumps(word)[1:-1]) if "\\u" in before else str,
        str,
        lambda word: json.dumps(word, ensure_ascii=False)[1:-1],
        lambda word: word.replace("\\", "\\\\").replace("'", "\\'"),
        lambda word: word.replace("'", "''"),
        lambda word: word.replace("{", "{{").replace("}", "}}"),
    ]
    gaps: list[Callable[[str], str]] = [
        lambda gap: breaks.get(gap) or re.sub(r"\n(?!\n)", f"\n{indent}", gap),
        str,
        lambda gap: re.sub(r"\n(?!\n)", f"\n\n{indent}", gap),  # where single ones are folded
        lambda gap: json.dumps(gap)[1:-1],
    ]
    for gap, word in product(gaps, words):
        pieces = re.findall(r"\s+|\S+", text)
        yield "".join((gap if piece.isspace() else word)(piece) for piece in pieces)


def _anchors(source: str, excerpt: Excerpt) -> list[_Anchor]:
    """Returns the places where the prompt and its file agree. In the prompt's order. Of several
    constants that have a word, the best fit gets it."""
    words = [_Word(found[0], *found.span()) for found in _WORD.finditer(excerpt.text)]
    matcher = SequenceMatcher(None, b=[word.text for word in words], autojunk=False)
    blocks = []
    for span, (start, end) in enumerate(excerpt.spans):
        written = _written_words(source, start, end)
        matcher.set_seq1([word.text for word in written])
        blocks += [(n, span, written[a : a + n], b) for a, b, n in matcher.get_matching_blocks()]
    found: dict[int, tuple[int, _Word]] = {}
    for _, span, written, first in sorted(blocks, key=lambda block: block[0]):
        found |= {first + n: (span, word) for n, word in enumerate(written)}
    return [
        anchor
        for at, (span, word) in sorted(found.items())
        for anchor in (
            _Anchor(words[at].start, word.start, span),
            _Anchor(words[at].end, word.end, span),
        )
    ]


def _written_words(source: str, start: int, end: int) -> list[_Word]:
    characters = list(_CHARACTER.finditer(source, start, end))
    plain = "".join(map(_unescaped, characters))
    return [
        _Word(found[0], characters[found.start()].start(), characters[found.end() - 1].end())
        for found in _WORD.finditer(plain)
    ]


def _unescaped(found: re.Match[str]) -> str:
    try:
        character: str = json.loads(f'"{found[1]}"')[0] if found[1] else found[0][-1]
    except ValueError:
        return " "
    return character
