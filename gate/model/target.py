"""What a target is. Its fields are the options that users write."""

import re
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import ClassVar, Literal

from gate.model.errors import Halt
from gate.model.messages import ToolCall
from gate.model.options import AtLeastZero, Command, NonNegative, Options, Positive, Prompt
from gate.model.records import Record
from gate.model.replies import Reply, Request
from gate.model.text import quote

_SHELL_WORDS = ("&&", "||", "|", ">", ";")
_SHARED_PIP = re.compile(r"(pip[\d.]*|python[\d.]* -m pip) install\b|uv pip .*--system\b")
Ask = Callable[[Request], Awaitable[Reply]]
# Gives the tool's result, or None for a tool that nothing answers.
AnswerTool = Callable[[ToolCall], Awaitable[str | None]]

REPORT, IDS, PATTERN = "{report}", "{ids}", "{pattern}"
_STOPS_EARLY = ("-x", "--exitfirst", "--maxfail", "--sw", "--stepwise", "--lf", "--last-failed")
# By tool, the flags with which a run is no fresh trial of every test.
_UNFIT_FLAGS = {
    "pytest": _STOPS_EARLY,
    "deepeval": (*_STOPS_EARLY, "--exit-on-first-failure", "-c", "--use-cache"),
    "jest": ("--bail", "--onlyFailures"),
    "vitest": ("--bail",),
}


class Price(Options):
    """What a model's tokens cost."""

    input: NonNegative
    """US dollars for a million input tokens."""
    output: NonNegative
    """US dollars for a million output tokens."""
    cached_input: NonNegative | None = None
    """US dollars for a million input tokens that the provider read from its cache. By default the
    same as `input`."""
    cache_write: NonNegative | None = None
    """US dollars for a million input tokens that the provider wrote to its cache. By default the
    same as `input`."""

    def of(self, reply: Reply) -> float | None:
        if reply.input_tokens is None or reply.output_tokens is None:
            return None
        plain, special = reply.input_tokens, 0.0
        for count, rate in (
            (reply.cached_tokens, self.cached_input),
            (reply.cache_write_tokens, self.cache_write),
        ):
            if count and rate is not None:
                plain, special = max(0, plain - count), special + count * rate
        return (plain * self.input + special + reply.output_tokens * self.output) / 1_000_000


class Connection(Record):
    """An open target."""

    ask: Ask
    answer_tool: AnswerTool | None = None
    # Replies allowed in one turn while tools are being called.
    max_steps: int = 1
    # Awaited before each call, and not timed with it.
    ready: Callable[[], Awaitable[None]] | None = None
    # Whether a call that times out is the target's own fault, as opposed to a slow network's.
    hang_is_crash: bool = False
    # For a target that keeps a session for each conversation: is told when one is over.
    end: Callable[[str], None] | None = None


