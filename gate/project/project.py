"""A config with its suite and prompts, loaded and checked before anything is paid for."""

import logging
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import Any

from gate import checks, targets
from gate.model.cases import Case, Suite, metrics_of_cases, suite_of
from gate.model.check import has_users_code
from gate.model.errors import GateError
from gate.model.metrics import Positions
from gate.model.policy import Policy
from gate.model.providers import is_public
from gate.model.release import GRADING
from gate.model.replies import Request
from gate.model.scorecards import PASSED, PRESETS, REPAIR
from gate.model.secrets import secrets_in
from gate.model.snapshots import Snapshot
from gate.model.target import Target
from gate.model.text import counted, digest, quote, suggestion
from gate.output import hide, holds_secret
from gate.project.checkouts.checkout import Checkout, workspace_of
from gate.project.checkouts.dependencies import lend_packages_to_checks
from gate.project.checkouts.sources import sources_digest
from gate.project.config import DEFAULT_HISTORY, Config, load_config, load_name
from gate.project.files.paths import has_files, read_text, shown
from gate.project.files.tables import SHEET_MARK
from gate.project.fingerprints import files_of, fingerprint, sources_of
from gate.project.plugins import MissingPackage
from gate.project.prompts import Script, names_used, scripts_for
from gate.project.suite.reader import NoCases, SuiteReader
from gate.targets.prices import has_known_cost

log = logging.getLogger(__name__)

_SAMPLES = {"example", "sample", "template", "dist"}
# In such a file, a long run of letters and digits is a key whatever it is called.
_RANDOM = re.compile(r"(?=\S*\d)(?=\S*[A-Za-z])[\w+=.-]{0,40}[A-Za-z0-9]{20}[\w+/=.-]*")


