"""The `code` check: finds the code in a reply, holds it to its contract and runs its tests."""

from contextlib import suppress
from functools import partial
from typing import ClassVar

from gate.code import dynamic, static
from gate.code.analysis.inventions import modules_of
from gate.code.analysis.rules import Change
from gate.code.analysis.syntax import Unusable, describe, parse, parses
from gate.code.briefing import brief
from gate.code.replies.reading import NO_CHANGE, best_of, readings_of
from gate.code.task import Task
from gate.model.check import Exchange
from gate.model.replies import Reply
from gate.model.sandbox import Sandbox
from gate.model.text import clip, quote
from gate.model.trials import CheckResult, Part

MAX_SHOWN_FAILURES = 5
_NOT_RUN = Part(False)


class Code(Task):
    """The reply is code that keeps to the task's rules and passes its tests in the sandbox."""

    digest_name = "Code"
    sees_cut_off: ClassVar[bool] = True

    def briefing(self, short: bool) -> list[str]:
        return [] if self.plain else brief(self, short)

    def prepare(self, sandbox: Sandbox) -> None:
        for package in self.packages:
            if not (self.test_command or modules_of(package, tuple(sandbox.package_folders))):
                raise ValueError(
                    f"the package {quote(package)} is not installed. Install it beside gate"
                )

    @property
    def parts(self) -> tuple[str, ...]:
        return ("complete", "compiles", *static.part_names(self), *dynamic.part_names(self))

    @property
    def faulty(self) -> tuple[str, ...]:
        if self.test_command:
            return (NO_CHANGE,)
        return (self.starter.text,) if self.starter else ()

    @property
    def claim(self) -> str:
        return "is code that keeps to its rules" + (
            " and passes its tests" if self.needs_sandbox else ""
        )

    async def evaluate(self, exchange: Exchange) -> CheckResult:
        try:
            found = readings_of(self, exchange)
        except Unusable as unusable:
            return await self.assess(unusable, None)
        assess = partial(self.assess, sandbox=exchange.sandbox, reference=exchange.reference)
        return await best_of(found, assess)

    async def assess(
        self,
        found: dict[str, str] | Unusable,
        sandbox: Sandbox | None,
        reference: str | None = None,
    ) -> CheckResult:
        parts = dict.fromkeys(self.parts, _NOT_RUN)
        if isinstance(found, Unusable):
            return _result(parts | {"complete": Part(False, str(found))}, {})
        change = Change(self.given, found)
        written = {path: change.after[path] for path in change.paths if path in change.after}
        parts |= {
            "complete": Part(True),
            "compiles": _compiles(self._to_parse(written, found)),
        }
        if parts["compiles"].passed:
            folders = sandbox.package_folders if sandbox else ()
            try:
                parts |= static.inspect(self, change, folders)
            except RecursionError:
                parts["compiles"] = Part(False, "is nested too deeply to be read")
        if parts["compiles"].passed and parts.get("safe", Part(True)).passed and self.needs_sandbox:
            assert sandbox
            files = dict(change.after) if self.repository else {self.file: change.after[self.file]}
            parts |= await dynamic.exercise(self, files, self._files_of(reference), sandbox)
        return _result(parts, written)

    def _to_parse(self, written: dict[str, str], found: dict[str, str]) -> dict[str, str]:
        if self.test_command:
            # The project's own Python may be newer than ours.
            return {p: text for p, text in written.items() if parses(self.given.get(p, ""))}
        return written if self.repository else {self.file: found[self.file]}

    def _files_of(self, reference: str | None) -> dict[str, str] | None:
        with suppress(Unusable):
            if reference and self.test_command:
                return self.files_in(Exchange([], Reply(reference)))
        return None

    def files_in(self, exchange: Exchange) -> dict[str, str]:
        """Returns all the files as they stand after this reply. Raises Unusable."""
        return readings_of(self, exchange)[0]


def _compiles(files: dict[str, str]) -> Part:
    for path, text in files.items():
        if path.endswith(".py") and isinstance(error := parse(text), SyntaxError):
            return Part(False, f"is not valid Python: {path}, {describe(error)}")
    return Part(True)


def _result(parts: dict[str, Part], files: dict[str, str]) -> CheckResult:
    accuracy = parts["contract"].score or 0.0 if "contract" in parts else None
    if all(part.passed for part in parts.values()):
        return CheckResult("pass", score=accuracy, parts=parts, files=files)
    failures = [
        (name, line)
        for name, part in parts.items()
        if not part.passed and name != "contract"
        for line in part.reason.split("\n")[:MAX_SHOWN_FAILURES]
        if line
    ]
    reasons = {line: name for name, line in reversed(failures)}
    reason = "\n".join(f"{name}: {line}" for name, line in failures if reasons[line] == name)
    visible = (f"- {clip(line, 600)}" for name, line in failures if name != "hidden")
    return CheckResult("fail", reason, accuracy, "\n".join(dict.fromkeys(visible)), parts, files)
