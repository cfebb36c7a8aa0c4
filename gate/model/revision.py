"""A commit, whether git or GitHub's API reads it."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

EXECUTABLE, LINK, SUBMODULE = "100755", "120000", "160000"


class Blob(NamedTuple):
    # As git spells it.
    mode: str
    id: str


class Revision(Protocol):
    # As the user knows it, such as `origin/main`.
    name: str
    # None for a branch that does not exist yet.
    commit: str | None

    def files(self, path: str) -> dict[str, Blob]:
        """What is at or under a path from the repository's root; `.` is all."""

    def contents(self, blobs: Iterable[str]) -> Iterable[bytes]: ...
