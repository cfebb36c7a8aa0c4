"""A commit, whether git or GitHub's API reads it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

EXECUTABLE, LINK, SUBMODULE = "100755", "120000", "160000"
# Through the API each one costs a request.
MAX_ANCESTORS = 200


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

    def mode_of(self, path: str) -> str | None: ...

    def ancestors(self) -> Iterator[str]:
        """This commit and then its first parents, as far as they are known, up to MAX_ANCESTORS."""

    def contents(self, blobs: Iterable[str]) -> Iterable[bytes]: ...
