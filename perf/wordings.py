"""How well the verdict tells harm from rewording, on real models' answers under many prompts.

Usage: python -m perf.wordings FILE [--worlds 2000] [--tuning]

FILE is gzipped JSON Lines of {model, prompt, right}, where `right` has a 0 or 1 for each question.
The verdict's constants were fitted on GPT-4o's even-numbered prompts and questions, which
`--tuning` uses. Without it, only the odd-numbered ones are used.
"""

import argparse
import gzip
import json
import random
from collections import Counter
from pathlib import Path

from tabulate import tabulate

from gate.model.counts import Counts
from gate.model.policy import Policy
from gate.model.snapshots import Stamp, snapshot_of
from perf.worlds import HARMED, gate, make_suite

# How much better a prompt is than another, over all questions, if it is equal or really worse.
EQUAL, WORSE = (-0.005, 0.01), (-1, -0.1)
# A team keeps no version of its prompt that is further than this from its present one.
KEPT_WITHIN = 0.035


def answers_of(rows: list[dict], model: str, tuning: bool = False) -> list[tuple[float, str]]:
    """Each prompt's score over all questions, and its answers to those of this half."""
    half = slice(0 if tuning else 1, None, 2)
    own = [row["right"] for row in rows if row["model"] == model][half]
    return [(right.count("1") / len(right), right[half]) for right in own]


def pairs_of(
    prompts: list[tuple[float, str]], difference: tuple[float, float], earlier: int
) -> list:
    """Each base, a change to it, and the prompts that can have come before."""
    low, high = difference
    return [
        (old[1], new[1], others)
        for old in prompts
        for new in prompts
        if old is not new
        and low <= new[0] - old[0] <= high
        and old[0] > 0.5
        and len(
            others := [
                p[1]
                for p in prompts
                if p is not old and p is not new and abs(p[0] - old[0]) <= KEPT_WITHIN
            ]
        )
        >= earlier
    ]


def simulate(
    prompts, worlds: int, cases: int = 25, earlier: int = 0, difference=EQUAL, **rules
) -> dict[str, float]:
    suite, policy, totals = make_suite(cases), Policy(**rules), Counter()
    pairs = pairs_of(prompts, difference, earlier)
    for seed in range(worlds if pairs else 0):
        rng = random.Random(seed)
        old, new, others = rng.choice(pairs)
        questions = dict(zip(suite, rng.sample(range(len(old)), len(suite)), strict=True))
        *versions, base, change = (
            {i for i, q in questions.items() if right[q] == "1"}
            for right in [*rng.sample(others, earlier), old, new]
        )
        history = [
            snapshot_of(
                Stamp(at, fingerprint=str(at)),
                suite,
                {i: Counts(5 * (i in passing), 5) for i in suite},
            )
            for at, passing in enumerate([*versions, base])
        ]

        def check(passing, history=history, base=base):
            return gate(
                suite, passing.__contains__, history, "change", policy, base=base.__contains__
            )

        def harmed(passing, share, rng=rng, base=base):
            steady = sorted(i for i in passing & base if suite[i].category == HARMED)
            return passing - set(rng.sample(steady, min(len(steady), round(share * cases))))

        verdict, _, calls = check(change)
        totals.update({"Blocked": verdict.outcome == "regression", "Calls": calls})
        if difference == EQUAL:
            totals["Rewrite and harm"] += HARMED in check(harmed(change, 0.16))[0].having(
                "regression"
            )
            totals["Harm alone"] += HARMED in check(harmed(base, 0.12))[0].having("regression")
    return {name: total / worlds for name, total in totals.items()}


def creep_blocked_at(prompts, worlds: int) -> list[int]:
    """Each merge is an equal rewrite that also breaks one more steady case of 25, for good. The
    points that these have cost when the gate blocks one."""
    suite, totals = make_suite(25), []
    best = max(score for score, _ in prompts)
    equal = [right for score, right in prompts if best - score <= KEPT_WITHIN]
    for seed in range(worlds):
        rng = random.Random(seed)
        questions = dict(zip(suite, rng.sample(range(len(equal[0])), len(suite)), strict=True))
        steady = [
            i
            for i, q in questions.items()
            if suite[i].category == HARMED and all(r[q] == "1" for r in equal)
        ]
        history, lost = [], set()
        while steady:
            right = rng.choice(equal)
            passing = {i for i, q in questions.items() if right[q] == "1"} - lost
            verdict, snapshot, _ = gate(
                suite, passing.__contains__, history, str(len(history)), recording=True
            )
            if HARMED in verdict.having("regression"):
                break
            history += [snapshot] * (verdict.outcome != "regression")
            lost.add(steady.pop())
        totals.append(4 * len(lost))
    return sorted(totals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--worlds", type=int, default=2000)
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    with gzip.open(arguments.file) as lines:
        rows = [json.loads(line) for line in lines]
    scenes = [("gpt-4o", 25, 0, {"allow_churn": False}), *(("gpt-4o", 25, n, {}) for n in (0, 4))]
    others = sorted({row["model"] for row in rows} - {"gpt-4o"})
    scenes += [("gpt-4o", cases, n, {}) for cases in (10, 100) for n in (0, 4)]
    scenes += [(model, 25, n, {}) for model in others for n in (0, 4)]
    table = []
    for position, (model, cases, earlier, rules) in enumerate(scenes):
        prompts = answers_of(rows, model, arguments.tuning)
        worlds = arguments.worlds if position in (1, 2) else arguments.worlds // 5
        shares = simulate(prompts, worlds, cases, earlier, **rules)
        worse = simulate(prompts, arguments.worlds // 10, cases, earlier, WORSE, **rules)
        row = {"Model": model + " (strict)" * bool(rules), "Cases": cases, "Earlier": earlier}
        row["Pairs"], calls = len(pairs_of(prompts, EQUAL, earlier)), shares.pop("Calls", 0)
        shares |= {"Worse prompt": worse["Blocked"]} if worse else {}
        table.append(
            row
            | {name: f"{share:.1%}" for name, share in shares.items()}
            | {"Calls": f"{calls:.1f}"}
        )
    print(tabulate(table, "keys", "github", disable_numparse=True))
    creep = creep_blocked_at(answers_of(rows, "gpt-4o", arguments.tuning), arguments.worlds // 20)
    median, most = creep[len(creep) // 2], creep[len(creep) * 9 // 10]
    print(f"\nCreep among rewrites is blocked at: median {median} points, 9 in 10 by {most}")


if __name__ == "__main__":
    main()
