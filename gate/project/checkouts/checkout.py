"""A folder of a project's files and the environment to run them in: the workspace, or a commit."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from gate.history.store import read_history
from gate.model.errors import GateError
from gate.model.revision import EXECUTABLE, LINK, SUBMODULE, Blob, Revision, blob_id, lost_file
from gate.model.snapshots import Snapshot
from gate.model.text import encoding_of
from gate.project.files.paths import shown

REGULAR = "100644"


@dataclass(frozen=True)
class Checkout:
    root: Path
    env: Mapping[str, str]

    def name_of(self, path: Path) -> str:
        """Returns the path as git names it, from the root."""
        name = os.path.relpath(path.parent.resolve() / path.name, self.root.resolve())
        if name.split("/")[0] == "..":
            remedy = "Keep the config and history in it"
            raise GateError(shown(path), "lies outside the repository", remedy)
        return name


def workspace_of(config: Path, env: Mapping[str, str]) -> Checkout:
    """Returns the repository that holds the config, or else the config's own folder."""
    folder = config.parent.resolve()
    return Checkout(
        next((f for f in (folder, *folder.parents) if (f / ".git").exists()), folder), env
    )


@dataclass(frozen=True)
class CommitCheckout(Checkout):
    """In a scratch folder, laid out as the workspace is. Files arrive when they are asked for."""

    revision: Revision
    workspace: Checkout

    def path_of(self, path: Path) -> Path:
        """Returns where a path of the workspace lies here."""
        return self.root / self.workspace.name_of(path)

    def fetch(self, path: Path) -> None:
        """Brings a file or folder in, if the commit has it."""
        name = os.path.relpath(path, self.root)
        wanted = {}
        for file, blob in ({} if name.split("/")[0] == ".." else self.revision.files(name)).items():
            local = self.workspace.root / file
            if blob.mode == SUBMODULE or os.path.lexists(self.root / file):
                continue
            # Most files are the same as in the workspace, and need not be downloaded.
            if local.is_file() and blob_id(content := local.read_bytes()) == blob.id:
                self._write(file, blob, content)
            else:
                wanted[file] = blob
        contents = self.revision.contents(blob.id for blob in wanted.values())
        for (file, blob), content in zip(wanted.items(), contents, strict=True):
            self._write(file, blob, content)
        for link in [file for file, blob in wanted.items() if blob.mode == LINK]:
            self.fetch(Path(os.path.realpath(self.root / link)))

    def fetch_named(self, path: Path) -> None:
        """Brings a file in for a path of the config's, which may go on into its file:
        `prompts.py:SYSTEM`."""
        self.fetch(path)
        name, _, inner = os.path.relpath(path, self.root).partition(":")
        if name and inner:
            self.fetch(self.root / name)

    def history(self, path: Path) -> list[Snapshot]:
        self.fetch(path)
        refuse_elsewhere(self.revision, self.name_of(path))
        return read_history(
            path,
            f"{self.revision.name}:{self.name_of(path)}",
            lambda commit, file: lost_file(self.revision, commit, self.name_of(file)),
        )

    def _write(self, file: str, blob: Blob, content: bytes) -> None:
        path = self.root / self.name_of(self.root / file)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_as_mode(path, content, blob.mode)


def write_as_mode(path: Path, content: bytes, mode: str) -> None:
    """Writes the content as a link, a program or a plain file, whichever git's mode says."""
    if mode == LINK:
        path.symlink_to(os.fsdecode(content))
    else:
        path.write_bytes(content)
        path.chmod(0o755 if mode == EXECUTABLE else 0o644)


def check_out(revision: Revision, workspace: Checkout, scratch: Path) -> CommitCheckout:
    root = Path(mkdtemp(dir=scratch)).resolve()
    return CommitCheckout(root, workspace.env, revision, workspace)


def refuse_elsewhere(revision: Revision, history: str) -> None:
    """Refuses a history that lies in a submodule. A history in another repository would look empty
    here, which is no first run."""
    for folder in [Path(history), *Path(history).parents][:-1]:
        if revision.mode_of(str(folder)) == SUBMODULE:
            remedy = "Keep the history in this repository, or on a `history-branch`"
            raise GateError(
                f"{revision.name}:{folder}",
                "is a submodule, so the history in it cannot be read",
                remedy,
            )


# A file as git sees it, and a way to change its text that keeps how it is stored.


class File(NamedTuple):
    content: bytes
    mode: str = REGULAR

    @property
    def is_binary(self) -> bool:
        return b"\0" in self.content

    @property
    def text(self) -> str:
        """The content for splitting and diffing. Bytes that are no UTF-8 survive `with_text`."""
        return self.content.decode(errors="surrogateescape")

    def with_text(self, text: str) -> "File":
        return File(text.encode(errors="surrogateescape"), self.mode)


# By name from the repository's root. None stands for a file that is not there.
Files = dict[str, File | None]


class NoPatch(Exception):
    """Says why no patch can be given."""


def lines_of(text: str) -> list[str]:
    """Returns the text's lines, with their ends. As in git, only a line feed ends one."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def rewritten(file: File, read: str, wanted: str) -> File:
    """Returns the file that was read as `read`, so that it reads as `wanted`.

    It keeps its encoding, its BOM and the ends of the lines that stay.
    """
    encoding = encoding_of(file.content)
    with suppress(UnicodeError):
        lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", file.content.decode(encoding))
        if [re.sub(r"\r\n?", "\n", line) for line in lines] == lines_of(read):
            return File(_with_ends(lines, read, wanted).encode(encoding), file.mode)
    raise NoPatch("the text cannot be written back in its file's encoding")


def readable(text: str, file: File | None) -> str:
    """Returns a part of the file's `text`, or of a diff of it, as the file's author sees it."""
    content = text.encode(errors="surrogateescape")
    if content.isascii() or file is None:
        return content.decode(errors="replace")
    return content.decode(encoding_of(file.content), "replace")


def _with_ends(stored: list[str], read: str, wanted: str) -> str:
    end = "\r\n" if stored and stored[0].endswith("\r\n") else "\n"
    lines, result = lines_of(wanted), []
    for kind, a, b, c, d in SequenceMatcher(None, lines_of(read), lines).get_opcodes():
        result += stored[a:b] if kind == "equal" else [x.replace("\n", end) for x in lines[c:d]]
    return "".join(result)
