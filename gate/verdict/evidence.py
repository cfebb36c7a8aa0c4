"""What a run measured, reduced to the counts that the verdict reads."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import groupby, islice
from typing import Any

from msgspec import structs

from gate.model.counts import Counts, Sample, added_up
from gate.model.metrics import Scores, scores_from, trial_score
from gate.model.records import Record
from gate.model.snapshots import BaseState, Summary, tally
from gate.model.trials import Trial
from gate.verdict.plan import Plan

# By metric, and then by case.
ScoreTable = Mapping[str, Mapping[str, Scores]]


class Evidence(Record, kw_only=True):
    """All that was measured."""

    counts: Mapping[str, Counts]
    # The first trial of each case that has had more.
    first_trials: Mapping[str, Counts] = {}
    summaries: Mapping[str, Summary] = {}
    # The base's own target, run now on today's cases.
    on_base: Mapping[str, Counts] = {}
    base_state: BaseState = "unneeded"
    # Whether the base shares nothing with the change, so that its failures are proof of drift.
    base_is_apart: bool = False
    # Of the cases that got worse, those whose answer the change took out of what the target reads.
    removed_answers: Collection[str] = ()
    # The cases that failed a trial by crashing.
    crashed: Collection[str] = ()
    # By case, how many trials leaked a canary: the change's, and the base's.
    leaks: Mapping[str, int] = {}
    base_leaks: Mapping[str, int] = {}
    # By case, how many of its passes needed a repair.
    repaired: Mapping[str, int] = {}
    # The counts of each respelling of the base's prompt. None until they are first asked for.
    probes: Sequence[Mapping[str, Counts]] | None = None
    halted: bool = False
    scores: ScoreTable = {}
    base_scores: ScoreTable = {}
    # By case, how many trials named each wrong class: the change's, and the base's.
    mistakes: Mapping[str, Mapping[str, int]] = {}
    base_mistakes: Mapping[str, Mapping[str, int]] = {}

    @property
    def inexcusable(self) -> set[str]:
        return {*self.removed_answers, *self.crashed, *self.leaks}

    @property
    def errors_as_failures(self) -> "Evidence":
        samples: tuple[Mapping[str, Sample], ...] = (self.counts, *self.scores.values())
        if not any(each.errors for cases in samples for each in cases.values()):
            return self
        return structs.replace(
            self,
            counts={i: each.errors_as_failures for i, each in self.counts.items()},
            scores={
                name: {i: each.errors_as_failures for i, each in cases.items()}
                for name, cases in self.scores.items()
            },
        )


def count_trials(
    plan: Plan,
    trials: Mapping[str, Collection[Trial]],
    on_base: Mapping[str, Collection[Trial]],
    base_state: BaseState,
    **facts: Any,
) -> Evidence:
    """Returns the trials as the counts that the verdict reads. Both sides are counted by the rules
    that the baseline was."""
    counted = {i: _as_counted(plan, i, case_trials) for i, case_trials in trials.items()}
    base = {i: _as_counted(plan, i, case_trials) for i, case_trials in on_base.items()}
    counts = {i: tally(case_trials) for i, case_trials in counted.items()}
    base_counts = {i: tally(case_trials) for i, case_trials in base.items()}
    unfit = base_state == "ran" and plan.runs_code and not _works(plan, counts, base_counts)
    return Evidence(
        counts=counts,
        first_trials={
            i: tally(islice(case_trials, 1))
            for i, case_trials in counted.items()
            if len(case_trials) > 1
        },
        on_base={} if unfit else base_counts,
        base_state="absent" if unfit else base_state,
        crashed=_times(counted, lambda trial: trial.crashed and trial.status == "fail"),
        leaks=_times(counted, lambda trial: trial.leaked),
        base_leaks=_times(base, lambda trial: trial.leaked),
        repaired=_times(counted, lambda t: t.repairable and t.status == "pass" and t.repairs > 0),
        scores=score_trials(plan, trials, plan.allowed_repairs),
        base_scores={} if unfit else score_trials(plan, on_base, plan.allowed_repairs),
        mistakes=mistakes_in(plan, counted),
        base_mistakes=mistakes_in(plan, base),
        **facts,
    )


def score_trials(
    plan: Plan, trials: Mapping[str, Collection[Trial]], allowed_repairs: Mapping[str, int]
) -> ScoreTable:
    table: dict[str, dict[str, Scores]] = {}
    for exam in plan.exams:
        for name, metric in exam.metrics.items():
            table.setdefault(name, {}).update(
                (
                    i,
                    scores_from(
                        [trial_score(t, name, len(at), allowed_repairs.get(i)) for t in trials[i]]
                    ),
                )
                for i, at in metric.cases.items()
                if i in trials
            )
    return table


def mistakes_in(plan: Plan, trials: Mapping[str, Collection[Trial]]) -> dict[str, dict[str, int]]:
    """Counts the wrong classes. Any that the suite lacks is "", so that no reply's text is kept."""
    classes, found = set(plan.classes.values()), {}
    for case, expected in plan.classes.items():
        named = (trial.label for trial in trials.get(case, ()) if trial.status != "error")
        if wrong := Counter(each if each in classes else "" for each in named if each != expected):
            found[case] = dict(sorted(wrong.items()))
    return found


def _times(
    trials: Mapping[str, Collection[Trial]], fits: Callable[[Trial], bool]
) -> dict[str, int]:
    """Returns how many trials fit, for the cases that have any."""
    return {i: times for i, each in trials.items() if (times := sum(map(fits, each)))}


def steady_cases(plan: Plan, counts: Mapping[str, Counts]) -> list[str]:
    """Returns the cases that passed every time, in the baseline and now. A sound base passes them
    too."""
    before = plan.marks.before
    return [i for i, now in counts.items() if now.clean and i in before and before[i].clean]


def _works(plan: Plan, counts: Mapping[str, Counts], on_base: Mapping[str, Counts]) -> bool:
    """Whether the base can be run at all. A base that lacks a built or ignored file fails
    everything, and that is no drift."""
    seen = added_up(on_base[i] for i in steady_cases(plan, counts) if i in on_base)
    if seen.attempts:
        return 2 * seen.passes > seen.attempts
    return any(each.passes for each in on_base.values())


def _as_counted(plan: Plan, case_id: str, trials: Collection[Trial]) -> Collection[Trial]:
    if (allowed := plan.allowed_repairs.get(case_id)) is None:
        return trials
    return [
        structs.replace(trial, status="fail")
        if trial.status == "pass" and _most_repairs(trial) > allowed
        else trial
        for trial in trials
    ]


def _most_repairs(trial: Trial) -> int:
    """Returns the most repairs that the trial took. In any one turn."""
    return max(
        (
            len(list(rounds))
            for repair, rounds in groupby(trial.rounds, lambda r: r.repair)
            if repair
        ),
        default=0,
    )
