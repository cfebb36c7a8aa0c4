"""A program under test, driven from the gate's own process."""

import signal
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from gate.code.sandbox.channel import Ended
from gate.code.sandbox.remote import Remote
from gate.code.sandbox.slot import TICK_S, TOO_SLOW, Child, Slot, Watchdog, cpu_s, lay_out
from gate.model.sandbox import BrokenTest, Called, Program, Tested

# A process that dies is started again for the next test, but not without end.
MAX_DEATHS = 2
# Loading, which may import pandas, is not held to a limit that was meant for one call.
MIN_PACKAGE_LOAD_S = 30
# How long tests get to notice that the code has been stopped.
TESTER_GRACE_S = 5


class ProgramBox:
    def __init__(self, slot: Slot, program: Program) -> None:
        self._slot, self._program = slot, program
        self._child: Child | None = None
        self._deaths = 0
        # Why nothing more is run.
        self._fault = ""

    def __enter__(self) -> "ProgramBox":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def call(self, function: str, args: Sequence[Any], trace: bool = False) -> Called:
        return self._ask("run", function, list(args), {}, trace)

    def cpu_s(self, function: str, args: Sequence[Any]) -> Called:
        if (held := self._ask("hold", list(args))).fault or not self._child:
            return held
        pid = self._child.pid
        before_s = cpu_s(pid)
        called = self._ask("run_held", function)
        return called if called.fault else Called(cpu_s(pid) - before_s)

    def test(self, script: str) -> list[Tested]:
        if not (child := self._running()):
            return [Tested("loading", self._fault)]
        tester, results, cause = self._slot.ready_tester(), [], ""
        watchdog = Watchdog(self._slot, self._program.timeout_s, child.pid, tester.pid)
        modules = {path.removesuffix(".py").partition("/")[0] for path in self._program.files}
        modules |= self._program.modules
        tester.channel.waiting = lambda: None
        tester.channel.send([script, sorted(modules)], [child.channel.link.fileno()])

        def waiting() -> None:
            nonlocal watchdog, cause
            try:
                watchdog()
            except Ended as ended:
                if cause:
                    raise
                # A test that was waiting for the code now reports. One that hangs by itself won't.
                cause = self._died(ended)
                watchdog = Watchdog(self._slot, TESTER_GRACE_S, tester.pid)

        tester.channel.waiting = waiting
        try:
            while (message := tester.channel.receive())[0] == "result":
                _, name, failure = message
                if failure.startswith("\0"):
                    failure = cause = cause or self._died(Ended(failure[1:]))
                results.append(Tested(_encodable(name), _encodable(failure)))
                watchdog.restart()
        except Ended:
            self._slot.drop_tester()
            raise BrokenTest("a test hangs or crashes by itself") from None
        _, broken, reusable = message
        if not reusable:
            self._slot.drop_tester()
        if broken:
            raise BrokenTest(_encodable(broken))
        if self._child:
            child.channel.link.settimeout(TICK_S)  # the tester made the shared socket block
            try:
                watchdog.check_space()
            except Ended as ended:
                results.append(Tested("the limits", self._died(ended)))
        elif not any(each.failure for each in results):
            if cause.startswith(TOO_SLOW):
                raise BrokenTest("a test takes too long by itself")
            results.append(Tested("the limits", cause))  # it was stopped after its last answer
        return results

    def _running(self) -> Child | None:
        if self._child is None and not self._fault:
            program, output = self._program, self._slot.output
            if program.tree and (fault := lay_out(self._slot, program.tree, self._slot.scratch)):
                self._fault = fault
                return None
            self._slot.clear_output()
            self._child = self._slot.start("worker", program.memory_mb, output.fileno())
            self._remote = Remote(self._child.channel)
            limit_s = max(program.timeout_s, MIN_PACKAGE_LOAD_S * program.packages)
            roots = program.tree.import_roots if program.tree else None
            files = (program.files, program.main, program.packages, roots)
            if fault := self._exchange(limit_s, "load", *files).fault:
                self._fault = f"on loading, it {fault}"
                self._stop()
        return self._child

    def _ask(self, action: str, *operands: Any) -> Called:
        if not self._running():
            return Called(fault=self._fault)
        return self._exchange(self._program.timeout_s, action, *operands)

    def _exchange(self, limit_s: float, action: str, *operands: Any) -> Called:
        assert self._child
        watchdog = self._child.channel.waiting = Watchdog(self._slot, limit_s, self._child.pid)
        try:
            value, error, arguments, lines = self._remote.ask(action, *operands)
            watchdog.check_space()
        except Ended as ended:
            return Called(fault=self._died(ended))
        if error is None:
            return Called(value, changed_input=arguments is not None, lines=frozenset(lines))
        names = tuple(kind.__name__ for kind in type(error).__mro__)
        fault = f"raised {names[0]}: {vars(error).get('_gate_text', '')}".removesuffix(": ")
        if isinstance(error, MemoryError):
            fault = f"needed more than {self._program.memory_mb:,} MB of memory"
        return Called(None, _encodable(fault), names, arguments is not None, frozenset(lines))

    def _died(self, ended: Ended) -> str:
        code = self._stop()
        cause = str(ended) or f"exited with code {code}"
        if not str(ended) and code < 0:
            with suppress(ValueError):
                cause = f"was killed by {signal.Signals(-code).name}"
        self._slot.clean()
        self._slot.clear_output()
        self._deaths += 1
        if self._deaths >= MAX_DEATHS:
            self._fault = f"was not run again after it {cause}"
        return cause

    def _stop(self) -> int:
        child, self._child = self._child, None
        return self._slot.end(child) if child else 0


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
