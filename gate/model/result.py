"""What a command found: the content of result.json, and all that a report is made from."""

from typing import Literal

from msgspec import Struct

from gate.model.cases import SuiteEdits
from gate.model.explanation import Audit, Edit, Explanation
from gate.model.records import Record
from gate.model.release import RESULT_SCHEMA
from gate.model.scorecards import Score, Scorecard
from gate.model.snapshots import Stamp, Summary

Mode = Literal["run", "check", "record"]
# What a new or edited case is compared with: the base, run now, or its own rate before the edit.
# One with a new answer is compared with nothing, and must pass.
StandIn = Literal["base", "old_rate", "new_answer"]
CaseChange = Literal["broken", "fixed", "flaky", "quarantined"]
Outcome = Literal["regression", "inconclusive", "suspect", "pass", "no_baseline", "skipped"]
# A run's outcome is the first of these that any category has.
PRECEDENCE: tuple[Outcome, ...] = ("regression", "inconclusive", "suspect", "pass", "no_baseline")
Kind = Literal[
    "drop",
    "creep",
    "floor",
    "critical",
    "limit",
    "vanished",
    "errors",
    "repairs",
    "suite",
    "broken",
    "churn",
    "leak",
    "crash",
    "answer",
    "precision",
]


class Finding(Record):
    """A rule that a category or a metric broke, and the facts that show it."""

    kind: Kind
    outcome: Outcome
    # Continues a sentence that starts with the category's name. `reports.findings` writes it.
    text: str = ""
    # Which of its kind's rules it is, where the kind has several.
    rule: str = ""
    cases: tuple[str, ...] = ()
    figures: dict[str, float] = {}
    # What would have been found, had every error been a failure.
    at_worst: "Finding | None" = None
    # The class that it is about, if any.
    subject: str = ""


class Note(Struct, frozen=True):
    """A sentence for the reader. Foreign text in it is quoted."""

    text: str
    warning: bool = False


class CategoryResult(Summary, kw_only=True):
    """A category's figures, and the verdict on them."""

    status: Outcome
    findings: tuple[Finding, ...] = ()
    # The cases that are the same as in the baseline, their two pass rates, and the difference.
    compared: int = 0
    baseline_pass_rate: float | None = None
    compared_pass_rate: float | None = None
    # The baseline's rate on all its cases, also those that an outage left unmeasured now.
    whole_baseline_pass_rate: float | None = None
    change: float | None = None
    # Half the width of the change's 95% interval.
    margin: float | None = None
    p_value: float | None = None
    # The baseline was too thin for a test, so the threshold alone decided.
    untested: bool = False
    # It did provably better than its baseline.
    improved: bool = False
    # The base's own target does as badly today, and it is proven that the change is not why.
    drifted: bool = False
    # It does as badly, with no such proof.
    base_fails_too: bool = False
    # How many of the base's cases the figures are of, where those did worse than today's.
    base_cases: int = 0
    # The base's pass rate on the compared cases, where it was run to settle a drop.
    base_pass_rate: float | None = None
    # Why a drop past the threshold was put down to churn, in a sentence.
    excuse: str = ""
    # The pass rates of the last runs, which end with this one.
    trend: tuple[float | None, ...] = ()


class ScoreChange(Struct, frozen=True):
    id: str
    before: float
    now: float


class MetricResult(Struct, frozen=True, kw_only=True):
    """A metric's figures, and the verdict on them."""

    status: Outcome
    findings: tuple[Finding, ...] = ()
    # Whether the policy names it. If not, its status plays no part in the verdict.
    gated: bool = False
    max_drop: float | None = None
    floor: float | None = None
    # With half the width of its 95% interval.
    mean: float | None = None
    mean_margin: float | None = None
    total: int = 0
    errors: int = 0
    # The cases that have a baseline, and the edited ones of them that are held to their old mean.
    compared: int = 0
    held: int = 0
    # The unedited cases in which more checks have it than before.
    widened: tuple[str, ...] = ()
    baseline_mean: float | None = None
    compared_mean: float | None = None
    change: float | None = None
    # Half the width of the change's 95% interval.
    margin: float | None = None
    p_value: float | None = None
    improved: bool = False
    # The base's own target does as badly today, and whether that kept a fall from blocking.
    drifted: bool = False
    excused: bool = False
    base_fails_too: bool = False
    base_mean: float | None = None
    # The cases whose score fell, the furthest first.
    fallen: tuple[ScoreChange, ...] = ()


class ClassResult(Struct, frozen=True, kw_only=True):
    """How the cases with a `label` check did on one class."""

    cases: int
    # None if no reply named the class.
    precision: float | None
    recall: float
    baseline_precision: float | None = None
    baseline_recall: float | None = None
    # How many of its cases named each class. Those that named none of the suite's are under "".
    named: dict[str, float] = {}


