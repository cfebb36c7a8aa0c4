"""What the reports say, in plain words. Foreign text is always quoted."""

from collections import Counter
from datetime import UTC, datetime

from gate.model.result import CaseResult, CategoryResult, Note, Result
from gate.model.snapshots import Stamp
from gate.model.text import counted, hundredths, listing, percent, points, quote
from gate.reports import metrics
from gate.reports.changes import gains, new_cases
from gate.reports.findings import (
    DASH,
    chance,
    compared_of,
    drift_label,
    drift_sentence,
    suite_drop,
)

MAX_EXPLAINED = 8
_LABELS = {"broken": "Newly failing", "fixed": "Fixed", "flaky": "Flaky"}

_MAX_COMMAND_CHARS = 400


def headline(result: Result) -> str:
    """Returns the verdict in one sentence."""
    opening = "The history was not saved. " if result.unsaved else ""
    if not result.is_compared or result.halted or result.accepted:
        return opening + _verdict(result)
    return opening + _verdict(result) + _harms(result) + _other_news(result) + _not_compared(result)


def _leading(result: Result) -> list[str]:
    """Returns the categories that the headline speaks of, the one that fell most first."""
    if result.verdict in ("pass", "no_baseline"):
        return []
    return sorted(result.having(result.verdict), key=lambda n: result.categories[n].change or 0)


def _harms(result: Result) -> str:
    """Names a leak, a crash or a lost answer that the verdict's own finding does not."""
    leading, harms = _leading(result), list[tuple[str, str]]()
    for name in dict.fromkeys([*leading, *result.categories]):
        findings = result.categories[name].findings
        is_named = leading == [name] and findings[0].kind != "suite"
        subject = "it" if is_named else quote(name, 60)
        unsaid = findings[1:] if leading[:1] == [name] else findings
        harms += [(f.kind, f"; {subject} {f.text}") for f in unsaid]
    grave = [text for kind, text in harms if kind in ("leak", "crash")]
    # One lost answer makes the point, and the paragraphs name the others.
    lost = [text for kind, text in harms if kind == "answer"][:1]
    return "".join([*grave, *lost][:2])


def _other_news(result: Result) -> str:
    news = [gains(result)] if result.verdict in ("regression", "suspect") else []
    moved = ("broken", "fixed")
    if changed := sum(c.answer_changed and c.change not in moved for c in result.cases):
        news.append(f"{counted(changed, 'answer')} changed in ways that no check caught")
    return "".join(f"; {each}" for each in news if each)


def _not_compared(result: Result) -> str:
    categories = result.categories.values()
    # A baseline with no cases is compared as a whole.
    alone = sum((c.total or 0) - c.compared for c in categories if c.compared or c.change is None)
    held = sum(case.compared_with == "old_rate" for case in result.cases)
    intended = sum(case.compared_with == "new_answer" for case in result.cases)
    parts = []
    if alone:
        parts.append(f"{alone:,} of {counted(len(result.cases), 'case')} not compared")
    if held:
        parts.append(f"{counted(held, 'edited case')} compared only with the old rate")
    if intended:
        parts.append(f"{counted(intended, 'case has', 'cases have')} a new answer")
    # A case with no id of its own gets a new one when it is edited.
    if (removed := len(result.edits.removed) - len(result.edits.added)) > 0:
        parts.append(f"{counted(removed, 'case')} removed")
    return f" ({'; '.join(parts)})" if parts else ""


def _verdict(result: Result) -> str:
    rate = "nothing" if result.pass_rate is None else percent(result.pass_rate)
    score = f"{rate} of {counted(len(result.cases), 'case')} pass"
    score += metrics.metric_means(result)
    if result.verdict == "skipped":
        return f"Skipped: {result.halted}"
    if result.same_as:
        same = f"the target, the suite and the rules are as on {quote(result.same_as)}"
        return f"Nothing to run: {same}"
    if result.halted:
        return f"Inconclusive: {quote(result.halted, 400)}"
    if result.accepted:
        return f"Accepted as the new baseline: {quote(result.accepted, 200)}"
    if result.verdict == "pass" and (gain := gains(result)):
        broken = sum(case.change == "broken" for case in result.all_cases)
        return f"Improved: {gain}" + (f"; {counted(broken, 'case')} broke" if broken else "")
    if result.verdict == "pass":
        return f"No regression: {score}{_traded(result)}"
    if result.verdict == "no_baseline":
        opening = "First baseline" if result.recorded else "No baseline to compare with"
        return score if result.mode == "run" else f"{opening}: {score}"
    if not result.having(result.verdict):
        return metrics.metric_headline(result)
    first, *others = _leading(result)
    category = result.categories[first]
    drifted = category.drifted and metrics.all_drifted(result)
    label = drift_label(result) if drifted else result.verdict.capitalize()
    more = f", and {counted(len(others), 'more category', 'more categories')}" if others else ""
    also = f"; {finding}" if (finding := metrics.metric_finding(result)) else ""
    if category.findings[0].kind == "suite" and category.findings[0].figures:
        return f"{label}: {suite_drop(category.findings[0])}{also}"
    is_trade = result.ok and not category.drifted and category.findings[0].kind != "answer"
    traded = _traded(result) if is_trade else ""
    return f"{label}: {_subject(first, category)} {category.findings[0].text}{more}{also}{traded}"


