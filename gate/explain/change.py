"""All the edits between the base and the workspace: of the target's options, and of its files."""

import re
import shlex
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from gate.explain.bisection import Subset
from gate.explain.hunks import SplitFiles
from gate.explain.pieces import Piece, leading_space, paired, sentences_of
from gate.explain.prompt_files import place_finder, without_prompt_edits
from gate.model.errors import GateError
from gate.model.explanation import Edit
from gate.model.options import Command, EntryPoint, Prompt, Rows
from gate.model.records import Place
from gate.model.target import OwnTestsTarget, Target
from gate.model.text import as_text
from gate.project.checkouts.base import base_in
from gate.project.checkouts.checkout import CommitCheckout, Files
from gate.project.checkouts.sources import changed_files
from gate.project.checkouts.versions import moved
from gate.project.project import Project

MAX_EDITS = 2000

# A model is found only at its own server.
_WITH_MODEL = ("model", "base_url", "api_key_env")


class Change:
    """With `files`, as the base and the workspace have them, an agent's code is mixed too."""

    def __init__(
        self, old: Target, new: Target, root: Path, files: tuple[Files, Files] | None = None
    ) -> None:
        self.root, self.new, self.has_files = root, new, files is not None
        self.options = SplitChange(old, new, self.has_files)
        self.files = SplitFiles(*(files or ({}, {})), first=len(self.options.edits))
        self.edits = [*self.options.edits, *self.files.edits]

    @property
    def groups(self) -> list[Subset]:
        return [*(frozenset([edit]) for edit in range(len(self.options.edits))), *self.files.groups]

    def all_but(self, edits: Collection[int]) -> Subset:
        return frozenset(range(len(self.edits))).difference(edits)


def options_change(base: CommitCheckout, project: Project, old: Target) -> Change:
    root = project.workspace.root.resolve()
    return Change(moved(old, base.root, root), moved(project.config.target, root, root), root)


def whole_change(base: CommitCheckout, project: Project, old: Target, out: Path) -> Change:
    """Returns all the edits, those of files too. Raises GateError, whose cause says why the files
    cannot be mixed."""
    base_in(base, project, project.overrides)
    root = project.workspace.root.resolve()
    old, new = moved(old, base.root, root), moved(project.config.target, root, root)
    # A prompt's file is split into sentences instead.
    prompts = project.prompt_files
    try:
        files = changed_files(base, [*project.own_files, out, *prompts])
    except OSError as error:
        raise GateError("the change", f"a file cannot be read: {error}") from None
    change = Change(old, new, root, without_prompt_edits(*files, new, root))
    if len(change.edits) > MAX_EDITS:
        raise GateError("the change", f"there are more than {MAX_EDITS:,} edits")
    return change


# Splits the change from one target to another into edits, any of which can be applied alone.


