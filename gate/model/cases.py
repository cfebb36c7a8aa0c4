"""A case, and a suite as the history knows it: each case's id, category and digest."""

from typing import Any, Literal

from gate.model.check import Check
from gate.model.messages import Attachment, MessageDict
from gate.model.metrics import Positions
from gate.model.options import Options
from gate.model.records import Place, Record

ToolFault = Literal["timeout", "out_of_memory", "error", "ok"]


class Turn(Record):
    input: str | list[MessageDict]
    checks: tuple[Check, ...]
    attachments: tuple[Attachment, ...] = ()


class SimulatedUser(Record):
    """Who goes on with a case's conversation after its own turns."""

    goal: str
    # Of the whole conversation.
    max_turns: int
    # The checks on the reply to each of its messages, and on the last reply of all.
    constraints: tuple[Check, ...] = ()
    closing: tuple[Check, ...] = ()


class CaseSource(Options):
    """The passage that a case rests on."""

    file: str
    """The file that has the passage, by its path from the config's folder."""
    text: str
    """The passage, word for word."""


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
    metrics: dict[str, Positions] = {}
    # For a case of the base that today's suite has edited or removed: the id that it had.
    original: str = ""
    source: CaseSource | None = None
    # Checks on the whole conversation.
    overall: tuple[Check, ...] = ()
    user: SimulatedUser | None = None

    @property
    def asked_as(self) -> str:
        """The id by which a target knows it."""
        return self.original or self.id

    @property
    def checks(self) -> list[Check]:
        closing = self.user.closing if self.user else ()
        return [*(check for turn in self.turns for check in turn.checks), *closing, *self.overall]

    @property
    def last_checks(self) -> tuple[Check, ...]:
        """The checks on the last reply."""
        return self.user.closing + self.user.constraints if self.user else self.turns[-1].checks

    def checks_at(self, turn: int) -> tuple[Check, ...]:
        if self.user and turn >= len(self.turns):
            return self.user.constraints
        return self.turns[turn].checks

    @property
    def expected_class(self) -> str:
        return next(filter(None, (check.expected_class for check in self.last_checks)), "")

    @property
    def needs_sandbox(self) -> bool:
        return any(check.needs_sandbox for check in self.checks)

    @property
    def needs_judge(self) -> bool:
        return bool(self.user) or any(check.needs_judge for check in self.checks)


def metrics_of_cases(cases: list[Case]) -> dict[str, dict[str, Positions]]:
    """Returns, for each metric, the cases that have it."""
    found: dict[str, dict[str, Positions]] = {}
    for case in cases:
        for name, positions in case.metrics.items():
            found.setdefault(name, {})[case.id] = positions
    return found


class SuiteEntry(Record, array_like=True, gc=False):
    category: str
    digest: str


Suite = dict[str, SuiteEntry]


def suite_of(cases: list[Case]) -> Suite:
    return {case.id: SuiteEntry(case.category, case.digest) for case in cases}


def ids_by_category(suite: Suite) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for case_id, listed in suite.items():
        groups.setdefault(listed.category, []).append(case_id)
    return dict(sorted(groups.items()))


class SuiteEdits(Record, omit_defaults=False):
    added: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    # Under another id or in another category, but the same case: these are still compared.
    renamed: tuple[str, ...] = ()
    moved: tuple[str, ...] = ()
