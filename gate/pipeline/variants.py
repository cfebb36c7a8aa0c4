"""The sentences of a target's prompts, and the target with some of them taken out."""

from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from gate.explain.embedded import line_finder
from gate.explain.files import Files
from gate.explain.instructions import Span, spans_of, values_in, without
from gate.inputs.files import read_text, shown
from gate.inputs.references import excerpt_of
from gate.inputs.respelling import respellings
from gate.model.errors import GateError
from gate.model.options import Prompt
from gate.model.records import Place
from gate.model.target import Target
from gate.pipeline.project import Project
from gate.pipeline.prompt_files import prompts_of, with_prompt_texts
from gate.pipeline.versions import moved
from gate.targets.chat_model import ChatModel


class Sentence(NamedTuple):
    # The target's option that holds its prompt.
    option: str
    span: Span
    text: str
    place: Place


class Variants:
    """A variant is given by the positions of the sentences that it lacks, and by its spelling."""

    def __init__(self, project: Project) -> None:
        self.root = project.workspace.root.resolve()
        self._target = moved(project.config.target, self.root, self.root)
        self._prompts = prompts_of(self._target)
        self.sentences: list[Sentence] = []
        for option, prompt in self._prompts.items():
            file, line_at = shown(prompt.file or project.file), _lines(option, prompt, project.file)
            self.sentences += [
                Sentence(option, span, prompt.text[slice(*span)], Place(file, line_at(span[0])))
                for span in spans_of(prompt.text)
            ]

    @property
    def differ_only_in_messages(self) -> bool:
        """Any other target may also read its prompt by itself."""
        return isinstance(self._target, ChatModel) or self._target.exists_once

    def target(self, removed: Collection[int], spelling: int) -> Target:
        prompts = {
            option: Prompt(text, key=self._prompts[option].key) if text else None
            for option, text in self._texts(removed, spelling).items()
        }
        # Watched files only go into the fingerprint.
        return structs.replace(self._target, watch=(), **prompts)

    def files(self, removed: Collection[int], spelling: int) -> Files:
        """Those of the repository that differ, for a target that may read them. Raises NoPatch."""
        if self.differ_only_in_messages:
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
            option: without(prompt.text, (each.span for each in gone if each.option == option))
            for option, prompt in self._prompts.items()
        }
        if texts.get("prompt") == "":
            # A case that is all `vars` would have nothing to send.
            texts["prompt"] = values_in(self._prompts["prompt"].text)
        # As probes do: the system prompt, or else the one that wraps the input.
        if spelling and (option := next(filter(texts.get, texts), None)):
            texts[option] = respellings(texts[option])[spelling - 1]
        return texts


def sentence_texts(target: Target) -> set[str]:
    prompts = [prompt.text for prompt in prompts_of(target).values()]
    return {plain(text[slice(*span)]) for text in prompts for span in spans_of(text)}


def plain(sentence: str) -> str:
    """The same however it is wrapped, and wherever in a list it stands."""
    words = sentence.split()
    is_item = not words[0].strip("-*+•0123456789.)")
    return " ".join(words[is_item and not words[0].isdigit() :])


def _lines(option: str, prompt: Prompt, config: Path) -> Callable[[int], int]:
    if prompt.file and not prompt.key:
        return lambda offset: prompt.text.count("\n", 0, offset) + 1
    file, key = (prompt.file, prompt.key) if prompt.file else (config, f"target.{option}")
    with suppress(GateError):
        source = read_text(file)
        # Otherwise it comes from `--set`.
        if (excerpt := excerpt_of(source, file, key)).text == prompt.text.rstrip("\n"):
            return line_finder(source, excerpt)
    return lambda _: 0
