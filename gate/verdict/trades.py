"""How the cases fared that only a peak has, or only today's suite.

Their gain is set against the fall of the cases that both have, for pass rates and scores alike.
"""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from gate.model.snapshots import Snapshot
from gate.model.suite import Suite
from gate.verdict.levels import first_of_each_suite, last_of_each_suite

# A case's counts, or its scores.
T = TypeVar("T")
# Adds up what these runs measured of these cases.
Pool = Callable[[Sequence[Snapshot], Suite], dict[str, T]]


class Trades:
    """Each method gives a pair for each case: its earlier result, and its later one."""

    def __init__(self, levels: list[list[Snapshot]]) -> None:
        """`levels` are newest first."""
        self._first_runs = first_of_each_suite(levels)
        self._last_levels = last_of_each_suite(levels)

    def retired(self, cases: Suite, level: list[Snapshot], pool: Pool[T]) -> list[tuple[T, T]]:
        """From this level to their last. Retiring a case is not to undo its gain."""
        if not cases:
            return []
        last = ChainMap(*(pool(each, cases) for each in self._last_levels))
        return [(then, last.get(i, then)) for i, then in pool(level, cases).items()]

    def added(self, cases: Suite, now: Mapping[str, T], pool: Pool[T]) -> list[tuple[T, T]]:
        """Since they were added or edited. Adding an easy case is no gain."""
        if not cases:
            return []
        first = ChainMap(*(pool([run], cases) for run in self._first_runs))
        return [(then, now[i]) for i, then in first.items()]
