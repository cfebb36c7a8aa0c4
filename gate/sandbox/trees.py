"""Writes a repository into the sandbox's scratch folder."""

import errno
import os
from pathlib import Path

from gate.model.errors import Outage
from gate.model.sandbox import Tree
from gate.model.text import quote
from gate.sandbox.slot import Slot
from gate.sandbox.watchdog import ENTRY_BYTES

# What a reply's own choice of paths can cause.
_BAD_PATH = (errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG)


def lay_out(slot: Slot, tree: Tree, root: str) -> str:
    """Why the files cannot be written, or nothing once they are."""
    owner, folders = Path(root).stat(), {Path(root)}

    def hand_over(path: Path, size: int) -> None:
        slot.given_bytes += max(ENTRY_BYTES, size)
        if owner.st_uid != os.geteuid():
            os.chown(path, owner.st_uid, owner.st_gid)

    for name, content in tree.contents.items():
        file = Path(root, name)
        try:
            if file.parent not in folders:
                for folder in reversed(file.parents[: name.count("/")]):
                    if folder not in folders:
                        folder.mkdir(exist_ok=True)
                        folders.add(folder)
                        hand_over(folder, 0)
            file.write_bytes(content)
            if name in tree.executables:
                file.chmod(0o755)
            hand_over(file, len(content))
        except OSError as error:
            if error.errno in _BAD_PATH:
                return f"has the path {quote(name)}, which cannot be written: {error.strerror}"
            raise Outage(f"the sandbox cannot copy the repository: {error.strerror}") from None
    return ""
