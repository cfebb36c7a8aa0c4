"""Append-only JSON Lines files that survive a kill: the trial log and stores of replies."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

import msgspec

from gate.model.records import Record
from gate.model.replies import Reply
from gate.model.trials import Trial

T = TypeVar("T")
# Where a line starts, and its length, in bytes.
Span = tuple[int, int]


class Journal(Generic[T]):
    def __init__(self, path: Path, kind: type[T]) -> None:
        self.path = path
        self._file: BinaryIO
        self._decoder = msgspec.json.Decoder(kind)

    def entries(self) -> Iterator[tuple[Span, T]]:
        """Yields every whole line. One that a kill or a full disk tore is work that was not
        finished."""
        if not self.path.exists():
            return
        start = 0
        with self.path.open("rb") as lines:
            for line in lines:
                if (record := self._decoded(line)) is not None:
                    yield (start, len(line)), record
                start += len(line)

    def at(self, span: Span) -> T | None:
        """Returns the record at this place. While it is open, even if the file has been deleted
        since."""
        start, size = span
        return self._decoded(os.pread(self._file.fileno(), size, start))

    def _decoded(self, line: bytes) -> T | None:
        try:
            return self._decoder.decode(line)
        except (msgspec.DecodeError, UnicodeError):
            return None

    def __enter__(self) -> "Journal[T]":
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self.path.open("a+b")
        if self._file.seek(0, 2):
            self._file.seek(-1, 2)
            if self._file.read() != b"\n":
                self._file.write(b"\n")
        return self

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self.path.open("rb") as self._file:
            yield

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def append(self, record: T) -> None:
        self._file.write(msgspec.json.encode(record) + b"\n")
        self._file.flush()


class Stored(Record):
    key: str
    reply: Reply


class _Key(Record):
    key: str


class ReplyStore:
    """The replies that a journal held when it was opened, by the digest of their request. They stay
    on disk until they are asked for."""

    def __init__(self, journal: Journal[Stored]) -> None:
        self._journal = journal
        self._spans = {head.key: span for span, head in Journal(journal.path, _Key).entries()}

    def get(self, key: str) -> Reply | None:
        stored = self._journal.at(span) if (span := self._spans.get(key)) else None
        return stored.reply if stored else None

    def put(self, key: str, reply: Reply) -> None:
        self._journal.append(Stored(key, reply))


class _Head(Record):
    case: str
    number: int


class SavedTrials:
    """The trials of a journal, read one at a time. A later line for the same trial, such as the
    retry of an error, replaces the earlier."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._journal = Journal(path, Trial)
        latest = {(head.case, head.number): span for span, head in Journal(path, _Head).entries()}
        self._spans = list(latest.values())
        if latest:
            stack.enter_context(self._journal.reading())

    def __len__(self) -> int:
        return len(self._spans)

    def __iter__(self) -> Iterator[Trial]:
        return filter(None, map(self._journal.at, self._spans))
