"""Writes `fix.patch`: the least revert that fresh trials prove to restore the cases."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from gate import targets
from gate.explain.bisection import Subset, Unrunnable, check_budget
from gate.explain.files import Files, NoPatch, readable
from gate.explain.patches import applied, diff_of
from gate.explain.proof import prove
from gate.inputs.config import load_target
from gate.inputs.files import shown
from gate.model.counts import Counts, Pair
from gate.model.encodings import decoded
from gate.model.explanation import Fix
from gate.model.text import clip
from gate.output import holds_secret
from gate.pipeline import run_folder
from gate.pipeline.change import Change
from gate.pipeline.changed_files import read_file
from gate.pipeline.dependencies import with_installed, with_interpreter
from gate.pipeline.mixtures import Mixtures
from gate.pipeline.reverts import reverted
from gate.pipeline.setup import Setup
from gate.pipeline.versions import Version, moved

MAX_SHOWN_CHARS = 4000


async def write_fix(
    setup: Setup,
    change: Change,
    reverts: Sequence[Subset],
    worse: Mapping[str, Pair[Counts]],
    mixtures: Mixtures,
) -> Fix:
    """Of the first revert that is proven. Raises NoPatch, or Halt at the end of the budget."""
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
        target = with_interpreter(target, change.new)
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
    return Fix(shown(file), _command(file, root), diff, cases, with_patch, today)


def _shows_secret(patch: str, files: Files) -> bool:
    """The signs of a diff break up a secret of several lines, and a binary patch packs one."""
    binary = [decoded(f.content, "replace") for f in files.values() if f and f.is_binary]
    return holds_secret([patch, re.sub(r"(?m)^[-+ ]", "", patch), *binary])


def _command(patch: Path, root: Path) -> str:
    """In a subfolder, `git apply` would pass over the paths outside it without a word."""
    path = patch.resolve()
    name = path.relative_to(root) if path.is_relative_to(root) else path
    where = [] if Path.cwd().resolve() == root else ["-C", os.path.relpath(root)]
    return shlex.join(["git", *where, "apply", str(name)])
