"""The search itself, on made-up rates."""

import asyncio
import random

from gate.explain.bisection import Bisection
from gate.model.counts import Counts, Pair
from perf.explain import EDITS

GUILTY = 5


def explained(worse, rates):
    """`rates` are each case's chance of passing with the guilty edit. Without it, all pass."""
    rng = random.Random(0)

    async def sample(mixture, cases, trials):
        chances = {case: rates[case] if GUILTY in mixture else 1 for case in cases}
        return {
            case: Counts(sum(rng.random() < chance for _ in range(trials)), trials)
            for case, chance in chances.items()
        }

    return asyncio.run(Bisection(EDITS, worse, sample, 400).explain())


def test_a_case_that_was_only_unlucky_does_not_lead_the_search():
    harmed = dict.fromkeys("abcd", Pair(Counts(5, 5), Counts(2, 5)))
    worse = harmed | {"unlucky": Pair(Counts(5, 5), Counts(0, 5))}
    [cause] = explained(worse, dict.fromkeys(harmed, 0.4) | {"unlucky": 1}).causes
    assert cause.edits == (EDITS[GUILTY],)


def test_a_drop_that_melts_in_fresh_trials_has_no_cause():
    # With the fresh trials, both sides come to 6 of 8.
    found = explained({"a": Pair(Counts(3, 5), Counts(1, 3))}, {"a": 1})
    assert (found.causes, "stand out from the noise" in found.doubt) == ((), True)
