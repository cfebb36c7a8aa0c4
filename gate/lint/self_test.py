"""Proves that a suite's checks tell right from wrong, on the replies that its cases carry."""

from dataclasses import dataclass

from gate.checks.retrieved import reads_context
from gate.model.cases import Case
from gate.model.check import Exchange
from gate.model.errors import GateError
from gate.model.replies import Reply
from gate.model.sandbox import Sandbox
from gate.model.text import quote
from gate.model.trials import CheckResult
from gate.project.prompts import Script
from gate.session.grading import grade, overall
from gate.session.pool import side_by_side

_AT_ONCE = 16


def faulty_replies(case: Case) -> list[str]:
    # A reply may be faulty only for what was retrieved with it, which the case does not keep.
    # Nor does it keep the rest of the conversation.
    if case.overall or any(map(reads_context, case.last_checks)):
        return []
    return [*case.faulty, *(text for check in case.last_checks for text in check.faulty)]


@dataclass(frozen=True)
class SelfTest:
    scripts: dict[str, Script]
    sandbox: Sandbox | None

    async def results(self, case: Case, text: str, turn: int = -1) -> tuple[CheckResult, ...]:
        """Returns what the checks that need no judge and no context make of this reply."""
        messages = [message for added in self.scripts[case.id] for message in added]
        given = case.last_checks if turn == -1 else case.turns[turn].checks
        checks = [c for c in given if not (c.needs_judge or reads_context(c))]
        exchange = Exchange(messages, Reply(text), None, self.sandbox, reference=case.reference)
        return await grade(checks, exchange, False)

    async def require(self, cases: list[Case], with_faulty: bool = False) -> None:
        """Tries each case's checks on its known replies. Raises GateError if a reference fails, or
        if a faulty reply does not."""

        async def prove(case: Case) -> None:
            name = f"case {quote(case.id)}"
            if case.reference is not None:
                result = overall(await self.results(case, case.reference))
                if result.status != "pass":
                    cause = f"{name}: its reference does not pass: {result.reason}"
                    raise GateError(case.place, cause, "Fix the reference or the checks")
            for position, text in enumerate(faulty_replies(case) if with_faulty else (), 1):
                if (result := overall(await self.results(case, text))).status != "fail":
                    which = (
                        f"faulty reply {position}"
                        if position <= len(case.faulty)
                        else "the code before any edit"
                    )
                    cause = f"{name}: {which} is not caught. {result.reason}".strip(". ")
                    raise GateError(case.place, cause, "Add a check that catches it")

        await side_by_side(cases, prove, _AT_ONCE)
