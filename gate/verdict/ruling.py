"""What was found in one category or metric, before it is set out as a result."""

from collections.abc import Iterable
from typing import NamedTuple

from gate.model.result import PRECEDENCE, Finding, Outcome

_BASE_DOWN = "fell, but the base could not be run to tell whether this change is the cause"


class Ruling(NamedTuple):
    status: Outcome
    findings: list[Finding]
    drifted: bool = False
    # A fall that would have blocked, were it the change's.
    excused: bool = False


def without_base() -> Ruling:
    return Ruling("inconclusive", [Finding("errors", "inconclusive", _BASE_DOWN)])


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=PRECEDENCE.index)
