"""A target's prompts in their files: where they stand, and those files with other prompts."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from gate.explain.embedded import line_finder, with_prompt
from gate.explain.files import File, Files, NoPatch, rewritten
from gate.inputs.files import read_text, shown
from gate.inputs.references import excerpt_of
from gate.model.encodings import decoded
from gate.model.errors import GateError
from gate.model.options import Excerpt, Prompt
from gate.model.target import Target
from gate.model.text import quote
from gate.pipeline.changed_files import read_file


def prompts_of(target: Target) -> dict[str, Prompt]:
    named = {"system_prompt": target.system_prompt, "prompt": target.prompt}
    return {name: prompt for name, prompt in named.items() if prompt}


def line_finders(target: Target) -> dict[str, Callable[[int], int]]:
    finders = {}
    for name, prompt in prompts_of(target).items():
        if prompt.file and prompt.key:
            source = read_text(prompt.file)
            finders[name] = line_finder(source, excerpt_of(source, prompt.file, prompt.key))
    return finders


def file_with(prompt: Prompt, text: str, file: File, source: str | None = None) -> File:
    """A version of the prompt's file, in which the prompt is this text. Raises NoPatch."""

    def read(version: str) -> Excerpt | None:
        assert prompt.file
        with suppress(GateError):
            return excerpt_of(version, prompt.file, prompt.key)
        return None

    source = source or decoded(file.content, "replace")
    return rewritten(file, source, with_prompt(source, text, read))


def without_prompt_edits(old: Files, new: Files, target: Target, root: Path) -> tuple[Files, Files]:
    """A prompt is split into sentences, so only the rest of its file is split into lines."""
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
    """These files, and the target's prompt files where they differ with these texts, by option."""
    files = dict(files)
    for option, own in prompts_of(target).items():
        if not (own.file and (wanted := texts.get(option, own.text)) != own.text):
            continue
        name, read = _name_of(root, own.file), read_text(own.file)
        if not own.key:
            files |= with_file_text(root, own.file, read, wanted + read[len(own.text) :])
        elif file := files.get(name):
            # It holds code that is mixed too, or the other prompt.
            files[name] = file_with(own, wanted, file)
        else:
            files[name] = file_with(own, wanted, read_file(own.file) or File(b""), read)
    return files


def with_file_text(root: Path, path: Path, read: str, wanted: str) -> Files:
    return {_name_of(root, path): rewritten(read_file(path) or File(b""), read, wanted)}


def _name_of(root: Path, path: Path) -> str:
    if not path.is_relative_to(root):
        raise NoPatch(f"{quote(shown(path))} lies outside the repository")
    return str(path.relative_to(root))
