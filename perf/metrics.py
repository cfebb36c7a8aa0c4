"""How often the verdict on a metric is right, in seeded simulations of the product's own rerun
and verdict code.

Usage: python -m perf.metrics [--worlds 500]
"""

import argparse
import random
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from statistics import fmean

from msgspec import structs
from tabulate import tabulate

from gate.model.cases import Suite
from gate.model.counts import Counts
from gate.model.metrics import Scores, scores_from
from gate.model.policy import MetricLimits, Policy
from gate.model.snapshots import Snapshot, Stamp, snapshot_of, summarise_categories
from gate.verdict.baseline import build_baseline, plan_metrics
from gate.verdict.decide import Verdict, decide
from gate.verdict.evidence import Evidence
from gate.verdict.lineage import trace_lineage
from gate.verdict.plan import Plan, opening_trials
from gate.verdict.recording import metric_summaries, stored_scores
from gate.verdict.reruns import first_batch, next_batch
from perf.worlds import make_suite

# Each case's true mean score.
Means = dict[str, float]
Sample = Callable[[str], float]
NAME = "score"
LIMITS = {NAME: MetricLimits(max_drop=Fraction(1, 20))}
USUAL = Policy(metrics=LIMITS)
NO_CHURN = Policy(metrics=LIMITS, allow_churn=False)
# The share of the most variance that a score with its mean can have. At a mean of 0.9 these are
# standard deviations of 0, 0.1 and 0.3.
NOISES = {"none": 0.0, "0.1": 1 / 9, "0 or 1": 1.0}


def draw(mean: float, noise: float, rng: random.Random) -> float:
    """From the beta distribution, which keeps its mean however near to 0 or 1 that is."""
    if noise == 0 or not 0.001 < mean < 0.999:
        return mean
    if noise == 1:
        return float(rng.random() < mean)
    size = 1 / noise - 1
    return rng.betavariate(mean * size, (1 - mean) * size)


def make_means(suite: Suite, rng: random.Random) -> Means:
    """Spread evenly from 0.82 to 0.98, with a mean of exactly 0.9."""
    means = {case_id: rng.uniform(0.82, 0.98) for case_id in suite}
    excess = fmean(means.values()) - 0.9
    return {case_id: min(1.0, mean - excess) for case_id, mean in means.items()}


def lower(means: Means, share: float, rng: random.Random, size: float = 0.1) -> Means:
    """That share of the cases bears all of the drop."""
    ids = rng.sample(sorted(means), round(share * len(means)))
    kept = 1 - size * len(means) / sum(means[i] for i in ids)
    return means | {i: means[i] * max(0, kept) for i in ids}


def reword(means: Means, churn: float, rng: random.Random) -> Means:
    """Every case moves for good, by nothing on average. `churn` is a noise as in NOISES."""
    return {case_id: draw(mean, churn, rng) for case_id, mean in means.items()}


def sampler(means: Means, noise: float, rng: random.Random) -> Sample:
    return lambda case_id: draw(means[case_id], noise, rng)


def gate(
    suite: Suite,
    sample: Sample,
    history: Sequence[Snapshot],
    fingerprint: str,
    policy: Policy = USUAL,
    base: Sample | None = None,
    recording: bool = False,
) -> tuple[Verdict, Snapshot | None, float]:
    """One check or record in which every trial passes: its verdict, the snapshot of a record,
    and its calls a case, with the base's."""
    lineage = trace_lineage(history, fingerprint)
    baseline = lineage and build_baseline(lineage, suite, policy)
    pooled = baseline.pooled_with(fingerprint) if baseline else {}
    carriers = {NAME: dict.fromkeys(suite, (0,))}
    plan = Plan(
        suite=suite,
        policy=policy,
        opening=opening_trials(suite, 1, recording, policy, pooled),
        baseline=baseline,
        metrics=plan_metrics(carriers, suite, policy, fingerprint, lineage),
        mode="record" if recording else "check",
        judges_change=base is not None,
    )
    scores: dict[str, Scores] = {}
    on_base: dict[str, Scores] = {}
    batch = first_batch(plan)
    while batch:
        _fill(scores, batch.change, sample)
        _fill(on_base, batch.on_base if base else {}, base)
        counts = _all_passed(scores)
        evidence = Evidence(
            counts=counts,
            on_base=_all_passed(on_base),
            base_state="ran" if base else "absent",
            base_is_apart=True,
            scores={NAME: scores},
            base_scores={NAME: on_base},
        )
        batch = next_batch(plan, evidence)
    verdict = decide(plan, structs.replace(evidence, summaries=summarise_categories(suite, counts)))
    calls = sum(each.trials for each in [*scores.values(), *on_base.values()]) / len(suite)
    if not recording:
        return verdict, None, calls
    snapshot = snapshot_of(
        Stamp(len(history), fingerprint=fingerprint),
        suite,
        counts,
        verdict=verdict.outcome,
        metrics=metric_summaries(plan, evidence.scores, verdict.metrics),
        scores=stored_scores(plan, evidence.scores),
    )
    return verdict, snapshot, calls


