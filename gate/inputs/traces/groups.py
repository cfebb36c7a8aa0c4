"""Groups more records than fit in memory, in a temporary file that nothing else can open."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Generic, TypeVar

import msgspec

T = TypeVar("T")


class Groups(Generic[T]):
    def __init__(self, database: sqlite3.Connection, name: str, kind: type[T]) -> None:
        self._database, self._name = database, name
        self._decoder = msgspec.json.Decoder(kind)
        database.execute(f"CREATE TABLE {name} (key TEXT, position REAL, record BLOB)")

    def add(self, key: str, record: T, position: float = 0) -> int:
        """Returns the number by which `get` finds it."""
        row = key, position, msgspec.json.encode(record)
        added = self._database.execute(f"INSERT INTO {self._name} VALUES (?, ?, ?)", row)
        return added.lastrowid or 0

    def get(self, number: int) -> T:
        query = f"SELECT record FROM {self._name} WHERE rowid = ?"
        return self._decoder.decode(self._database.execute(query, (number,)).fetchone()[0])

    def __iter__(self) -> Iterator[tuple[str, Iterator[T]]]:
        """Each key with its records, by their position and then in the order of their adding."""
        name = self._name
        self._database.execute(f"CREATE INDEX IF NOT EXISTS by_{name} ON {name} (key, position)")
        rows = self._database.execute(
            f"SELECT key, record FROM {name} ORDER BY key, position, rowid"
        )
        for key, group in groupby(rows, itemgetter(0)):
            yield key, (self._decoder.decode(record) for _, record in group)
