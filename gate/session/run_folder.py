"""The folder that a run leaves behind: writing it, and reading it back."""

import fcntl
import os
import re
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from gate.history.codec import encode
from gate.model.errors import GateError
from gate.model.release import RESULT_SCHEMA
from gate.model.result import Result
from gate.model.snapshots import Snapshot
from gate.model.text import digest, quote
from gate.model.trials import Trial, abridged
from gate.output import redacted_data, redacted_record, write_text
from gate.project.files.paths import read_bytes, shown
from gate.project.project import Project
from gate.reports.comment import render_comment
from gate.session.journal import SavedTrials

RESULT = "result.json"
REPORT = "report.md"
PAGE = "report.html"
PATCH = "fix.patch"
TRIALS = "trials.jsonl"
# The replies of a run that is under way. Only an unfinished run leaves it.
CALLS = "calls.jsonl"
# Digests of the target that gave the trials, and of the code behind it.
IDENTITY = "target.txt"
# Marks a folder as the gate's own.
MARK = ".gate-folder"
_LITTER = {".DS_Store", ".gitignore", ".gitkeep"}


def claim(folder: Path) -> None:
    """Makes the folder the gate's own. Raises GateError if it holds someone else's files."""
    folder.mkdir(parents=True, exist_ok=True)
    if not _is_ours(folder):
        if others := sorted(file.name for file in folder.iterdir() if file.name not in _LITTER):
            cause = f"holds files that the gate did not write, such as {quote(others[0])}"
            raise GateError(shown(folder), cause, "Give `--out` a new or empty folder")
        write_text(folder / MARK, "The gate overwrites and deletes its reports in this folder.\n")
    # Transcripts and caches are not for committing.
    for parent in (folder, folder.parent):
        if parent.name == ".gate" and not (parent / ".gitignore").exists():
            write_text(parent / ".gitignore", "*\n")


def _is_ours(folder: Path) -> bool:
    """Whether the gate made the folder. A downloaded run may lack the hidden mark."""
    if ".gate" in (folder.name, folder.parent.name) or (folder / MARK).is_file():
        return True
    if (folder / RESULT).is_file():
        with (folder / RESULT).open("rb") as result:
            return bool(re.match(rb'{\s*"schema": \d+,\s*"verdict":', result.read(100)))
    return bool(re.fullmatch(r"[0-9a-f]{16}( [0-9a-f]{16})?", " ".join(_identity(folder))))


