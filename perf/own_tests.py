"""How often a flaky suite of a team's own tests is blocked, and what a check of it costs.

Usage: python -m perf.own_tests [--worlds 2000]

Only the tool is simulated. The choice of tests, the reruns and the verdict are the product's.
"""

import argparse
import asyncio
import random
from collections import Counter
from collections.abc import Sequence
from types import SimpleNamespace

from tabulate import tabulate

from gate.model.cases import Suite, SuiteEntry
from gate.model.counts import Counts
from gate.model.policy import Budget, Policy
from gate.model.snapshots import summarise_categories
from gate.own_tests.source import ToolRuns
from gate.session.caller import Meter
from gate.tool_reports.results import Attempt
from gate.verdict.baseline import build_baseline
from gate.verdict.decide import decide
from gate.verdict.evidence import Evidence
from gate.verdict.lineage import trace_lineage
from gate.verdict.plan import Plan
from gate.verdict.reruns import first_batch, next_batch
from perf.worlds import Rates, gate, sampler

TESTS, FLAKY, FLAKY_RATE, BROKEN = 25, 5, 0.7, 3


class SimulatedTool:
    def __init__(self, rates: Rates, rng: random.Random, has_rerun: bool) -> None:
        self._rates, self._rng, self._has_rerun = rates, rng, has_rerun
        self.starts = self.test_runs = 0
        self.went_red: bool | None = None

    def can_choose(self, tests: Sequence[Attempt]) -> bool:
        return self._has_rerun

    async def run(self, chosen: Sequence[Attempt] = ()) -> list[Attempt]:
        attempts = [
            Attempt(id=i, status="pass" if self._rng.random() < self._rates[i] else "fail")
            for i in [each.id for each in chosen] or self._rates
        ]
        self.starts, self.test_runs = self.starts + 1, self.test_runs + len(attempts)
        if self.went_red is None:
            self.went_red = any(each.status == "fail" for each in attempts)
        return attempts


async def check(plan: Plan, change: SimulatedTool, base: SimulatedTool) -> str:
    tests = {i: Attempt(id=i, status="pass") for i in plan.suite}
    caller = SimpleNamespace(meter=Meter(Budget()), count=lambda reply: None, trials=0)
    today, before = (ToolRuns(tool, caller, tests, {}) for tool in (change, base))
    counts, on_base = dict.fromkeys(plan.suite, Counts()), {}
    facts = {"on_base": on_base, "base_state": "ran", "probes": []}
    batch = first_batch(plan)
    while batch:
        await _draw(counts, batch.change, today)
        facts.setdefault("first_trials", dict(counts))
        await _draw(on_base, batch.on_base, before)
        batch = next_batch(plan, Evidence(counts=counts, **facts))
    summaries = summarise_categories(plan.suite, counts)
    return decide(plan, Evidence(counts=counts, summaries=summaries, **facts)).outcome


async def _draw(counts: dict[str, Counts], wanted: dict[str, int], tool_runs: ToolRuns) -> None:
    while ids := [i for i, n in wanted.items() if counts.get(i, Counts()).trials < n]:
        for case_id, attempt in (await tool_runs.take(ids)).items():
            drawn = Counts(attempt.status == "pass", 1)
            counts[case_id] = counts.get(case_id, Counts()).plus(drawn)


async def simulate(worlds: int, files: int, broken: int, has_rerun: bool) -> dict[str, float]:
    """Each world has one record as its baseline, and the flaky tests lie in random files."""
    suite: Suite = {f"t{n}": SuiteEntry(f"f{n % files}", f"digest-{n}") for n in range(TESTS)}
    totals: Counter[str] = Counter()
    for seed in range(worlds):
        rng = random.Random(seed)
        flaky = rng.sample([*suite], FLAKY)
        rates = {i: FLAKY_RATE if i in flaky else 1.0 for i in suite}
        lost = rng.sample([i for i in suite if i not in flaky], broken)
        history = [gate(suite, sampler(rates, rng), [], "tests", recording=True)[1]]
        plan = Plan(
            suite=suite,
            policy=Policy(),
            opening=dict.fromkeys(suite, 1),
            baseline=build_baseline(trace_lineage(history, "tests"), suite, Policy()),
            judges_change=True,
            runs_code=True,
        )
        change = SimulatedTool(rates | dict.fromkeys(lost, 0.0), rng, has_rerun)
        base = SimulatedTool(rates, rng, has_rerun)
        outcome = await check(plan, change, base)
        totals["Tool alone is red"] += 100 * change.went_red
        totals["Blocked"] += 100 * (outcome == "regression")
        totals["Suspect"] += 100 * (outcome == "suspect")
        totals["Test runs"] += change.test_runs + base.test_runs
        totals["Starts of the tool"] += change.starts + base.starts
    return {name: total / worlds for name, total in totals.items()}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--worlds", type=int, default=2000)
    worlds = parser.parse_args().worlds
    rows = [
        {"Files": files, "Change": f"Breaks {broken}" if broken else "None", "`rerun`": has_rerun}
        | asyncio.run(simulate(worlds // (4 if broken else 1), files, broken, has_rerun))
        for files in (1, 5)
        for broken in (0, BROKEN)
        for has_rerun in (True, False)
    ]
    print(tabulate(rows, "keys", "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
