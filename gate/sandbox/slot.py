"""One place to run code in: a fork server with its scratch folder. One thread uses it at a time."""

import itertools
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gate.model.errors import Outage
from gate.sandbox.channel import Channel, Ended

TICK_S = 0.05
TESTER_MEMORY_MB = 4096
PACKAGE = Path(__file__).resolve().parent.parent
_START = "import sys; sys.path.insert(0, sys.argv.pop()); import gate.sandbox.server as s; s.main()"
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
        """Every child shares the file's position, so that must go back too."""
        self.output.seek(0)
        self.output.truncate()

    def clean(self) -> None:
        self.given_bytes = 0
        if os.listdir(self.scratch):  # noqa: PTH208
            self._ask(["clean", 0])

    def stop(self) -> None:
        """May be called from any thread: the server then kills its children, which frees ours."""
        with suppress(OSError):
            self._control.link.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.stop()
        self._server.wait()
        for each in (self._control.link, self.output, self.tester and self.tester.channel.link):
            if each:
                each.close()