def _subject(name: str, category: CategoryResult) -> str:
    return f"{quote(name)}, on the cases as they were," if category.base_cases else quote(name)


def _traded(result: Result) -> str:
    changes = Counter(case.change for case in result.all_cases)
    if not changes["broken"]:
        return ""
    fixed = {0: "none was", 1: "1 was"}.get(changes["fixed"], f"{changes['fixed']:,} were")
    return f"; {counted(changes['broken'], 'case')} broke and {fixed} fixed"


def explanations(result: Result) -> list[str]:
    """Returns a short paragraph for each category that has findings."""
    noted = [(name, c) for name, c in result.categories.items() if c.findings or c.excuse]
    if result.halted:
        noted = [(name, c) for name, c in noted if c.errors]
    noted.sort(key=lambda item: (item[1].status != result.verdict, item[1].change or 0))
    explained = [_explain(name, category, result) for name, category in noted[:MAX_EXPLAINED]]
    trade = [
        f"{_LABELS[kind]}: {listing(ids, 12)}."
        for kind in ("broken", "fixed")
        if result.ok
        and _traded(result)
        and (ids := [c.id for c in result.all_cases if c.change == kind])
    ]
    return [*explained, *filter(None, [" ".join(trade), new_cases(result)])]


def _explain(name: str, category: CategoryResult, result: Result) -> str:
    cases = [case for case in result.all_cases if case.category == name]
    if category.base_cases and any(case in result.base_cases for case in cases):
        # Both versions of an edited case may have failed.
        cases = [case for case in cases if case.compared_with is None or case in result.base_cases]
    kinds = {finding.kind for finding in category.findings}
    said = " and ".join(finding.text for finding in category.findings)
    dropped = f"dropped {points(-(category.change or 0))}"
    sentences = [f"{_subject(name, category)} {said or dropped}.", category.excuse]
    if "errors" in kinds:
        sentences.append("An error says nothing about the change, so it is never taken for a pass.")
    if "drop" in kinds:
        sentences += [_what_broke(cases), chance(category.p_value, category.findings)]
    if category.drifted:
        sentences.append(f"These cases fail without this change too{drift_sentence(result)}")
    elif category.base_pass_rate is not None and kinds & {"drop", "creep", "floor"}:
        sentences.append(
            f"Run beside it just now, the old version passes {percent(category.base_pass_rate)}, "
            f"against this change's {rate_now(category)}."
        )
    return " ".join(filter(None, sentences))


def _what_broke(cases: list[CaseResult]) -> str:
    worse = sum(case.worse for case in cases)
    broken = [case for case in cases if case.change == "broken"]
    if not broken:
        return (
            f"{counted(worse, 'case passes', 'cases pass')} less often than before."
            if worse
            else ""
        )
    patterns = {(c.baseline_passes, c.baseline_trials, c.passes, c.trials) for c in broken}
    sentence = f"{counted(len(broken), 'case is', 'cases are')} newly failing"
    if len(patterns) == 1:
        [(passed, of, passes, trials)] = patterns
        sentence = (
            f"{counted(len(broken), 'case')} that passed {passed} of {counted(of, 'time')} "
            f"now {'fail' if broken[1:] else 'fails'} {trials - passes} of {trials}"
        )
    more = worse - len(broken)
    return sentence + (f", and {more} more got worse." if more else ".")


def all_notes(result: Result) -> list[Note]:
    """Warnings come first, and the next step last."""
    step = next_step(result)
    return [*run_notes(result), *([Note(f"Next: {step}")] if step else ())]


