"""Probes: the base's prompt, respelt with the same meaning, to see which cases that alone flips."""

from collections.abc import Mapping
from fractions import Fraction

from gate.model.counts import Counts, Pair
from gate.model.policy import Policy
from gate.verdict.evidence import Evidence
from gate.verdict.plan import Plan
from gate.verdict.wordings import Wording

# A probe that flips more than this share of its cases did change the meaning.
_SINKS = Fraction(1, 4)


# The cases from other categories are cut off at this many in all.
MAX_PROBED = 200


def confirming_trials(policy: Policy) -> int:
    """Returns how often a case must flip before that counts as more than sampling."""
    return min(5, policy.confirm_trials)


def is_outright(pair: Pair[Counts]) -> bool:
    """Always passed and never does now, or the other way round."""
    before, now = pair
    return bool(now.trials) and (
        (before.clean and not now.passes)
        or (now.clean and bool(before.trials) and not before.passes)
    )


def probe_pairs(
    plan: Plan, evidence: Evidence, counts: Mapping[str, Counts]
) -> dict[str, Pair[Counts]]:
    """Returns a probe's counts beside those of the base as it is spelt."""
    before = plan.marks.before
    base = {i: each for i, each in evidence.on_base.items() if each.trials}
    return {
        i: Pair(then, now) for i, now in counts.items() if (then := base.get(i) or before.get(i))
    }


def probe_wordings(plan: Plan, evidence: Evidence) -> list[Wording]:
    """Returns the wordings of the probes that went past the broken cases, met few errors and did
    not sink the suite."""
    wordings = []
    for counts in evidence.probes or ():
        pairs = {
            i: pair for i, pair in probe_pairs(plan, evidence, counts).items() if pair.now.trials
        }
        confirmed = confirming_trials(plan.policy)
        flipped = frozenset(
            i for i, pair in pairs.items() if is_outright(pair) and pair.now.trials >= confirmed
        )
        answered = len(pairs) >= (1 - plan.policy.max_error_rate) * len(counts)
        if (
            pairs
            and answered
            and len(counts) >= min(MAX_PROBED, len(probed_cases(plan, evidence)))
            and len(flipped) <= max(1, int(_SINKS * len(pairs)))
        ):
            wordings.append(Wording(flipped, frozenset(pairs), is_probe=True))
    return wordings


def probed_cases(plan: Plan, evidence: Evidence) -> set[str]:
    """Returns the cases on which a probe has something to be compared with."""
    marks, base = plan.marks.before, evidence.on_base
    return {i for i in plan.suite if (i in marks or i in base) and not plan.is_quarantined(i)}


def next_for_flip(attempts: int, most: int) -> int:
    """Returns how many trials a flipped case should have next. One more trial shows most flips to
    be chance, so the rest wait for it."""
    return min(2, most) if attempts < 2 else most
