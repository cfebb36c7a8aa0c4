"""How often `gate audit` marks a sentence rightly, and at what cost, in seeded simulations.

Usage: python -m perf.audit [--worlds 300] [--first-seed 1000]

The search's constants were chosen on seeds below 1,000.
"""

import argparse
import asyncio
import random
from collections import Counter
from dataclasses import dataclass

from tabulate import tabulate

from gate.audit.guards import GuardSearch, Query
from perf.worlds import make_rates, make_suite

SENTENCES, CASES = 30, 100
COMMON_WORDS = [f"c{number}" for number in range(40)]


@dataclass(frozen=True)
class Scene:
    # How many of the sentences some case is about.
    covered: int = 20
    # The share of cases that have a word of their own sentence.
    worded: float = 0.8
    # Pairs of covered sentences that say the same, so that either is enough.
    twins: int = 0
    # Covered sentences that are missed only while an uncovered one, their rule, stands.
    exceptions: int = 0
    # The share of steady cases that any new wording flips, three times in ten.
    fragile: float = 0
    # How often a case still passes without its sentence.
    guessing: float = 0


SCENES = {
    "20 sentences have cases": Scene(),
    "8 sentences have cases": Scene(covered=8),
    "All 30 have cases": Scene(covered=30),
    "No case shares a word with its sentence": Scene(worded=0),
    "4 pairs of sentences back each other up": Scene(twins=4),
    "4 are exceptions to an unguarded rule": Scene(exceptions=4),
    "Rewording flips a fifth of the steady cases": Scene(fragile=0.2),
    "Cases guess right one time in five": Scene(guessing=0.2),
    "All five at once": Scene(worded=0, twins=4, exceptions=4, fragile=0.2, guessing=0.2),
}


class World:
    """A quarter of the cases are flaky and a tenth always fail. Four in five need one sentence."""

    def __init__(self, seed: int, scene: Scene) -> None:
        self.seed, self.scene, self.calls = seed, scene, 0
        self.rng = rng = random.Random(seed)
        self.rates = make_rates(make_suite(CASES // 4), rng)
        order = rng.sample(range(SENTENCES), SENTENCES)
        covered, others = order[: scene.covered], order[scene.covered :]
        pairs = [covered[2 * n : 2 * n + 2] for n in range(scene.twins)]
        self.twin = {a: b for pair in pairs for a, b in (pair, pair[::-1])}
        self.rule = dict(zip(covered[::-1], others[: scene.exceptions], strict=False))
        own = {s: [f"{s}{letter}" for letter in "abcd"] for s in range(SENTENCES)}
        for sentence, related in [*pairs, *self.rule.items()]:
            own[sentence][0] = own[related][0]
        self.sentences = {s: self._text(words) for s, words in own.items()}
        self.needs = {c: rng.choice(covered) for c in self.rates if rng.random() < 0.8}
        self.cases = {}
        for case in self.rates:
            is_worded = case in self.needs and rng.random() < scene.worded
            # Every case also has a word of some sentence that it does not need.
            stray = rng.choice([s for s in own if s != self.needs.get(case)])
            words = rng.sample(own[self.needs[case]], rng.randint(1, 2)) if is_worded else []
            self.cases[case] = self._text([*words, rng.choice(own[stray][1:])])
        steady = [case for case, rate in self.rates.items() if rate == 1]
        self.fragile = {case for case in steady if rng.random() < scene.fragile}
        needed = {self.needs.get(case) for case in steady if case not in self.fragile}
        self.guarded = needed - {None, *self.twin}

    def _text(self, words: list[str]) -> str:
        return " ".join([*words, *self.rng.sample(COMMON_WORDS, 4)])

    def passes(self, query: Query) -> bool:
        case, without, spelling, _ = query
        self.calls += 1
        rate, needed = self.rates[case], self.needs.get(case)
        is_gone = needed in without and self.twin.get(needed, needed) in without
        if is_gone and self.rule.get(needed) not in without:
            rate *= self.scene.guessing
        if case in self.fragile and (without or spelling):
            wording = random.Random(f"{self.seed} {case} {sorted(without)} {spelling}")
            rate *= wording.random() >= 0.3
        return self.rng.random() < rate

    async def sample(self, batch, tell) -> None:
        for query in batch:
            tell(query, "pass" if self.passes(query) else "fail", "")


def one_world(seed: int, scene: Scene) -> Counter:
    world = World(seed, scene)
    search = GuardSearch(world.sentences, world.cases, world.sample)
    asyncio.run(search.run())
    marks = [(search.is_guarded(s), s in world.guarded) for s in world.sentences]
    return Counter(
        right=sum(mark is truth for mark, truth in marks),
        falsely_guarded=marks.count((True, False)),
        falsely_unguarded=marks.count((False, True)),
        calls=world.calls,
    )


def simulate(seeds: range, scene: Scene) -> dict[str, float]:
    worlds = [one_world(seed, scene) for seed in seeds]
    totals = sum(worlds, Counter())
    shares = ("right", "falsely_guarded", "falsely_unguarded")
    return {name: totals[name] / SENTENCES / len(seeds) for name in shares} | {
        "calls": totals["calls"] / len(seeds),
        "most_calls": max(world["calls"] for world in worlds),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments, rows = parser.parse_args(), []
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.worlds)
    for name, scene in SCENES.items():
        *shares, calls, most = simulate(seeds, scene).values()
        rows.append([name, *(f"{100 * share:.1f}%" for share in shares), round(calls), most])
    headers = ["World", "Right", "Falsely guarded", "Falsely unguarded", "Mean calls", "Most calls"]
    print(tabulate(rows, headers, "github"))


if __name__ == "__main__":
    main()