def run_notes(result: Result) -> list[Note]:
    """Returns the run's own notes, and what became of the suite. Warnings come first."""
    edits, notes = result.edits, [*result.notes, *metrics.metric_notes(result)]
    failing = {case.id for case in result.cases if case.passes < case.trials}
    compared = {case.id for case in result.cases if case.baseline_trials}
    edited = [i for i in edits.edited if i not in compared]
    stand_ins = {
        kind: [c.id for c in result.cases if c.compared_with == kind]
        for kind in ("base", "old_rate", "new_answer")
    }
    # The base also stands in for a baseline that is missing, or that other graders counted.
    differing = {*edits.added, *edits.edited}
    beside_base = [i for i in stand_ins["base"] if i in differing]
    for ids, fate, warning in (
        (edits.removed, "removed from the suite", True),
        ([i for i in edited if i in failing], "edited and failing, so not compared", True),
        ([i for i in edited if i not in failing], "edited, so not compared", True),
        (beside_base, "new or edited, and compared with a fresh run of the old version", False),
        (stand_ins["old_rate"], "edited, and held to the rate from before the edit", True),
        (stand_ins["new_answer"], "given a new answer, which must pass and offsets nothing", True),
        ([i for i in edits.added if i not in compared], "new, so not compared", False),
        (edits.renamed, "renamed, and still compared", False),
        (edits.moved, "moved to another category, and compared in both", True),
        (
            [c.id for c in result.cases if c.change == "quarantined"],
            "quarantined: run, but not gated",
            False,
        ),
    ):
        if ids:
            notes.append(Note(f"{counted(len(ids), 'case')} {fate}: {listing(ids)}.", warning))
    if result.sandbox == "none":
        notes.append(Note("Replies were run as code with no isolation.", True))
    elif result.sandbox:
        notes.append(
            Note(
                f"Code ran under {result.sandbox}. The results speak for these tasks and tests "
                "only."
            )
        )
    if result.verdict != "inconclusive" and (
        unmeasured := [c.id for c in result.cases if not c.trials]
    ):
        notes.append(Note(f"Errors left {listing(unmeasured)} unmeasured.", True))
    return sorted(notes, key=lambda note: not note.warning)


def case_changes(result: Result) -> list[str]:
    groups = {
        label: [c.id for c in result.cases if c.change == kind] for kind, label in _LABELS.items()
    }
    groups["Also flipped by earlier rewordings"] = [c.id for c in result.cases if c.fragile]
    return [f"{label}: {listing(ids, 12)}" for label, ids in groups.items() if ids]


def stability(result: Result) -> str:
    # Only `gate run --trials N` asks for these figures. `result.json` always has them.
    if not (result.mode == "run" and (each := result.stability)):
        return ""
    k = len(each.pass_at_k)
    return (
        f"Over {k} trials a case: `pass@{k}` {percent(each.pass_at_k[-1])} (passes at least once), "
        f"`pass^{k}` {percent(each.pass_all_k[-1])} (every time), "
        f"usable rate {percent(each.usable_rate)}."
    )


def footer(result: Result) -> str:
    # How many calls an application makes for a trial is not known.
    if result.trials is None:
        effort, on_base = counted(result.calls, "call"), result.base_calls
    else:
        effort, on_base = counted(result.trials, "trial"), result.base_trials
    if on_base:
        effort += f", {on_base:,} of them on the old version"
    parts = [quote(result.stamp.target), effort]
    if result.judge_calls:
        parts.append(counted(result.judge_calls, "judge call"))
    if result.tokens:
        parts.append(counted(result.tokens, "token"))
    parts.append("cost " + dollars(result.cost_usd))
    if result.baseline:
        parts.append(f"compared with the run {stamp_label(result.baseline)}")
    elif result.is_compared:
        parts.append("nothing recorded yet, so compared with a run of the old version")
    return " · ".join(parts)


def day(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp, UTC):%Y-%m-%d}"


def stamp_label(stamp: Stamp) -> str:
    return (
        f"{quote(stamp.version, 40)} of {day(stamp.timestamp)}"
        if stamp.version
        else f"of {day(stamp.timestamp)}"
    )


def rate(share: float | None) -> str:
    return DASH if share is None else percent(share)


def is_outage(category: CategoryResult) -> bool:
    """Whether errors left the category unmeasured. Then what little was measured is no result."""
    unmeasured = category.pass_rate is None or category.status == "inconclusive"
    return bool(category.errors) and unmeasured


