"""Append-only JSON Lines files that survive a kill: the trial log and stores of replies."""

from collections.abc import Iterator
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from gate.model.records import Record
from gate.model.replies import Reply

T = TypeVar("T")


class Journal(Generic[T]):
    def __init__(self, path: Path, kind: type[T]) -> None:
        self.path = path
        self._decoder = msgspec.json.Decoder(kind)

    def read(self) -> Iterator[T]:
        """Every whole line. One that a kill or a full disk tore is work that was not finished."""
        if not self.path.exists():
            return
        with self.path.open("rb") as lines:
            for line in lines:
                try:
                    yield self._decoder.decode(line)
                except (msgspec.DecodeError, UnicodeError):
                    continue

    def __enter__(self) -> "Journal[T]":
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self.path.open("a+b")
        if self._file.seek(0, 2):
            self._file.seek(-1, 2)
            if self._file.read() != b"\n":
                self._file.write(b"\n")
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def append(self, record: T) -> None:
        self._file.write(msgspec.json.encode(record) + b"\n")
        self._file.flush()


class Stored(Record):
    key: str
    reply: Reply


class ReplyStore:
    """The replies that a journal held when it was opened, by the digest of their request."""

    def __init__(self, journal: Journal[Stored]) -> None:
        self._journal = journal
        self._replies = {stored.key: stored.reply for stored in journal.read()}

    def get(self, key: str) -> Reply | None:
        return self._replies.get(key)

    def put(self, key: str, reply: Reply) -> None:
        self._journal.append(Stored(key, reply))
