"""How the workspace differs from the commit that the change starts from, and what that proves."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from gate.checks.answer import Answer
from gate.checks.number import Number
from gate.checks.patterns import MATCH_TIMEOUT_S, Regex, compiled
from gate.checks.strings import Contains, ContainsAll, ContainsAny, Exact, StartsWith
from gate.checks.weighted import Weighted
from gate.checks.words import Phrase
from gate.model.cases import Case
from gate.model.check import Check, Not, has_users_code, nested, unscored
from gate.model.errors import GateError, GitHubError
from gate.model.policy import Policy
from gate.model.providers import is_public
from gate.model.revision import blob_id
from gate.model.target import Target
from gate.model.text import as_text, decoded, listing
from gate.project.checkouts.base import (
    base_in,
    base_target,
    baseline_checkouts,
    find_base,
    find_config,
    without_target,
)
from gate.project.checkouts.checkout import CommitCheckout, File, check_out
from gate.project.checkouts.dependencies import LOCKFILE
from gate.project.checkouts.sources import changed_files, without_output
from gate.project.config import fetch_named_files, read_settings, target_settings
from gate.project.files.values import resolve
from gate.project.fingerprints import essence, files_of, fingerprint
from gate.project.options import fields_of, plain_name
from gate.project.project import Project, load_project
from gate.project.setup import Setup
from gate.verdict.lineage import Lineage

# A workflow can set the model, its address and its key.
_WORKFLOWS = (".github/workflows", ".github/actions")
log = logging.getLogger(__name__)


class Differences:
    """Each part is worked out on first use, since most checks need none."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._project = setup, setup.project
        self._baseline = setup.lineage.line[-1] if setup.lineage else None

    @cached_property
    def start(self) -> CommitCheckout | None:
        """The commit that the change starts from, if there is one and it has the gate."""
        setup, project = self._setup, self._project
        if start := setup.base or setup.before_push:
            return start if find_config(start, project) else None
        if self._baseline is None:
            return None
        with suppress(GateError):
            if isinstance(found := find_base(setup, {}).checkout, CommitCheckout):
                return found
        # A target that cannot be run again still had its cases.
        head = setup.repository.head()
        last = [check_out(head, project.workspace, setup.repository.scratch)] if head else []
        checkouts = chain(baseline_checkouts(setup, self._baseline), last)
        return next((each for each in checkouts if find_config(each, project)), None)

    @cached_property
    def _config(self) -> Path:
        assert self.start
        config = find_config(self.start, self._project)
        assert config
        return config

    def old_settings(self, role: str) -> Mapping[str, Any]:
        """Returns the target's or the judge's settings in that commit, as they are written."""
        with suppress(GateError):
            return target_settings(self._config, {}, role) if self.start else {}
        return {}

    @cached_property
    def old_project(self) -> Project | None:
        """The config and suite of that commit, if they can be loaded."""
        if not (start := self.start):
            return None
        try:
            return _project_in(start, self._config, without_target(self._project.overrides))
        except GitHubError:
            raise
        except GateError:
            return None

    @cached_property
    def files(self) -> list[str] | None:
        """The files that differ, committed or not, but for the gate's own. None if unknown."""
        repository, workspace = self._setup.repository, self._project.workspace
        if not (self.start and (head := repository.head())):
            return None
        then, now = self.start.revision.files("."), head.files(".")
        root = workspace.root.resolve()
        loose = {os.path.relpath(file, root) for file in repository.uncommitted()}
        names = {name for name in then.keys() | now.keys() if then.get(name) != now.get(name)}
        names |= (loose & now.keys()) | set(without_output(root, loose, [self._setup.options.out]))
        return _without(names, root, self._project.own_files)

    @cached_property
    def only_suite(self) -> bool:
        """Whether all that the replies depend on is as it was."""
        project = self._project
        old = self._baseline.fingerprint if self._baseline else None
        if old is None and self.old_target:
            old = fingerprint(self.old_target)
        if old != project.fingerprint or project.config.tests:
            return False
        if self.start is None:
            return project.config.target.self_contained
        if not self._is_as_written("target"):
            return False
        if project.sees_all(project.config.target, self._setup.policy):
            return True
        if self.files and (suite := self.old_project):
            return not _without(self.files, self.start.root, suite.own_files)
        return self.files == []

    @cached_property
    def base_overrides(self) -> Mapping[str, Any]:
        """The overrides that the base has too, where no baseline says which it had. A flag may be
        the very change that is tried. An action's input is not, unless its workflow was edited."""
        in_action = "GITHUB_EVENT_NAME" in self._project.env
        if in_action and not any(name.startswith(".github/") for name in self.files or ()):
            return self._project.overrides
        return without_target(self._project.overrides)

    def is_apart(self, base: Target) -> bool:
        """Whether nothing in this change can make the base fail, so that its fall is drift."""
        project, config = self._project, self._project.config
        if not (base.self_contained and config.target.self_contained):
            return False
        if self.start and not self._is_as_written("judge", "base_url"):
            return False
        if self.files is not None and not self._other_files:
            return True
        roles = {"target": base, **({"judge": config.judge} if config.judge else {})}
        return (
            self.start is not None
            and not any(has_users_code(case.checks) for case in project.cases)
            and all(self._is_at_its_provider(role, target) for role, target in roles.items())
        )

    @property
    def lockfiles(self) -> list[str]:
        """The changed files that say which packages are installed, if the target runs on those."""
        if self._project.config.target.self_contained:
            return []
        return [name for name in self.files or () if LOCKFILE.fullmatch(name)]

    @property
    def shared(self) -> str:
        """Words what the base has in common with the change."""
        if self._project.installs_each_version and not self._project.config.target.self_contained:
            return (
                "this change's services, and it lacks the ignored files that `setup` does not build"
            )
        if self.lockfiles:
            return f"this change's packages, and it edits {listing(self.lockfiles, 3)}"
        if not self._project.config.target.self_contained:
            return "this change's packages and services, and it lacks the files that git ignores"
        edits = f", and it edits {listing(self._other_files, 3)}" if self._other_files else ""
        return f"a service or check that this change may have altered{edits}"

    def removed_answers(self, cases: Iterable[Case]) -> set[str]:
        """Returns the cases whose answer stands less often in what the target reads than it did."""
        return {
            case.id
            for case in cases
            if times_answered(case, self._texts[1]) < times_answered(case, self._texts[0])
        }

    @cached_property
    def _texts(self) -> tuple[str, str]:
        """The prompts, tools and changed files, before and after."""
        if not (old := self.old_target):
            return "", ""
        texts = [
            (_own_text(old), _own_text(self._project.config.target)),
            *self.changed_texts.values(),
        ]
        return "\n".join(before for before, _ in texts), "\n".join(after for _, after in texts)

    @cached_property
    def changed_texts(self) -> dict[str, tuple[str, str]]:
        """By name, the old and new text of the other files that the target may read."""
        project, target = self._project, self._project.config.target
        reads_files = target.watch or not project.sees_all(target, self._setup.policy)
        if self.start and reads_files:
            left_out = [*project.own_files, *project.prompt_files, self._setup.options.out]
            with suppress(GateError, OSError):
                old, new = changed_files(self.start, left_out) if self._other_files else ({}, {})
                return {name: (_text_of(old[name]), _text_of(new[name])) for name in new}
        return {}

    @cached_property
    def old_target(self) -> Target | None:
        if not self.start:
            return None
        if self._baseline:
            return base_target(self.start, self._project, self._baseline.fingerprint)
        with suppress(GateError):
            return base_in(self.start, self._project, self.base_overrides).target
        return None

    @cached_property
    def _other_files(self) -> list[str]:
        """The changed files that are no prompt either."""
        return _without(self.files or (), self._project.workspace.root, self._project.prompt_files)

    def _is_as_written(self, role: str, key: str = "") -> bool:
        """Whether the target or the judge, or one key of it, stands in the config as it did."""
        old, new = (target_settings(file, {}, role) for file in (self._config, self._project.file))
        return old.get(key) == new.get(key) if key else old == new

    def _is_at_its_provider(self, role: str, target: Target) -> bool:
        """Whether its calls go to a public host that the base's config names, or to none."""
        if not (address := target.address(self._project.env)):
            return target.self_contained
        written = target_settings(self._config, {}, role).get("base_url")
        named = written or getattr(target, "default_base_url", "")
        return target.self_contained and is_public(address) and address == str(named).strip()


