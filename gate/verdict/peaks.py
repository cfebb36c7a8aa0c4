"""Each category's best earlier level, from which it is not to creep down."""

from collections.abc import Mapping
from fractions import Fraction
from itertools import groupby
from math import log, sqrt
from statistics import fmean

from gate.model.counts import Counts, Pair
from gate.model.records import Record
from gate.model.snapshots import Snapshot
from gate.model.suite import Suite
from gate.verdict.levels import pool_runs, retired_cases
from gate.verdict.statistics import cases_lost, drop, observed_noise
from gate.verdict.trades import Trades

_MAX_POOLED_CASES = 10_000


class Peak(Record):
    """The best earlier level of a category, to which small drops must not add up."""

    counts: dict[str, Counts]
    timestamp: float
    # How many levels it was the best of, and how much of its rate that alone can explain.
    rivals: int
    luck: Fraction
    # What cases that only one side has gained, in exchange for the fall of those that both have.
    traded: Fraction = Fraction(0)


def find_peaks(
    levels: list[list[Snapshot]], compared: Mapping[str, Suite], counts: dict[str, Counts]
) -> dict[str, Peak]:
    """`levels` are newest first. `compared` has each category's cases that have `counts`."""
    current, *earlier = levels
    trades = Trades(levels)
    found = {
        name: _peak(_since_reset(name, current, earlier), suite, counts, trades)
        for name, suite in compared.items()
    }
    return {name: peak for name, peak in found.items() if peak}


def _since_reset(
    category: str, current: list[Snapshot], earlier: list[list[Snapshot]]
) -> list[list[Snapshot]]:
    """A run that resets a category is the oldest of its level."""
    levels = [current, *earlier]
    last = next(
        (at for at, level in enumerate(levels) if category in level[-1].resets), len(earlier)
    )
    return earlier[:last]


def _peak(
    earlier: list[list[Snapshot]], suite: Suite, counts: dict[str, Counts], trades: Trades
) -> Peak | None:
    """Of one category, whose compared cases are in `suite`."""
    peak, best_lead = None, Fraction(0)
    for level in _contenders(earlier, suite):
        if shared := pool_runs(level, suite):
            # The best of n equal levels lies about sqrt(2 ln n) standard errors too high.
            luck = Fraction(sqrt(2 * log(len(earlier) + 1)) * observed_noise(shared.values()))
            lead = drop([Pair(then, counts[i]) for i, then in shared.items()]) - luck
            if lead <= best_lead:
                continue
            newer = {i: entry for i, entry in suite.items() if i not in shared}
            retired_gain = _gain(trades.retired(_retired(level, suite), level, pool_runs))
            traded = (retired_gain + _gain(trades.added(newer, counts, pool_runs))) / len(shared)
            if lead - traded > best_lead:
                peak = Peak(shared, level[0].timestamp, len(earlier), luck, traded)
                best_lead = lead - traded
    return peak


def _retired(level: list[Snapshot], suite: Suite) -> Suite:
    category = next(iter(suite.values())).category
    then = {i: each for i, each in (level[0].suite or {}).items() if each.category == category}
    return retired_cases(then, suite)


def _gain(pairs: list[tuple[Counts, Counts]]) -> Fraction:
    """In cases' worth."""
    return max(-cases_lost([Pair(*each) for each in pairs]), Fraction(0))


def _contenders(levels: list[list[Snapshot]], suite: Suite) -> list[list[Snapshot]]:
    """In a large history, only the best level of each version of the suite, by its stored rate."""
    if len(levels) * len(suite) <= _MAX_POOLED_CASES:
        return levels
    category = next(iter(suite.values())).category

    def rate(level: list[Snapshot]) -> float:
        summaries = (run.results[category] for run in level if category in run.results)
        return fmean([each.pass_rate or 0 for each in summaries] or [0])

    versions = groupby(levels, key=lambda level: id(level[0].suite))
    return [max(alike, key=rate) for _, alike in versions]
