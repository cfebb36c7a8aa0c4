"""A team's own tests: the `tests` key of a config, and the target that stands for it."""

import shlex
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from gate.model.errors import Halt
from gate.model.options import Command, Options, Positive
from gate.model.replies import Reply, Request
from gate.model.target import Connection, Target
from gate.model.text import quote

REPORT, IDS, PATTERN = "{report}", "{ids}", "{pattern}"
_STOPS_EARLY = ("-x", "--exitfirst", "--maxfail", "--sw", "--stepwise", "--lf", "--last-failed")
# By tool, the flags with which a run is no fresh trial of every test.
_UNFIT_FLAGS = {
    "pytest": _STOPS_EARLY,
    "deepeval": (*_STOPS_EARLY, "--exit-on-first-failure", "-c", "--use-cache"),
    "jest": ("--bail", "--onlyFailures"),
    "vitest": ("--bail",),
}


class NothingRan(Halt):
    """The first run of the tests gave no cases to go by."""


class ToolCommand(Command):
    """Its program is installed anew on each machine, so that file is no part of a fingerprint."""


class OwnTests(Options):
    """Tests that you already have, in place of `suite` and `target`."""

    command: Command
    """Runs all the tests and writes JUnit XML or promptfoo's JSON to `{report}`, like `pytest evals
    --junitxml={report}`. It gets no shell."""
    rerun: Command | None = None
    """Like `command`, but runs only the tests in doubt: `{ids}` becomes their ids, or `{pattern}` a
    regular expression for their names. Without it, every rerun is of all the tests."""
    watch: tuple[Path, ...] = ()
    """The files, folders or globs that hold your prompts, so that the history can tell one version
    of them from another."""
    timeout_s: Positive = 1800
    """The most seconds that one run of `command` or `rerun` may take."""

    def __post_init__(self) -> None:
        _check_words("command", self.command.words)
        if any(mark in word for word in self.command.words for mark in (IDS, PATTERN)):
            raise ValueError("`command` runs every test. Put `{ids}` or `{pattern}` in `rerun`")
        if self.rerun:
            _check_words("rerun", self.rerun.words)
            _check_selection(self.rerun.words)

    @property
    def target(self) -> "OwnTestsTarget":
        command = ToolCommand(self.command.folder, self.command.words)
        return OwnTestsTarget(
            command=command, rerun=self.rerun, watch=self.watch, timeout_s=self.timeout_s
        )


class OwnTestsTarget(Target, kw_only=True):
    """The tests, together with all that they call."""

    digest_name = "OwnTests"
    operational = Target.operational | {"rerun"}

    command: Command
    rerun: Command | None = None

    @property
    def label(self) -> str:
        return shlex.join(self.command.words).replace("'", "")

    @asynccontextmanager
    async def connect(self, env: Mapping[str, str]) -> AsyncIterator[Connection]:
        async def ask(request: Request) -> Reply:
            raise TypeError("a tool runs its tests together, and takes no request")

        yield Connection(ask)


def _check_words(key: str, words: tuple[str, ...]) -> None:
    if not any(REPORT in word for word in words):
        raise ValueError(f"`{key}` has no `{REPORT}`. Add it like `--junitxml={REPORT}`")
    if operator := next((word for word in words if word in ("&&", "||", "|", ">", ";")), None):
        raise ValueError(f"`{key}` has {quote(operator)}, but gets no shell. Put it in a script")
    unfit: set[str] = set()
    for word in words:
        if "\0" in word:
            raise ValueError(f"`{key}` holds a null character. Remove it")
        if word.partition("=")[0] in unfit:
            raise ValueError(
                f"with {quote(word)}, `{key}` is no fresh trial of every test. Leave it out"
            )
        unfit.update(_UNFIT_FLAGS.get(Path(word).name, ()))


def _check_selection(words: tuple[str, ...]) -> None:
    """Inside a longer word, such as the script of `sh -c`, a test's name could be run as code."""
    marked = [word for word in words if IDS in word or PATTERN in word]
    if not marked:
        raise ValueError(f"`rerun` has no `{IDS}` or `{PATTERN}`. Add one, or leave `rerun` out")
    for word in marked:
        flag, _, value = word.partition("=")
        is_option = flag.startswith("-") and flag.replace("-", "").isalnum() and value == PATTERN
        if not (word in (IDS, PATTERN) or is_option):
            raise ValueError(
                f"{quote(word)} cannot take the names of tests. "
                f"Write `{IDS}` or `{PATTERN}` as a word of its own"
            )
