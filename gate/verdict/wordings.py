"""What other wordings of the prompt have shown: which cases flip, although nothing got worse."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from math import comb

from gate.model.cases import Suite
from gate.model.counts import Counts, Pair
from gate.model.records import Record
from gate.model.snapshots import Snapshot
from gate.verdict.series import PASS_RATES
from gate.verdict.statistics import broke, is_lost

# Earlier levels of the history that are looked at.
MAX_WORDINGS = 8
# A step whose breaks and fixes are as one-sided as this was meant, and is no churn.
_ONE_SIDED_ALPHA = 0.01


class Wording(Record):
    """An earlier version of the prompt, or a respelling of one."""

    flipped: frozenset[str]
    measured: Collection[str]
    is_probe: bool = False


class EarlierWordings:
    """Worked out on first use. `levels` are the history's, newest first."""

    def __init__(self, levels: Sequence[list[Snapshot]], suite: Suite) -> None:
        self._levels, self._suite = levels[: MAX_WORDINGS + 1], suite
        self._runs = [run for level in self._levels for run in level]

    @property
    def were_probed(self) -> bool:
        """Whether the baseline's own level holds probes, which need not be paid for again."""
        return any(run.probes for level in self._levels[:1] for run in level)

    @property
    def excused_any(self) -> bool:
        return any(run.excused for run in self._runs)

    @cached_property
    def against_baseline(self) -> list[Wording]:
        """The earlier wordings. Each with the cases on which it differs from the baseline."""
        wordings, meant = [], set[str]()
        for older, flips, is_churn in self._steps:
            if is_churn:
                differing = _flips(older, self._counts[0])
                measured = older.keys() - meant | self._steady
                wordings.append(Wording(frozenset(differing - meant), measured))
            else:
                meant |= flips
        return wordings + self._probes

    @cached_property
    def for_creep(self) -> list[Wording]:
        """The wordings that can excuse creep. A case that broke once and stayed so is what creep is
        made of, so it tells nothing."""
        times = Counter(i for _, flips, is_churn in self._steps if is_churn for i in flips)
        once = {i for i, number in times.items() if number == 1}
        steps = [
            Wording(frozenset(flips - once), older.keys() - once | self._steady)
            for older, flips, is_churn in self._steps
            if is_churn
        ]
        return steps + self._probes

    @cached_property
    def _varying(self) -> Suite:
        """The cases that did not always pass. A case that always passed is listed in no run."""
        if len({run.fingerprint for run in self._runs}) < 2:
            return {}
        listed = set[str]().union(*(run.cases for run in self._runs))
        return {i: self._suite[i] for i in listed if i in self._suite}

    @cached_property
    def _steady(self) -> set[str]:
        return self._suite.keys() - self._varying.keys()

    @cached_property
    def _counts(self) -> list[dict[str, Counts]]:
        return [PASS_RATES.pool(level, self._varying) for level in self._levels]

    @cached_property
    def _steps(self) -> list[tuple[dict[str, Counts], set[str], bool]]:
        """The wordings of earlier runs. Back in time: the older level's counts, what flipped, and
        whether that was churn."""
        steps = []
        for (newer, after), (older, before) in pairwise(
            zip(self._levels, self._counts, strict=True)
        ):
            flips, first = _flips(before, after), newer[-1]
            broken = sum(Pair(before[i], after[i]).worse for i in flips)
            reworded = first.fingerprint != older[0].fingerprint and not (
                first.accepted or first.resets
            )
            steps.append((before, flips, reworded and _is_balanced(broken, len(flips) - broken)))
        return steps

    @cached_property
    def _probes(self) -> list[Wording]:
        return [
            Wording(frozenset(flipped), frozenset(run.probed), is_probe=True)
            for run in self._runs
            for flipped in run.probes
        ][:MAX_WORDINGS]


def _flips(before: Mapping[str, Counts], after: Mapping[str, Counts]) -> set[str]:
    pairs = {i: Pair(before[i], after[i]) for i in before.keys() & after.keys()}
    return {
        i
        for i, pair in pairs.items()
        if is_lost(pair) or is_lost(pair.swapped)
        if broke(pair) or broke(pair.swapped)
    }


def _is_balanced(broken: int, fixed: int) -> bool:
    fewer, flips = min(broken, fixed), broken + fixed
    return (
        fewer > 0
        and sum(comb(flips, k) for k in range(fewer + 1)) * round(1 / _ONE_SIDED_ALPHA) > 2**flips
    )
