"""The verdict: a pure function of a run's counts, its baseline and the policy."""

from collections.abc import Iterator
from fractions import Fraction
from math import comb
from statistics import median_low

from msgspec import structs

from gate.model.counts import Pair, pass_rate
from gate.model.policy import Policy
from gate.model.records import Record
from gate.model.result import PRECEDENCE, Finding, Outcome
from gate.model.snapshots import Snapshot, Summary
from gate.model.suite import SuiteEdits
from gate.model.text import counted, listing, percent, points
from gate.verdict.baseline import Baseline
from gate.verdict.evidence import Evidence, gather
from gate.verdict.statistics import drop, margin_of_change, p_value_of_drop

# However many categories share the level, 5 of 5 turning into 0 of 10 (1 in 3,003) is proof.
STRICTEST_ALPHA = 0.0004
# The evidence at which one case is called broken or fixed. It words the report; it never gates.
CASE_ALPHA = 0.01


class CategoryVerdict(Record):
    status: Outcome
    findings: tuple[Finding, ...] = ()
    # The two rates are over the compared cases only.
    compared: int = 0
    baseline_rate: Fraction | None = None
    rate: Fraction | None = None
    margin: float | None = None
    p_value: float | None = None
    # The baseline was too thin for a test, so the threshold alone decided.
    untested: bool = False
    improved: bool = False
    # The base's own prompt and settings do as badly today.
    drifted: bool = False


class Verdict(Record):
    outcome: Outcome
    categories: dict[str, CategoryVerdict] = {}
    broken: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    quarantined: tuple[str, ...] = ()
    edits: SuiteEdits = SuiteEdits()

    def having(self, status: Outcome) -> list[str]:
        return [name for name, each in self.categories.items() if each.status == status]


def decide(current: Snapshot, baseline: Baseline | None, policy: Policy) -> Verdict:
    suite = current.suite or {}
    counts = {case_id: current.counts(case_id) for case_id in suite}
    gathered = gather(suite, counts, baseline, policy)
    level = alpha_for(len(gathered), policy)
    categories = {
        name: _judge(evidence, current.results[name], level, halted=bool(current.halted))
        for name, evidence in gathered.items()
    }
    if baseline:
        categories |= _losses(baseline, categories)
    pairs = {i: pair for evidence in gathered.values() for i, pair in evidence.pairs.items()}
    broken = {i for i, pair in pairs.items() if _broke(pair)}
    fixed = {i for i, pair in pairs.items() if _was_fixed(pair)}
    varied = {
        i for i in suite if (pairs[i].before.plus(counts[i]) if i in pairs else counts[i]).mixed
    }
    quarantined = {i for i in suite if policy.is_quarantined(i)}
    return Verdict(
        "inconclusive" if current.halted else overall(categories),
        dict(sorted(categories.items())),
        broken=tuple(sorted(broken)),
        fixed=tuple(sorted(fixed)),
        flaky=tuple(sorted(varied - broken - fixed - quarantined)),
        quarantined=tuple(sorted(quarantined)),
        edits=baseline.edits if baseline else SuiteEdits(),
    )


def overall(categories: dict[str, CategoryVerdict]) -> Outcome:
    return min((each.status for each in categories.values()), key=PRECEDENCE.index)


def exit_code(outcome: Outcome, policy: Policy) -> int:
    if outcome == "inconclusive":
        return 3
    return int(outcome == "regression" or outcome in policy.fail_on)


def alpha_for(categories: int, policy: Policy) -> float:
    """The significance level of one category."""
    overall_level = float(policy.significance)
    return min(overall_level, max(overall_level / categories, STRICTEST_ALPHA))


def rose(evidence: Evidence, level: float) -> bool:
    """Whether a category did provably better than its baseline."""
    swapped = [pair.swapped for pair in evidence.pairs.values()]
    return drop(swapped) > 0 and p_value_of_drop(swapped) <= level


def _judge(evidence: Evidence, summary: Summary, level: float, halted: bool) -> CategoryVerdict:
    pairs, fall = list(evidence.pairs.values()), evidence.drop
    before = pass_rate(pair.before for pair in pairs) if pairs else evidence.bare_rate
    tested = evidence.policy.confirm and _can_test(pairs, evidence.policy, level)
    p_value = None
    findings = list(_gaps(evidence))
    if not findings and not halted:
        if before is not None and fall is not None and fall > evidence.policy.threshold:
            p_value = p_value_of_drop(pairs) if tested else None
            proven = p_value is None or p_value <= level
            text = f"dropped {points(fall)}, from {percent(before)} to {percent(before - fall)}"
            findings.append(Finding("drop", "regression" if proven else "suspect", text))
        if not any(finding.outcome == "regression" for finding in findings):
            findings += _creep(evidence, level)
        findings += _broken_limits(evidence, summary)
    usual: Outcome = "inconclusive" if halted else "no_baseline" if fall is None else "pass"
    return CategoryVerdict(
        status=min([usual, *(finding.outcome for finding in findings)], key=PRECEDENCE.index),
        findings=tuple(sorted(findings, key=lambda finding: PRECEDENCE.index(finding.outcome))),
        compared=len(pairs),
        baseline_rate=before,
        rate=None if before is None or fall is None else before - fall,
        margin=margin_of_change(pairs) if pairs else None,
        p_value=p_value,
        untested=evidence.policy.confirm and fall is not None and not tested,
        improved=rose(evidence, level),
    )


