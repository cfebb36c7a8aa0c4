"""A run, and the same run reduced to counts: all that the history stores and a verdict reads."""

from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction
from statistics import fmean
from typing import Any, Literal

from msgspec import structs

from gate.model.cases import Suite, ids_by_category
from gate.model.counts import Counts, as_float, pass_rate, percentile, rate_sum
from gate.model.metrics import MetricSummary, StoredScores
from gate.model.records import Record
from gate.model.release import GRADING
from gate.model.replies import total
from gate.model.scorecards import Score, Scorecard, score
from gate.model.trials import Trial

# `same`: the base's target is today's, so running it would tell nothing. `absent`: there is none
# that can be run. `down`: an outage or the budget kept it from answering.
BaseState = Literal["unneeded", "ran", "same", "absent", "down"]
Alarm = Literal["regression", "suspect"]


class Stamp(Record):
    """What was run, and when."""

    timestamp: float = 0.0
    # A label such as a commit's short name. Several runs may share one.
    version: str = ""
    commit: str = ""
    target: str = ""
    fingerprint: str = ""
    judge_fingerprint: str = ""


class Summary(Record, omit_defaults=False):
    """One category of one run. Old history files may give nothing but the pass rate."""

    pass_rate: float | None
    total: int | None = None
    passed: int | float | None = None
    errors: int = 0
    avg_latency: float | None = None
    p95_latency: float | None = None
    tokens: int | None = None
    cost_usd: float | None = None
    # The trials, errors aside, over which latency, tokens and cost were taken.
    trials: int = 0
    # The trials of each case that the snapshot does not list: all of them passed.
    clean_trials: int = 0
    # Where a repair was allowed: the rate of passing without one.
    first_try_pass_rate: float | None = None
    score: Score | None = None

    def per_trial(self, amount: float | None) -> float | None:
        return amount / self.trials if amount is not None and self.trials else None


class Run(Record, kw_only=True):
    """What executing a plan gave."""

    stamp: Stamp
    # By case, in the order of their numbers.
    trials: dict[str, list[Trial]]
    # The same, of the base's cases that the change has edited or removed.
    exam_trials: dict[str, list[Trial]]
    # The base's trials, where it was run as a base.
    on_base: dict[str, list[Trial]]
    counts: dict[str, Counts]
    summaries: dict[str, Summary]
    # Why the base could not be run, if it could not.
    base_obstacle: str
    # Whether the base shares nothing with the change. If it may, what that is, in words.
    base_is_apart: bool
    shared: str
    # The changed files that say which packages are installed, if the base was run.
    lockfiles: tuple[str, ...]
    # The base was found but cannot answer, as when its model has been retired.
    base_is_broken: bool
    # Why it ended before its plan did, if it did.
    halted: str

    @property
    def all_trials(self) -> dict[str, list[Trial]]:
        return self.trials | self.exam_trials


class Snapshot(Stamp, kw_only=True):
    """A run as the history keeps it: counts and its verdict, and no text."""

    results: dict[str, Summary]
    id: str = ""
    verdict: str = "pass"
    # The categories, and the gated metrics, that regressed or were suspect.
    statuses: dict[str, Alarm] = {}
    metric_statuses: dict[str, Alarm] = {}
    # The reason for which this run's results were accepted as the new level.
    accepted: str = ""
    # The id of the accepted run that this one was measured against, or is.
    era: str = ""
    # Whether it did provably better than its baseline, which then is no longer pooled with it.
    improved: bool = False
    scheduled: bool = False
    # The `GRADING` by which it was counted, and whether that may count its cases unlike its
    # baseline's, which then is no longer pooled with it.
    grading: int = GRADING
    regraded: bool = False
    # Whether the workspace held changes that `commit` does not.
    uncommitted: bool = False
    # The run that was its baseline, and then any that had been recorded beside that one.
    parents: tuple[str, ...] = ()
    # One more than that of any run it knew. It is 0 where a run does not name its parents.
    generation: int = 0
    # The accepted runs that it knew, which therefore have had their effect.
    acceptances: tuple[str, ...] = ()
    # Of an accepted run: the cases that had got worse, and critical ones that were edited or lost.
    waived: tuple[str, ...] = ()
    # The categories whose best earlier level no longer counts.
    resets: tuple[str, ...] = ()
    # The categories in which a drop was put down to the wording.
    excused: tuple[str, ...] = ()
    # The cases that the base's prompt was probed on, and those that each probe flipped.
    probed: tuple[str, ...] = ()
    probes: tuple[tuple[str, ...], ...] = ()
    # None for a run that holds pass rates only.
    suite: Suite | None = None
    # The cases that did not pass their category's `clean_trials` times of as many.
    cases: Mapping[str, Counts] = {}
    metrics: dict[str, MetricSummary] = {}
    # By metric, and then by case.
    scores: Mapping[str, Mapping[str, StoredScores]] = {}
    # For the cases with a `label` check: how many trials named each wrong class.
    mistakes: dict[str, dict[str, int]] = {}

    @property
    def stamp(self) -> Stamp:
        return Stamp(*(getattr(self, name) for name in Stamp.__struct_fields__))

    @property
    def is_baseline(self) -> bool:
        return self.verdict != "regression" or bool(self.accepted)

    def counts(self, case_id: str) -> Counts:
        if (listed := self.cases.get(case_id)) or self.suite is None:
            return listed or Counts()
        trials = self.results[self.suite[case_id].category].clean_trials
        return Counts(trials, trials)


