"""Simulated targets, put through the product's own rerun plan, baseline and verdict."""

import random
import time
from collections.abc import Callable, Sequence

from msgspec import structs

from gate.history.store import add_to_history
from gate.model.cases import Suite, SuiteEntry, ids_by_category
from gate.model.counts import Counts, added_up
from gate.model.policy import Policy
from gate.model.snapshots import Snapshot, Stamp, snapshot_of, summarise_categories
from gate.project.project import Project
from gate.verdict.baseline import build_baseline
from gate.verdict.decide import Verdict, decide
from gate.verdict.evidence import Evidence
from gate.verdict.lineage import trace_lineage
from gate.verdict.plan import Plan, opening_trials
from gate.verdict.reruns import first_batch, next_batch

# Each case's true chance of passing.
Rates = dict[str, float]
Sample = Callable[[str], bool]
HARMED = "c0"


def make_suite(cases: int, categories: int = 4) -> Suite:
    return {
        f"c{c}-{i}": SuiteEntry(f"c{c}", f"digest-{c}-{i}")
        for c in range(categories)
        for i in range(cases)
    }


def make_rates(suite: Suite, rng: random.Random) -> Rates:
    """A quarter of the cases flaky, a tenth always failing, the rest always passing."""
    kinds = rng.choices(["flaky", "failing", "passing"], [25, 10, 65], k=len(suite))
    return {
        case_id: rng.uniform(0.1, 0.9) if kind == "flaky" else float(kind == "passing")
        for case_id, kind in zip(suite, kinds, strict=True)
    }


def break_cases(rates: Rates, suite: Suite, size: float, rng: random.Random) -> Rates:
    """Cases of one category stop passing, the last one in part, until it has lost `size`."""
    ids = ids_by_category(suite)[HARMED]
    harmed, to_lose = dict(rates), size * len(ids)
    for case_id in rng.sample(ids, len(ids)):
        lost = min(rates[case_id], to_lose)
        harmed[case_id] -= lost
        to_lose -= lost
    return harmed


def spread_thin(rates: Rates, suite: Suite, size: float, rng: random.Random) -> Rates:
    """Every case of one category loses the same share of its passes, `size` in all."""
    ids = ids_by_category(suite)[HARMED]
    kept = max(0.0, 1 - size * len(ids) / sum(rates[i] for i in ids))
    return rates | {i: rates[i] * kept for i in ids}


def harm_all(rates: Rates, size: float, rng: random.Random, thin: bool) -> Rates:
    """The whole suite loses `size`: a little of every case, or a few cases outright."""
    one = {case_id: SuiteEntry(HARMED, "") for case_id in rates}
    return (spread_thin if thin else break_cases)(rates, one, size, rng)


def shift_provider(rates: Rates, size: float, rng: random.Random) -> Rates:
    """Another day, on which cases break at random all over the suite: `size` in all, on average."""
    chance = size * len(rates) / sum(rates.values())
    return {case_id: 0 if rng.random() < chance else rate for case_id, rate in rates.items()}


def sampler(rates: Rates, rng: random.Random) -> Sample:
    return lambda case_id: rng.random() < rates[case_id]


def gate(
    suite: Suite,
    sample: Sample,
    history: Sequence[Snapshot],
    fingerprint: str,
    policy: Policy = Policy(),  # noqa: B008 (frozen)
    recording: bool = False,
    base: Sample | None = None,
) -> tuple[Verdict, Snapshot, float]:
    """One `gate check` or `gate record`: its verdict, its snapshot and its calls a case.
    With a `base` it is the check of a change, and the calls include the base's."""
    lineage = trace_lineage(history, fingerprint)
    baseline = lineage and build_baseline(lineage, suite, policy)
    pooled = baseline.pooled_with(fingerprint) if baseline else {}
    plan = Plan(
        suite=suite,
        policy=policy,
        opening=opening_trials(suite, 1, recording, policy, pooled),
        baseline=baseline,
        mode="record" if recording else "check",
        judges_change=base is not None,
        has_base=baseline is not None,
        same_target=baseline is not None and baseline.latest.fingerprint == fingerprint,
    )
    counts, on_base = dict.fromkeys(suite, Counts()), {}
    # No respelling of a simulated prompt is known, so there are no probes.
    facts = {"on_base": on_base, "base_state": "ran" if base else "absent", "probes": []}
    # The change edits a model's prompt and nothing else.
    facts["base_is_apart"] = True
    batch = first_batch(plan)
    while batch:
        _draw(counts, batch.change, sample)
        facts.setdefault("first_trials", dict(counts))
        _draw(on_base, batch.on_base if base else {}, base)
        batch = next_batch(plan, Evidence(counts=counts, **facts))
    summaries = summarise_categories(suite, counts)
    verdict = decide(plan, Evidence(counts=counts, summaries=summaries, **facts))
    snapshot = snapshot_of(
        Stamp(len(history), fingerprint=fingerprint),
        suite,
        counts,
        summaries,
        verdict=verdict.outcome,
        excused=tuple(name for name, each in verdict.categories.items() if each.excuse),
        improved=any(category.improved for category in verdict.categories.values()),
    )
    return verdict, snapshot, added_up([*counts.values(), *on_base.values()]).trials / len(suite)


def _draw(counts: dict[str, Counts], wanted: dict[str, int], sample: Sample) -> None:
    for case_id, trials in wanted.items():
        passes, done, _ = counts.get(case_id, Counts())
        counts[case_id] = Counts(
            passes + sum(sample(case_id) for _ in range(trials - done)), trials
        )


def write_history(
    project: Project, runs: Sequence[tuple[str, Rates]], trials: int = 5, seed: int = 0
) -> None:
    """Records a made-up run for each target's name and rates, two weeks apart and ending today.
    The runs named like the last are of the project's own target."""
    rng, today = random.Random(seed), time.time()
    for position, (name, rates) in enumerate(runs):
        counts = {
            case: Counts(sum(rng.random() < rates[case] for _ in range(trials)), trials)
            for case in project.suite
        }
        fingerprint = project.fingerprint if name == runs[-1][0] else name
        version = f"{rng.getrandbits(28):07x}"
        moment = today - (len(runs) - position) * 14 * 24 * 3600
        stamp = Stamp(moment, version, target=name.partition("/")[0], fingerprint=fingerprint)
        snapshot = snapshot_of(stamp, project.suite, counts)
        results = {
            category: structs.replace(
                each,
                trials=trials * each.total,
                tokens=rng.randint(255, 270) * trials * each.total,
            )
            for category, each in snapshot.results.items()
        }
        add_to_history(project.history, structs.replace(snapshot, id=version, results=results))
