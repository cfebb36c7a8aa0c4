"""The stored form of a snapshot: JSON with one case a line, so that a diff reads well."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct, structs

from gate.model.counts import Counts
from gate.model.errors import GateError
from gate.model.release import HISTORY_SCHEMA
from gate.model.snapshots import Snapshot, Stamp, Summary
from gate.model.suite import Suite
from gate.model.text import digest, quote

RESTORE = "Restore it from git, or delete it to go on without that run"
_LAST_TIMESTAMP = 253_402_300_799  # the end of the year 9999


class Entry(Struct, kw_only=True, omit_defaults=True):
    """A run as it is stored. Entries with no `schema` have only the first three fields."""

    schema: int | None = None
    version: str | float = ""
    timestamp: Annotated[float, Meta(ge=0, le=_LAST_TIMESTAMP)] = 0.0
    results: dict[str, Summary]
    id: str = ""
    commit: str = ""
    target: str = ""
    fingerprint: str = ""
    judge_fingerprint: str = ""
    verdict: str = "pass"
    accepted: str = ""
    era: str = ""
    improved: bool = False
    scheduled: bool = False
    # The digest of the roster, which is stored once for all the runs that share it.
    suite: str = ""
    cases: msgspec.Raw = msgspec.Raw(b"{}")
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


def decode_entry(content: bytes | msgspec.Raw, place: str) -> Entry:
    if (schema := decode(content, _Versioned, place).schema or 0) > HISTORY_SCHEMA:
        raise GateError(place, f"was written by a newer gate (schema {schema})", "Upgrade gate")
    entry: Entry = decode(content, Entry, place)
    for name, summary in entry.results.items():
        if summary.pass_rate is not None and not 0 <= summary.pass_rate <= 1:
            cause = f"the pass rate of {quote(name)} is {summary.pass_rate:g}"
            raise GateError(place, cause, "Write it as a share from 0 to 1")
    if not entry.results:
        raise GateError(place, "has no results", RESTORE)
    return entry


class _Listed(Mapping[str, Counts]):
    """A run's counts, decoded on first use: a check looks at few runs of a long history."""

    def __init__(self, content: msgspec.Raw, place: str) -> None:
        self._content, self._place = content, place

    @cached_property
    def _counts(self) -> dict[str, Counts]:
        counts: dict[str, Counts] = decode(self._content, dict[str, Counts], self._place)
        if any(not 0 <= passes <= trials for passes, trials, _ in counts.values()):
            raise GateError(self._place, "has counts that cannot be right", RESTORE)
        return counts

    def __getitem__(self, case_id: str) -> Counts:
        return self._counts[case_id]

    def get(self, case_id: str, default: Any = None) -> Any:
        return self._counts.get(case_id, default)

    def __iter__(self) -> Iterator[str]:
        return iter(self._counts)

    def __len__(self) -> int:
        return len(self._counts)

    def __eq__(self, other: object) -> bool:
        same_bytes = isinstance(other, _Listed) and self._content == other._content
        return same_bytes or super().__eq__(other)


class StoredSuite(NamedTuple):
    roster: Suite
    sizes: Counter[str]


def intact_suite(roster: Suite, name: str, place: str) -> StoredSuite:
    if digest(roster) != name:
        raise GateError(place, "its list of cases was changed", "Restore it from git")
    return StoredSuite(roster, Counter(case.category for case in roster.values()))


def to_snapshot(entry: Entry, find_suite: Callable[[str], StoredSuite], place: str) -> Snapshot:
    roster, sizes = find_suite(entry.suite) if entry.suite else (None, None)
    if sizes is not None and sizes != {name: each.total for name, each in entry.results.items()}:
        raise GateError(place, "its results do not fit its list of cases", RESTORE)
    stamp = Stamp(
        entry.timestamp,
        str(entry.version),
        entry.commit,
        entry.target,
        entry.fingerprint,
        entry.judge_fingerprint,
    )
    return Snapshot(
        stamp,
        entry.results,
        roster,
        _Listed(entry.cases, place),
        id=entry.id,
        verdict=entry.verdict,
        accepted=entry.accepted,
        era=entry.era,
        improved=entry.improved,
        scheduled=entry.scheduled,
    )


def to_entry(snapshot: Snapshot) -> dict[str, Any]:
    stamp = structs.asdict(snapshot.stamp)
    entry = Entry(
        schema=HISTORY_SCHEMA,
        **stamp,
        results=snapshot.results,
        id=snapshot.id,
        verdict=snapshot.verdict,
        accepted=snapshot.accepted,
        era=snapshot.era,
        improved=snapshot.improved,
        scheduled=snapshot.scheduled,
        suite=digest(snapshot.suite),
    )
    # `version` and `timestamp` are written even when empty, for scripts that rely on them.
    fields: dict[str, Any] = msgspec.to_builtins(entry)
    cases = {"cases": dict(sorted(snapshot.listed.items()))} if snapshot.listed else {}
    return {"schema": 0, "version": "", "timestamp": 0.0} | fields | cases


def file_name(snapshot: Snapshot) -> str:
    moment = datetime.fromtimestamp(snapshot.stamp.timestamp, UTC)
    return f"{moment:%Y-%m-%dT%H%M%SZ}-{snapshot.id}.json"


def encode(value: Any, levels: int, indent: bytes = b"") -> bytes:
    """JSON in which the outer `levels` have one member a line."""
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
