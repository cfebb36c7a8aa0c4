"""The base of all saved data, and a place in a user's file."""

from typing import dataclass_transform

from msgspec import Struct


@dataclass_transform(frozen_default=True)
class Record(Struct, frozen=True, omit_defaults=True):
    """Immutable data that is saved as JSON without its defaults."""


class Place(Record):
    """Where in a user's file something stands."""

    file: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file