def _project_in(checkout: CommitCheckout, config: Path, overrides: Mapping[str, Any]) -> Project:
    """Loads a commit's project, with as few of its files as will do."""
    try:
        fetch_named_files(config, overrides, checkout.fetch_named)
        return load_project(config, overrides, checkout)
    except GitHubError:
        raise
    except GateError:
        # Cases can name files of their own.
        checkout.fetch(checkout.root)
        return load_project(config, overrides, checkout)


def _without(names: Iterable[str], root: Path, paths: Iterable[Path]) -> list[str]:
    """Returns the names, from the root, that lie neither at nor under one of the paths."""
    prefixes = tuple(f"{os.path.relpath(path.resolve(), root.resolve())}/" for path in paths)
    return sorted(name for name in names if not f"{name}/".startswith(prefixes))


def _own_text(target: Target) -> str:
    """Returns what a target's options give the model to read."""
    prompts = [each.text for each in (target.system_prompt, target.prompt) if each]
    return "\n".join([*prompts, as_text(essence(getattr(target, "tools", ())))])


def _text_of(file: File | None) -> str:
    return decoded(file.content, "replace") if file else ""


# What a case expects a reply to say: where else that stands, and whether an edit changed it.


def times_answered(case: Case, text: str) -> int:
    """Returns how often the text has what the case expects, as words or as a pattern."""
    times = 0
    for pattern in _patterns(case.checks):
        with suppress(TimeoutError, ValueError):
            times += sum(1 for _ in compiled(pattern).finditer(text, timeout=MATCH_TIMEOUT_S))
    return times


