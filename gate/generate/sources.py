"""The passages that cases can rest on, and the target with one of them removed or falsified."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from gate.audit.guards import RESPELLINGS
from gate.audit.variants import Sentence, Variants, edited, plain, sentence_texts
from gate.explain.prompt_files import with_file_text
from gate.generate.documents import CONSTANT, section_finder, spans_in, tools_in
from gate.model.records import Place
from gate.model.target import Target
from gate.model.text import clip, digest
from gate.output import redacted
from gate.project.checkouts.checkout import CommitCheckout, Files, NoPatch
from gate.project.files.paths import read_text
from gate.project.project import Project
from gate.targets.chat_model import ChatModel
from gate.targets.tools import Tool

# A longer one is a table or a block of code, and no statement to ask about.
MAX_PASSAGE_CHARS = 2000
_CONTEXT_CHARS = 200
_TOOLS = "tools"
# Other spacing flips few of the cases that a real edit would, so a case must also outlast these.
HARMLESS_EDITS: list[Callable[[str], str]] = [
    lambda text: f"Read the following with care.\n\n{text}",
    lambda text: f"{text}\n\nThat is all. Do your best.",
    lambda text: f"# Instructions\n\nPlease note:\n{text}\nThank you.",
]


class Passage(NamedTuple):
    """A sentence of a prompt or document, or the description of a tool."""

    # Among the `sentences` of its sources.
    position: int
    # From the config's folder.
    file: str
    section: str
    text: str
    # The sentences beside it.
    before: str = ""
    after: str = ""
    # The name of the tool that it describes.
    tool: str = ""

    @property
    def id(self) -> str:
        return digest([self.section, plain(self.text)])[:8]


class Sources(Variants):
    """Variants of the prompt, and also of the tools and of these documents."""

    def __init__(self, project: Project, documents: Mapping[Path, str]) -> None:
        super().__init__(project)
        self._folder, self._config = project.file.parent.resolve(), project.file.resolve()
        self._documents = {str(file): text for file, text in documents.items()}
        of_prompts = {plain(each.text) for each in self.sentences}
        for file, text in documents.items():
            self.sentences += [
                Sentence(str(file), (start, end), text[start:end], Place(str(file)))
                for start, end in spans_in(file, text)
                if plain(text[start:end]) not in of_prompts
            ]
        self.passages = list(self._passages())
        for at, tool in enumerate(tools_of(self._target)):
            place, text = Place(str(self._config)), described(tool)
            name = self._name(place)
            self.passages.append(Passage(len(self.sentences), name, _TOOLS, text, tool=tool.name))
            self.sentences.append(Sentence(_TOOLS, (at, at), text, place))

    @property
    def opening(self) -> str:
        """The first sentence of the prompt, which usually says who the target is."""
        return clip(self.passages[0].text, _CONTEXT_CHARS) if self.has_prompts else ""

    def file_of(self, passage: Passage) -> Path:
        return (self._folder / passage.file).resolve()

    def is_in_document(self, passage: Passage) -> bool:
        return self.sentences[passage.position].option in self._documents

    def can_vary(self, passage: Passage) -> bool:
        """Whether a version of the target can be run in which the passage differs."""
        is_shut = self._target.exists_once or self._target.self_contained
        if is_shut and self.is_in_document(passage):
            return False
        try:
            self.files([passage.position], 0)
        except NoPatch:
            return False
        return True

    def may_be_unread(self, passage: Passage) -> bool:
        """Whether the target may know the passage by another way than the one that is varied: from
        an index that was built earlier, or from a service's own copy."""
        return self.is_in_document(passage) or self._target.exists_once

    def falsified(self, passage: Passage, text: str) -> list[int]:
        """Returns the position that stands for the passage with this text, if it may have that."""
        if not text or (CONSTANT.fullmatch(passage.text) and not CONSTANT.fullmatch(text)):
            return []
        self.sentences.append(self.sentences[passage.position]._replace(instead=text))
        return [len(self.sentences) - 1]

    def differs_only_in_messages(self, removed: Collection[int]) -> bool:
        in_prompts = all(self.sentences[at].option in self._prompts for at in removed)
        return in_prompts and super().differs_only_in_messages(removed)

    def target(self, removed: Collection[int], spelling: int) -> Target:
        target = super().target(removed, spelling)
        for each in (self.sentences[at] for at in removed):
            if each.option == _TOOLS:
                tools, at = list(tools_of(target)), each.span[0]
                other = structs.replace(tools[at], description=each.instead)
                tools[at : at + 1] = [other] if each.instead else []
                target = structs.replace(target, tools=tuple(tools))
        return target

    def files(self, removed: Collection[int], spelling: int) -> Files:
        gone = [self.sentences[at] for at in removed]
        for each in gone:
            if (text := self._documents.get(each.option)) is not None:
                return with_file_text(self.root, Path(each.option), text, edited(text, gone))
        return super().files(removed, spelling) if self._target.is_application else {}

    def _respelt(self, text: str, spelling: int) -> str:
        if spelling <= RESPELLINGS:
            return super()._respelt(text, spelling)
        return HARMLESS_EDITS[spelling - RESPELLINGS - 1](text)

    def _passages(self) -> Iterator[Passage]:
        texts = {option: prompt.text for option, prompt in self._prompts.items()} | self._documents
        sections = {option: section_finder(text) for option, text in texts.items()}
        tools = {option: tools_in(text) for option, text in self._documents.items()}
        for at, (option, (start, _), text, place, _) in enumerate(self.sentences):
            is_label = text.rstrip("*").endswith((":", "：")) and len(text.split()) <= 4
            if is_label or len(text) > MAX_PASSAGE_CHARS:
                continue
            tool = tools.get(option, {}).get(start, "")
            untitled = Path(option).stem if option in self._documents else ""
            section = _TOOLS if tool else redacted(sections[option](start) or untitled)
            before, after = self._beside(at - 1, option), self._beside(at + 1, option)
            yield Passage(at, self._name(place), section, redacted(text), before, after, tool)

    def _beside(self, at: int, option: str) -> str:
        is_there = 0 <= at < len(self.sentences) and self.sentences[at].option == option
        return clip(redacted(self.sentences[at].text), _CONTEXT_CHARS) if is_there else ""

    def _name(self, place: Place) -> str:
        return Path(os.path.relpath(Path(place.file).resolve(), self._folder)).as_posix()


def tools_of(target: Target) -> tuple[Tool, ...]:
    return target.tools if isinstance(target, ChatModel) else ()


def described(tool: Tool) -> str:
    return f"{tool.name}: {tool.description}" if tool.description else tool.name


def texts_at(start: CommitCheckout, target: Target | None, documents: Collection[Path]) -> set[str]:
    """Returns the passages, in plain form, of a commit that has this target."""
    texts = (
        {*sentence_texts(target), *map(plain, map(described, tools_of(target)))}
        if target
        else set()
    )
    for document in documents:
        if document.is_relative_to(start.workspace.root.resolve()):
            start.fetch(file := start.path_of(document))
            text = read_text(file) if file.is_file() else ""
            texts.update(plain(text[slice(*span)]) for span in spans_in(file, text))
    return set(map(redacted, texts))