class SplitChange:
    """Options that name code are today's, unless the code is mixed too: `with_code`."""

    def __init__(self, old: Target, new: Target, with_code: bool = False) -> None:
        self._old, self._new = old, new
        self.edits: list[Edit] = []
        self._pieces: dict[str, list[Piece]] = {}
        # For an edit that is no prompt's: its option, and its key if the option is a mapping.
        self._settings: dict[int, tuple[str, str | None]] = {}
        for name, value in structs.asdict(new).items():
            before = getattr(old, name)
            is_fixed = name in new.operational or name == "watch" or new.exists_once
            if isinstance(value, Prompt) or isinstance(before, Prompt):
                self._split_prompt(name, before, value)
            elif is_fixed or (_names_files([before, value]) and not with_code):
                continue
            elif isinstance(value, dict) and isinstance(before, dict):
                for key in before | value:
                    self._add_setting(name, key, before.get(key), value.get(key))
            else:
                self._add_setting(name, None, before, value)

    def with_edits(self, applied: Collection[int]) -> Target:
        """Returns the old target with these edits."""
        options: dict[str, Any] = {}
        for name, pieces in self._pieces.items():
            text = "".join(piece.new if piece.edit in applied else piece.old for piece in pieces)
            sides = (getattr(each, name) for each in (self._new, self._old))
            reference = next((prompt.key for prompt in sides if prompt and prompt.key), "")
            options[name] = Prompt(text, key=reference) if text.strip() else None
        for position, (name, key) in self._settings.items():
            if position in applied:
                continue
            before = getattr(self._old, name)
            if key is None:
                options |= {n: getattr(self._old, n) for n, *_ in self.paths_of(position)}
            elif key in before:
                options[name] = options.get(name, getattr(self._new, name)) | {key: before[key]}
            else:
                mapping = options.get(name, getattr(self._new, name))
                options[name] = {k: v for k, v in mapping.items() if k != key}
        return structs.replace(self._new, **options)

    def paths_of(self, edit: int) -> list[tuple[str, ...]]:
        """Returns the options that an edit changes, each with its key if it is a mapping."""
        if edit not in self._settings:
            return [(self.edits[edit].key,)] if edit < len(self.edits) else []
        name, key = self._settings[edit]
        if key is not None:
            return [(name, key)]
        names = _WITH_MODEL if name == "model" else (name,)
        return [(each,) for each in names if hasattr(self._old, each)]

    def _add_setting(self, name: str, key: str | None, old: Any, new: Any) -> None:
        if old != new:
            self._settings[len(self.edits)] = name, key
            old, new = ("" if value is None else _as_written(value) for value in (old, new))
            section = "tests" if isinstance(self._new, OwnTestsTarget) else "target"
            self.edits.append(Edit(f"{name}.{key}" if key else name, old, new, section=section))

    def _split_prompt(self, name: str, old: Prompt | None, new: Prompt | None) -> None:
        pairs = list(_aligned(*(sentences_of(each.text if each else "") for each in (old, new))))
        # Half of a template's `if` or `for` is no template, so its tags change together.
        has_blocks = any("{%" in before + after for before, after in pairs if before != after)
        file, line = str(new.file) if new and new.file else "", 1
        find = place_finder(new) if new and (new.key or new.fragments) else None
        pieces: list[Piece] = []
        tags, offset = None, 0
        for before, after in pairs:
            is_tag = has_blocks and bool(re.search("{[{%]|[%}]}", before + after))
            if before == after:
                position = None
            elif is_tag and tags is not None:
                position = tags
            elif before.strip() == after.strip() and pieces and pieces[-1].edit is not None:
                position = pieces[-1].edit  # the white space that the edit before it left
            else:
                position, gap = len(self.edits), leading_space(after or before).count("\n")
                at = find(offset) if find else Place(file, line + gap)
                self.edits.append(Edit(name, before.strip(), after.strip(), at.file, at.line))
                tags = position if is_tag else tags
            pieces.append(Piece(before, after, position))
            line, offset = line + after.count("\n"), offset + len(after)
        self._pieces[name] = pieces


def _aligned(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    before, after = ([sentence.strip() for sentence in side] for side in (old, new))
    for _, a, b, c, d in SequenceMatcher(None, before, after).get_opcodes():
        yield from paired(old[a:b], new[c:d])


def _as_written(value: Any) -> str:
    def plain(item: Any) -> Any:
        if isinstance(item, Command):
            return shlex.join(item.words)
        if isinstance(item, Struct):
            fields = structs.asdict(item).items()
            return {name: plain(each) for name, each in fields if each not in (None, (), "")}
        if isinstance(item, tuple):
            return list(map(plain, item))
        return str(item) if isinstance(item, EntryPoint | Path) else item

    return as_text(plain(value))


def _names_files(value: Any) -> bool:
    if isinstance(value, Struct):
        value = structs.astuple(value)
    if isinstance(value, list | tuple):
        return any(map(_names_files, value))
    return isinstance(value, Path | EntryPoint | Command | Rows)