@contextmanager
def reserved(out: Path) -> Iterator[None]:
    """Locks the folder for one run. Two runs in one folder would overwrite each other's
    evidence."""
    claim(out)
    descriptor = os.open(out, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            remedy = "Wait for it to end, or give this one another `--out`"
            raise GateError(shown(out), "is in use by another run", remedy) from None
        yield
    finally:
        os.close(descriptor)


def identify(out: Path, project: Project) -> None:
    write_text(out / IDENTITY, f"{project.run_identity}\n{project.code_identity}\n")


def _identity(out: Path) -> list[str]:
    file = out / IDENTITY
    return file.read_text(errors="replace").split() if file.is_file() else []


def is_of(out: Path, project: Project) -> bool:
    """Whether the folder's trials are of this very target, at this address."""
    return project.run_identity in _identity(out)


def clear(out: Path, keep_trials: bool) -> None:
    for name in (RESULT, REPORT, PAGE, PATCH) + (() if keep_trials else (TRIALS, CALLS, IDENTITY)):
        (out / name).unlink(missing_ok=True)


@dataclass(frozen=True)
class FinishedRun:
    result: Result
    # Abridged. The folder has them whole.
    trials: dict[str, list[Trial]]
    report: str
    # Why the history was not saved, where it should have been.
    unsaved: GateError | None = None
    # What `/gate accept` would accept.
    acceptable: Snapshot | None = None


def write_reports(
    out: Path, result: Result, trials: dict[str, list[Trial]], unsaved: GateError | None = None
) -> FinishedRun:
    # A halt can leave a case with no trial, and a saved run does not list such a one either.
    trials = {case_id: case_trials for case_id, case_trials in trials.items() if case_trials}
    result = redacted_record(result)
    report = render_comment(result, trials)
    write_text(out / REPORT, report)
    write_record(out / RESULT, result)
    if not (result.verdict == "inconclusive" or unsaved):
        (out / CALLS).unlink(missing_ok=True)
    return FinishedRun(result, trials, report, unsaved)


def write_record(file: Path, record: object) -> None:
    """Writes the record as JSON, with its texts redacted."""
    file.write_bytes(encode(redacted_data(msgspec.to_builtins(record)), 2) + b"\n")


def write_without_run(out: Path, result: Result) -> FinishedRun:
    claim(out)
    clear(out, keep_trials=False)
    return write_reports(out, result, {})


def read_result(folder: Path) -> Result:
    file = folder / RESULT
    if not file.is_file():
        raise GateError(
            shown(folder), f"holds no {RESULT}", "Name the --out folder of a finished run"
        )
    try:
        content = msgspec.json.decode(read_bytes(file), type=dict)
        if content.get("schema") not in range(1, RESULT_SCHEMA + 1):
            raise GateError(shown(file), "was written by a newer gate, or by none", "Upgrade gate")
        return msgspec.convert(content, Result)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise GateError(shown(file), f"cannot be read: {error}", "Run it again") from None


def unpassed_cases(folder: Path) -> list[str]:
    """Returns the cases that failed a trial of the saved run, or that an error or a halt
    left unmeasured."""
    cases = read_result(folder).cases
    if not cases:
        raise GateError(shown(folder), "holds a check that ran no case", "Run the suite first")
    return [case.id for case in cases if case.passes < max(case.trials, 1)]


def trials_by_case(
    folder: Path, chars: int | None = None, only: Container[str] | None = None
) -> dict[str, list[Trial]]:
    """Returns the trials of the suite's own cases: whole, or with each text cut to `chars`."""
    grouped: dict[str, list[Trial]] = {}
    with ExitStack() as stack:
        for trial in SavedTrials(folder / TRIALS, stack):
            if not trial.of_base and (only is None or trial.case in only):
                kept = abridged(trial, chars) if chars else trial
                grouped.setdefault(trial.case, []).append(kept)
    return {
        case: sorted(trials, key=lambda trial: trial.number) for case, trials in grouped.items()
    }


def read_shards(folders: Sequence[Path], project: Project, stack: ExitStack) -> list[SavedTrials]:
    """Returns the trials of a complete set of shards of this target and suite."""
    seen: dict[tuple[int, int], Path] = {}
    trials = []
    for folder in folders:
        result, place = read_result(folder), shown(folder)
        if result.shard is None:
            raise GateError(place, "is not a shard", "Make it with `--shard I/N`")
        for what, same in (
            ("prompt or model", result.stamp.fingerprint == project.fingerprint),
            ("suite", result.suite == digest(project.suite)),
            ("version of the code", project.code_identity in _identity(folder)),
        ):
            if not same:
                raise GateError(
                    place,
                    f"was run with another {what}",
                    "Run every shard and the merge on one commit",
                )
        if result.shard in seen:
            raise GateError(
                place, f"is the same shard as {shown(seen[result.shard])}", "Name each once"
            )
        seen[result.shard] = folder
        saved = SavedTrials(folder / TRIALS, stack)
        if len(saved) < sum(case.trials + case.errors for case in result.cases):
            raise GateError(place, f"its {TRIALS} is missing or cut short", "Copy the whole folder")
        trials.append(saved)
    if len(sizes := {size for _, size in seen}) > 1:
        raise GateError(
            "merge", "the shards are from splits of different sizes", "Use one N in `--shard I/N`"
        )
    [size] = sizes
    if missing := [f"{i}/{size}" for i in range(1, size + 1) if (i, size) not in seen]:
        raise GateError(
            "merge", f"shard {', '.join(missing)} is missing", "Run it, and name its folder too"
        )
    return trials
