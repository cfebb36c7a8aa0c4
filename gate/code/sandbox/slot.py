"""One place to run code in: a fork server with its scratch folder. One thread uses it at a time."""

import errno
import itertools
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gate.code.sandbox.channel import Channel, Ended
from gate.model.errors import Outage
from gate.model.sandbox import Tree
from gate.model.text import quote

TICK_S = 0.05
TESTER_MEMORY_MB = 4096
PACKAGE = Path(__file__).resolve().parents[2]
_START = (
    "import sys; sys.path.insert(0, sys.argv.pop()); "
    "from gate.code.sandbox.server import main; main()"
)
ENVIRONMENT = {
    # The same order of sets in every run. `-I` would ignore it.
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "TZ": "UTC",
    # Each thread of numpy's would reserve its share of the memory limit.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
}
# From the process id, so that several gates on one machine do not all start on one processor.
_turns = itertools.count(os.getpid())

TOO_SLOW = "took longer than"
MAX_THREADS = 64
MAX_OUTPUT_BYTES = 4 * 2**20
MAX_DISK_BYTES = 64 * 2**20
MAX_COMMAND_PROCESSES = 64
MAX_COMMAND_THREADS = 512
MAX_COMMAND_DISK_BYTES = 2**30
# Every file and folder counts as at least this, which limits their number too.
ENTRY_BYTES = 2**15

# What a reply's own choice of paths can cause.
_BAD_PATH = (errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG)


class Child(NamedTuple):
    pid: int
    channel: Channel


class Slot:
    def __init__(self, packages: list[str], hidden: list[str], isolate: bool) -> None:
        self.scratch = os.path.realpath(tempfile.mkdtemp(prefix="gate-sandbox-"))
        self.output = tempfile.TemporaryFile("w+b", buffering=0)  # noqa: SIM115
        self.tester: Child | None = None
        # The room that a repository's own files take in the scratch folder.
        self.given_bytes = 0
        ours, theirs = socket.socketpair()
        self.libraries = {name: v for name, v in os.environ.items() if name == "LD_LIBRARY_PATH"}
        with theirs:
            self._server = subprocess.Popen(
                [sys.executable, "-S", "-s", "-P", "-B", "-c", _START, str(PACKAGE.parent)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=ENVIRONMENT | self.libraries,
                cwd="/",
                start_new_session=True,
            )
        if sys.platform == "linux":
            # The code and its tests take turns, and waking another processor for each costs more
            # than most calls do.
            processors = sorted(os.sched_getaffinity(0))
            with suppress(OSError):
                os.sched_setaffinity(self._server.pid, [processors[next(_turns) % len(processors)]])
        self._control = Channel(ours)
        self.isolation, self.obstacle = self._ask([self.scratch, packages, hidden, isolate])

    def _ask(self, message: list[object], *descriptors: int) -> Any:
        try:
            self._control.send(message, descriptors)
            return self._control.receive()
        except Ended:
            raise Outage("the sandbox's server has stopped") from None

    def start(self, role: str, memory_mb: int, output: int) -> Child:
        ours, theirs = socket.socketpair()
        with theirs:
            pid = self._ask([role, memory_mb], theirs.fileno(), output)
        ours.settimeout(TICK_S)
        return Child(pid, Channel(ours))

    def ready_tester(self) -> Child:
        if self.tester is None:
            with Path(os.devnull).open("wb") as nowhere:
                self.tester = self.start("tester", TESTER_MEMORY_MB, nowhere.fileno())
        return self.tester

    def drop_tester(self) -> None:
        if self.tester:
            tester, self.tester = self.tester, None
            self.end(tester)

    def end(self, child: Child) -> int:
        """Kills the process if it still runs, and gives its exit code."""
        try:
            return int(self._ask(["end", child.pid]))
        finally:
            child.channel.link.close()

    def clear_output(self) -> None:
        """Empties the output. Every child shares the file's position, so that must go back too."""
        self.output.seek(0)
        self.output.truncate()

    def clean(self) -> None:
        self.given_bytes = 0
        if os.listdir(self.scratch):  # noqa: PTH208
            self._ask(["clean", 0])

    def stop(self) -> None:
        """Ends the server. May be called from any thread: the server then kills its children, which
        frees ours."""
        with suppress(OSError):
            self._control.link.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.stop()
        self._server.wait()
        for each in (self._control.link, self.output, self.tester and self.tester.channel.link):
            if each:
                each.close()


# Holds a running program to the limits that the kernel cannot: time, threads, output and disk.


def _cpu_clock(pid: int) -> int:
    return ~pid << 3 | 2


def cpu_s(pid: int) -> float:
    """Returns the processor time of all the process's threads, as the kernel counts it."""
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
        """Checks the program against its limits. Cheap enough to be called at every step. Raises
        Ended."""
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
    """Returns the memory that the process has in use. Node, Java and Go reserve far more than they
    touch."""
    try:
        status = Path(f"/proc/{pid}/status").read_bytes()
    except OSError:
        return 0
    return sum(map(int, re.findall(rb"\n(?:RssAnon|RssShmem|VmSwap):\s+(\d+)", status)))


def _queued_s(pid: int) -> dict[str, float]:
    """Returns, for each thread, how long it has waited for a processor."""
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


def lay_out(slot: Slot, tree: Tree, root: str) -> str:
    """Returns why the files cannot be written, or nothing once they are."""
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
