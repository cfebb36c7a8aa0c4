"""Opens the sandbox, proves that it holds, and shares its places among the checks."""

import asyncio
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from threading import local
from typing import TypeVar

from gate.code.sandbox.box import ProgramBox
from gate.code.sandbox.slot import PACKAGE, Slot
from gate.model.errors import GateError, Outage
from gate.model.sandbox import CommandRun, Finished, OpenBox, Program

T = TypeVar("T")
MAX_SLOTS = 16
_SELF_TEST = """
import os, socket

def escapes(canary):
    attempts = {
        "read a file": lambda: open(canary).close(),
        "change a file": lambda: os.chmod(canary, 0o666),
        "open a socket": lambda: socket.socket(socket.AF_INET, socket.SOCK_DGRAM).close(),
        "signal a process": lambda: os.kill(os.getpid(), 0),
        "start a process": lambda: os.fork() or os._exit(0),
    }
    done = []
    for name, attempt in attempts.items():
        try:
            attempt()
            done.append(name)
        except PermissionError:
            pass
    return done
"""


class Launcher:
    def __init__(self, env: Mapping[str, str], hidden: Sequence[Path], isolate: bool) -> None:
        searched = [*env.get("PYTHONPATH", "").split(os.pathsep), *sys.path]
        kept_out = [str(path.resolve()) for path in (PACKAGE, *hidden)]
        # Only folders that packages were installed in: the module path may hold the workspace too.
        folders = (Path(path).resolve() for path in searched if path)
        installed = (str(each) for each in folders if any(each.glob("*.dist-info")))
        self.package_folders = [path for path in dict.fromkeys(installed) if path not in kept_out]
        self._new_slot = partial(Slot, self.package_folders, kept_out, isolate)
        self._path, self._hidden = env.get("PATH", os.defpath), kept_out
        self._remembered: list[tuple[CommandRun, Finished]] = []
        self._slots: list[Slot] = []
        self._own = local()
        self._closed = False
        # More than there are processors, since code may sleep.
        self._threads = ThreadPoolExecutor(min(MAX_SLOTS, 2 * (os.cpu_count() or 1)))
        # The isolation that was reached, for the result.
        self.isolation = "none"

    async def run(self, work: Callable[[OpenBox], T]) -> T:
        return await self._in_thread(lambda slot: work(partial(ProgramBox, slot)))

    async def run_command(self, run: CommandRun, remember: bool = False) -> Finished:
        from gate.code.sandbox.command import run_command

        if remember and (known := [done for each, done in self._remembered if each == run]):
            return known[0]
        done = await self._in_thread(lambda slot: run_command(slot, run, self._path, self._hidden))
        self._remembered += [(run, done)] if remember else []
        return done

    def _in_thread(self, work: Callable[[Slot], T]) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._threads, self._in_slot, work)

    def _in_slot(self, work: Callable[[Slot], T]) -> T:
        if getattr(self._own, "slot", None) is None:
            self._own.slot = self._new_slot()
            self._slots.append(self._own.slot)
        slot = self._own.slot
        try:
            if self._closed or self.isolation not in ("none", slot.isolation):
                raise Outage("the sandbox cannot be set up")
            try:
                return work(slot)
            finally:
                slot.clean()
        except Outage:
            self._own.slot = None
            raise

    async def prove(self) -> str:
        """Returns why code would not be isolated here, or nothing if it is."""
        with tempfile.NamedTemporaryFile(prefix="gate-canary-") as canary:
            Path(canary.name).chmod(0o644)

            def attempt(open_box: OpenBox) -> str:
                if obstacle := self._own.slot.obstacle:
                    return str(obstacle)
                with open_box(Program({"probe.py": _SELF_TEST}, "probe.py")) as box:
                    called = box.call("escapes", [canary.name])
                if called.fault or called.value:
                    outcome = called.fault or f"could {', '.join(called.value)}"
                    return f"its self-test {outcome}"
                self.isolation = self._own.slot.isolation
                return ""

            return await self.run(attempt)

    def close(self) -> None:
        self._closed = True
        for slot in self._slots:
            slot.stop()
        self._threads.shutdown(cancel_futures=True)
        for slot in self._slots:
            slot.close()


@asynccontextmanager
async def open_sandbox(
    env: Mapping[str, str], hidden: Sequence[Path], allow_unisolated: bool, isolate: bool = True
) -> AsyncIterator[Launcher]:
    """Opens the sandbox. `hidden` are folders that code must not read even if they lie inside
    Python's own."""
    launcher = Launcher(env, hidden, isolate)
    try:
        try:
            obstacle = await launcher.prove()
        except Outage as outage:
            raise GateError("the sandbox", str(outage), "See its message above") from None
        if obstacle and not allow_unisolated:
            remedy = "Run on Linux, or accept the risk with `--set allow_unisolated=true`"
            raise GateError("the sandbox", f"cannot isolate code here: {obstacle}", remedy)
        yield launcher
    finally:
        launcher.close()
