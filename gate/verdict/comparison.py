"""Ranks several runs on the cases that they all share."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from msgspec import Struct, structs

from gate.model.cases import Suite, SuiteEntry, ids_by_category
from gate.model.counts import Pair, pass_rate
from gate.model.records import Record
from gate.model.result import Result
from gate.model.snapshots import summarise, tally
from gate.model.trials import Trial
from gate.verdict.statistics import drop, margin_of_change, margin_of_rate, p_value_of_drop


class Candidate(Record):
    name: str
    result: Result
    trials: Mapping[str, list[Trial]]

    def answered(self, case_id: str) -> list[Trial]:
        return [trial for trial in self.trials.get(case_id, ()) if trial.status != "error"]


class Duels(Struct, frozen=True):
    """Cases on which a candidate did better than the first, the same, and worse."""

    wins: int
    ties: int
    losses: int
    errors: int = 0


class Standing(Struct, frozen=True):
    name: str
    pass_rate: float
    margin: float
    categories: dict[str, float]
    errors: int
    avg_latency: float | None
    p95_latency: float | None
    cost_usd: float | None
    reply_chars: float
    first_try_pass_rate: float | None
    # By the first candidate's scorecard.
    score: float | None
    # Against the first candidate, which has none of these itself.
    difference: float | None = None
    difference_margin: float | None = None
    p_value: float | None = None
    by_checks: Duels | None = None
    by_judge: Duels | None = None


def shared_cases(candidates: Sequence[Candidate]) -> Suite:
    """Returns the cases that are the same in every run, and were measured in each."""
    suites = [
        {
            case.id: SuiteEntry(case.category, trials[0].case_digest)
            for case in each.result.cases
            if (trials := each.answered(case.id))
        }
        for each in candidates
    ]
    return {i: listed for i, listed in suites[0].items() if all(r.get(i) == listed for r in suites)}


def standing(
    candidate: Candidate, first: Candidate, shared: Suite, by_judge: Duels | None
) -> Standing:
    counts = {i: tally(candidate.trials[i]) for i in shared}
    trials = [trial for i in shared for trial in candidate.answered(i)]
    summary = summarise(
        list(counts.values()), [candidate.trials[i] for i in shared], first.result.scorecard
    )
    by_category = {
        name: float(pass_rate(counts[i] for i in ids) or 0)
        for name, ids in ids_by_category(shared).items()
    }
    entry = Standing(
        candidate.name,
        summary.pass_rate or 0.0,
        margin_of_rate(list(counts.values())),
        by_category,
        sum(case.errors for case in candidate.result.cases),
        summary.avg_latency,
        summary.p95_latency,
        summary.per_trial(summary.cost_usd),
        fmean([len(trial.replies[-1].text) for trial in trials if trial.replies] or [0]),
        summary.first_try_pass_rate,
        summary.score.points if summary.score else None,
    )
    if candidate is first:
        return entry
    pairs = [Pair(tally(first.trials[i]), counts[i]) for i in shared]
    swapped = [pair.swapped for pair in pairs]
    wins, losses = sum(pair.worse for pair in swapped), sum(pair.worse for pair in pairs)
    return structs.replace(
        entry,
        difference=float(-drop(pairs)),
        difference_margin=margin_of_change(pairs),
        p_value=min(1.0, 2 * min(p_value_of_drop(pairs), p_value_of_drop(swapped))),
        by_checks=Duels(wins, len(pairs) - wins - losses, losses),
        by_judge=by_judge,
    )