def _losses(baseline: Baseline, judged: dict[str, CategoryVerdict]) -> dict[str, CategoryVerdict]:
    """The categories that fail for what the suite no longer has."""
    failed = {}
    for name in baseline.vanished:
        gone = Finding("vanished", "regression", "is in the baseline but no longer in the suite")
        rate = baseline.latest.results[name].pass_rate
        was = None if rate is None else Fraction(rate)
        failed[name] = CategoryVerdict("regression", (gone,), baseline_rate=was)
    for name in baseline.lost_critical.keys() & judged.keys():
        ids = listing(sorted(baseline.lost_critical[name]))
        findings = (
            Finding("vanished", "regression", f"has lost critical {ids}"),
            *judged[name].findings,
        )
        failed[name] = structs.replace(judged[name], status="regression", findings=findings)
    return failed


def _can_test(pairs: list[Pair], policy: Policy, level: float) -> bool:
    """Whether a case that breaks outright could reach the level."""
    if not pairs:
        return False
    trials = median_low(pair.before.trials for pair in pairs)
    return comb(trials + policy.confirm_trials, trials) * level >= 1


def _gaps(evidence: Evidence) -> Iterator[Finding]:
    counts = evidence.counts
    if evidence.too_many_errors:
        errors = sum(each.errors for each in counts.values())
        attempts = sum(each.attempts for each in counts.values())
        yield Finding(
            "errors", "inconclusive", f"had errors in {errors} of {counted(attempts, 'trial')}"
        )
    elif unmeasured := sorted(
        i for i, each in counts.items() if not each.trials and evidence.policy.is_critical(i)
    ):
        yield Finding("errors", "inconclusive", f"has no result for critical {listing(unmeasured)}")


def _creep(evidence: Evidence, level: float) -> Iterator[Finding]:
    if evidence.peak and evidence.creep > evidence.policy.threshold:
        pairs = evidence.peak_pairs
        # Whichever earlier level had been the best would have been tested, so they share the level.
        proven = p_value_of_drop(pairs) * evidence.peak.rivals <= level
        best = pass_rate(pair.before for pair in pairs) or 0
        text = f"has slipped {points(drop(pairs))} in small steps from its best, {percent(best)}"
        yield Finding("creep", "regression" if proven else "suspect", text)


def _broken_limits(evidence: Evidence, summary: Summary) -> Iterator[Finding]:
    policy, counts = evidence.policy, evidence.counts
    if evidence.under_floor:
        rate, floor = pass_rate(counts.values()) or 0, policy.floor or 0
        yield Finding(
            "floor", "regression", f"is at {percent(rate)}, under its floor of {percent(floor)}"
        )
    if failed := sorted(
        i for i, c in counts.items() if c.passes < c.trials and policy.is_critical(i)
    ):
        yield Finding("critical", "regression", f"failed critical {listing(failed)}")
    if policy.min_score is not None and summary.score is None:
        yield Finding(
            "limit", "inconclusive", "has a `min_score`, but none of the scorecard's measures"
        )
    elif policy.min_score is not None and summary.score and summary.score.points < policy.min_score:
        text = f"scores {summary.score.points:.4g}, under {policy.min_score:g}"
        yield Finding("limit", "regression", text)
    for name, measured, most in (
        ("p95 latency in seconds", summary.p95_latency, policy.max_p95_latency_s),
        ("mean token count", summary.per_trial(summary.tokens), policy.max_mean_tokens),
        ("mean cost in USD", summary.per_trial(summary.cost_usd), policy.max_mean_cost_usd),
    ):
        if most is not None and measured is None:
            yield Finding("limit", "inconclusive", f"has a limit on its {name}, which is unknown")
        elif most is not None and measured is not None and measured > most:
            yield Finding("limit", "regression", f"has a {name} of {measured:.4g}, over {most:g}")


def _broke(pair: Pair) -> bool:
    if not pair.worse:
        return False
    return (pair.before.clean and not pair.now.passes) or p_value_of_drop([pair]) <= CASE_ALPHA


def _was_fixed(pair: Pair) -> bool:
    return _broke(pair.swapped)
