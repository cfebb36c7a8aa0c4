"""The exact test that compares pass counts, their margins, and measures of stability."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from math import comb, erfc, sqrt
from statistics import NormalDist, median_low

from gate.model.counts import Counts, Pair, rate_sum
from gate.model.policy import Policy

Z_95 = 1.96
# Past this many varying cases the normal curve is as good as the convolution, and linear.
EXACT_CASES = 1000
_NEGLIGIBLE = 1e-18
# The evidence at which one case is called broken or fixed.
CASE_ALPHA = 0.01
# The shares of its trials by which a case has moved if it may have flipped, and if it plainly has.
_LOST, _FLIPPED = Fraction(1, 2), Fraction(4, 5)

POWER = 0.9
# The variance of one trial, averaged over cases, when a quarter of them are flaky.
ASSUMED_VARIANCE = 0.05


def cases_lost(pairs: Collection[Pair[Counts]]) -> Fraction:
    """Returns the drop, in whole cases' worth of passes."""
    return rate_sum(pair.before for pair in pairs) - rate_sum(pair.now for pair in pairs)


def drop(pairs: Collection[Pair[Counts]]) -> Fraction:
    return cases_lost(pairs) / len(pairs) if pairs else Fraction(0)


def p_value_of_drop(pairs: Iterable[Pair[Counts]]) -> float:
    """Returns the chance of this few passes now if nothing changed: Fisher's test, stratified by
    case.

    Given a case's passes on both sides together, the share that fell on today's trials is
    hypergeometric. The total over cases is the convolution of those.
    """
    # Sorted, so that the order of cases cannot even change the rounding.
    varying = sorted(pair for pair in pairs if pair.before.plus(pair.now).mixed)
    observed = sum(pair.now.passes for pair in varying)
    if len(varying) > EXACT_CASES:
        return _normal_tail(varying, observed)
    lowest, chances = 0, [1.0]
    for pair in varying:
        least, shares = _hypergeometric(pair)
        spread = [0.0] * (len(chances) + len(shares) - 1)
        for offset, share in enumerate(shares):
            for index, chance in enumerate(chances, offset):
                spread[index] += chance * share
        kept = [index for index, chance in enumerate(spread) if chance > _NEGLIGIBLE]
        lowest, chances = lowest + least + kept[0], spread[kept[0] : kept[-1] + 1]
    return min(1.0, sum(chances[: max(0, observed - lowest + 1)]))


def broke(pair: Pair[Counts]) -> bool:
    """Whether the case broke. It went from always passing to never, or provably passes less
    often."""
    if not pair.worse:
        return False
    return (pair.before.clean and not pair.now.passes) or p_value_of_drop([pair]) <= CASE_ALPHA


def _hypergeometric(pair: Pair[Counts]) -> tuple[int, list[float]]:
    passes, trials, _ = pair.before.plus(pair.now)
    drawn = pair.now.trials
    least, ways = max(0, passes - pair.before.trials), comb(trials, drawn)
    possible = range(least, min(passes, drawn) + 1)
    return least, [comb(passes, k) * comb(trials - passes, drawn - k) / ways for k in possible]


def _normal_tail(pairs: list[Pair[Counts]], observed: int) -> float:
    mean = variance = 0.0
    for before, now in pairs:
        passes, trials, _ = before.plus(now)
        rate = passes / trials
        mean += now.trials * rate
        variance += now.trials * before.trials * rate * (1 - rate) / (trials - 1)
    return erfc((mean - observed - 0.5) / sqrt(2 * variance)) / 2


def _outcome_variance(counts: Counts, cases: int) -> float:
    # One imagined pass and one failure, shared by all the cases, keep a short run of identical
    # results from looking certain.
    rate = (counts.passes + 1 / cases) / (counts.trials + 2 / cases)
    if counts.trials == 1:
        return 0.25  # one trial cannot tell a steady case from a coin
    return rate * (1 - rate) * counts.trials / (counts.trials - 1)


def margin_of_change(pairs: Collection[Pair[Counts]]) -> float:
    """Returns half the width of a 95% interval for the change in pass rate on these same cases."""
    variance = sum(
        times
        * _outcome_variance(before.plus(now), len(pairs))
        * (1 / before.trials + 1 / now.trials)
        for (before, now), times in sorted(Counter(pairs).items())
    )
    return Z_95 * sqrt(variance) / len(pairs)


def margin_of_rate(counts: Sequence[Counts], known: Sequence[Counts] = ()) -> float:
    """Returns half the width of a 95% interval for the pass rate on these same cases. `known` are
    longer records of the cases, which tell better how much each one varies."""
    sizes = Counter(zip(known or counts, (each.trials for each in counts), strict=True))
    variance = sum(
        times * _outcome_variance(record, len(counts)) / trials
        for (record, trials), times in sizes.items()
    )
    return Z_95 * sqrt(variance) / len(counts)


def observed_noise(counts: Collection[Counts]) -> float:
    """Returns the standard error of a pass rate that its own trials show: 0 if no case varied."""
    variance = sum(p * (n - p) / (n * n * (n - 1)) for p, n, _ in sorted(counts) if 0 < p < n)
    return sqrt(variance) / len(counts)


def pass_at(k: int, counts: Collection[Counts]) -> float:
    """Returns the chance that at least one of k trials of a case passes."""
    return 1 - sum(comb(n - p, k) / comb(n, k) for p, n, _ in counts) / len(counts)


def pass_all(k: int, counts: Collection[Counts]) -> float:
    """Returns the chance that all of k trials of a case pass: pass^k."""
    return sum(comb(p, k) / comb(n, k) for p, n, _ in counts) / len(counts)


def cohens_kappa(ratings: Collection[tuple[bool, bool]]) -> float | None:
    """Returns the agreement of two raters beyond chance; None where neither ever varies."""
    size = len(ratings)
    first, second = (Fraction(sum(side), size) for side in zip(*ratings, strict=True))
    by_chance = first * second + (1 - first) * (1 - second)
    agreed = Fraction(sum(a == b for a, b in ratings), size)
    return None if by_chance == 1 else float((agreed - by_chance) / (1 - by_chance))


def _loses(pair: Pair[Counts], share: Fraction) -> bool:
    (passed, of, _), (passes, trials, _) = pair
    return share.denominator * (passed * trials - passes * of) >= share.numerator * of * trials


def is_lost(pair: Pair[Counts]) -> bool:
    """Whether it lost half of its trials or more, which is how a flip looks through noise."""
    return _loses(pair, _LOST)


def drop_without_flips(pairs: Collection[Pair[Counts]]) -> Fraction:
    """Returns what is left of a drop if the cases that plainly flipped, either way, had stayed
    put."""
    kept = [p for p in pairs if not (_loses(p, _FLIPPED) or _loses(p.swapped, _FLIPPED))]
    return cases_lost(kept) / len(pairs)


def real_drop(cases: int, threshold: Fraction) -> float | None:
    """Returns the smallest drop over all questions of a kind that this many of them reliably show.

    A real change moves some questions and not others, so which ones the suite happens to have
    matters more than the model's noise. None if no drop is shown.
    """
    drop = float(threshold) + 1 / sqrt(cases)
    return drop if drop <= 1 else None


def detectable_drop(
    cases: int, baseline: Collection[Counts], policy: Policy, threshold: Fraction, alpha: float
) -> float | None:
    """Returns the smallest drop from cases breaking that is caught nine times in ten, by the normal
    curve.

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
