"""Sets a run's figures and its verdict out as a Result."""

from fractions import Fraction

from gate.model.cases import Case
from gate.model.counts import Counts, pass_rate, steadiness
from gate.model.result import CaseChange, CaseResult, CategoryResult, Mode, Note, Result, Stability
from gate.model.scorecards import Scorecard, score
from gate.model.snapshots import Run, Snapshot, Summary, first_try_rate
from gate.model.text import listing, percent
from gate.verdict.baseline import Baseline
from gate.verdict.decide import CategoryVerdict, Verdict
from gate.verdict.statistics import pass_all, pass_at

MAX_K = 10
LOW_USABLE_RATE = 0.3


def sum_up(
    mode: Mode,
    cases: list[Case],
    run: Run,
    snapshot: Snapshot,
    baseline: Baseline | None,
    verdict: Verdict,
    card: Scorecard | None,
) -> Result:
    counts = {case.id: snapshot.counts(case.id) for case in cases}
    before = baseline.counts if baseline else {}
    kinds: tuple[CaseChange, ...] = ("flaky", "fixed", "broken", "quarantined")
    changes = {case_id: kind for kind in kinds for case_id in getattr(verdict, kind)}
    stability = stability_of([each for each in counts.values() if each.trials])
    cached = sum(trial.cached for trials in run.trials.values() for trial in trials)
    return Result(
        verdict=verdict.outcome,
        exit_code=0,
        mode=mode,
        pass_rate=_float(pass_rate(counts.values())),
        first_try_pass_rate=first_try_rate(list(run.trials.values())),
        scorecard=card,
        score=score(card, run.trials.values()) if card else None,
        calls=run.calls,
        judge_calls=run.judge_calls,
        cached_trials=cached,
        cost_usd=run.cost_usd,
        categories={
            n: _category(snapshot.results.get(n), each) for n, each in verdict.categories.items()
        },
        stamp=run.stamp,
        baseline=baseline.latest.stamp if baseline else None,
        edits=verdict.edits,
        stability=stability,
        sandbox=run.sandbox,
        halted=run.halted,
        notes=tuple(_notes(verdict, stability, cached)),
        cases=tuple(
            _case(c, counts[c.id], before.get(c.id, Counts()), changes.get(c.id)) for c in cases
        ),
    )


def stability_of(counts: list[Counts]) -> Stability | None:
    most_k = min([MAX_K, *(each.trials for each in counts)])
    if not counts or most_k < 2:
        return None
    ks, steady = range(1, most_k + 1), steadiness(counts)
    at, every = tuple(pass_at(k, counts) for k in ks), tuple(pass_all(k, counts) for k in ks)
    return Stability(at, every, steady, every[0] * steady)


def _float(share: Fraction | None) -> float | None:
    return None if share is None else float(share)


def _category(summary: Summary | None, judged: CategoryVerdict) -> CategoryResult:
    summary = summary or Summary(None)
    before, now = judged.baseline_rate, judged.rate
    return CategoryResult(
        total=summary.total or 0,
        pass_rate=summary.pass_rate,
        baseline_pass_rate=_float(before),
        errors=summary.errors,
        status=judged.status,
        compared=judged.compared,
        compared_pass_rate=_float(now),
        change=None if before is None or now is None else float(now - before),
        margin=judged.margin,
        p_value=judged.p_value,
        drifted=judged.drifted,
        findings=judged.findings,
        avg_latency=summary.avg_latency,
        p95_latency=summary.p95_latency,
        tokens=summary.tokens,
        cost_usd=summary.cost_usd,
        first_try_pass_rate=summary.first_try_pass_rate,
        score=summary.score,
    )


def _case(case: Case, now: Counts, before: Counts, change: CaseChange | None) -> CaseResult:
    claims = () if now.clean else (check.claim for check in case.checks)
    return CaseResult(
        case.id,
        case.category,
        now.trials,
        now.passes,
        now.errors,
        case.place.file,
        case.place.line,
        before.trials,
        before.passes,
        change,
        "; ".join(dict.fromkeys(claims)),
    )


def _notes(verdict: Verdict, stability: Stability | None, cached: int) -> list[Note]:
    notes = []
    if untested := [name for name, each in verdict.categories.items() if each.untested]:
        text = f"The baseline of {listing(untested)} has too few trials or no cases to test against"
        notes.append(
            Note(f"{text}, so reruns and the threshold alone decided. `gate record` mends that.")
        )
    if (new := verdict.having("no_baseline")) and len(new) < len(verdict.categories):
        notes.append(
            Note(f"No case of {listing(new)} has a baseline, so no drop can show there.", True)
        )
    if cached:
        notes.append(
            Note(
                f"{cached:,} of the trials were cached, so they cannot show a model's drift.", True
            )
        )
    if stability and stability.pass_all_k[0] and stability.usable_rate < LOW_USABLE_RATE:
        rate, steady = percent(stability.usable_rate), percent(stability.steadiness)
        notes.append(
            Note(
                f"The usable rate is only {rate}: {steady} of the cases that can pass always do.",
                True,
            )
        )
    return notes
