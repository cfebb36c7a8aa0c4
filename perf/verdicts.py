"""How often the verdict is right, in seeded simulations.

Usage: python -m perf.verdicts [--worlds 2000] [--reruns FILE] [--five-runs FILE]
"""

import argparse
import gzip
import json
import random
from collections import Counter
from fractions import Fraction
from pathlib import Path

from tabulate import tabulate

from gate.model.cases import Suite, SuiteEntry, ids_by_category
from gate.model.counts import Counts, Pair
from gate.verdict.statistics import drop, p_value_of_drop
from perf.worlds import (
    HARMED,
    Rates,
    Sample,
    break_cases,
    gate,
    harm_all,
    make_rates,
    make_suite,
    sampler,
    shift_provider,
    spread_thin,
)

HARMS = {
    "15, broken": (break_cases, 0.15),
    "15, thin": (spread_thin, 0.15),
    "10, broken": (break_cases, 0.10),
    "10, thin": (spread_thin, 0.10),
}


def single_run_rule(suite: Suite, before: Sample, now: Sample, alpha: float) -> list[str]:
    """The categories that one run on each side fails. On single trials the exact test is
    McNemar's, and at alpha 1 only the threshold is left."""
    failed = []
    for category, ids in ids_by_category(suite).items():
        pairs = [Pair(Counts(before(i), 1), Counts(now(i), 1)) for i in ids]
        if drop(pairs) > Fraction(1, 20) and p_value_of_drop(pairs) <= alpha:
            failed.append(category)
    return failed


def simulate(
    cases: int, worlds: int, records: int = 1, alpha: float | None = None, base: bool = True
) -> dict[str, float]:
    """Our rule after that many records of the unchanged target, or a single-run rule at `alpha`."""
    suite, totals = make_suite(cases), Counter()
    for seed in range(worlds):
        rng = random.Random(seed)
        rates, history = make_rates(suite, rng), []
        for _ in range(records if alpha is None else 0):
            history.append(gate(suite, sampler(rates, rng), history, "base", recording=True)[1])
        changes: dict[str, Rates] = {"False alarms": rates}
        changes |= {name: harm(rates, suite, size, rng) for name, (harm, size) in HARMS.items()}
        for name, changed in changes.items():
            if alpha is None:
                on_base = sampler(rates, rng) if base else None
                verdict, _, calls = gate(
                    suite, sampler(changed, rng), history, "change", base=on_base
                )
                failed, suspect = verdict.having("regression"), verdict.outcome == "suspect"
            else:
                failed = single_run_rule(suite, sampler(rates, rng), sampler(changed, rng), alpha)
                calls, suspect = 1, False
            if changed is rates:
                totals.update({name: bool(failed), "Suspect": suspect, "Calls": calls})
            else:
                totals[name] += HARMED in failed
    return {name: total / worlds for name, total in totals.items()}


def provider_shift(worlds: int) -> dict[str, float]:
    """How often a harmless change is blocked on a day when the provider is 2 points worse."""
    suite, totals = make_suite(25), Counter()
    for seed in range(worlds):
        rng = random.Random(seed)
        rates = make_rates(suite, rng)
        history = [gate(suite, sampler(rates, rng), [], "base", recording=True)[1]]
        today = sampler(shift_provider(rates, 0.02, rng), rng)
        for name, base in (("with no base", None), ("with the base", today)):
            verdict = gate(suite, today, history, "change", base=base)[0]
            totals[name] += (verdict.outcome == "regression") / worlds
    return totals


def many_small_categories(worlds: int) -> dict[str, float]:
    """30 categories of 4 cases: how often no change, and 10 points lost over all, is blocked."""
    suite, totals = make_suite(4, categories=30), Counter()
    for seed in range(worlds):
        rng = random.Random(seed)
        rates = make_rates(suite, rng)
        base = sampler(rates, rng)
        history = [gate(suite, base, [], "base", recording=True)[1]]
        changes = {"no change": rates}
        changes |= {name: harm_all(rates, 0.1, rng, name == "thin") for name in ("thin", "broken")}
        for name, changed in changes.items():
            verdict = gate(suite, sampler(changed, rng), history, "change", base=base)[0]
            totals[name] += (verdict.outcome == "regression") / worlds
            if changed is rates:
                totals["no change, or suspect"] += (verdict.outcome != "pass") / worlds
    return totals


def five_runs(rows: list[dict], worlds: int) -> float:
    """False alarms on 4 x 25 questions of a hosted model, each drawn from its five real runs."""
    suite, blocked = make_suite(25), 0
    for seed in range(worlds):
        rng = random.Random(seed)
        drawn = zip(suite, rng.sample(rows, len(suite)), strict=True)
        sample = sampler({i: sum(row["passed"]) / len(row["passed"]) for i, row in drawn}, rng)
        history = [gate(suite, sample, [], "base", recording=True)[1]]
        blocked += gate(suite, sample, history, "change", base=sample)[0].outcome == "regression"
    return blocked / worlds


