"""What a run is compared with: the marks of its pass rates and metrics, and what the suite lost."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

from gate.model.cases import Suite, SuiteEdits, ids_by_category
from gate.model.counts import Counts
from gate.model.metrics import Positions, Scores
from gate.model.policy import Policy
from gate.model.records import Record
from gate.model.snapshots import Snapshot, Summary
from gate.verdict.lineage import Lineage, former_ids, regressions_since, suite_edits
from gate.verdict.marks import Marks, marks_of, pending_resets, waives
from gate.verdict.series import PASS_RATES, MetricScores, scored_by
from gate.verdict.wordings import EarlierWordings

# The cases that have a metric, and which of their checks do.
MetricCases = Mapping[str, Positions]


class Baseline(Record, kw_only=True):
    lineage: Lineage
    marks: Marks[Counts]
    # By category, where the history has no cases.
    rates: dict[str, Fraction] = {}
    edits: SuiteEdits = SuiteEdits()
    vanished: tuple[str, ...] = ()
    # By category, the critical cases, or a team's own tests, that the suite no longer has.
    lost_critical: dict[str, list[str]] = {}
    earlier: EarlierWordings = EarlierWordings([], {})

    @property
    def latest(self) -> Snapshot:
        return self.lineage.line[-1]

    def pooled_with(self, fingerprint: str) -> Mapping[str, Counts]:
        """Returns the trials to which a new record of this target adds its own."""
        if not _is_continued(self.lineage, fingerprint):
            return {}
        return {i: each for i, each in self.marks.before.items() if i in self.marks.former_ids}


class MetricPlan(Record, kw_only=True):
    """All that is known of a metric before the first call."""

    # In the whole suite, also where only a part of it is run.
    cases: MetricCases
    marks: Marks[Scores] = Marks()
    # Whether a new record adds its trials to the marks.
    pooled: bool = False
    # Whether a pending acceptance resets the peak.
    reset: bool = False
    # The cases in which a check has lost the metric, and those in which more checks have it.
    lost: tuple[str, ...] = ()
    widened: tuple[str, ...] = ()
    # No case that had the metric is left, edited or not.
    replaced: bool = False


def build_baseline(lineage: Lineage, suite: Suite, policy: Policy) -> Baseline:
    latest, marks = lineage.line[-1], marks_of(PASS_RATES, lineage, suite, policy)
    resets = pending_resets(PASS_RATES, lineage)
    dropped = {name for name in resets if any(name not in run.results for run in lineage.pending)}
    vanished = tuple(sorted(latest.results.keys() - ids_by_category(suite).keys() - dropped))
    if latest.suite is None:
        results = latest.results.items()
        rates = {name: rate for name, each in results if (rate := _exact_rate(each)) is not None}
        waived = Marks(before={i: marks.before[i] for i in marks.waived})
        return Baseline(lineage=lineage, marks=waived, rates=rates, vanished=vanished)
    return Baseline(
        lineage=lineage,
        marks=marks,
        edits=suite_edits(latest.suite, suite),
        vanished=vanished,
        lost_critical=lost_cases(lineage, suite, policy.is_critical),
        earlier=EarlierWordings(marks.levels, suite),
    )


def failing_on_main(
    history: Sequence[Snapshot], baseline: Baseline, suite: Suite, commit: str = ""
) -> frozenset[str] | None:
    """Returns the cases that did worse in the regressions recorded since the baseline, or None if
    there are none. A run of this very `commit` is no proof of itself."""
    runs = regressions_since(history, baseline.latest)
    if not (runs := [run for run in runs if not (commit and run.commit == commit)]):
        return None
    marks = baseline.marks.before
    return frozenset(
        i
        for run in runs
        for i, counts in PASS_RATES.pool([run], suite).items()
        if i in marks and counts.is_below(marks[i])
    )


def is_let_go(lineage: Lineage, case_id: str) -> bool:
    """Whether an acceptance that has not had its effect covers the base's version of a case."""
    # Where there was no baseline, the acceptance is the baseline.
    first = [run for run in lineage.line[-1:] if not run.parents]
    return any(not run.parents for run in lineage.pending) or any(
        case_id in run.waived for run in [*lineage.pending, *first]
    )


