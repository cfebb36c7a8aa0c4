"""What a change did besides the verdict: gains, changed replies, usage, and the classes."""

from collections import Counter

from gate.model.metrics import figure
from gate.model.result import CaseResult, Result
from gate.model.text import counted, listing, percent, points, quote
from gate.reports.findings import DASH
from gate.reports.metrics import Grid, lower_scores
from gate.reports.word_diff import around, changed_words

# Every report has room for this much of a reply.
SHOWN_CHARS = 190
MAX_CLASSES = 30
_LEAST_GAIN = 0.05
_NO_CLASS = "(other)"


def gains(result: Result) -> str:
    """Words the largest gain that is proven, with the cases that were fixed. Nothing if none is."""
    risen = {
        name: each
        for name, each in result.categories.items()
        if each.improved and (each.change or 0) > _LEAST_GAIN
    }
    changes = Counter(case.change for case in result.all_cases)
    # Any rewording fixes a few cases, and breaks as many.
    if risen and (changes["fixed"] > changes["broken"] or not changes["broken"]):
        name = max(risen, key=lambda each: risen[each].change or 0)
        before, now = risen[name].baseline_pass_rate or 0, risen[name].compared_pass_rate or 0
        text = f"{quote(name, 60)} rose {points(now - before)}"
        text += f", from {percent(before)} to {percent(now)}"
        if others := len(risen) - 1:
            text += f", and {counted(others, 'more category', 'more categories')}"
        fixed = [case.id for case in result.cases if case.change == "fixed"]
        return text + (f"; it fixed {listing(fixed, 3)}" if fixed else "")
    for name, metric in result.metrics.items():
        if metric.improved:
            was, mean = figure(metric.baseline_mean or 0), figure(metric.compared_mean or 0)
            return f"the metric {quote(name, 60)} rose from {was} to {mean}"
    return ""


def new_cases(result: Result) -> str:
    """Says how the old version did on the cases that the change adds."""
    added = set(result.edits.added)
    cases = [c for c in result.cases if c.id in added and c.compared_with == "base" and c.trials]
    if not cases:
        return ""
    before = sum(2 * case.baseline_passes > case.baseline_trials for case in cases)
    now = sum(2 * case.passes > case.trials for case in cases)
    added_cases = counted(len(cases), "new case")
    return f"Of {added_cases}, {now:,} passed with this change and {before:,} without it."


def usage(result: Result) -> str:
    """Says how tokens, cost and latency have moved, where that is more than noise."""
    spellings = {"tokens": "{:,.0f} tokens", "cost": "${:,.4f}", "latency": "{:.2f} s"}
    parts = []
    for shift in result.usage_shifts:
        ratio, spelt = shift.now / shift.before, spellings[shift.name].format
        size = f"{ratio:.1f} times as much" if ratio >= 2 else f"{ratio - 1:+.0%}"
        parts.append(f"{spelt(shift.now)} where it took {spelt(shift.before)} ({size})")
    return f"A case now takes {'; '.join(parts)}." if parts else ""


def changed_replies(result: Result) -> dict[str, list[CaseResult]]:
    """Returns the cases that have an old reply worth reading, by why, the most pressing first."""
    lower = {i for metric in result.metrics.values() for i in lower_scores(metric)}
    kinds = ("newly failing", "worse", "with a lower score", "with a changed answer", "fixed")
    groups: dict[str, list[CaseResult]] = {kind: [] for kind in kinds}
    for case in result.all_cases:
        reasons = {
            "newly failing": case.change == "broken",
            "fixed": case.change == "fixed",
            "worse": case.worse and bool(result.categories[case.category].findings),
            "with a lower score": case.id in lower,
            "with a changed answer": case.answer_changed,
        }
        if case.pair and (kind := next(filter(reasons.get, reasons), None)):
            groups[kind].append(case)
    return {kind: group for kind, group in groups.items() if group}


def before_and_after(case: CaseResult) -> dict[str, str]:
    """Returns the same short part of both replies, and the words in which they differ."""
    assert case.pair
    before, after = (
        around(text, at, SHOWN_CHARS)[0]
        for text, at in zip((case.pair.before, case.pair.after), case.pair.places, strict=True)
    )
    changed = changed_words(case.pair.before, case.pair.after)
    return {"Before": before, "After": after} | ({"Changed": changed} if changed else {})


def remark(case: CaseResult) -> str:
    """Says in a few words why the case's replies are shown."""
    kinds = ", ".join(case.pair.differs_in) if case.pair else ""
    now = f"{case.passes} of {case.trials}"
    if case.change in ("broken", "fixed") or case.worse:
        return f"passed {case.baseline_passes} of {case.baseline_trials}, now {now}"
    state = "still passes" if case.passes == case.trials else f"passes {now}"
    return f"{state}, but differs in {kinds}" if kinds else f"{state}, with a lower score"


def class_grid(result: Result) -> Grid | None:
    """Returns each class's precision and recall, the class that lost most precision first."""

    def cell(before: float | None, now: float | None) -> str:
        was, today = (DASH if share is None else percent(share) for share in (before, now))
        return today if before is None or was == today else f"{was} → {today}"

    def fall(name: str) -> float:
        return (result.classes[name].precision or 0) - (
            result.classes[name].baseline_precision or 0
        )

    rows = [
        [
            name,
            f"{each.cases:,}",
            cell(each.baseline_precision, each.precision),
            cell(each.baseline_recall, each.recall),
        ]
        for name in sorted(result.classes, key=fall)[:MAX_CLASSES]
        for each in [result.classes[name]]
    ]
    headers = ["Class", "Cases", "Right when named (precision)", "Found (recall)"]
    return (headers, rows, 1) if rows else None


def confusion_matrix(result: Result) -> tuple[list[str], dict[str, list[float]]]:
    """Returns the classes that were named, and for each true class how many of its cases named
    each."""
    names = list(result.classes)[:MAX_CLASSES]
    rows = {name: [result.classes[name].named.get(each, 0) for each in names] for name in names}
    others = {name: result.classes[name].cases - sum(row) for name, row in rows.items()}
    if any(each > 1e-9 for each in others.values()):
        return [*names, _NO_CLASS], {name: [*row, others[name]] for name, row in rows.items()}
    return names, rows
