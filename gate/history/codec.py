"""The stored form of a snapshot: JSON with one case a line, so that a diff reads well."""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, structs

from gate.core.cases import Roster
from gate.core.errors import GateError
from gate.core.release import HISTORY_SCHEMA
from gate.core.snapshot import Snapshot, Stamp, Summary
from gate.core.statistics import Counts
from gate.core.text import digest, quote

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
    cases: dict[str, Counts] = {}
    roster: Roster | None = None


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
    if not entry.results or any(
        not 0 <= passes <= trials for passes, trials, _ in entry.cases.values()
    ):
        raise GateError(place, "has no results, or counts that cannot be right", RESTORE)
    return entry


def to_snapshot(entry: Entry, find_roster: Callable[[str], Roster], place: str) -> Snapshot:
    roster = find_roster(entry.suite) if entry.suite else None
    totals = {name: each.total for name, each in entry.results.items()}
    if roster is not None and totals != Counter(case.category for case in roster.values()):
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
        entry.cases,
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
        suite=digest(snapshot.roster),
        cases=dict(sorted(snapshot.listed.items())),
    )
    # `version` and `timestamp` are written even when empty, for scripts that rely on them.
    return {"schema": 0, "version": "", "timestamp": 0.0} | msgspec.to_builtins(entry)  # type: ignore[no-any-return]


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
