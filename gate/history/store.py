"""A history on disk: a folder with a file for each run, or one JSON file with all of them."""

import fcntl
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from gate.history.codec import (
    RESTORE,
    StoredRun,
    StoredSuite,
    decode,
    decode_run,
    encode,
    file_name,
    intact_suite,
    to_snapshot,
    to_stored,
)
from gate.model.cases import Suite
from gate.model.errors import GateError
from gate.model.snapshots import Snapshot
from gate.model.text import decoded, digest
from gate.verdict.trends import WINDOW

SUITES = "suites"
# The data-only branch that `gate init` sets up, and that commands read without being told.
USUAL_BRANCH = "gate-history"
_RESTORE_FOLDER = "Commit the whole history folder, or restore it from git"
# Gives a file as a commit has it. Reverting a record also deletes its list of cases, which later
# records may share, and then an earlier commit still has it.
Recover = Callable[[str, Path], bytes | None]


def is_single_file(history: Path) -> bool:
    return history.suffix.lower() == ".json"


def read_history(history: Path, place: str, recover: Recover | None = None) -> list[Snapshot]:
    """Returns the recorded runs, oldest first. A history that does not exist is empty; one that
    cannot be read is an error."""
    try:
        if history.is_symlink() and not history.exists():
            raise GateError(place, "is a link to nothing", "Keep the history in the repository")
        if not history.exists():
            return []
        single = is_single_file(history)
        runs = (
            _read_single(_content(history), place)
            if single
            else _read_folder(history, place, recover)
        )
    except NotADirectoryError:
        raise GateError(
            place, "is not a folder", "Name a folder, or a file that ends in .json"
        ) from None
    except (OSError, UnicodeError) as error:
        raise GateError(place, f"cannot be read: {error}", RESTORE) from None
    for run in runs[-WINDOW:]:
        len(run.cases)  # reports read these, and damage must show before a call is paid for
    return runs


def _content(file: Path) -> bytes:
    return decoded(file.read_bytes()).encode()


def _read_folder(folder: Path, place: str, recover: Recover | None) -> list[Snapshot]:
    suites: dict[str, StoredSuite] = {}

    def find_suite(run: StoredRun, name: str) -> StoredSuite | None:
        if name not in suites:
            where, file = f"{place}/{SUITES}/{name}.json", suite_file(folder, name)
            content = _content(file) if name.isalnum() and file.exists() else None
            if content is None and recover and name.isalnum() and (run.commit or "0").isalnum():
                content = recover(run.commit, file)
            if content is None and recover and run.generation:
                return None  # see `require_cases`
            if content is None:
                raise GateError(where, "is missing", _RESTORE_FOLDER)
            suites[name] = intact_suite(decode(content, Suite, where), name, where)
        return suites[name]

    runs = []
    for file in sorted(folder.iterdir()):
        if is_single_file(file) and not file.name.startswith("."):
            content, where = _content(file), f"{place}/{file.name}"
            if content.lstrip().startswith(b"["):  # an older single-file history, moved in
                runs += _read_single(content, where)
            else:
                stored = decode_run(content, where)
                runs.append(to_snapshot(stored, partial(find_suite, stored), where))
    return sorted(runs, key=lambda run: run.timestamp)


def require_cases(baseline: Snapshot, place: str) -> None:
    """Refuses a baseline whose list of cases is lost. An older run whose list of cases is lost
    still shows in trends, but a baseline cannot."""
    if baseline.generation and baseline.suite is None:
        cause = f"the list of cases of run {baseline.id} is missing"
        raise GateError(f"{place}/{SUITES}", cause, _RESTORE_FOLDER)


def suite_file(history: Path, name: str) -> Path:
    return history / SUITES / f"{name}.json"


def lost_suites(history: Path, runs: Iterable[Snapshot]) -> list[Suite]:
    """Returns the lists of cases that had to be recovered, and that the next record puts back."""
    suites = {id(run.suite): run.suite for run in runs if run.suite} if history.is_dir() else {}
    return [each for each in suites.values() if not suite_file(history, digest(each)).exists()]


def _read_single(content: bytes, place: str) -> list[Snapshot]:
    raw = decode(content, list[msgspec.Raw], place)
    entries = [decode_run(each, f"{place}, entry {n}") for n, each in enumerate(raw, 1)]
    suites = {
        e.suite: intact_suite(e.roster, e.suite, place) for e in entries if e.roster is not None
    }

    def find_suite(name: str) -> StoredSuite:
        if name not in suites:
            raise GateError(place, "the entry that listed the cases is gone", "Restore it from git")
        return suites[name]

    return [to_snapshot(entry, find_suite, place) for entry in entries]


def files_to_write(
    history: Path, snapshot: Snapshot, lost: Iterable[Suite] = ()
) -> dict[Path, bytes]:
    """Returns what adding the run changes, in an order that is safe to be interrupted in."""
    entry, suite = to_stored(snapshot), dict(sorted((snapshot.suite or {}).items()))
    if not is_single_file(history):
        lists = {
            suite_file(history, digest(each)): encode(dict(sorted(each.items())), 1) + b"\n"
            for each in (*lost, suite)
        }
        return lists | {history / file_name(snapshot): encode(entry, 2) + b"\n"}
    earlier: list[dict[str, Any]] = []
    if history.exists():
        earlier = decode(_content(history), list[dict[str, Any]], history.name)
    for each in earlier:
        # The suite moves to its newest run, so that cutting off old entries is harmless.
        if each.get("suite") == entry["suite"]:
            each.pop("roster", None)
    return {history: encode([*earlier, entry | {"roster": suite}], 3) + b"\n"}


def add_to_history(history: Path, snapshot: Snapshot, lost: Iterable[Suite] = ()) -> Path:
    """Returns the file that holds the run. Raises OSError, and then has damaged nothing."""
    history.parent.mkdir(parents=True, exist_ok=True)
    with _locked(history.parent):
        for path, content in files_to_write(history, snapshot, lost).items():
            _replace(path.resolve(), content)
    return path


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.part")
    try:
        with unfinished.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def branch_file(history: Path) -> Path:
    """Returns the history's file on a data-only branch. A data-only branch keeps its history in one
    file, which one request can fetch."""
    return history if is_single_file(history) else history.with_name(history.name + ".json")


def joined(committed: list[Snapshot], on_branch: list[Snapshot]) -> list[Snapshot]:
    known = {run.id for run in committed}
    extra = [run for run in on_branch if run.id not in known]
    return sorted(committed + extra, key=lambda run: run.timestamp)