class Acceptance(Record):
    """What `/gate accept` lets through. Until someone does, it has no reason and no name."""

    # The pull request's commit that was checked, and the workflow run that checked it.
    head: str
    job: int
    # That run as an accepted one, with only the cases that it covers. None if it could not be run.
    run: Snapshot | None = None
    reason: str = ""
    by: str = ""
    pull_request: int = 0
    # The id of the comment with the command.
    command: int = 0
    # Whether `head` is the pull request's last commit, which is known only when it is read.
    is_last: bool = False

    @property
    def signed(self) -> str:
        """The reason, as the history keeps it."""
        return f"{self.reason} (accepted by {self.by} in #{self.pull_request})"


def tally(trials: Iterable[Trial]) -> Counts:
    statuses = [trial.status for trial in trials]
    errors = statuses.count("error")
    return Counts(statuses.count("pass"), len(statuses) - errors, errors)


def snapshot_of(
    stamp: Stamp,
    suite: Suite,
    counts: Mapping[str, Counts],
    summaries: dict[str, Summary] | None = None,
    **facts: Any,
) -> Snapshot:
    """Returns the run as the history keeps it. `facts` are further fields of the snapshot, such as
    its verdict."""
    results = summaries or summarise_categories(suite, counts)
    usual = {name: Counts(each.clean_trials, each.clean_trials) for name, each in results.items()}
    cases = {i: counts[i] for i, entry in suite.items() if counts[i] != usual[entry.category]}
    return Snapshot(**structs.asdict(stamp), results=results, suite=suite, cases=cases, **facts)


def summarise_categories(
    suite: Suite,
    counts: Mapping[str, Counts],
    trials: Mapping[str, list[Trial]] | None = None,
    card: Scorecard | None = None,
) -> dict[str, Summary]:
    return {
        category: summarise(
            [counts[i] for i in ids], [trials.get(i, []) for i in ids] if trials else [], card
        )
        for category, ids in ids_by_category(suite).items()
    }


def first_try_rate(cases: list[list[Trial]]) -> float | None:
    if not any(trial.repairable for trials in cases for trial in trials):
        return None
    unaided = (
        tally(
            structs.replace(t, status="fail") if t.status == "pass" and t.repairs else t
            for t in trials
        )
        for trials in cases
    )
    return as_float(pass_rate(unaided))


def summarise(counts: list[Counts], cases: list[list[Trial]], card: Scorecard | None) -> Summary:
    trials = [trial for each in cases for trial in each]
    passed = rate_sum(counts)
    clean = Counter(each.trials for each in counts if each.clean)
    answered = [replies for t in trials if t.status != "error" and (replies := t.replies)]
    replies = [reply for each in answered for reply in each]
    latencies = [sum(reply.latency_s for reply in each) for each in answered]
    return Summary(
        pass_rate=as_float(pass_rate(counts)),
        total=len(counts),
        passed=int(passed) if passed.denominator == 1 else float(passed),
        errors=sum(each.errors for each in counts),
        avg_latency=round(fmean(latencies), 4) if latencies else None,
        p95_latency=round(percentile(latencies, Fraction(95, 100)), 4) if latencies else None,
        tokens=total([n for reply in replies for n in (reply.input_tokens, reply.output_tokens)]),
        cost_usd=total([reply.cost_usd for reply in replies]),
        trials=len(answered),
        clean_trials=max(sorted(clean), key=clean.__getitem__, default=0),
        first_try_pass_rate=first_try_rate(cases),
        score=score(card, cases) if card else None,
    )
