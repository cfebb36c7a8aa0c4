"""A commit, whether git or GitHub's API reads it."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, Protocol

EXECUTABLE, LINK, SUBMODULE = "100755", "120000", "160000"
# Through the API each hundred costs a request.
MAX_ANCESTORS = 2000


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
        """Returns what is at or under a path from the repository's root; `.` is all."""

    def mode_of(self, path: str) -> str | None: ...

    def parents_of(self, commit: str) -> Sequence[str]:
        """Returns the parents of this commit or one before it. A shallow clone knows none for its
        oldest."""

    def file_at(self, commit: str, path: str) -> bytes | None:
        """Returns a file of another commit of the same repository, if it is to be had."""

    def contents(self, blobs: Iterable[str]) -> Iterable[bytes]: ...


def first_parents(revision: Revision) -> Iterator[str]:
    """Yields the commit, and then those of its own branch before it."""
    commit = revision.commit
    for _ in range(MAX_ANCESTORS):
        if commit is None:
            return
        yield commit
        commit = next(iter(revision.parents_of(commit)), None)


def ancestors_up_to(revision: Revision, ends: Collection[str]) -> list[str]:
    """Returns the commit and those before it, with each path followed until it meets one of the
    ends."""
    found = [revision.commit] if revision.commit else []
    for commit in islice(found, MAX_ANCESTORS):
        if commit not in ends:
            found += [parent for parent in revision.parents_of(commit) if parent not in found]
    return found


def lost_file(revision: Revision, commit: str, path: str) -> bytes | None:
    """Returns a file that is gone, from that commit, or else from one of the last few before the
    revision."""
    commits = chain(filter(None, [commit]), islice(first_parents(revision), 1, 10))
    return next(filter(None, (revision.file_at(each, path) for each in commits)), None)


def blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()
