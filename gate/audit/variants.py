"""The sentences of a target's prompts, and the target with some of them taken out."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from gate.explain.pieces import sentences_of
from gate.explain.prompt_files import place_finder, prompts_of, with_prompt_texts
from gate.model.errors import GateError
from gate.model.options import Prompt
from gate.model.records import Place
from gate.model.target import Target
from gate.project.checkouts.checkout import Files
from gate.project.checkouts.versions import moved
from gate.project.files.paths import shown
from gate.project.project import Project
from gate.project.prompts import respellings
from gate.project.references import read_prompt

# From where to where a sentence stands in its prompt.
Span = tuple[int, int]
# Half of a template's `if` or `for` is no template, so its tags stay.
_TAG = re.compile(r"\{%.*?%\}|\{#.*?#\}", re.S)
_VALUE = re.compile(r"\{\{.*?\}\}", re.S)
# No sentence ends in a value, a block of code, an abbreviation, or a line that was wrapped.
_UNBROKEN = re.compile(
    rf"{_VALUE.pattern}|```.*?```|\b(?:e\.g|i\.e|vs|Mrs?|Ms|Dr)\."
    r"|(?<=[^\n]{50}[\w,])\n(?=[ \t]*[a-z])"
    # A line that ends in one of these goes on, whatever the next one starts with.
    r"|\b(?:an?|the|and|or|of|in|on|at|to|by|for|from|with|within|is|are|costs?|than)[ \t]*\n"
    r"(?=[ \t]*(?!\d+[.)] )[\w$€£\"(])|,\n(?=[ \t]*(?!\d+[.)] )[\w$€£])",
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
    """Returns the text without these sentences, as someone would delete them: lines and paragraphs
    stay apart, and no gap grows."""
    for start, end in sorted(spans, reverse=True):
        head, tail = prompt[:start].rstrip(), prompt[end:].lstrip()
        gaps = prompt[len(head) : start], prompt[end : len(prompt) - len(tail)]
        gap = max(gaps, key=lambda each: each.count("\n")) if head and tail else ""
        prompt = head + gap + tail
    return prompt


class Sentence(NamedTuple):
    # The target's option that holds its prompt.
    option: str
    span: Span
    text: str
    place: Place
    # What stands in its place in a variant, if anything does.
    instead: str = ""


def edited(text: str, sentences: Collection[Sentence]) -> str:
    """Returns the text with these sentences deleted, or with the one that is replaced."""
    for each in sentences:
        if each.instead:
            return text[: each.span[0]] + each.instead + text[each.span[1] :]
    return without(text, (each.span for each in sentences))


class Variants:
    """A variant is given by the positions of the sentences that it lacks, and by its spelling."""

    def __init__(self, project: Project) -> None:
        self.root = project.workspace.root.resolve()
        self._target = moved(project.config.target, self.root, self.root)
        self._prompts = prompts_of(self._target)
        self.sentences: list[Sentence] = []
        for option, prompt in self._prompts.items():
            place_at = _places(option, prompt, project.file)
            self.sentences += [
                Sentence(option, span, prompt.text[slice(*span)], place_at(span[0]))
                for span in spans_of(prompt.text)
            ]

    @property
    def has_prompts(self) -> bool:
        return bool(self._prompts)

    def differs_only_in_messages(self, removed: Collection[int]) -> bool:
        """Whether the variant needs no files of its own. An application may also read its prompt by
        itself."""
        return not self._target.is_application or self._target.exists_once

    def target(self, removed: Collection[int], spelling: int) -> Target:
        prompts = {
            option: Prompt(text, key=self._prompts[option].key) if text else None
            for option, text in self._texts(removed, spelling).items()
        }
        # Watched files only go into the fingerprint.
        return structs.replace(self._target, watch=(), **prompts)

    def files(self, removed: Collection[int], spelling: int) -> Files:
        """Returns the files of the repository that differ, for a target that may read them.
        Raises NoPatch."""
        if self.differs_only_in_messages(removed):
            return {}
        texts = {
            option: text
            for option, text in self._texts(removed, spelling).items()
            if (file := self._prompts[option].file) and file.is_relative_to(self.root)
        }
        return with_prompt_texts(self._target, texts, self.root, {})

    def _texts(self, removed: Collection[int], spelling: int) -> dict[str, str]:
        gone = [self.sentences[position] for position in removed]
        texts = {
            option: edited(prompt.text, [each for each in gone if each.option == option])
            for option, prompt in self._prompts.items()
        }
        if texts.get("prompt") == "":
            # A case that is all `vars` would have nothing to send.
            texts["prompt"] = values_in(self._prompts["prompt"].text)
        # As probes do: the system prompt, or else the one that wraps the input.
        if spelling and (option := next(filter(texts.get, texts), None)):
            texts[option] = self._respelt(texts[option], spelling)
        return texts

    def _respelt(self, text: str, spelling: int) -> str:
        return respellings(text)[spelling - 1]


def sentence_texts(target: Target) -> set[str]:
    prompts = [prompt.text for prompt in prompts_of(target).values()]
    return {plain(text[slice(*span)]) for text in prompts for span in spans_of(text)}


def plain(sentence: str) -> str:
    """Returns the sentence in a plain form. The same however it is wrapped, and wherever in a list
    it stands."""
    words = sentence.split()
    is_item = not words[0].strip("-*+•0123456789.)")
    return " ".join(words[is_item and not words[0].isdigit() :])


def _places(option: str, prompt: Prompt, config: Path) -> Callable[[int], Place]:
    """Returns a function from a place in the prompt to its file and line, in the config too."""
    with suppress(GateError):
        if not (prompt.file or prompt.fragments):
            written = read_prompt(config, f"target.{option}")
            # Otherwise it comes from `--set`.
            prompt = written if written.text == prompt.text.rstrip("\n") else prompt
    find = place_finder(prompt)
    return lambda offset: Place(shown(Path((at := find(offset)).file or config)), at.line)