def interval_coverage(worlds: int) -> float:
    """How often a reported interval holds the true change: 10 points down in one category."""
    suite, covered = make_suite(25), 0
    for seed in range(worlds):
        rng = random.Random(seed)
        rates = make_rates(suite, rng)
        history = [gate(suite, sampler(rates, rng), [], "base", recording=True)[1]]
        verdict = gate(suite, sampler(spread_thin(rates, suite, 0.1, rng), rng), history, "change")[
            0
        ]
        for name, each in verdict.categories.items():
            covered += abs(-each.change - 0.1 * (name == HARMED)) <= each.margin
    return covered / (4 * worlds)


def harmless_merges(suite: Suite, sample: Sample, merges: int, edited: bool) -> int:
    """How many of a row of merges are blocked. With `edited`, each has a new prompt."""
    history, blocked = [gate(suite, sample, [], "0", recording=True)[1]], 0
    for merge in range(1, merges + 1):
        verdict, snapshot, _ = gate(suite, sample, history, str(merge * edited), recording=True)
        blocked += verdict.outcome == "regression"
        history.append(snapshot)
    return blocked


def creep_caught_at(worlds: int) -> list[int]:
    """The total drop at which a row of merges that each lose 4 points is first blocked."""
    suite, totals = make_suite(25), []
    for seed in range(worlds):
        rng = random.Random(seed)
        rates = make_rates(suite, rng)
        history = [gate(suite, sampler(rates, rng), [], "0", recording=True)[1]]
        while history[-1].verdict != "regression" and len(history) <= 20:
            rates = break_cases(rates, suite, 0.04, rng)
            history.append(
                gate(suite, sampler(rates, rng), history, str(len(history)), recording=True)[1]
            )
        totals.append(4 * (len(history) - 1))
    return sorted(totals)


def real_noise(reruns: list[dict], worlds: int, chains: int) -> dict[str, float]:
    """False alarms on recorded reruns of one unchanged model: rows of {task_id, passed}."""
    totals = Counter()
    for seed in range(worlds):
        rng = random.Random(seed)
        tasks = rng.sample(reruns, len(reruns))
        suite = {
            row["task_id"]: SuiteEntry(f"c{n % 4}", row["task_id"]) for n, row in enumerate(tasks)
        }
        # Every task goes through the same reruns in the same order, and none is used twice.
        order = rng.sample(range(len(tasks[0]["passed"])), 17)
        queues = {row["task_id"]: [row["passed"][run] for run in order] for row in tasks}

        def next_rerun(case_id: str, queues: dict[str, list[int]] = queues) -> bool:
            return bool(queues[case_id].pop())

        totals["Plain rule"] += bool(single_run_rule(suite, next_rerun, next_rerun, 1)) / worlds
        history = [gate(suite, next_rerun, [], "base", recording=True)[1]]
        totals["One check"] += (
            gate(suite, next_rerun, history, "change")[0].outcome == "regression"
        ) / worlds
        if seed < chains:
            # 50 merges need more reruns than there are, so these are drawn with replacement.
            sample = sampler(
                {row["task_id"]: sum(row["passed"]) / len(row["passed"]) for row in tasks}, rng
            )
            for name, edited in (
                ("50 merges, prompt edited", True),
                ("50 merges, prompt kept", False),
            ):
                totals[name] += harmless_merges(suite, sample, 50, edited) / (50 * chains)
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=2000)
    parser.add_argument(
        "--reruns", type=Path, help="gzipped JSON Lines of {task_id, passed: [0 or 1, ...]}"
    )
    parser.add_argument("--five-runs", type=Path, help="the same, with a few runs of each question")
    arguments = parser.parse_args()
    worlds, rows = arguments.worlds, []
    rules = {"Plain": {"alpha": 1}, "McNemar": {"alpha": 0.05 / 4}, "gate": {}}
    more = {"gate, 16 records": {"records": 16}, "gate, no base": {"base": False}}
    for cases in (10, 25, 100):
        for name, options in (rules | (more if cases == 25 else {})).items():
            shares = simulate(cases, worlds, **options)
            calls = shares.pop("Calls")
            rows.append(
                {"Cases": cases, "Rule": name, "Calls": f"{calls:.2f}"}
                | {k: f"{v:.1%}" for k, v in shares.items()}
            )
    print(tabulate(rows, "keys", "github", disable_numparse=True), flush=True)
    print(f"\nIntervals hold the true change: {interval_coverage(worlds):.1%}")
    for name, share in provider_shift(worlds).items():
        print(f"Blocked when the provider shifts by 2 points, {name}: {share:.1%}")
    for name, share in many_small_categories(worlds // 2).items():
        print(f"Blocked with 30 categories of 4, {name}: {share:.1%}")
    creep = creep_caught_at(worlds // 4)
    print(
        f"Creep is blocked at: median {creep[len(creep) // 2]} points, "
        f"9 in 10 by {creep[len(creep) * 9 // 10]}"
    )
    if arguments.five_runs:
        with gzip.open(arguments.five_runs) as lines:
            share = five_runs([json.loads(line) for line in lines], worlds)
        print(f"False alarms on a hosted model's five runs: {share:.2%}")
    if arguments.reruns:
        with gzip.open(arguments.reruns) as lines:
            for name, share in real_noise(
                [json.loads(line) for line in lines], worlds, worlds // 50
            ).items():
                print(f"Real noise, {name}: {share:.2%}")


if __name__ == "__main__":
    main()
