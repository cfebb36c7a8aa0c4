"""The workspace's files as they are with some edits undone: code, prompts and the config."""

from collections.abc import Collection

import yaml

from gate.explain.files import Files, NoPatch
from gate.explain.splicing import ConfigText
from gate.inputs.files import read_text
from gate.inputs.options import plain_name
from gate.model.text import quote
from gate.pipeline.change import Change
from gate.pipeline.changed_files import read_file
from gate.pipeline.checkout import CommitCheckout
from gate.pipeline.moved_config import find_config
from gate.pipeline.project import Project
from gate.pipeline.prompt_files import prompts_of, with_file_text, with_prompt_texts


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
    section = _section(project)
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
    return with_file_text(change.root, project.file.resolve(), read, config.text)


def _section(project: Project) -> str:
    """The config's key that holds the target's options."""
    return "tests" if project.config.tests else "target"


def _refuse_overridden(paths: list[tuple[str, ...]], project: Project) -> None:
    section = _section(project)
    for key in project.overrides:
        steps = [plain_name(step) for step in key.split(".")]
        for path in paths:
            # An address or key that is set for the base as well is no part of the edit.
            if path[0] in project.config.target.operational:
                continue
            if all(a == plain_name(b) for a, b in zip(steps, (section, *path), strict=False)):
                raise NoPatch(f"the edit comes from {quote(f'--set {key}')}, and not from a file")