@dataclass(frozen=True)
class Project:
    file: Path
    overrides: Mapping[str, Any]
    config: Config
    # With `tests` there are none until those have been run.
    cases: list[Case]
    workspace: Checkout
    # The action's requirements file, from the root, and where the workspace's were installed.
    requirements: str = ""
    packages: Path | None = None

    @cached_property
    def name(self) -> str:
        return load_name(self.file, self.overrides, self.env)

    @property
    def history(self) -> Path:
        return self.config.history or self.file.parent / DEFAULT_HISTORY

    @property
    def env(self) -> Mapping[str, str]:
        return self.workspace.env

    @cached_property
    def suite(self) -> Suite:
        return suite_of(self.cases)

    @cached_property
    def metrics(self) -> dict[str, dict[str, Positions]]:
        """For each metric, the cases that have it."""
        return metrics_of_cases(self.cases)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.config.target)

    @cached_property
    def judge_fingerprint(self) -> str:
        return fingerprint(self.config.judge) if self.config.judge else ""

    @cached_property
    def own_files(self) -> list[Path]:
        """What the gate reads and writes, and the target does not."""
        cases = () if self.config.tests else self.cases
        suite = {case.place.file.partition(SHEET_MARK)[0] for case in cases}
        return [self.file, self.history, *map(Path, suite)]

    @property
    def installs_each_version(self) -> bool:
        return bool(self.requirements or self.config.target.setup_commands)

    @property
    def prompt_files(self) -> list[Path]:
        """The files that hold a prompt of the target and nothing else."""
        prompts = (self.config.target.system_prompt, self.config.target.prompt)
        return [file for each in prompts if each and not each.key for file in each.files]

    def sees_all(self, target: Target, policy: Policy) -> bool:
        """Whether its replies depend on nothing of this repository but its options. A service at a
        private address may be built from the repository, unless the policy says otherwise."""
        address = target.address(self.env)
        is_outside = not address or is_public(address) or bool(policy.skip_unchanged)
        return target.self_contained and is_outside

    @cached_property
    def _sources_digest(self) -> str:
        return sources_digest(self.workspace, [*self.own_files, *self.prompt_files])

    def _code(self, target: Target) -> str:
        """Returns a digest of the code behind a target, if there may be any."""
        in_repository = (self.workspace.root / ".git").exists()
        if self.sees_all(target, self.config) or (target.self_contained and not in_repository):
            return ""
        return self._sources_digest

    def identity(self, target: Target) -> str:
        """Returns what a saved reply belongs to. A fingerprint knows no address, nor what code
        imports."""
        of_target = self.fingerprint if target is self.config.target else fingerprint(target)
        return " ".join([of_target, target.address(self.env), *filter(None, [self._code(target)])])

    @cached_property
    def code_identity(self) -> str:
        """What shards must have in common. Each may have had a server of its own."""
        checks = self._sources_digest if any(has_users_code(c.checks) for c in self.cases) else ""
        models = filter(None, (self.config.target, self.config.judge))
        return digest([GRADING, checks, *map(self._code, models)])

    @cached_property
    def run_identity(self) -> str:
        """What the trials in a run's folder belong to. Each also names its own case and judge."""
        judge = self.config.judge
        judged_at = judge.address(self.env) if judge else ""
        return digest([self.identity(self.config.target), judged_at, self.code_identity])

    def scripts(self, cases: list[Case]) -> dict[str, Script]:
        """Returns the cases' messages, once it is sure that the target can take them."""
        target = self.config.target
        scripts = scripts_for(cases, target)
        tools = target.tool_names()
        for case in cases:
            _check_fit(case, scripts[case.id], tools)
        preflight(target, cases, scripts, self.env)
        return scripts

    def check_names(self, history: Collection[Snapshot]) -> None:
        """Refuses a policy that names what the suite lacks. A misspelt name in the policy would
        silently switch its rule off."""
        if not self.cases:
            return
        suites = [self.suite, *(run.suite for run in list(history)[-1:] if run.suite)]
        categories = {case.category for case in self.cases}.union(*(run.results for run in history))
        for name in self.config.categories:
            if name not in categories:
                cause = f"`categories`: the suite has no category {quote(name)}"
                raise GateError(shown(self.file), cause, suggestion(name, categories))
        self.check_scorecard()
        self.check_metrics()
        for key in ("critical", "quarantine"):
            for pattern in getattr(self.config, key):
                if not any(i == pattern or fnmatchcase(i, pattern) for ids in suites for i in ids):
                    cause = f"`{key}`: no case's id fits {quote(pattern)}"
                    raise GateError(shown(self.file), cause, suggestion(pattern, self.suite))

    def check_metrics(self) -> None:
        noun, advice = "check", "Give a check `metric`"
        if self.config.tests:
            noun, advice = "test", "Have a test report it as a property, from 0 to 1"
        for name in self.config.metrics if self.cases else ():
            if name not in self.metrics:
                cause = f"`metrics`: no {noun} has the metric {quote(name)}"
                remedy = suggestion(name, self.metrics) if self.metrics else advice
                raise GateError(shown(self.file), cause, remedy)

    def check_scorecard(self) -> None:
        card = self.config.scorecard
        if card is None or card in PRESETS.values():
            return
        known = {
            PASSED,
            REPAIR,
            *(name for c in self.cases for check in c.checks for name in check.parts),
        }
        for name in (*card.weights, *card.requires):
            if name not in known:
                cause = f"`scorecard`: no case has the measure {quote(name)}"
                raise GateError(shown(self.file), cause, suggestion(name, known))


def read_config(file: Path, overrides: Mapping[str, Any]) -> Config:
    config = load_config(file, overrides, targets.CATALOGUE)
    if config.judge and (config.judge.prompt or config.judge.system_prompt):
        raise GateError(
            shown(file), "the judge takes no prompt", "Put the rubric in the check's `expected`"
        )
    if not config.scorecard and any(
        each.min_score for each in (config, *config.categories.values())
    ):
        raise GateError(
            shown(file), "there is a `min_score` but no `scorecard`", "Name one, such as `screen`"
        )
    models = filter(None, (config.target, config.judge))
    if config.limits_cost and not all(has_known_cost(each, os.environ) for each in models):
        remedy = (
            "Give the target and any judge a `price`, as `{input: USD, output: "
            "USD}` a million tokens"
        )
        raise GateError(shown(file), "there is a limit on cost, but the cost is unknown", remedy)
    return config


def suite_reader(file: Path, config: Config) -> SuiteReader:
    judge = fingerprint(config.judge) if config.judge else None
    return SuiteReader(
        file.parent,
        checks.CATALOGUE,
        judge,
        config.repairs,
        config.columns,
        config.defaults,
        names_used(config.target),
        shown(file),
    )


