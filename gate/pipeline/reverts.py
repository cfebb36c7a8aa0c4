"""The workspace's files as they are with some edits undone: code, prompts and the config."""

from collections.abc import Collection, Mapping
from pathlib import Path

import yaml

from gate.explain.files import File, Files, NoPatch, rewritten
from gate.explain.splicing import ConfigText
from gate.inputs.files import read_text, shown
from gate.inputs.options import plain_name
from gate.model.target import Target
from gate.model.text import quote
from gate.pipeline.change import Change
from gate.pipeline.changed_files import read_file
from gate.pipeline.checkout import CommitCheckout
from gate.pipeline.moved_config import find_config
from gate.pipeline.project import Project
from gate.pipeline.referenced import file_with, prompts_of


def reverted(
    change: Change, undone: Collection[int], project: Project, base: CommitCheckout
) -> Files:
    """Only the files that then differ. Raises NoPatch."""
    paths = [path for edit in sorted(undone) for path in change.options.paths_of(edit)]
    _refuse_overridden(paths, project)
    kept = change.all_but(undone)
    files = with_prompts(change, kept, change.files.with_edits(kept))
    try:
        files |= _config(change, undone, paths, project, base)
    except yaml.YAMLError:
        raise NoPatch("the config cannot be rewritten in place") from None
    files = {name: file for name, file in files.items() if file != read_file(change.root / name)}
    if not files:
        raise NoPatch("the edit stands in a file that the config names, and that is not split")
    return files


def with_prompts(change: Change, applied: Collection[int], files: Files) -> Files:
    """These files, and today's prompt files where they differ with only these edits."""
    mixed = prompts_of(change.options.with_edits(applied))
    texts = {option: prompt.text for option, prompt in mixed.items()}
    return with_prompt_texts(change.new, texts, change.root, files)


def with_prompt_texts(target: Target, texts: Mapping[str, str], root: Path, files: Files) -> Files:
    """These files, and the target's prompt files where they differ with these texts, by option."""
    files = dict(files)
    for option, own in prompts_of(target).items():
        if not (own.file and (wanted := texts.get(option, own.text)) != own.text):
            continue
        name, read = _name_of(root, own.file), read_text(own.file)
        if not own.key:
            files |= _with_text(root, own.file, read, wanted + read[len(own.text) :])
        elif file := files.get(name):
            # It holds code that is mixed too, or the other prompt.
            files[name] = file_with(own, wanted, file)
        else:
            files[name] = file_with(own, wanted, read_file(own.file) or File(b""), read)
    return files


def _config(
    change: Change,
    undone: Collection[int],
    paths: list[tuple[str, ...]],
    project: Project,
    base: CommitCheckout,
) -> Files:
    if not (paths and (base_config := find_config(base, project))):
        return {}
    mixed, read = change.options.with_edits(change.all_but(undone)), read_text(project.file)
    config, old = ConfigText(read, plain_name), ConfigText(read_text(base_config), plain_name)
    section = "tests" if project.config.tests else "target"
    for path in dict.fromkeys(paths):
        place = (section, *path)
        if path[0] not in ("system_prompt", "prompt"):
            if getattr(mixed, path[0]) != getattr(change.new, path[0]):
                config.restore(place, old)
        elif (wanted := getattr(mixed, path[0])) is None:
            config.remove(place)
        elif not ((own := getattr(change.new, path[0])) and own.file):
            config.write(place, wanted.text)
    if config.text == read:
        return {}
    if config.outside(section) != ConfigText(read, plain_name).outside(section):
        raise NoPatch("the config shares the setting with another key, through an anchor")
    return _with_text(change.root, project.file.resolve(), read, config.text)


def _with_text(root: Path, path: Path, read: str, wanted: str) -> Files:
    return {_name_of(root, path): rewritten(read_file(path) or File(b""), read, wanted)}


def _name_of(root: Path, path: Path) -> str:
    if not path.is_relative_to(root):
        raise NoPatch(f"{quote(shown(path))} lies outside the repository")
    return str(path.relative_to(root))


def _refuse_overridden(paths: list[tuple[str, ...]], project: Project) -> None:
    for key in project.overrides:
        steps = [plain_name(step) for step in key.split(".")]
        for path in paths:
            # An address or key that is set for the base as well is no part of the edit.
            if path[0] in project.config.target.operational:
                continue
            if all(a == plain_name(b) for a, b in zip(steps, ("target", *path), strict=False)):
                raise NoPatch(f"the edit comes from {quote(f'--set {key}')}, and not from a file")
