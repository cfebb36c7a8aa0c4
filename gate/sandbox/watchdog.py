"""Holds a running program to the limits that the kernel cannot: time, threads, output and disk."""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gate.sandbox.channel import Ended
from gate.sandbox.slot import TICK_S, Slot

TOO_SLOW = "took longer than"
MAX_THREADS = 64
MAX_OUTPUT_BYTES = 4 * 2**20
MAX_DISK_BYTES = 64 * 2**20
MAX_COMMAND_PROCESSES = 64
MAX_COMMAND_THREADS = 512
MAX_COMMAND_DISK_BYTES = 2**30
# Every file and folder counts as at least this, which limits their number too.
ENTRY_BYTES = 2**15


def _cpu_clock(pid: int) -> int:
    return ~pid << 3 | 2


def cpu_s(pid: int) -> float:
    """The processor time of all the process's threads, as the kernel counts it."""
    try:
        return time.clock_gettime(_cpu_clock(pid))
    except OSError:
        return time.monotonic()  # not Linux


class Watchdog:
    """Time spent waiting for a free processor is not counted, so a busy machine fails nothing."""

    _max_threads, _max_disk_bytes = MAX_THREADS, MAX_DISK_BYTES

    def __init__(self, slot: Slot, timeout_s: float, pid: int, *helpers: int) -> None:
        self._slot, self._timeout_s, self._pid, self._pids = slot, timeout_s, pid, (pid, *helpers)
        self._disk_due = 0.0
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
        queued_s = self._look()
        if self._queued_s is None:  # most calls are over before this first look
            self._first_cpu_s = self._cpu_s()
        else:
            waited_s = sum(
                max((s - before.get(thread, 0) for thread, s in now.items()), default=0)
                for before, now in zip(self._queued_s, queued_s, strict=True)
            )
            # A late look is our own delay, during which the answer may have been waiting.
            self._spent_s += min(elapsed_s - waited_s, 2 * TICK_S)
        self._queued_s = queued_s
        if len(queued_s[0]) > self._max_threads:
            raise Ended(f"started more than {self._max_threads} threads")
        self.check_space(may_wait=True)
        busy_s = self._cpu_s() - self._first_cpu_s if queued_s[0] else 0
        if max(self._spent_s, busy_s) > self._timeout_s:
            raise Ended(f"{TOO_SLOW} {self._timeout_s:g} s")

    def _look(self) -> list[dict[str, float]]:
        return [_queued_s(pid) for pid in self._pids]

    def _cpu_s(self) -> float:
        return cpu_s(self._pid)

    def check_space(self, may_wait: bool = False) -> None:
        if os.fstat(self._slot.output.fileno()).st_size > MAX_OUTPUT_BYTES:
            raise Ended(f"printed more than {MAX_OUTPUT_BYTES // 2**20} MiB")
        if (started := time.monotonic()) < self._disk_due and may_wait:
            return
        if _is_full(self._slot.scratch, self._slot.given_bytes + self._max_disk_bytes):
            raise Ended(f"wrote more than {self._max_disk_bytes // 2**20:,} MiB of files")
        # A large repository takes long to measure, so it is measured less often.
        self._disk_due = started + min(1, 10 * (time.monotonic() - started))


class GroupWatchdog(Watchdog):
    """For a command: the limits hold for all the processes of its group together."""

    _max_threads, _max_disk_bytes = MAX_COMMAND_THREADS, MAX_COMMAND_DISK_BYTES

    def __init__(self, slot: Slot, timeout_s: float, memory_mb: int, leader: int) -> None:
        super().__init__(slot, timeout_s, leader)
        self._memory_mb = memory_mb
        # Of those that have ended too.
        self._used_s: dict[int, float] = {}

    def _look(self) -> list[dict[str, float]]:
        members = list(_started_by(self._pid))
        if len(members) > MAX_COMMAND_PROCESSES:
            raise Ended(f"started more than {MAX_COMMAND_PROCESSES} processes")
        if sum(map(_memory_kb, members)) > self._memory_mb * 1024:
            raise Ended(f"needed more than {self._memory_mb:,} MB of memory")
        for pid in members:
            with suppress(OSError):
                self._used_s[pid] = time.clock_gettime(_cpu_clock(pid))
        return [{thread: s for pid in members for thread, s in _queued_s(pid).items()}]

    def _cpu_s(self) -> float:
        return sum(self._used_s.values())


def _started_by(leader: int) -> Iterator[int]:
    for name in os.listdir("/proc") if sys.platform == "linux" else ():  # noqa: PTH208
        with suppress(OSError):
            if name.isdigit() and os.getpgid(int(name)) == leader != int(name):
                yield int(name)


def _memory_kb(pid: int) -> int:
    """What is in use, since Node, Java and Go reserve far more than they touch."""
    try:
        status = Path(f"/proc/{pid}/status").read_bytes()
    except OSError:
        return 0
    return sum(map(int, re.findall(rb"\n(?:RssAnon|RssShmem|VmSwap):\s+(\d+)", status)))


def _queued_s(pid: int) -> dict[str, float]:
    """For each thread, how long it has waited for a processor."""
    waits = {}
    with suppress(OSError):  # the process has just ended
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                waits[thread.name] = int((thread / "schedstat").read_bytes().split()[1]) / 1e9
    return waits


def _is_full(scratch: str, most: int) -> bool:
    folders, used = [scratch], 0
    while folders and used <= most:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    used += max(ENTRY_BYTES, entry.stat(follow_symlinks=False).st_size)
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:  # too deep or closed to us, so it could hide any amount
            return True
    return used > most
