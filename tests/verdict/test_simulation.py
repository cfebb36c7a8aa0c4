"""Small, seeded versions of the simulations in perf/, with room for their own sampling error."""

import asyncio
import random

import pytest

from gate.model.cases import ids_by_category
from gate.model.policy import Policy
from harness.workbench import public_rows
from perf import changes, metrics, own_tests, verdicts, wordings, worlds
from tests.verdict.scenes import decide, run


def test_false_alarms_are_rare_and_real_drops_are_caught():
    shares = verdicts.simulate(25, worlds=100)
    assert shares["False alarms"] <= 0.02
    assert shares["15, broken"] >= 0.95
    assert shares["15, thin"] >= 0.85
    assert shares["Calls"] <= 1.35


@pytest.mark.parametrize("noise", ["none", "0.1"])
def test_a_score_that_falls_by_twice_its_max_drop_is_caught_with_few_false_alarms(noise):
    harmless = metrics.simulate(25, metrics.NOISES[noise], "Reworded", worlds=200)
    assert harmless["regression"] <= 0.01
    assert harmless["calls"] <= 2.5
    assert metrics.simulate(25, metrics.NOISES[noise], "All lower", worlds=50)["regression"] >= 0.9


def test_flaky_tests_seldom_block_and_broken_ones_do():
    unchanged, broken = (asyncio.run(own_tests.simulate(25, 1, n, True)) for n in (0, 3))
    assert unchanged["Blocked"] <= 4 < 60 <= unchanged["Tool alone is red"]
    assert broken["Blocked"] >= 88


def test_real_noise_raises_few_false_alarms():
    reruns = public_rows("completions/humaneval_codegen16b_x100_passed.jsonl.gz")
    shares = verdicts.real_noise(reruns, worlds=150, chains=2)
    assert shares.pop("Plain rule") > 0.3
    assert max(shares.values()) <= 0.03


def test_the_base_keeps_a_shifting_provider_from_blocking_a_harmless_change():
    blocked = verdicts.provider_shift(100)
    assert blocked["with no base"] >= 0.15
    assert blocked["with the base"] <= 0.02


def test_a_drop_spread_over_many_small_categories_is_caught():
    blocked = verdicts.many_small_categories(15)
    assert blocked["no change"] == 0
    assert blocked["no change, or suspect"] <= 0.3
    assert min(blocked["thin"], blocked["broken"]) >= 0.8


def test_a_hosted_models_own_noise_raises_few_false_alarms():
    assert verdicts.five_runs(public_rows("completions/gpt4o_x5_passed.jsonl.gz"), 200) <= 0.02


def test_real_rewrites_pass_and_harm_among_them_is_caught():
    prompts = wordings.answers_of(public_rows("wordings/relevance.jsonl.gz"), "gpt-4o", tuning=True)
    assert wordings.simulate(prompts, 40, allow_churn=False)["Blocked"] >= 0.25
    shares = wordings.simulate(prompts, 100, earlier=4)
    assert shares["Blocked"] <= 0.12
    assert min(shares["Rewrite and harm"], shares["Harm alone"]) >= 0.85


def test_real_changes_of_25_points_are_blocked_and_equal_ones_mostly_are_not():
    systems = changes.systems_of(public_rows("changes/bbh.jsonl.gz"))
    equal, _, far_worse = (
        changes.replay(systems, kind, (4, 25), range(60))["regression"] for kind in changes.KINDS
    )
    assert equal <= 0.45
    assert far_worse >= 0.85


@pytest.mark.parametrize("flaky", [0, 3])
def test_stopping_early_leaves_no_drop_unproven_that_all_trials_would_prove(flaky):
    suite, policy = worlds.make_suite(12, categories=2), Policy(allow_churn=False)
    outcomes = set()
    for seed in range(60):
        rng = random.Random(seed)
        rates = {case: float(rng.random() < 0.85) for case in suite}
        rates |= {case: rng.random() for case in rng.sample(sorted(suite), flaky)}
        base = worlds.sampler(rates, rng)
        history = [worlds.gate(suite, base, [], "base", policy, recording=True)[1]]
        changed = rates | {case: 1 - rates[case] for case in rng.sample(sorted(suite), seed % 5)}
        sample = worlds.sampler(changed, rng)
        verdict = worlds.gate(suite, sample, history, "new", policy, base=base)[0]
        in_full = {case: (round(10 * rate), 10) for case, rate in changed.items()}
        expected = decide(history, run(in_full, "new", suite=suite), allow_churn=False)
        for name, ids in ids_by_category(suite).items():
            status, pairs = verdict.categories[name].status, [verdict.pairs[i] for i in ids]
            outcomes.add(status)
            if not flaky:
                assert status == expected.categories[name].status, (seed, name)
            elif status == "suspect" and any(pair.now.mixed for pair in pairs):
                assert {pair.now.trials for pair in pairs} == {10}, (seed, name)
    assert outcomes == {"pass", "suspect", "regression"}
