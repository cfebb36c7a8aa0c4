"""Small, seeded versions of the simulations in perf/, with room for their own sampling error."""

from perf import verdicts
from tests.workbench import public_rows


def test_false_alarms_are_rare_and_real_drops_are_caught():
    shares = verdicts.simulate(25, worlds=200)
    assert shares["False alarms"] <= 0.02
    assert shares["15, broken"] >= 0.95
    assert shares["15, thin"] >= 0.85
    assert shares["Calls"] <= 1.4


def test_real_noise_raises_few_false_alarms():
    reruns = public_rows("completions/humaneval_codegen16b_x100_passed.jsonl.gz")
    shares = verdicts.real_noise(reruns, worlds=150, chains=2)
    assert shares.pop("Plain rule") > 0.3
    assert max(shares.values()) <= 0.03


def test_the_base_keeps_a_shifting_provider_from_blocking_a_harmless_change():
    blocked = verdicts.provider_shift(100)
    assert blocked["with no base"] >= 0.15
    assert blocked["with the base"] <= 0.02
