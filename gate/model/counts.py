"""How often a case passed, and the rates that follow from that."""

from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from math import ceil, lcm
from typing import Generic, NamedTuple, Protocol, Self, TypeVar


class Counts(NamedTuple):
    """How a case did. `trials` leaves errors out."""

    passes: int = 0
    trials: int = 0
    errors: int = 0

    @property
    def attempts(self) -> int:
        return self.trials + self.errors

    @property
    def clean(self) -> bool:
        return 0 < self.passes == self.trials

    @property
    def mixed(self) -> bool:
        return 0 < self.passes < self.trials

    @property
    def mostly_passes(self) -> bool:
        return 2 * self.passes > self.trials

    def plus(self, other: "Counts") -> "Counts":
        return Counts(self[0] + other[0], self[1] + other[1], self[2] + other[2])

    def is_below(self, other: "Counts") -> bool:
        return self.passes * other.trials < other.passes * self.trials

    @property
    def errors_as_failures(self) -> "Counts":
        return Counts(self.passes, self.attempts)


class Sample(Protocol):
    """How a case did over its trials: its counts, or its scores on a metric."""

    @property
    def trials(self) -> int: ...

    @property
    def errors(self) -> int: ...

    @property
    def attempts(self) -> int: ...

    def is_below(self, other: Self) -> bool: ...


S = TypeVar("S", bound=Sample)


class Pair(NamedTuple, Generic[S]):
    """One case, measured on both sides."""

    before: S
    now: S

    @property
    def worse(self) -> bool:
        return self.now.is_below(self.before)

    @property
    def swapped(self) -> "Pair[S]":
        return Pair(self.now, self.before)


def added_up(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts, strict=True)))


def rate_sum(counts: Iterable[Counts]) -> Fraction:
    """Returns the exact sum of the cases' pass rates."""
    passes_by_trials: dict[int, int] = {}
    for passes, trials, _ in counts:
        passes_by_trials[trials] = passes_by_trials.get(trials, 0) + passes
    common = lcm(*filter(None, passes_by_trials))
    return Fraction(sum(p * common // n for n, p in passes_by_trials.items() if n), common)


def pass_rate(counts: Iterable[Counts]) -> Fraction | None:
    measured = [each for each in counts if each.trials]
    return rate_sum(measured) / len(measured) if measured else None


def steadiness(counts: Collection[Counts]) -> float:
    """Returns, of the cases that passed at least once, the share that passed every time."""
    solved = [each for each in counts if each.passes]
    return sum(each.clean for each in solved) / len(solved) if solved else 0.0


def percentile(values: Sequence[float], share: Fraction) -> float:
    """Returns the percentile, by nearest rank."""
    return sorted(values)[ceil(share * len(values)) - 1]


def as_float(number: Fraction | None) -> float | None:
    return None if number is None else float(number)