def _fill(scores: dict[str, Scores], wanted: dict[str, int], sample: Sample) -> None:
    for case_id, trials in wanted.items():
        done = scores.get(case_id, Scores())
        more = [sample(case_id) for _ in range(trials - done.trials)]
        scores[case_id] = done.plus(scores_from(more))


def _all_passed(scores: dict[str, Scores]) -> dict[str, Counts]:
    return {case_id: Counts(each.trials, each.trials) for case_id, each in scores.items()}


CHANGES: dict[str, Callable[[Means, random.Random], Means]] = {
    "Unchanged": lambda means, _: means,
    "Reworded": lambda means, rng: reword(means, NOISES["0.1"], rng),
    "All lower": lambda means, rng: lower(means, 1, rng),
    "All lower, reworded": lambda means, rng: reword(lower(means, 1, rng), NOISES["0.1"], rng),
    "A quarter": lambda means, rng: lower(means, 1 / 4, rng),
    "An eighth": lambda means, rng: lower(means, 1 / 8, rng),
}
HARMLESS = ("Unchanged", "Reworded")


def simulate(
    cases: int, noise: float, change: str, worlds: int, policy: Policy = USUAL
) -> dict[str, float]:
    """The share of worlds with each verdict, and the mean `calls` a case."""
    suite, totals = make_suite(cases, categories=1), Counter()
    for seed in range(worlds):
        rng = random.Random(seed)
        means = make_means(suite, rng)
        base, changed = sampler(means, noise, rng), sampler(CHANGES[change](means, rng), noise, rng)
        history = [gate(suite, base, [], "base", policy, recording=True)[1]]
        verdict, _, calls = gate(suite, changed, history, "change", policy, base)
        totals.update({verdict.outcome: 1, "calls": calls})
    return {name: totals[name] / worlds for name in ("regression", "suspect", "pass", "calls")}


def creep_caught_at(worlds: int) -> list[float]:
    """The total drop at which a row of merges that each lose 0.02 is first blocked."""
    suite, totals = make_suite(25, categories=1), []
    for seed in range(worlds):
        rng = random.Random(seed)
        means, history = make_means(suite, rng), []
        while not history or (history[-1].verdict != "regression" and len(history) <= 20):
            sample = sampler(lower(means, 1, rng, 0.02 * len(history)), NOISES["0.1"], rng)
            history.append(gate(suite, sample, history, str(len(history)), recording=True)[1])
        totals.append(0.02 * (len(history) - 1))
    return sorted(totals)


def _row(cases: int, noise: str, worlds: int, policy: Policy) -> dict[str, str]:
    """False alarms are rare, so it takes more worlds to count them than to count catches."""
    shares = {
        change: simulate(
            cases, NOISES[noise], change, worlds if change in HARMLESS else worlds // 5, policy
        )
        for change in CHANGES
    }
    return {
        "Cases": f"{cases}" if policy.allow_churn else f"{cases}, no churn",
        "Noise": noise,
        **{
            change: f"{each['regression']:.1%} ({each['suspect']:.1%})"
            for change, each in shares.items()
        },
        "Calls": " / ".join(
            f"{shares[c]['calls']:.2f}" for c in ("Unchanged", "Reworded", "All lower")
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=500)
    worlds = parser.parse_args().worlds
    rows = [_row(cases, noise, worlds, USUAL) for cases in (25, 100) for noise in NOISES]
    rows.append(_row(25, "0.1", worlds, NO_CHURN))
    print("Blocked (suspect). Calls a case are for unchanged / reworded / all lower.\n")
    print(tabulate(rows, "keys", "github", disable_numparse=True))
    creep = creep_caught_at(worlds // 5)
    print(f"\nCreep is blocked at: median {creep[len(creep) // 2]:.2f}, at most {creep[-1]:.2f}")


if __name__ == "__main__":
    main()