def lost_cases(
    lineage: Lineage, suite: Suite, is_guarded: Callable[[str], bool]
) -> dict[str, list[str]]:
    """Returns, by category, the guarded cases that are gone from the suite without that being
    accepted."""
    lost = {
        i: entry
        for i, entry in (lineage.line[-1].suite or {}).items()
        if i not in suite
        and is_guarded(i)
        and not any(
            waives(PASS_RATES, run, i) and i not in (run.suite or ()) for run in lineage.pending
        )
    }
    return ids_by_category(lost)


def plan_metrics(
    metrics: Mapping[str, MetricCases],
    suite: Suite,
    policy: Policy,
    fingerprint: str,
    lineage: Lineage | None,
) -> dict[str, MetricPlan]:
    """Plans the suite's metrics, and those that the policy gates but the suite has lost."""
    gated = {name for name in policy.metrics if not (lineage and _removal_accepted(name, lineage))}
    return {
        name: _plan_metric(name, metrics.get(name, {}), suite, policy, lineage, fingerprint)
        if lineage
        else MetricPlan(cases=metrics.get(name, {}))
        for name in sorted(gated.union(metrics))
    }


def _removal_accepted(name: str, lineage: Lineage) -> bool:
    known = [run.metrics[name] for run in [*lineage.line, *lineage.pending] if name in run.metrics]
    return bool(known) and not known[-1].cases


def _plan_metric(
    name: str, cases: MetricCases, suite: Suite, policy: Policy, lineage: Lineage, fingerprint: str
) -> MetricPlan:
    series, latest = MetricScores(name), lineage.line[-1]
    scored = {i: scored_by(suite[i], checks) for i, checks in cases.items()}
    marks, stored = marks_of(series, lineage, scored, policy), latest.scores.get(name, {})
    resetting = [run for run in lineage.pending if series.resets(run)]
    then = {i: entry for i, entry in (latest.suite or {}).items() if i in stored}
    former = former_ids(then, {i: suite[i] for i in cases})
    unclaimed = {i: then[i] for i in then.keys() - former.values()}
    lost = _lost(name, unclaimed, {i: suite[i] for i in suite if i not in cases}, resetting)
    # Unedited cases whose metric is on other checks now. Moving it to an easier one is a loss.
    shifted = {i for i, old in former.items() if stored[old].checks != cases[i]}
    shifted -= marks.before.keys() | series.pool(resetting, scored).keys()
    widened = {i for i in shifted if set(stored[former[i]].checks) < set(cases[i])}
    return MetricPlan(
        cases=cases,
        marks=marks,
        pooled=_is_continued(lineage, fingerprint),
        reset=bool(resetting),
        lost=tuple(sorted(lost | (shifted - widened))),
        widened=tuple(sorted(widened)),
        replaced=bool(then) and not (marks.former_ids or marks.before),
    )


def _lost(name: str, then: Suite, without: Suite, accepted: Sequence[Snapshot]) -> set[str]:
    """Returns which of the cases `without` the metric had it `then`, unless that loss was
    accepted."""
    renamed = former_ids(then, without)
    return {
        i
        for i in without
        if (i in then or i in renamed)
        and not any(i in (r.suite or ()) and i not in r.scores.get(name, ()) for r in accepted)
    }


def _is_continued(lineage: Lineage, fingerprint: str) -> bool:
    """Whether a record of this target goes on with the current level."""
    return lineage.line[-1].fingerprint == fingerprint and not lineage.pending


def _exact_rate(summary: Summary) -> Fraction | None:
    """Returns the fraction that a stored float stands for, so that 8/20 to 7/20 is exactly 5
    points."""
    if summary.pass_rate is None:
        return None
    if summary.total and isinstance(summary.passed, int):
        counted = Fraction(summary.passed, summary.total)
        if abs(counted - summary.pass_rate) <= 0.005:  # the rate may have been rounded
            return counted
    return Fraction(summary.pass_rate).limit_denominator(1_000_000)
