"""What a check and a target are. Their fields are the options that users write."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NewType, dataclass_transform

from msgspec import Meta, Struct

from gate.core.execution import Sandbox
from gate.core.records import CheckResult, Message, Place, Record, Reply, Request, ToolCall
from gate.core.text import as_text

Positive = Annotated[float, Meta(gt=0)]
NonNegative = Annotated[float, Meta(ge=0)]
AtLeastOne = Annotated[int, Meta(ge=1)]
AtLeastZero = Annotated[int, Meta(ge=0)]
Repairs = Annotated[int, Meta(ge=0, le=5)]
# A mapping that is written in place or kept in a JSON or YAML file of its own.
Document = NewType("Document", dict[str, Any])

Ask = Callable[[Request], Awaitable[Reply]]
# The second argument tells a usable judgement from one that must not be cached.
AskJudge = Callable[[list[Message], Callable[[Reply], bool]], Awaitable[Reply]]
# Gives the tool's result, or None for a tool that nothing answers.
AnswerTool = Callable[[ToolCall], Awaitable[str | None]]


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Options(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Settings that users write. `__post_init__` may refuse them with a ValueError."""


@dataclass(frozen=True)
class Prompt:
    """A template, written in place or read from `file`."""

    text: str
    file: Path | None = None


@dataclass(frozen=True)
class Source:
    """Text such as code, written in place or read from `file`."""

    text: str
    file: Path | None = None


@dataclass(frozen=True)
class Folder:
    """The text files of a folder, by their paths in it."""

    path: Path
    files: dict[str, str]


@dataclass(frozen=True)
class Entry:
    """A user's Python object: `agent.py:run` or `package.module:run`, looked up from `folder`."""

    folder: Path
    module: str
    name: str

    def __str__(self) -> str:
        return f"{self.module}:{self.name}"

    @property
    def file(self) -> Path:
        name = self.module if self.module.endswith(".py") else self.module.replace(".", "/") + ".py"
        return self.folder / name


@dataclass(frozen=True)
class Command:
    """A program and its arguments, started in `folder` with no shell."""

    folder: Path
    words: tuple[str, ...]


@dataclass(frozen=True)
class Rows:
    """The rows of one or more files, each with its place."""

    paths: tuple[Path, ...]
    rows: tuple[tuple[Place, dict[str, Any]], ...]


class Exchange(Record):
    """What a check gets to see: the conversation so far and the reply to it."""

    messages: list[Message]
    reply: Reply
    judge: AskJudge | None = None
    sandbox: Sandbox | None = None

    @property
    def text(self) -> str:
        return self.reply.text


class Check(Options):
    """A claim about a reply. Subclass it, list the options as fields and write `evaluate`."""

    # What stored digests call a built-in check, whatever its class is called.
    digest_name: ClassVar[str]
    needs_judge: ClassVar[bool] = False
    # Whether it gives a result of its own for a reply that the token limit cut off.
    sees_cut_off: ClassVar[bool] = False
    # Raised when the way of grading changes, which makes the check's cases count as edited.
    revision: ClassVar[int] = 1

    def evaluate(self, exchange: Exchange) -> CheckResult | Awaitable[CheckResult]:
        raise NotImplementedError

    def flaw(self, messages: list[Message]) -> str | None:
        """Why the check could never fail for these opening messages, if that is so."""
        return None

    def briefing(self, short: bool) -> list[str]:
        """Sections for the end of the request, which tell the model what it is held to."""
        return []

    def prepare(self, sandbox: Sandbox) -> None:
        """Raise ValueError if the check cannot work in this sandbox."""

    @property
    def needs_sandbox(self) -> bool:
        return False

    @property
    def parts(self) -> tuple[str, ...]:
        """The names of the parts that its results have."""
        return ()

    @property
    def faulty(self) -> tuple[str, ...]:
        """Replies that it must fail, whatever the case lists."""
        return ()

    @property
    def claim(self) -> str:
        """What a passing reply does, for reports."""
        options = (f"{name}={getattr(self, name)!r}" for name in self.__struct_fields__)
        return f"{type(self).__name__}({', '.join(options)})"

    @property
    def tools(self) -> tuple[str, ...]:
        """The tools that it speaks of, which the target must have."""
        return ()

    def holds(self, passed: bool, otherwise: str, score: float | None = None) -> CheckResult:
        """A pass, or a failure for the reason `otherwise`."""
        return CheckResult("pass" if passed else "fail", "" if passed else otherwise, score)


class Price(Options):
    """US dollars for a million tokens."""

    input: NonNegative
    output: NonNegative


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


class Target(Options, kw_only=True):
    """The system under test, or a judge."""

    # What stored fingerprints call a built-in target, whatever its class is called.
    digest_name: ClassVar[str]
    # Options that change how a reply is fetched but not the reply: no part of the fingerprint.
    operational: ClassVar[frozenset[str]] = frozenset(
        {"timeout_s", "retries", "requests_per_minute", "price", "base_url", "api_key_env"}
    )

    # Whether its replies may state their own cost, so that it needs no `price`.
    reports_cost: ClassVar[bool] = True

    system_prompt: Prompt | None = None
    prompt: Prompt | None = None
    context: Literal["full", "short"] = "full"
    watch: tuple[Path, ...] = ()
    timeout_s: Positive = 120
    retries: AtLeastZero = 3
    requests_per_minute: Positive | None = None
    price: Price | None = None

    def connect(self, env: Mapping[str, str]) -> AbstractAsyncContextManager[Connection]:
        """Open the target. Entering raises GateError if it cannot work, and calls no model."""
        raise NotImplementedError

    def preflight(self, requests: list[Request], env: Mapping[str, str]) -> None:
        """Raise GateError for a request that is sure to go unanswered."""

    def tool_names(self) -> list[str] | None:
        """The tools that it can call, if they are declared."""
        return None

    def secrets(self, env: Mapping[str, str]) -> list[str]:
        return []

    def missing_key(self, env: Mapping[str, str]) -> str | None:
        """The name of an environment variable that should hold a key and is empty."""
        return None

    def address(self, env: Mapping[str, str]) -> str:
        """Where calls go, if that can change while the fingerprint stays."""
        return ""

    @property
    def label(self) -> str:
        """The name that reports use."""
        return type(self).__name__.lower()

    @property
    def caveat(self) -> str:
        """What a reader of the report must know about where the replies came from."""
        return ""

    @property
    def self_contained(self) -> bool:
        """Whether the options and their files are all there is, so an old version can be rerun."""
        return False


def last_user_text(messages: list[Message]) -> str:
    return next((as_text(m["content"]) for m in reversed(messages) if m["role"] == "user"), "")
