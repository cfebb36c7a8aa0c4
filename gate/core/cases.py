"""A case of the suite, and the roster that names a suite's cases in the history."""

from typing import Any, Literal

from gate.core.plugins import Check
from gate.core.records import CheckResult, Message, Place, Record

ToolFault = Literal["timeout", "out_of_memory", "error", "ok"]


class Claim(Record):
    """A check as a case uses it: as it stands, or negated."""

    check: Check
    negated: bool = False

    def __str__(self) -> str:
        return f"not: {self.check.claim}" if self.negated else self.check.claim

    def judged(self, result: CheckResult) -> CheckResult:
        """The claim's result, given its check's."""
        if not self.negated or result.status == "error":
            return result
        if result.status == "fail":
            return CheckResult("pass", score=result.score)
        return CheckResult("fail", f"{self.check.claim}, which it must not", result.score)


class Turn(Record):
    input: str | list[Message]
    claims: tuple[Claim, ...]


class Case(Record):
    id: str
    category: str
    turns: tuple[Turn, ...]
    # Of all that decides the result: inputs, variables, checks and, where one is used, the judge.
    digest: str
    place: Place
    vars: dict[str, Any] = {}
    tool_faults: dict[str, tuple[ToolFault, ...]] = {}
    reference: str | None = None
    faulty: tuple[str, ...] = ()
    # How often a turn's visible failure is fed back for another try.
    repairs: int = 0

    @property
    def checks(self) -> list[Check]:
        return [claim.check for turn in self.turns for claim in turn.claims]

    @property
    def needs_sandbox(self) -> bool:
        return any(check.needs_sandbox for check in self.checks)

    @property
    def needs_judge(self) -> bool:
        return any(check.needs_judge for check in self.checks)


class Listing(Record, array_like=True, gc=False):
    category: str
    digest: str


Roster = dict[str, Listing]


def roster_of(cases: list[Case]) -> Roster:
    return {case.id: Listing(case.category, case.digest) for case in cases}


def ids_by_category(roster: Roster) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for case_id, listed in roster.items():
        groups.setdefault(listed.category, []).append(case_id)
    return dict(sorted(groups.items()))