class UsageShift(Struct, frozen=True):
    """The mean `tokens`, `cost` or `latency` of a case, where it moved by more than noise."""

    name: str
    before: float
    now: float


class ReplyPair(Record):
    """The old reply and the new one, to the same turn. Of long ones, the same part."""

    asked: str
    before: str
    after: str
    # Where to look in each.
    places: tuple[int, int] = (0, 0)
    # With `--diff`: in what they differ in substance, such as `numbers`.
    differs_in: tuple[str, ...] = ()


class CaseResult(Struct, frozen=True, omit_defaults=True):
    id: str
    category: str
    trials: int
    passes: int
    errors: int
    file: str = ""
    line: int = 0
    baseline_trials: int = 0
    baseline_passes: int = 0
    change: CaseChange | None = None
    # What its checks ask for.
    expected: str = ""
    # What the base's prompt and settings answer today, where they were rerun.
    base_reply: str | None = None
    # For a new or edited case, where its baseline figures are from.
    compared_with: StandIn | None = None
    # Another wording or spelling of the prompt has flipped it before.
    fragile: bool = False
    pair: ReplyPair | None = None
    answer_changed: bool = False

    @property
    def worse(self) -> bool:
        return self.passes * self.baseline_trials < self.baseline_passes * self.trials


class Stability(Struct, frozen=True):
    # For k = 1, 2, ...: the chance that one of k trials passes, and that all k do.
    pass_at_k: tuple[float, ...]
    pass_all_k: tuple[float, ...]
    # Of the cases that passed at all, the share that always did.
    steadiness: float
    usable_rate: float


class Result(Struct, frozen=True, kw_only=True):
    """The outcome of `run`, `check` or `record`."""

    schema: int = RESULT_SCHEMA
    verdict: Outcome
    exit_code: int
    mode: Mode = "check"
    # The product, as the config names it.
    name: str = ""
    pass_rate: float | None = None
    first_try_pass_rate: float | None = None
    scorecard: Scorecard | None = None
    score: Score | None = None
    calls: int = 0
    # Of the calls, those that went to the base or to another version than the project's own.
    base_calls: int = 0
    judge_calls: int = 0
    # For an application or a team's own tests: the trials, and those of other versions.
    trials: int | None = None
    base_trials: int = 0
    # Of all the calls, the judge's too. None unless every reply said how many it took.
    tokens: int | None = None
    cached_trials: int = 0
    cost_usd: float | None = None
    categories: dict[str, CategoryResult] = {}
    metrics: dict[str, MetricResult] = {}
    stamp: Stamp = Stamp()
    baseline: Stamp | None = None
    edits: SuiteEdits = SuiteEdits()
    stability: Stability | None = None
    # The isolation in which replies were run as code; "none" if there was none.
    sandbox: str = ""
    # Why the run ended early or did not start.
    halted: str = ""
    # The commonest reason, if the errors are the target's own crashes and no outage.
    crashes_with: str = ""
    # The base, if the change passed without a call because it leaves all as it is there.
    same_as: str = ""
    accepted: str = ""
    recorded: bool = False
    # What to do about it, if the run should have gone into the history and could not.
    unsaved: str = ""
    notes: tuple[Note, ...] = ()
    # What the history suggests doing about the suite.
    advice: tuple[str, ...] = ()
    explanation: Explanation | None = None
    audit: Audit | None = None
    # The commands that run it again, find the edit that did the harm, and accept the drop.
    reproduce: str = ""
    explain_with: str = ""
    accept_with: str = ""
    # The one that offers new answers, where generated cases have lost theirs.
    generate_with: str = ""
    # The digest of the whole suite, and which part of it this is.
    suite: str = ""
    shard: tuple[int, int] | None = None
    cases: tuple[CaseResult, ...] = ()
    # The base's cases that the change edited or removed, and does worse on.
    base_cases: tuple[CaseResult, ...] = ()
    # Whether the proof of drift is a run of main, which leaves the cause open.
    seen_on_main: bool = False
    classes: dict[str, ClassResult] = {}
    usage_shifts: tuple[UsageShift, ...] = ()
    # What the change did to the prompts, settings and files, where there are replies to compare.
    target_edits: tuple[Edit, ...] = ()
    # Whether every answer was compared with the base's, as `--diff` asks.
    diffed: bool = False
    # Whether `/gate accept` would let it through.
    accept_by_comment: bool = False

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    @property
    def is_compared(self) -> bool:
        """Whether it was compared. With a baseline, or else with a run of the base."""
        return bool(self.baseline) or any(c.change is not None for c in self.categories.values())

    @property
    def all_cases(self) -> tuple[CaseResult, ...]:
        return self.cases + self.base_cases

    def having(self, status: Outcome) -> list[str]:
        return [name for name, each in self.categories.items() if each.status == status]

    def metrics_having(self, status: Outcome) -> list[str]:
        return [name for name, each in self.metrics.items() if each.gated and each.status == status]