class Target(Options, kw_only=True):
    """The system under test, or a judge."""

    # What stored fingerprints call a built-in target, whatever its class is called.
    digest_name: ClassVar[str]
    # Options that change how a reply is fetched but not the reply: no part of the fingerprint.
    operational: ClassVar[frozenset[str]] = frozenset(
        {"timeout_s", "retries", "requests_per_minute", "price", "base_url", "api_key_env"}
    )

    # A deployed service cannot be run in two versions, so it can have no base.
    exists_once: ClassVar[bool] = False
    # Whether it is reached over the network, so that only we can time it.
    is_remote: ClassVar[bool] = False
    # Whether it is a program that calls models by itself, as opposed to a model.
    is_application: ClassVar[bool] = True
    # Whether its replies may state their own cost, so that it needs no `price`.
    reports_cost: ClassVar[bool] = True
    # Whether it is sent the bytes of a case's attachments.
    reads_attachments: ClassVar[bool] = True

    system_prompt: Prompt | None = None
    """The system message that opens every case: a Jinja template over `input` and the case's
    variables, or a file such as `prompts/system.md`."""
    prompt: Prompt | None = None
    """A template for the user's message of each turn, like `Question: {{ input }}`, or its file. By
    default the input is sent as it is."""
    context: Literal["full", "short"] = "full"
    """How much of a `code` check's repository the model is shown. `short` leaves out the bodies of
    functions in the files that it may not edit."""
    watch: tuple[Path, ...] = ()
    """Further files, folders or globs that the replies depend on. An edit to one counts as a change
    of the target."""
    timeout_s: Positive = 120
    """The most seconds to wait for the reply to one call."""
    retries: AtLeastZero = 3
    """How many times a call is retried after an outage, such as a 503 or a lost connection."""
    requests_per_minute: Positive | None = None
    """Spaces the calls evenly, so that at most this many start in a minute."""
    price: Price | None = None
    """What tokens cost, for the replies that do not state their own cost. A well-known model needs
    none."""

    def connect(self, env: Mapping[str, str]) -> AbstractAsyncContextManager[Connection]:
        """Opens the target. Entering raises GateError if it cannot work, and calls no model."""
        raise NotImplementedError

    def preflight(self, requests: list[Request], env: Mapping[str, str]) -> None:
        """Raises GateError for a request that is sure to go unanswered."""

    def tool_names(self) -> list[str] | None:
        """Returns the tools that it can call, if they are declared."""
        return None

    def secrets(self, env: Mapping[str, str]) -> list[str]:
        return []

    def missing_key(self, env: Mapping[str, str]) -> str | None:
        """Returns the name of an environment variable that should hold a key and is empty."""
        return None

    def address(self, env: Mapping[str, str]) -> str:
        """Returns where calls go, if that can change while the fingerprint stays."""
        return ""

    @property
    def label(self) -> str:
        """The name that reports use."""
        return type(self).__name__.lower()

    @property
    def setup_commands(self) -> tuple[Command, ...]:
        """What installs and builds it in the checkout of another version."""
        return ()

    @property
    def caveat(self) -> str:
        """What a reader of the report must know about where the replies came from."""
        return ""

    @property
    def self_contained(self) -> bool:
        """Whether the options and their files are all there is, with no user's code behind them."""
        return False


# A team's own tests: the `tests` key of a config, and the target that stands for it.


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
    setup: tuple[Command, ...] = ()
    """A command, or a list of them, that installs the packages and builds the files of another
    version, like `uv sync --frozen` or `npm ci`. It runs in that version's checkout, with no
    shell."""
    timeout_s: Positive = 1800
    """The most seconds that one run of `command` or `rerun` may take."""

    def __post_init__(self) -> None:
        check_setup(self.setup)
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
            command=command,
            rerun=self.rerun,
            setup=self.setup,
            watch=self.watch,
            timeout_s=self.timeout_s,
        )


class OwnTestsTarget(Target, kw_only=True):
    """The tests, together with all that they call."""

    digest_name = "OwnTests"
    operational = Target.operational | {"rerun", "setup"}

    command: Command
    rerun: Command | None = None
    setup: tuple[Command, ...] = ()

    @property
    def setup_commands(self) -> tuple[Command, ...]:
        return self.setup

    @property
    def label(self) -> str:
        return shlex.join(self.command.words).replace("'", "")

    @asynccontextmanager
    async def connect(self, env: Mapping[str, str]) -> AsyncIterator[Connection]:
        async def ask(request: Request) -> Reply:
            raise TypeError("a tool runs its tests together, and takes no request")

        yield Connection(ask)


def check_setup(commands: tuple[Command, ...]) -> None:
    """Refuses a `setup` that needs a shell, or that would replace the change's own packages."""
    for command in commands:
        if operator := next((word for word in command.words if word in _SHELL_WORDS), None):
            raise ValueError(f"`setup` has {quote(operator)}, but gets no shell. Write a list")
        if _SHARED_PIP.match(" ".join(command.words)):
            raise ValueError(
                "`setup` would install into the Python that the change runs on. Write "
                "`[python3 -m venv .venv, .venv/bin/pip install -r requirements.txt]`"
            )


def _check_words(key: str, words: tuple[str, ...]) -> None:
    if not any(REPORT in word for word in words):
        raise ValueError(f"`{key}` has no `{REPORT}`. Add it like `--junitxml={REPORT}`")
    if operator := next((word for word in words if word in _SHELL_WORDS), None):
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
    """Refuses a rerun command that cannot choose tests. Inside a longer word, such as the script of
    `sh -c`, a test's name could be run as code."""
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
