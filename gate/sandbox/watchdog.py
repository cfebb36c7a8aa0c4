"""Holds a running program to the limits that the kernel cannot: time, threads, output and disk."""

import os
import time
from pathlib import Path

from gate.sandbox.channel import Ended
from gate.sandbox.slot import TICK_S, Slot

TOO_SLOW = "took longer than"
MAX_THREADS = 64
MAX_OUTPUT_BYTES = 4 * 2**20
MAX_DISK_BYTES = 64 * 2**20
# Every file and folder counts as at least this, which limits their number too.
_ENTRY_BYTES = 2**15


def cpu_s(pid: int) -> float:
    """The processor time of all the process's threads, as the kernel counts it."""
    try:
        return time.clock_gettime(~pid << 3 | 2)
    except OSError:
        return time.monotonic()  # not Linux


class Watchdog:
    """Time spent waiting for a free processor is not counted, so a busy machine fails nothing."""

    def __init__(self, slot: Slot, timeout_s: float, pid: int, *helpers: int) -> None:
        self._slot, self._timeout_s, self._pid, self._pids = slot, timeout_s, pid, (pid, *helpers)
        self.restart()

    def restart(self) -> None:
        self._looked = time.monotonic()
        self._queued_s: list[dict[str, float]] | None = None
        self._spent_s = self._first_cpu_s = 0.0

    def __call__(self) -> None:
        """Cheap enough to be called at every step. Raises Ended."""
        if (elapsed_s := time.monotonic() - self._looked) < TICK_S:
            return
        self._looked += elapsed_s
        queued_s = [_queued_s(pid) for pid in self._pids]
        if self._queued_s is None:  # most calls are over before this first look
            self._first_cpu_s = cpu_s(self._pid)
        else:
            waited_s = sum(
                max((s - before.get(thread, 0) for thread, s in now.items()), default=0)
                for before, now in zip(self._queued_s, queued_s, strict=True)
            )
            # A late look is our own delay, during which the answer may have been waiting.
            self._spent_s += min(elapsed_s - waited_s, 2 * TICK_S)
        self._queued_s = queued_s
        if len(queued_s[0]) > MAX_THREADS:
            raise Ended(f"started more than {MAX_THREADS} threads")
        self.check_space()
        busy_s = cpu_s(self._pid) - self._first_cpu_s if queued_s[0] else 0
        if max(self._spent_s, busy_s) > self._timeout_s:
            raise Ended(f"{TOO_SLOW} {self._timeout_s:g} s")

    def check_space(self) -> None:
        if os.fstat(self._slot.output.fileno()).st_size > MAX_OUTPUT_BYTES:
            raise Ended(f"printed more than {MAX_OUTPUT_BYTES // 2**20} MiB")
        if _is_full(self._slot.scratch):
            raise Ended(f"wrote more than {MAX_DISK_BYTES // 2**20} MiB of files")


def _queued_s(pid: int) -> dict[str, float]:
    """For each thread, how long it has waited for a processor."""
    waits = {}
    for file in Path(f"/proc/{pid}/task").glob("*/schedstat"):
        try:
            waits[file.parent.name] = int(file.read_bytes().split()[1]) / 1e9
        except OSError:  # the thread has just ended
            continue
    return waits


def _is_full(scratch: str) -> bool:
    folders, used = [scratch], 0
    while folders and used <= MAX_DISK_BYTES:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    used += max(_ENTRY_BYTES, entry.stat(follow_symlinks=False).st_size)
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:  # too deep or closed to us, so it could hide any amount
            return True
    return used > MAX_DISK_BYTES
