"""Writes `fix.patch`: the least revert that fresh trials prove to restore the cases."""

import os
import re
import shlex
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from math import ceil
from pathlib import Path

import yaml

from gate import targets
from gate.explain.bisection import ALPHA, HOPELESS, Subset, Unrunnable, check_budget, most_telling
from gate.explain.change import Change
from gate.explain.mixtures import Mixtures
from gate.explain.patches import applied, diff_of
from gate.explain.prompt_files import prompts_of, with_file_text, with_prompt_texts
from gate.explain.splicing import ConfigText
from gate.model.counts import Counts, Pair, added_up
from gate.model.explanation import Fix
from gate.model.text import clip, decoded, listing, quote
from gate.output import holds_secret
from gate.project.checkouts.base import find_config
from gate.project.checkouts.checkout import CommitCheckout, Files, NoPatch, readable
from gate.project.checkouts.dependencies import with_installed, with_todays_tools
from gate.project.checkouts.sources import read_file
from gate.project.checkouts.versions import Version, moved
from gate.project.config import load_target
from gate.project.files.paths import read_text, shown
from gate.project.options import plain_name
from gate.project.project import Project
from gate.project.setup import Setup
from gate.session import run_folder
from gate.verdict.statistics import drop, p_value_of_drop

MAX_SHOWN_CHARS = 4000

MAX_CASES = 30
_LOOKS, _TRIALS_A_LOOK = 4, 12
# A case that is this far below its old rate is still broken, whatever the others do.
_STILL_BROKEN = 0.6


async def write_fix(
    setup: Setup,
    change: Change,
    reverts: Sequence[Subset],
    worse: Mapping[str, Pair[Counts]],
    mixtures: Mixtures,
) -> Fix:
    """Writes the patch of the first revert that is proven. Raises NoPatch, or Halt at the end of
    the budget."""
    obstacles = []
    for undone in reverts:
        try:
            return await _write_if_proven(setup, change, undone, worse, mixtures)
        except NoPatch as obstacle:
            obstacles.append(obstacle)
        except Unrunnable as error:
            obstacles.append(NoPatch(f"the target cannot be run with the revert ({error})"))
    raise obstacles[0]


async def _write_if_proven(
    setup: Setup,
    change: Change,
    undone: Subset,
    worse: Mapping[str, Pair[Counts]],
    mixtures: Mixtures,
) -> Fix:
    assert setup.base
    project, root = setup.project, change.root
    files = reverted(change, undone, project, setup.base)
    diffs = {name: diff_of(name, read_file(root / name), files[name]) for name in sorted(files)}
    patch = "".join(diffs.values()).encode(errors="surrogateescape")
    text = "".join(readable(diff, files[name]) for name, diff in diffs.items())
    if _shows_secret(text, files):
        raise NoPatch("it would hold a secret")

    def build(stack: ExitStack) -> Version:
        """Loads the target from the patched config, as the next check will."""
        patched = {name: applied(diff, read_file(root / name)) for name, diff in diffs.items()}
        checkout = mixtures.copies.with_files(patched, stack)
        config = checkout.root / project.workspace.name_of(project.file)
        target = load_target(config, project.overrides, targets.CATALOGUE, lambda _: None)
        target = with_todays_tools(target, change.new)
        if change.has_files:
            installed = with_installed(checkout, project.workspace, project.config.target)
            return Version(target, installed, "mixture")
        # As in the search, code that is not mixed runs where it stands.
        return Version(moved(target, checkout.root, root), project.workspace, "mixture")

    async def sample(cases: Sequence[str], trials: int) -> Mapping[str, Counts]:
        check_budget(mixtures.trials + trials * len(cases), setup.options.explain_calls)
        return await mixtures.sample(patch, build, cases, trials, "Trying the patch")

    cases, with_patch, today = await prove(worse, sample)
    file = setup.options.out / run_folder.PATCH
    file.write_bytes(patch)
    diff = clip(text.removesuffix("\n"), MAX_SHOWN_CHARS)
    return Fix(shown(file), apply_command(file, root), diff, cases, with_patch, today)


def _shows_secret(patch: str, files: Files) -> bool:
    """Whether the patch would show a secret. The signs of a diff break up a secret of several
    lines, and a binary patch packs one."""
    binary = [decoded(f.content, "replace") for f in files.values() if f and f.is_binary]
    return holds_secret([patch, re.sub(r"(?m)^[-+ ]", "", patch), *binary])


def apply_command(patch: Path, root: Path) -> str:
    """Returns the command that applies the patch. In a subfolder, `git apply` would pass over the
    paths outside it without a word."""
    path = patch.resolve()
    name = path.relative_to(root) if path.is_relative_to(root) else path
    where = [] if Path.cwd().resolve() == root else ["-C", os.path.relpath(root)]
    return shlex.join(["git", *where, "apply", str(name)])


async def prove(
    worse: Mapping[str, Pair[Counts]],
    sample: Callable[[Sequence[str], int], Awaitable[Mapping[str, Counts]]],
) -> tuple[int, Counts, Counts]:
    """Returns how many cases were tried, and their counts with the patch and today. Or raises
    NoPatch."""
    cases = most_telling(worse)[:MAX_CASES]
    fresh = dict.fromkeys(cases, Counts())
    for _ in range(_LOOKS):
        more = await sample(cases, max(2, ceil(_TRIALS_A_LOOK / len(cases))))
        fresh = {case: fresh[case].plus(more[case]) for case in cases}
        if unmeasured := [case for case in cases if not fresh[case].trials]:
            raise NoPatch(f"with the revert, {listing(unmeasured)} met errors only")
        left = {case: Pair(worse[case].before, fresh[case]) for case in cases}
        broken = [case for case in cases if drop([left[case]]) >= _STILL_BROKEN]
        # These cases were picked for a bad day, so they do a little better without any patch.
        mostly_back = 2 * drop(left.values()) < drop([worse[case] for case in cases])
        p_value = p_value_of_drop(Pair(fresh[case], worse[case].now) for case in cases)
        if p_value <= ALPHA / _LOOKS and mostly_back and not broken:
            return len(cases), added_up(fresh.values()), added_up(worse[i].now for i in cases)
        if p_value > HOPELESS:
            break
    if broken:
        raise NoPatch(f"the revert does not restore {listing(broken)}")
    raise NoPatch("fresh trials do not prove that the revert restores the cases")


# The workspace's files as they are with some edits undone: code, prompts and the config.


def reverted(
    change: Change, undone: Collection[int], project: Project, base: CommitCheckout
) -> Files:
    """Returns the files that differ once these edits are undone. Raises NoPatch."""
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
    """Returns these files, and today's prompt files where they differ with only these edits."""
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
        elif not ((prompt := getattr(change.new, path[0])) and prompt.file):
            config.write(place, wanted.text)
    if config.text == read:
        return {}
    if config.outside(section) != ConfigText(read, plain_name).outside(section):
        raise NoPatch("the config shares the setting with another key, through an anchor")
    return with_file_text(change.root, project.file.resolve(), read, config.text)


def _section(project: Project) -> str:
    """Returns the config's key that holds the target's options."""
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