def change_now(category: CategoryResult) -> str:
    return DASH if is_outage(category) else change(category.change)


def rate_now(category: CategoryResult) -> str:
    """Returns the category's pass rate, on the compared cases where there are any, so that the row
    adds up."""
    if is_outage(category):
        return "error"
    compared = category.compared_pass_rate
    return rate(category.pass_rate if compared is None else compared)


def size(category: CategoryResult) -> str:
    if category.base_cases:
        return f"{category.base_cases:,} as they were"
    return compared_of(category.compared, category.total or 0)


def change(difference: float | None, margin: float | None = None) -> str:
    if difference is None:
        return DASH
    number = hundredths(abs(difference))
    sign = "" if number == "0" else "+" if difference > 0 else "-"
    return sign + number + ("" if margin is None else f" ± {margin * 100:.0f}")


def sparkline(category: CategoryResult) -> str:
    """Draws the last runs' pass rates, once there are three. A step is at least 5 points, so that
    noise stays flat. A run that measured nothing is a dot."""
    trend = [*category.trend[:-1], None] if is_outage(category) else category.trend
    if len(rates := [rate for rate in trend if rate is not None]) < 3:
        return ""
    top = max(rates)
    step = max(0.05, (top - min(rates)) / 7)
    return "".join(
        "·" if rate is None else "█▇▆▅▄▃▂▁"[round((top - rate) / step)] for rate in trend
    )


def seconds(value: float | None) -> str:
    return DASH if value is None else f"{value:.2f} s"


def dollars(value: float | None) -> str:
    return "unknown" if value is None else f"${value:,.2f}" if value >= 1 else f"${value:.4f}"


def number(value: int | None) -> str:
    return DASH if value is None else f"{value:,}"


def next_step(result: Result, suggested: bool = False) -> str:
    """Returns the one thing that the reader should do next. `suggested` says that the patch stands
    on the pull request's lines, ready to be committed."""
    if result.unsaved:
        return f"{result.unsaved}."
    if result.halted and result.verdict == "inconclusive":
        return "Run it again once that is fixed. `--resume` goes on from the finished trials."
    if result.verdict == "inconclusive" and result.crashes_with:
        cause = quote(result.crashes_with, 300)
        return f"Fix what the target fails with, since that will not pass by itself: {cause}."
    if result.verdict == "inconclusive":
        return "Run it again once the errors have stopped."
    if result.verdict == "no_baseline" and result.mode == "check":
        return "Set a baseline with `gate record` on the default branch. On GitHub, a push does."
    if result.verdict == "pass" and any(case.answer_changed for case in result.cases):
        return "Read the changed answers. If they are what you meant, go ahead."
    if not result.accept_with:
        return ""
    accept = f"run {quote(result.accept_with, _MAX_COMMAND_CHARS)} and commit the history"
    if result.accept_by_comment:
        accept = "comment `/gate accept REASON`, which takes write access"
    if _is_all_drift(result):
        remedy = f"Adapt the prompt or pin the model's version. To live with the drift, {accept}."
        if result.seen_on_main:
            remedy = f"Fix it on main, or to live with it, {accept}."
            return "Nothing in this change: main needs the fix." if result.ok else remedy
        return "Nothing in this change: the drift is the provider's." if result.ok else remedy
    if result.ok:
        return "Read the cases that got worse. If you can do without them, go ahead."
    if result.generate_with:
        renew = f"run {quote(result.generate_with, _MAX_COMMAND_CHARS)} for the cases' new answers"
        also = f" If it was dropped on purpose, {accept}." if result.accept_by_comment else ""
        return f"{_remedy(result, suggested)}. If the fact was changed on purpose, {renew}.{also}"
    return f"{_remedy(result, suggested)}. If the drop is intended, {accept}."


def _is_all_drift(result: Result) -> bool:
    categories = [result.categories[name].drifted for name in result.having(result.verdict)]
    metrics = [result.metrics[name].drifted for name in result.metrics_having(result.verdict)]
    return all([*categories, *metrics])


def _remedy(result: Result, suggested: bool) -> str:
    found = result.explanation
    if found and found.fix:
        return "Commit the suggested change" if suggested else "Apply the patch"
    if found and found.causes:
        return "Undo or reword that edit"
    if not found and result.explain_with and any(case.worse for case in result.all_cases):
        return f"Run {quote(result.explain_with, _MAX_COMMAND_CHARS)} to find the edit that did it"
    return "Fix what failed"
