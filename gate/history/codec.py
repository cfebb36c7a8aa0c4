"""The stored form of a snapshot: JSON with one case a line, so that a diff reads well."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct, structs

from gate.history.migrations import lift_run
from gate.model.cases import Suite
from gate.model.counts import Counts
from gate.model.errors import GateError
from gate.model.metrics import StoredScores
from gate.model.release import HISTORY_SCHEMA
from gate.model.snapshots import Snapshot
from gate.model.text import digest, quote

T = TypeVar("T")
# By metric, and then by case.
_Scores = dict[str, dict[str, StoredScores]]

RESTORE = "Restore it from git, or delete it to go on without that run"
_LAST_TIMESTAMP = 253_402_300_799  # the end of the year 9999


class StoredRun(Snapshot, kw_only=True):
    """A snapshot as it is written. With no `schema` it has only a version, a time and results."""

    schema: int | None = None
    version: str | float = ""  # type: ignore[assignment]
    grading: int = 0
    timestamp: Annotated[float, Meta(ge=0, le=_LAST_TIMESTAMP)] = 0.0
    # The digest of the suite, which is stored once for all the runs that share it.
    suite: str = ""  # type: ignore[assignment]
    cases: msgspec.Raw = msgspec.Raw(b"{}")  # type: ignore[assignment]
    scores: msgspec.Raw = msgspec.Raw(b"")  # type: ignore[assignment]
    # In a single file, the suite itself.
    roster: Suite | None = None


class _Versioned(Struct):
    schema: int | None = None


def decode(content: bytes | msgspec.Raw, kind: Any, place: str) -> Any:
    try:
        return msgspec.json.decode(content, type=kind, strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        conflicted = b"\n<<<<<<< " in bytes(content)
        cause = "it holds a merge conflict" if conflicted else str(error)
        raise GateError(place, f"is not a readable history: {cause}", RESTORE) from None


def decode_run(content: bytes | msgspec.Raw, place: str) -> StoredRun:
    if (schema := decode(content, _Versioned, place).schema or 0) > HISTORY_SCHEMA:
        raise GateError(place, f"was written by a newer gate (schema {schema})", "Upgrade gate")
    stored: StoredRun = decode(content, StoredRun, place)
    for name, summary in stored.results.items():
        if summary.pass_rate is not None and not 0 <= summary.pass_rate <= 1:
            cause = f"the pass rate of {quote(name)} is {summary.pass_rate:g}"
            raise GateError(place, cause, "Write it as a share from 0 to 1")
    if any(each.cases for each in stored.metrics.values()) and not stored.scores:
        raise GateError(place, "has metrics but no scores", RESTORE)
    if not stored.results:
        raise GateError(place, "has no results", RESTORE)
    return stored


class _Lazy(Mapping[str, T]):
    """A part of a run, decoded on first use: a check looks at few runs of a long history."""

    def __init__(
        self, content: msgspec.Raw, place: str, read: Callable[[msgspec.Raw, str], dict[str, T]]
    ) -> None:
        self._content, self._place, self._read = content, place, read

    @cached_property
    def _decoded(self) -> dict[str, T]:
        return self._read(self._content, self._place)

    def __getitem__(self, key: str) -> T:
        return self._decoded[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self._decoded.get(key, default)

    def __iter__(self) -> Iterator[str]:
        return iter(self._decoded)

    def __len__(self) -> int:
        return len(self._decoded)

    def __eq__(self, other: object) -> bool:
        same_bytes = isinstance(other, _Lazy) and self._content == other._content
        return same_bytes or super().__eq__(other)


def _read_counts(content: msgspec.Raw, place: str) -> dict[str, Counts]:
    counts: dict[str, Counts] = decode(content, dict[str, Counts], place)
    if any(not 0 <= each.passes <= each.trials <= each.attempts for each in counts.values()):
        raise GateError(place, "has counts that cannot be right", RESTORE)
    return counts


def _read_scores(content: msgspec.Raw, place: str) -> _Scores:
    scores: _Scores = decode(content, _Scores, place)
    return scores


class StoredSuite(NamedTuple):
    suite: Suite
    sizes: Counter[str]


def intact_suite(suite: Suite, name: str, place: str) -> StoredSuite:
    if digest(suite) != name:
        raise GateError(place, "its list of cases was changed", "Restore it from git")
    return StoredSuite(suite, Counter(case.category for case in suite.values()))


def to_snapshot(
    stored: StoredRun, find_suite: Callable[[str], StoredSuite | None], place: str
) -> Snapshot:
    suite, sizes = (find_suite(stored.suite) if stored.suite else None) or (None, None)
    if sizes is not None and sizes != {name: each.total for name, each in stored.results.items()}:
        raise GateError(place, "its results do not fit its list of cases", RESTORE)
    fields = {name: getattr(stored, name) for name in Snapshot.__struct_fields__}
    read: dict[str, Any] = {
        "suite": suite,
        "cases": _Lazy(stored.cases, place, _read_counts),
        "scores": _Lazy(stored.scores, place, _read_scores) if stored.scores else {},
    }
    return Snapshot(**lift_run(fields) | read)


def to_stored(snapshot: Snapshot) -> dict[str, Any]:
    plain = structs.replace(snapshot, suite=None, cases={}, scores=dict(snapshot.scores))
    fields: dict[str, Any] = msgspec.to_builtins(plain)
    cases = {"cases": dict(sorted(snapshot.cases.items()))} if snapshot.cases else {}
    # `version` and `timestamp` are written even when empty, for scripts that rely on them.
    head = {"schema": HISTORY_SCHEMA, "version": "", "timestamp": 0.0}
    tail = {"grading": snapshot.grading, "suite": digest(snapshot.suite)}
    return head | fields | tail | cases


def file_name(snapshot: Snapshot) -> str:
    moment = datetime.fromtimestamp(snapshot.timestamp, UTC)
    return f"{moment:%Y-%m-%dT%H%M%SZ}-{snapshot.id}.json"


def encode(value: Any, levels: int, indent: bytes = b"") -> bytes:
    """Returns JSON in which the outer `levels` have one member a line."""
    if not (levels and value and isinstance(value, dict | list)):
        return msgspec.json.format(msgspec.json.encode(value), indent=0)
    inner = indent + b" "
    if isinstance(value, dict):
        brackets = b"{}"
        members = [
            msgspec.json.encode(k) + b": " + encode(v, levels - 1, inner) for k, v in value.items()
        ]
    else:
        brackets, members = b"[]", [encode(item, levels - 1, inner) for item in value]
    lines = b",\n".join(inner + member for member in members)
    return b"%c\n%s\n%s%c" % (brackets[0], lines, indent, brackets[1])
