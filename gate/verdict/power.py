"""How small a drop a category is big enough to show."""

from collections.abc import Collection
from fractions import Fraction
from math import sqrt
from statistics import NormalDist, median_low

from gate.model.counts import Counts
from gate.model.policy import Policy

POWER = 0.9
# The variance of one trial, averaged over cases, when a quarter of them are flaky.
ASSUMED_VARIANCE = 0.05


def real_drop(cases: int, threshold: Fraction) -> float | None:
    """The smallest drop over all questions of a kind that this many of them reliably show.

    A real change moves some questions and not others, so which ones the suite happens to have
    matters more than the model's noise. None if no drop is shown.
    """
    drop = float(threshold) + 1 / sqrt(cases)
    return drop if drop <= 1 else None


def detectable_drop(
    cases: int, baseline: Collection[Counts], policy: Policy, threshold: Fraction, alpha: float
) -> float | None:
    """The smallest drop from cases breaking that is caught nine times in ten, by the normal curve.

    None if even the loss of every case would not be.
    """
    repeated = [counts for counts in baseline if counts.trials > 1]
    variance, before = ASSUMED_VARIANCE, policy.baseline_trials
    if repeated:
        variance = sum(p * (n - p) / (n * (n - 1)) for p, n, _ in repeated) / len(repeated)
        before = median_low(counts.trials for counts in repeated)
    now = policy.confirm_trials
    before, now = (before, now) if policy.confirm else (1, 1)
    scale = 1 / before + 1 / now
    variance_of_broken = before * now / ((before + now) * (before + now - 1))
    z_alpha, z_power = (NormalDist().inv_cdf(p) for p in (1 - max(alpha, 1e-12), POWER))
    noise = z_power * sqrt(cases * variance * scale)
    for broken in range(1, cases + 1):
        critical = z_alpha * sqrt((cases * variance + broken * variance_of_broken) * scale)
        if broken - noise > max(threshold * cases, critical if policy.confirm else 0):
            return broken / cases
    return None
