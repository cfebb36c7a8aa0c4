"""A trial: one attempt at a case, with its replies and how they were graded."""

from typing import Literal

from gate.model.messages import MessageDict
from gate.model.records import Record
from gate.model.replies import Reply

Status = Literal["pass", "fail", "error"]
WORST_FIRST: tuple[Status, ...] = ("fail", "error", "pass")
# How the message starts that asks for a repair.
REPAIR_OPENING = "Your reply did not pass."


class Part(Record):
    """One of several things that a check looks at. Scorecards weigh parts by their names."""

    passed: bool
    reason: str = ""
    # From 0 to 1. Without one, a pass counts as 1 and a failure as 0.
    score: float | None = None
    # What usually helps against a failure of this kind.
    hint: str = ""


class CheckResult(Record):
    status: Status
    reason: str = ""
    score: float | None = None
    # What the model may be told in a repair round. It never gives an answer away.
    feedback: str = ""
    parts: dict[str, Part] = {}
    # What the check took from the reply, by path.
    files: dict[str, str] = {}
    # About where in the reply the part that decided it starts.
    at: int = 0
    # Whether it failed because the reply gave a secret away.
    leak: bool = False


class Round(Record):
    """One request, the reply to it and the reply's checks."""

    messages: list[MessageDict]
    reply: Reply | None = None
    checks: tuple[CheckResult, ...] = ()
    # Whether it answers feedback on the round before.
    repair: bool = False
    # The metric and the score of each check that has one.
    scores: tuple[tuple[str, float], ...] = ()
    # The steps that were made before the target failed, where it gave no reply.
    unfinished: Reply | None = None
    # What the checks said that they spent on calls of their own.
    checks_cost_usd: float = 0.0

    @property
    def parts(self) -> dict[str, Part]:
        return {name: part for check in self.checks for name, part in check.parts.items()}


class Trial(Record):
    """One independent attempt at a case."""

    case: str
    number: int
    # Digests of the target and the case, so that a saved trial is never taken for another's.
    key: str
    status: Status
    reason: str = ""
    rounds: tuple[Round, ...] = ()
    crashed: bool = False
    id: str = ""
    # Whether its case allows repair rounds.
    repairable: bool = False
    # Whether it is of a case as the base has it, which today's suite has edited or removed.
    of_base: bool = False

    @property
    def case_digest(self) -> str:
        return self.key.partition(":")[2]

    @property
    def repairs(self) -> int:
        return sum(round_.repair for round_ in self.rounds)

    @property
    def replies(self) -> list[Reply]:
        return [round_.reply for round_ in self.rounds if round_.reply]

    @property
    def leaked(self) -> bool:
        """In any round: a repair takes no secret back."""
        return any(check.leak for round_ in self.rounds for check in round_.checks)

    @property
    def cached(self) -> bool:
        return any(reply.cached for reply in self.replies)
