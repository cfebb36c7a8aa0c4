"""Splits a reply into its blocks of code, each with what the reply says of it."""

import re
import textwrap
from collections.abc import Collection
from typing import NamedTuple

from gate.code.replies.edits import BARE_START, bare_end, holds_edits, replacement_end
from gate.code.replies.paths import (
    MAX_LINE,
    is_example,
    is_path,
    language_of,
    word_alone,
    word_in_info,
)

_FENCE = re.compile(r"([ \t]*)(`{3,}|~{3,})[ \t]*([^`]*)")
_COMMENT = ("#", "//", "/*", "--", "<!--")
_PYTHON = ("", "python", "python3", "py", "py3")
_DISOWNING = re.compile(
    r"\b(would|will) (be (wrong|incorrect|a mistake)|fail|break|not work)|\b(won|wouldn).t work"
    r"|\b(don.t|do not|never|not to) (do|write|use)( it like| something like)?( this| it|\W*$)"
    r"|\bavoid (this|writing|doing)|\bthis is (wrong|incorrect)|\bcommon (mistake|pitfall)"
    r"|\b(wrong|incorrect|buggy|naive|bad|broken|original|old) "
    r"(version|way|approach|code|implementation|solution)( \w+)?( like this| this)?\W*$"
    r"|\b(for|by|in) (comparison|contrast)|^\W*(wrong|incorrect|bad|before|original)\W*$|❌",
    re.IGNORECASE,
)
# With one of these, the sentence finds fault with some other code.
_OWNING = re.compile(
    r"\b(fix(e[sd])?|correct(ed)?|updated|final|better|improved|instead|replace[sd]?|so|without"
    r"|otherwise|above|previous|earlier)\b",
    re.IGNORECASE,
)
_SHOWING_USE = re.compile(
    r"\b(usage|example|demo|try it|(use|call|run) it|how to (use|call|run))\b", re.IGNORECASE
)


class Block(NamedTuple):
    language: str
    # The name that the fence, the line above or an opening comment gives it.
    path: str | None
    text: str
    # The lines of prose since the block before.
    intro: tuple[str, ...] = ()

    @property
    def is_python(self) -> bool:
        return self.path.endswith(".py") if self.path else self.language in _PYTHON

    @property
    def is_edit(self) -> bool:
        """Whether the block is an edit. A file that only quotes a patch further down is none."""
        if self.language in ("diff", "patch", "udiff"):
            return True
        return holds_edits("\n".join(self.text.split("\n", 7)[:7]) if self.path else self.text)

    @property
    def lead(self) -> str:
        """The sentence that leads up to it."""
        return re.split(r"(?<=[.!?])\s+", self.intro[-1][-MAX_LINE:])[-1] if self.intro else ""

    @property
    def is_disowned(self) -> bool:
        """Whether the reply shows it as what not to write."""
        comment = self.text[:MAX_LINE].partition("\n")[0] if self.text.startswith(_COMMENT) else ""
        return any(_DISOWNING.search(x) and not _OWNING.search(x) for x in (self.lead, comment))

    @property
    def shows_use(self) -> bool:
        """Whether it is called an example, by its name or by the sentence before it."""
        said = re.sub(r"\S+[./]\w+", "", self.lead)
        return is_example(self.path or "") or _SHOWING_USE.search(said) is not None

    def could_be(self, path: str) -> bool:
        """Whether it is in that file's language, as far as both are known."""
        language, other = language_of(self.language), language_of(path)
        return (
            language == other
            or language is None
            or (other is None and language not in ("sh", "py"))
        )


def blocks_in(reply: str, files: Collection[str] = (), bare_edits: bool = False) -> list[Block]:
    """Returns the reply's blocks of code. A fence that is never closed runs to the end, as in
    markdown. The names in `files` count as paths whatever they look like. With `bare_edits`, a
    patch needs no fence."""
    lines = reply.replace("\r\n", "\n").split("\n")
    blocks, intro, at = [], list[str](), 0
    while at < len(lines):
        if opening := _FENCE.fullmatch(lines[at]):
            indent, fence, info = opening[1], opening[2], opening[3].strip()[:MAX_LINE]
            end = _closing(lines, at + 1, len(indent), fence, _language(info))
            text, at = "\n".join(lines[at + 1 : end]) + "\n", end + 1
            blocks.append(_named(info, textwrap.dedent(text) if indent else text, intro, files))
        elif bare_edits and BARE_START.match("\n".join(lines[at : at + 2])):
            end = bare_end(lines, at)
            text, at = "\n".join(lines[at:end]) + "\n", end
            blocks.append(_named("diff", text, intro, files))
        else:
            intro += [lines[at].strip()] if lines[at].strip() else []
            at += 1
            continue
        intro = []
    return blocks


def _language(info: str) -> str:
    return re.split(r"[\s:{]", info.lower())[0]


def _closing(lines: list[str], at: int, indent: int, fence: str, language: str) -> int:
    """Returns the line that ends the block. Models nest fences in markdown without lengthening
    them."""
    # In a diff, a fence behind a space is a line of the file.
    allowed_indent = 1 if holds_edits("\n".join(lines[at : at + 6])) else 4
    depth, is_markdown = 0, language_of(language) == "md"
    while at < len(lines):
        at = replacement_end(lines, at)
        mark = lines[at].strip()
        if (
            mark.startswith(fence)
            and len(lines[at]) - len(lines[at].lstrip()) < indent + allowed_indent
        ):
            if mark.strip(fence[0]):
                depth += is_markdown
            elif (depth := depth - 1) < 0:
                break
        at += 1
    return at


def _named(info: str, text: str, intro: list[str], files: Collection[str]) -> Block:
    block, (first, _, rest) = Block(_language(info), None, text, tuple(intro)), text.partition("\n")
    in_comment = word_alone(first) if first.startswith(_COMMENT) else None
    for word in (word_in_info(info), word_alone(intro[-1]) if intro else None, in_comment):
        if not word or not (is_path(word) or (word in files and word != block.language)):
            continue
        # Python under the heading `Node.js` is not that file, nor is a command under a file's name.
        if block.could_be(word) or language_of(block.language) not in ("py", "sh"):
            has_no_place = in_comment and (word.endswith(".json") or rest.startswith("#!"))
            return block._replace(path=word, text=rest if has_no_place else text)
    return block
