"""Files as they are in a git commit, read without touching the repository."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from gate.git import git, git_line
from gate.model.errors import GateError
from gate.model.revision import Blob
from gate.model.text import quote


class GitRevision:
    def __init__(self, folder: Path, ref: str, scratch: Path, flag: str) -> None:
        """Resolves a ref. A shallow clone that lacks `ref` has it fetched into `scratch`. Errors
        name `flag`."""
        self._flag = flag
        if not (top := git_line(folder, "rev-parse", "--show-toplevel")):
            raise GateError(
                self._flag, "the config is not in a git repository", "Leave the flag out"
            )
        self.name, self._repository = ref, Path(top)
        self.commit: str | None = self._resolve(ref)
        if not self.commit and git_line(folder, "rev-parse", "--is-shallow-repository") == "true":
            origin = git_line(folder, "remote", "get-url", "origin")
            git(folder, "init", "--bare", str(scratch))
            git(
                Path(top),
                f"--git-dir={scratch}",
                "fetch",
                "--depth=1",
                "--",
                origin,
                ref.removeprefix("origin/"),
            )
            self._repository = scratch
            self.commit = self._resolve("FETCH_HEAD")
        if not self.commit:
            raise GateError(
                self._flag, f"git knows no {quote(ref)}", "Check the name, or run `git fetch`"
            )

    def _resolve(self, ref: str) -> str:
        return git_line(
            self._repository, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}"
        )

    def files(self, path: str) -> dict[str, Blob]:
        """Returns the blob of each file at or under a path from the repository's root."""
        rows = self._read("ls-tree", "-r", "-z", "--full-tree", str(self.commit), "--", path).split(
            b"\0"
        )
        entries = [
            (*facts.split(), name)
            for facts, _, name in (os.fsdecode(row).partition("\t") for row in rows if row)
        ]
        return {name: Blob(mode, blob) for mode, _, blob, name in entries}

    def mode_of(self, path: str) -> str | None:
        row = self._read("ls-tree", "-z", "--full-tree", str(self.commit), "--", path)
        return row.partition(b" ")[0].decode() or None

    def parents_of(self, commit: str) -> Sequence[str]:
        return self._parents.get(commit, ())

    @cached_property
    def _parents(self) -> dict[str, list[str]]:
        rows = self._read("rev-list", "--parents", "--max-count=20000", str(self.commit), "--")
        return {commit: parents for commit, *parents in map(str.split, rows.decode().splitlines())}

    def file_at(self, commit: str, path: str) -> bytes | None:
        return git(self._repository, "cat-file", "blob", f"{commit}:{path}")

    def contents(self, blobs: Iterable[str]) -> Iterable[bytes]:
        output = self._read("cat-file", "--batch", given="".join(f"{b}\n" for b in blobs).encode())
        start = 0
        while start < len(output):
            body = output.index(b"\n", start) + 1
            size = output[start:body].split()[-1]
            if not size.isdigit():
                raise GateError(
                    self._flag, f"git lacks a file of {quote(self.name)}", "Run `git fetch`"
                )
            yield output[body : body + int(size)]
            start = body + int(size) + 1

    def _read(self, *arguments: str, given: bytes = b"") -> bytes:
        if (output := git(self._repository, *arguments, given=given)) is None:
            raise GateError(
                self._flag,
                f"git cannot read {quote(self.name)}",
                "Run `git fsck`, then `git fetch`",
            )
        return output