def load_project(
    file: Path,
    overrides: Mapping[str, Any],
    workspace: Checkout | None = None,
    needs_cases: bool = True,
) -> Project:
    """Reads a config and its suite, and has their secrets hidden from then on. The workspace is by
    default the repository around the config, in our own environment. Unless it `needs_cases`, the
    suite's files may be missing or empty."""
    workspace = workspace or workspace_of(file, os.environ)
    hide([*secrets_in(workspace.env), *secrets_in_env_files([file], workspace.root)])
    config = read_config(file, overrides)
    for target in filter(None, (config.target, config.judge)):
        hide(target.secrets(workspace.env))
    hide(secrets_in_env_files(sources_of(config.target), workspace.root))
    history = config.history or file.parent / DEFAULT_HISTORY
    others = [file, history, *files_of([config.target, config.judge])]
    written = tuple(filter(has_files, config.suite))
    if needs_cases and not (written or config.tests):
        remedy = "Run `gate generate`, or write cases there. Paths are relative to the config file"
        raise GateError(shown(config.suite[0]), "no such file", remedy)
    cases = []
    with suppress(*(() if needs_cases else (NoCases,))):
        if not config.tests:
            paths = config.suite if needs_cases else written
            cases = _read_suite(file, config, paths, others, workspace.env)
    _refuse_secret_names(cases)
    project = Project(file, overrides, config, cases, workspace)
    log.debug(
        "Loaded %s: %s, for the target %s",
        shown(file),
        counted(len(cases), "case"),
        config.target.label,
    )
    return project


def _read_suite(
    file: Path, config: Config, paths: Collection[Path], others: list[Path], env: Mapping[str, str]
) -> list[Case]:
    """Returns the cases. The target's packages are borrowed only for a suite with code of its own,
    which may import them as it loads or as it runs."""
    try:
        cases = suite_reader(file, config).read(paths, others)
    except MissingPackage:
        lend_packages_to_checks(config.target, env)
        return suite_reader(file, config).read(paths, others)
    if any(has_users_code(case.checks) for case in cases):
        lend_packages_to_checks(config.target, env)
    return cases


def _refuse_secret_names(cases: list[Case]) -> None:
    """Refuses a case whose name holds a secret. The history is committed, and it cannot mask the
    names by which it knows a case."""
    names = [[case.id, case.category, *case.metrics] for case in cases]
    if holds_secret(names):
        case = next(
            case for case, case_names in zip(cases, names, strict=True) if holds_secret(case_names)
        )
        cause = "the id, category or metric of this case holds a key or the value of a secret"
        raise GateError(case.place, cause, "Rename it, since names go into the history")


def preflight(
    target: Target, cases: list[Case], scripts: dict[str, Script], env: Mapping[str, str]
) -> None:
    target.preflight([Request.of(c.asked_as, 0, scripts[c.id][0], c.vars) for c in cases], env)


def _check_fit(case: Case, script: Script, tools: list[str] | None) -> None:
    used = case.checks
    for check in used:
        if flaw := check.flaw(script[0]):
            raise GateError(
                case.place, f"case {quote(case.id)}: {flaw}", "Fix the prompt or the check"
            )
    if case.tool_faults and tools is None:
        cause = (
            f"case {quote(case.id)}: this target runs its own tools, "
            "so their faults cannot be scripted"
        )
        raise GateError(
            case.place, cause, "Remove `tool_faults`, or use the `openai` target's `tools`"
        )
    for name in [*case.tool_faults, *(name for check in used for name in check.tools)]:
        if tools is not None and name not in tools:
            remedy = suggestion(name, tools) if tools else "Declare it under `target.tools`"
            raise GateError(
                case.place, f"case {quote(case.id)}: the target has no tool {quote(name)}", remedy
            )


def secrets_in_env_files(paths: Iterable[Path], root: Path) -> Iterator[str]:
    """Looks beside each path, in the folders above it up to the root, and one folder down."""
    root, files = root.resolve(), set[Path]()
    folders = {folder for path in paths for folder in path.resolve().parents}
    for folder in (folder for folder in folders if folder.is_relative_to(root)):
        for pattern in (".env*", "*.env", "*/.env*"):
            files.update(folder.glob(pattern))
    for file in files:
        if file.is_file() and _SAMPLES.isdisjoint(file.name.lower().split(".")):
            # One that is encrypted or unreadable gives the application nothing either.
            with suppress(GateError):
                yield from _secrets_of(read_text(file))


def _secrets_of(text: str) -> Iterator[str]:
    from dotenv.parser import parse_stream

    for line in parse_stream(StringIO(text)):
        if line.key and line.value:
            yield from secrets_in({line.key: line.value})
            if _RANDOM.fullmatch(line.value):
                yield line.value