def has_new_answer(old: Case, new: Case) -> bool:
    """Whether the same question has another `expected` now, and has lost no check besides."""
    if [turn.input for turn in old.turns] != [turn.input for turn in new.turns]:
        return False
    if (old.user and old.user.goal) != (new.user and new.user.goal):
        return False
    kept = [essence(check) for check in new.checks]
    lost = [check for check in old.checks if essence(check) not in kept]
    given = set(_expected(new.checks)) - set(_expected(old.checks))
    replaced = [any(value not in _expected(new.checks) for value in _expected([c])) for c in lost]
    if not (lost and all(replaced) and len(given) >= len(lost)):
        return False
    # `days` in place of `45 days` asks for less, and for nothing else.
    is_looser = all(times_answered(new, value) for value in _expected(lost))
    return not is_looser


def _patterns(checks: Iterable[Check]) -> Iterator[str]:
    for check in map(unscored, checks):
        if isinstance(check, Regex):
            yield check.expected
        elif isinstance(check, Number):
            yield rf"(?<![\d.]){re.escape(check.expected)}(?!\.?\d)"
        elif isinstance(check, Contains | Phrase | Exact):
            yield _words(check.expected)
        elif isinstance(check, Answer):
            yield from map(_words, check.answers)
        elif isinstance(check, ContainsAll | ContainsAny | StartsWith):
            yield from map(_words, check.expected)
        elif isinstance(check, Weighted):
            inside = list(nested([check]))[1:]
            forbidden = [each.check for each in inside if isinstance(each, Not)]
            plain = (each for each in inside if not isinstance(each, Weighted))
            yield from _patterns(each for each in plain if each not in forbidden)


def _words(text: str) -> str:
    return "(?i)" + r"\s+".join(map(re.escape, text.split()))


def _expected(checks: Iterable[Check]) -> list[str]:
    """Returns the values that say what is right: each `expected`, and a tool's `arguments`."""
    values = (
        getattr(each, key, None) for each in nested(checks) for key in ("expected", "arguments")
    )
    return [as_text(essence(value)) for value in values if value not in (None, {}, ())]


# Whether a change leaves alone all that a check depends on, so that it needs no call.


def is_unchanged(
    project: Project, base: CommitCheckout, lineage: Lineage | None, policy: Policy
) -> bool:
    try:
        reason = _out_of_sight(project, lineage, policy) or _difference(project, base)
    except GateError as error:
        reason = f"the base cannot be loaded: {error.cause}"
    log.debug("`skip_unchanged`: %s", reason or "all is as in the base")
    return not reason


def is_measured(project: Project, lineage: Lineage) -> bool:
    """Whether the baseline is of this very target and suite."""
    baseline = lineage.line[-1]
    same_suite = bool(project.config.tests) or baseline.suite == project.suite
    return baseline.fingerprint == project.fingerprint and same_suite


def _out_of_sight(project: Project, lineage: Lineage | None, policy: Policy) -> str:
    config = project.config
    if any(not project.sees_all(each, policy) for each in (config.target, config.judge) if each):
        return "the gate cannot see all that the target or the judge depends on"
    if any(has_users_code(case.checks) for case in project.cases):
        return "the gate cannot see all that a check of your own depends on"
    keys = [[*map(plain_name, key.split("."))] for key in project.overrides]
    if any(key[-1] == "base_url" for key in keys):
        return "the address is given from outside the config"
    is_known = lineage and is_measured(project, lineage)
    if any(key[0] not in fields_of(Policy) for key in keys) and not is_known:
        return "an override may be the change"
    return ""


def _difference(project: Project, base: CommitCheckout) -> str:
    base.fetch(config := base.path_of(project.file))
    ours, theirs = (resolve(read_settings(file, {})) for file in (project.file, config))
    if ours != theirs:
        return "the config was edited"
    if any(_blobs_in(project, folder) != _blobs_of(base, folder) for folder in _WORKFLOWS):
        return "a workflow was edited"
    same = _project_in(base, config, project.overrides)
    named = [*files_of([same.config.target, same.config.judge]), *same.config.suite]
    if any(file.resolve().is_relative_to(project.workspace.root.resolve()) for file in named):
        return "the config names the workspace's files by their full path"
    if (same.fingerprint, same.judge_fingerprint) != (
        project.fingerprint,
        project.judge_fingerprint,
    ):
        return "the target or the judge was edited"
    return (
        "the suite was edited"
        if (same.suite, same.metrics) != (project.suite, project.metrics)
        else ""
    )


def _blobs_in(project: Project, folder: str) -> dict[Path, str]:
    root = project.workspace.root
    files = (file for file in (root / folder).rglob("*") if file.is_file())
    return {file.relative_to(root): blob_id(file.read_bytes()) for file in files}


def _blobs_of(base: CommitCheckout, folder: str) -> dict[Path, str]:
    return {Path(name): blob.id for name, blob in base.revision.files(folder).items()}
