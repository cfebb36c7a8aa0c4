"""What the change did to the target, to be shown beside what that did to the replies."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice

from gate.explain.pieces import sentences_of
from gate.explain.prompt_files import prompts_of
from gate.model.explanation import Edit
from gate.model.target import Target
from gate.model.text import as_text, clip
from gate.output import redacted
from gate.project.checkouts.dependencies import LOCKFILE
from gate.project.checkouts.differences import Differences
from gate.project.files.paths import shown
from gate.project.fingerprints import essence
from gate.project.project import Project
from gate.targets.chat_model import ChatModel

MAX_EDITS = 40
_EDIT_CHARS = 2000
_MAX_FILE_CHARS = 200_000
# Other settings may hold private addresses, and say little about the replies.
_SETTINGS = ("model", "params", "tools")


def edits_of(project: Project, differences: Differences) -> tuple[Edit, ...]:
    return tuple(islice(_edits(project, differences), MAX_EDITS))


def _edits(project: Project, differences: Differences) -> Iterator[Edit]:
    if (old := differences.old_target) is None:
        return
    new = project.config.target
    before, after = prompts_of(old), prompts_of(new)
    for option in before | after:
        texts = [side[option].text if option in side else "" for side in (before, after)]
        file = after[option].file if option in after else None
        yield from _between(shown(file) if file else option, *map(sentences_of, texts))
    for key in _SETTINGS:
        was, now = _setting(old, key), _setting(new, key)
        if was != now:
            yield Edit(key, clip(redacted(was), _EDIT_CHARS), clip(redacted(now), _EDIT_CHARS))
    with_prompts = {each.file.resolve() for each in after.values() if each.file}
    for name, (was, now) in differences.changed_texts.items():
        is_shown = (
            not LOCKFILE.fullmatch(name)
            and (project.workspace.root / name).resolve() not in with_prompts
        )
        if is_shown and len(was) + len(now) <= _MAX_FILE_CHARS:
            yield from _between(name, *(redacted(text).splitlines(True) for text in (was, now)))


def _setting(target: Target, key: str) -> str:
    value = getattr(target, key, "")
    if key == "tools" and isinstance(target, ChatModel):
        return "\n".join(f"{t.name}: {t.description} {as_text(t.schema)}" for t in target.tools)
    return as_text(essence(value))


def _between(place: str, old: list[str], new: list[str]) -> Iterator[Edit]:
    matcher = SequenceMatcher(None, [each.strip() for each in old], [each.strip() for each in new])
    for kind, a, b, c, d in matcher.get_opcodes():
        was, now = (redacted("".join(pieces).strip()) for pieces in (old[a:b], new[c:d]))
        if kind != "equal" and (was or now):
            yield Edit(place, clip(was, _EDIT_CHARS), clip(now, _EDIT_CHARS))
