"""Lifts what earlier releases stored to today's shape, as it is read. No other module knows them.

Fields that today's records lack are passed over: a score's `unranked`, a trial's `regraded`, a
round's `overlooked` and a reply's `former`. Each was a second opinion by rules that are gone.
"""

from collections.abc import Callable
from typing import Any

from gate.model.cases import Case
from gate.model.check import nested
from gate.model.release import GRADING
from gate.model.target import Target


def _refuses_or_forbids_beside_tools(case: Case, target: Target) -> bool:
    has_tools = getattr(target, "api", "") == "chat" and target.tool_names() != []
    return any(
        (has_tools and check.covers_steps) or getattr(check, "digest_name", "") == "Refusal"
        for check in nested(case.checks)
    )


# For each `GRADING` since the first, the cases that it may grade unlike the one before.
_REGRADED: dict[int, Callable[[Case, Target], bool]] = {
    # Thinking, numbers, look-alikes, refusals, schemas and crashes were all read otherwise.
    2: lambda *_: True,
    # The text beside a chat completion's tool call was not read, and many refusals were missed.
    # Other checks only came to fail wrong replies. To spare them would hide a real drop.
    3: _refuses_or_forbids_beside_tools,
}


def lift_run(fields: dict[str, Any]) -> dict[str, Any]:
    """Returns a recorded run's fields as today's snapshot has them."""
    # The first release did not name its grading. Bare pass rates have none to differ in.
    grading = fields["grading"] or (1 if fields["suite"] else GRADING)
    return fields | {"version": str(fields["version"]), "grading": grading}


def is_regraded(case: Case, target: Target, since: int) -> bool:
    """Whether today's checks may grade the case unlike those of that `GRADING`."""
    return any(differs(case, target) for grading, differs in _REGRADED.items() if grading > since)
