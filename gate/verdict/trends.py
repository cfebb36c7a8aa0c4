"""How categories and cases fared over many runs, and what of that is worth acting on."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from gate.model.cases import Suite, ids_by_category
from gate.model.counts import Counts, Pair, added_up, pass_rate
from gate.model.policy import Policy
from gate.model.records import Record
from gate.model.result import CaseChange, CaseResult, Note
from gate.model.snapshots import Snapshot
from gate.model.text import counted, listing, percent, quote
from gate.verdict.baseline import Baseline, build_baseline
from gate.verdict.decide import decide
from gate.verdict.evidence import Evidence
from gate.verdict.lineage import former_ids, name_of, trace_lineage
from gate.verdict.plan import Plan
from gate.verdict.series import PASS_RATES
from gate.verdict.statistics import CASE_ALPHA, margin_of_rate, p_value_of_drop

# The runs that a warning looks back over, and the fewest that it needs.
WINDOW, MIN_RUNS = 12, 5
DECLINE_ALPHA = 0.002

# The most pressing first.
Course = Literal[
    "newly failing",
    "error",
    "flaky",
    "failing",
    "never passing",
    "fixed",
    "quarantined",
    "passing",
    "not run",
]


class Point(Record):
    rate: float | None
    margin: float | None = None


class Timeline(Record):
    """Oldest first. Each list has an item for every run."""

    runs: list[Snapshot]
    categories: dict[str, list[Point]]
    # For today's cases. A run that had the case in another form, or not at all, has no trials.
    cases: dict[str, list[Counts]]


def timeline_of(runs: Sequence[Snapshot], suite: Suite | None = None) -> Timeline:
    """Returns how each case fared in these runs. Today's cases are those of the last run, unless
    `suite` gives them."""
    suite = suite or (runs[-1].suite if runs else None) or {}
    formers = [former_ids(run.suite or {}, suite) for run in runs]
    cases = {
        case: [
            run.counts(f[case]) if case in f else Counts()
            for run, f in zip(runs, formers, strict=True)
        ]
        for case in suite
    }
    totals = {case: added_up(series) for case, series in cases.items()}
    groups, categories = ids_by_category(suite), {}
    for name in dict.fromkeys(name for run in reversed(runs) for name in run.results):
        points = []
        for position, run in enumerate(runs):
            ids = [case for case in groups.get(name, ()) if cases[case][position].trials]
            counts, known = [cases[i][position] for i in ids], [totals[i] for i in ids]
            rate = run.results[name].pass_rate if name in run.results else None
            points.append(Point(rate, margin_of_rate(counts, known) if ids else None))
        categories[name] = points
    return Timeline(list(runs), categories, cases)


def target_changes(runs: Sequence[Snapshot]) -> list[str]:
    """Returns what differs from the run before: "model", "prompt" (or another setting), or
    nothing."""
    return ["", *(_change(before, after) for before, after in pairwise(runs))][: len(runs)]


def _change(before: Snapshot, after: Snapshot) -> str:
    old, new = before.stamp, after.stamp
    if not (old.fingerprint and new.fingerprint) or old.fingerprint == new.fingerprint:
        return ""
    return "prompt" if old.target == new.target else "model"


def course_of(series: Sequence[Counts], change: CaseChange | None = None) -> Course:
    """Returns where a case stands in the last run of `series`. What the verdict found, its
    `change`, comes first, so that no report has a second opinion on what is newly failing or
    flaky."""
    if change:
        return "newly failing" if change == "broken" else change
    now = series[-1] if series else Counts()
    if now.errors or not now.trials:
        return "error" if now.errors else "not run"
    if now.passes:
        return "passing" if now.clean else "flaky"
    *earlier, _ = _last_measured(series)
    return "never passing" if earlier and not added_up(earlier).passes else "failing"


def is_declining(series: Sequence[Counts]) -> bool:
    """Whether the later half of a case's last runs is provably worse than the earlier."""
    runs = _last_measured(series)
    half = len(runs) // 2
    pair = Pair(added_up(runs[:half]), added_up(runs[half:]))
    return pair.worse and p_value_of_drop([pair]) <= CASE_ALPHA


def _last_measured(series: Sequence[Counts]) -> list[Counts]:
    return [counts for counts in series if counts.trials][-WINDOW:]


