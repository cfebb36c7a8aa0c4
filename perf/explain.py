"""How often `gate explain` names the right edit of eight, in seeded simulations.

Usage: python -m perf.explain [--worlds 1000]
"""

import argparse
import asyncio
import random
from collections import Counter

from tabulate import tabulate

from gate.cli.arguments import EXPLAIN_CALLS
from gate.explain.bisection import Bisection
from gate.model.counts import Counts, Pair
from gate.model.explanation import Edit
from perf.worlds import HARMED, break_cases, gate, make_rates, make_suite, sampler, spread_thin

EDITS = [Edit(str(position)) for position in range(8)]
SCENES = {
    "One edit breaks cases, 15 points": (break_cases, 0.15, 1),
    "Two edits break cases only together, 15 points": (break_cases, 0.15, 2),
    "One edit does thin harm, 15 points": (spread_thin, 0.15, 1),
    "One edit does thin harm, 30 points": (spread_thin, 0.30, 1),
}


def one_world(seed: int, harm, size: float, culprits: int) -> Counter:
    """Nothing for a world in which the check itself finds no regression to explain."""
    rng, suite = random.Random(seed), make_suite(25)
    rates, guilty = make_rates(suite, rng), set(rng.sample(range(len(EDITS)), culprits))
    good, bad = sampler(rates, rng), sampler(harm(rates, suite, size, rng), rng)
    history = [gate(suite, good, [], "base", recording=True)[1]]
    verdict, snapshot, _ = gate(suite, bad, history, "change")
    if HARMED not in verdict.having("regression"):
        return Counter()
    pairs = {
        case: Pair(history[0].counts(case), snapshot.counts(case))
        for case, listed in suite.items()
        if listed.category in verdict.having("regression")
    }

    async def sample(mixture, cases, trials):
        draw = bad if guilty <= mixture else good
        return {case: Counts(sum(draw(case) for _ in range(trials)), trials) for case in cases}

    worse = {case: pair for case, pair in pairs.items() if pair.worse}
    found = asyncio.run(Bisection(EDITS, worse, sample, EXPLAIN_CALLS).explain())
    named = {int(edit.key) for cause in found.causes for edit in cause.edits}
    each_alone = (bad if guilty == {edit} else good for edit in range(len(EDITS)))
    return Counter(
        worlds=1,
        right=named == guilty,
        wrong=bool(named - guilty),
        calls=found.trials,
        checks=sum(gate(suite, draw, history, "edit")[2] * len(suite) for draw in each_alone),
    )


def simulate(worlds: int, *scene) -> dict[str, float]:
    totals = sum((one_world(seed, *scene) for seed in range(worlds)), Counter())
    return {name: totals[name] / totals["worlds"] for name in ("right", "wrong", "calls", "checks")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=1000)
    worlds, rows = parser.parse_args().worlds, []
    for name, scene in SCENES.items():
        each = simulate(worlds, *scene)
        shares = [f"{100 * each[key]:.1f}%" for key in ("right", "wrong")]
        rows.append([name, *shares, round(each["calls"]), round(each["checks"])])
    headers = ["The harm", "Right", "Wrong", "Calls", "Calls to check each edit"]
    print(tabulate(rows, headers, "github"))


if __name__ == "__main__":
    main()
