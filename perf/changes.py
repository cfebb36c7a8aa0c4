"""How often the verdict blocks real changes of a prompt, replayed from models' recorded answers.

Usage: python -m perf.changes FOLDER [--worlds 2000] [--first-seed 0]

FOLDER has ccot, bbh and temp, as gzipped JSON Lines of {system, category, trials, passes}. `passes`
has one hex digit for each item: how many of its trials passed.
"""

import argparse
import gzip
import json
import random
from collections import Counter
from collections.abc import Iterable
from itertools import permutations
from pathlib import Path
from statistics import fmean

from tabulate import tabulate

from gate.model.cases import SuiteEntry
from gate.model.policy import Policy
from perf.verdicts import single_run_rule
from perf.worlds import gate, sampler

# By system and category, each item's chance of passing.
Systems = dict[str, dict[str, list[float]]]
# The range of the worst category's drop over all its items.
KINDS = {"Equal": (-1, 0.025), "15 points": (0.125, 0.2), "25 points": (0.2, 0.3)}
# An equal change gains no more than this on average.
EQUAL_GAIN = 0.025


def systems_of(rows: Iterable[dict]) -> Systems:
    systems: Systems = {}
    for row in rows:
        chances = [int(digit, 16) / row["trials"] for digit in row["passes"]]
        systems.setdefault(row["system"], {})[row["category"]] = chances
    return systems


def read_systems(file: Path) -> Systems:
    with gzip.open(file) as lines:
        return systems_of(map(json.loads, lines))


def draw_change(systems: Systems, kind: str, categories: int, rng: random.Random):
    """Two prompts of one model, and the categories on which they differ by that much."""
    if kind == "Noise":
        system = rng.choice(sorted(systems))
        return system, system, rng.sample(sorted(systems[system]), categories)
    model = {name: name.rpartition("/")[0] for name in systems}
    pairs = [(old, new) for old, new in permutations(systems, 2) if model[old] == model[new]]
    low, high = KINDS[kind]
    while True:
        old, new = rng.choice(pairs)
        names = rng.sample(sorted(systems[old]), categories)
        drops = [fmean(systems[old][name]) - fmean(systems[new][name]) for name in names]
        if low < max(drops) <= high and (kind != "Equal" or fmean(drops) >= -EQUAL_GAIN):
            return old, new, names


def replay(
    systems: Systems, kind: str, shape: tuple[int, int], seeds: range, **rules
) -> dict[str, float]:
    """The share of worlds with each verdict, and of those that the `plain` threshold blocks."""
    categories, cases = shape
    totals = Counter()
    for seed in seeds:
        rng = random.Random(seed)
        old, new, names = draw_change(systems, kind, categories, rng)
        items = {
            f"{name}-{item}": (name, item)
            for name in names
            for item in rng.sample(range(len(systems[old][name])), cases)
        }
        suite = {i: SuiteEntry(name, i) for i, (name, _) in items.items()}
        base, change = (
            sampler({i: systems[system][name][item] for i, (name, item) in items.items()}, rng)
            for system in (old, new)
        )
        history = [gate(suite, base, [], "base", recording=True)[1]]
        totals[gate(suite, change, history, "change", Policy(**rules), base=base)[0].outcome] += 1
        totals["plain"] += bool(single_run_rule(suite, base, change, 1))
    return {name: totals[name] / len(seeds) for name in ("regression", "suspect", "plain")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--worlds", type=int, default=2000)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.worlds)
    data = {n: read_systems(arguments.folder / f"{n}.jsonl.gz") for n in ("ccot", "bbh", "temp")}
    rows = []
    for shape in ((4, 25), (3, 8)):
        for kind in [*KINDS, "Noise"]:
            sets = ("temp",) if kind == "Noise" else ("ccot", "bbh")
            found = {name: replay(data[name], kind, shape, seeds) for name in sets}
            mean = {key: fmean(each[key] for each in found.values()) for key in found[sets[0]]}
            rows.append(
                {"Suite": "{} x {}".format(*shape), "Change": kind}
                | {"Blocked": f"{mean['regression']:.1%}", "Suspect": f"{mean['suspect']:.1%}"}
                | {"Plain rule": f"{mean['plain']:.1%}"}
                | {"Blocked, by set": ", ".join(f"{e['regression']:.1%}" for e in found.values())}
            )
    print(tabulate(rows, "keys", "github", disable_numparse=True))


if __name__ == "__main__":
    main()