def advice_for(runs: Sequence[Snapshot], suite: Suite) -> list[Note]:
    """Returns what the history suggests doing about the suite. `runs` end with the newest. Only a
    decline is urgent enough to be marked as a warning."""
    runs = runs[-WINDOW:]
    if len(runs) < MIN_RUNS:
        return []
    accepted = max(
        (position for position, run in enumerate(runs) if run.accepted or run.regraded), default=0
    )
    recent = runs[accepted:]
    bounds = [len(recent) * third // 3 for third in range(4)]
    thirds = [PASS_RATES.pool(recent[start:end], suite) for start, end in pairwise(bounds)]
    notes, perfect = [], []
    groups = ids_by_category(suite)
    for name in runs[-1].results:
        ids = groups.get(name, [])
        rates = [run.results[name].pass_rate if name in run.results else None for run in runs]
        if all(rate == 1 for rate in rates):
            perfect.append(name)
        elif len(recent) >= MIN_RUNS and (fall := _decline(ids, thirds, rates)):
            text = f"{quote(name, 60)} is in a sustained decline, from {percent(fall[0])} to"
            notes.append(Note(f"{text} {percent(fall[1])}. `gate report` shows its cases.", True))
    span = f"in each of the last {len(runs)} runs"
    if perfect:
        notes.append(
            Note(
                f"{listing(perfect)} scored 100% {span}. Add harder cases, or make sure that "
                "the checks can fail."
            )
        )
    doubted = {i: suite[i] for i, each in thirds[-1].items() if not each.passes}
    pooled = PASS_RATES.pool(runs, doubted)
    if never := [i for i, each in pooled.items() if not each.passes and each.trials >= MIN_RUNS]:
        text = (
            f"{counted(len(never), 'case')} never passed in the last {len(runs)} runs, and so can "
            "show no regression"
        )
        notes.append(Note(f"{text}: {listing(sorted(never))}. Fix the target or the case."))
    return notes


def _decline(
    ids: list[str], thirds: list[dict[str, Counts]], rates: list[float | None]
) -> tuple[float, float] | None:
    """Returns the first and last rate of a steady decline. Each third of the runs is worse than the
    one before, by more than noise in all; or else each of the last runs is. Only cases that were
    there all along count."""
    shared = [i for i in ids if all(i in pooled for pooled in thirds)]
    if not shared:
        last = [rate for rate in rates[-MIN_RUNS:] if rate is not None]
        falling = len(last) == MIN_RUNS and all(a > b for a, b in pairwise(last))
        return (last[0], last[-1]) if falling else None
    first, middle, final = (float(pass_rate(each[i] for i in shared) or 0) for each in thirds)
    if min(first - middle, middle - final) <= max(0, first - final) / 4:  # one step is no trend
        return None
    pairs = [Pair(thirds[0][i], thirds[-1][i]) for i in shared]
    # With no case that got better there is no sign of noise, however few the trials.
    noiseless = sum(p.worse for p in pairs) >= 3 and not any(
        p.swapped.worse or p.before.mixed for p in pairs
    )
    return (first, final) if noiseless or p_value_of_drop(pairs) <= DECLINE_ALPHA else None


def last_cases(history: Sequence[Snapshot], policy: Policy) -> list[CaseResult]:
    """Returns the cases of the last run. The history keeps no run of the base, so an edited case is
    not compared."""
    *earlier, run = history
    if not (suite := run.suite):
        return []
    counts = {case_id: run.counts(case_id) for case_id in suite}
    # Counts by other graders cannot say what broke or was fixed.
    baseline = None if run.regraded else _baseline(run, earlier, policy)
    plan = Plan(suite=suite, policy=policy, opening={}, baseline=baseline, only_suite=True)
    verdict = decide(plan, Evidence(counts=counts, summaries=run.results))
    fragile = set(verdict.fragile).union(*run.probes)
    return [
        CaseResult(
            case_id,
            suite[case_id].category,
            now.trials,
            now.passes,
            now.errors,
            baseline_trials=pair.before.trials if (pair := verdict.pairs.get(case_id)) else 0,
            baseline_passes=pair.before.passes if pair else 0,
            change=verdict.changes.get(case_id),
            fragile=case_id in fragile,
        )
        for case_id, now in counts.items()
    ]


def _baseline(run: Snapshot, earlier: list[Snapshot], policy: Policy) -> Baseline | None:
    """Returns the baseline of a recorded run. The one that the run had, which knew nothing of the
    runs recorded beside it."""
    known = [each for each in earlier if not run.generation or each.generation < run.generation]
    anchor = next((each.commit for each in known if (name_of(each),) == run.parents[:1]), "")
    lineage = trace_lineage(known, run.fingerprint, anchor)
    return build_baseline(lineage, run.suite or {}, policy) if lineage else None
