"""Words the verdict's findings, and what else pass rates and metrics have in common."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeVar

from msgspec import structs

from gate.model.metrics import figure
from gate.model.result import CategoryResult, Finding, MetricResult, Result
from gate.model.text import counted, listing, percent, points, quote

R = TypeVar("R", CategoryResult, MetricResult)

DASH = "–"


class _Units(NamedTuple):
    level: Callable[[float], str]
    amount: Callable[[float], str]
    # What becomes of errors at worst.
    at_worst: str


_RATES = _Units(percent, points, "were failures")
_SCORES = _Units(figure, figure, "scored 0")
_DROP = "dropped {drop}, from {before} to {now}"
_CREEP = "has slipped {drop} in small steps from its best, {best}"
_SUITE_DROP = "a drop of {drop} over the whole suite, from {before} to {now}"
# By kind and rule.
_TEXTS = {
    ("drop", ""): _DROP,
    ("creep", ""): _CREEP,
    ("churn", ""): _DROP,
    ("churn", "creep"): _CREEP,
    ("suite", ""): f"is part of {_SUITE_DROP}",
    ("floor", ""): "is at {now}, under its floor of {floor}",
    ("critical", ""): "failed critical {cases}",
    ("leak", ""): "now leaks its secret in {cases}",
    ("crash", ""): "now crashes on {cases}",
    ("answer", ""): "now fails {cases}, whose answer this change took out",
    ("answer", "new"): "does not give the new answer of {cases}",
    ("repairs", ""): (
        "fails more first tries: {now} of its trials pass only after a repair, up from {before}"
    ),
    ("vanished", "category"): "is no longer in the suite",
    ("vanished", "critical"): "has lost critical {cases}",
    ("vanished", "tests"): "no longer runs {cases}",
    ("vanished", "edited_critical"): "has an edit to critical {cases}",
    ("vanished", "unexamined"): (
        "changes along with the target, and cannot be run as it was: {cases}"
    ),
    ("vanished", "metric"): "is gated, but no check has it any more",
    ("vanished", "metric_of_cases"): "was taken off a check of {cases}",
    ("vanished", "all_cases"): "has none of its old cases left",
    ("errors", "critical"): "has no result for critical {cases}",
    ("errors", "no_cases"): "was measured on no case that gates",
    ("errors", "base_down"): (
        "fell, but the old version could not be run to tell whether this change is the cause"
    ),
    ("errors", "no_mark"): (
        "fails new or edited cases, and the old version could not be run on them"
    ),
}
_PRECISION_DOUBTS = {
    "unproven": ", though that may be chance",
    "churn": ", though any rewording flips a few cases",
    "drift": ", as without this change",
}
_LIMITS = {
    "max_p95_latency_s": "p95 latency in seconds",
    "max_mean_tokens": "mean token count",
    "max_mean_cost_usd": "mean cost in USD",
}


def worded(results: Mapping[str, R]) -> dict[str, R]:
    """Returns the results with a text for each finding."""

    def with_texts(result: R) -> R:
        units = _SCORES if isinstance(result, MetricResult) else _RATES
        findings = (structs.replace(each, text=_text(each, units)) for each in result.findings)
        return structs.replace(result, findings=tuple(findings))

    return {name: with_texts(result) for name, result in results.items()}


def suite_drop(finding: Finding) -> str:
    """Words a finding of the kind `suite` without its category."""
    return _filled(_SUITE_DROP, finding, _RATES)


def _text(finding: Finding, units: _Units) -> str:
    figures, cases = finding.figures, finding.cases
    match finding.kind, finding.rule:
        case "limit", _:
            return _limit(finding)
        case "broken", _:
            verb = "fail" if cases[1:] else "fails"
            some = counted(len(cases), "case")
            return f"has {some} that always passed and now always {verb}: {listing(cases)}"
        case "precision", _:
            share = _filled("right {now} of the time, down from {before}", finding, units)
            wrong = f"{listing(cases, 3)} {'are' if cases[1:] else 'is'} now wrongly given it"
            doubt = _PRECISION_DOUBTS.get(finding.rule, "")
            name = quote(finding.subject, 60)
            return f"lowers the precision of the class {name}, which is {share}: {wrong}{doubt}"
        case "errors", "":
            trials = counted(int(figures["trials"]), "trial")
            return f"had errors in {int(figures['errors'])} of {trials}"
        case "errors", "at_worst" if finding.at_worst:
            errors, if_so = counted(int(figures["errors"]), "trial"), _text(finding.at_worst, units)
            return f"had errors in {errors}, and if those {units.at_worst} it {if_so}"
    return _filled(_TEXTS[finding.kind, finding.rule], finding, units)


def _filled(text: str, finding: Finding, units: _Units) -> str:
    figures = {
        name: units.amount(value) if name == "drop" else units.level(value)
        for name, value in finding.figures.items()
    }
    return text.format(cases=listing(finding.cases), **figures)


def _limit(finding: Finding) -> str:
    now, limit = finding.figures.get("now"), finding.figures.get("limit")
    if finding.rule == "min_score":
        if now is None:
            return "has a `min_score`, but none of the scorecard's measures"
        return f"scores {now:.4g}, under {limit:g}"
    if now is None:
        return f"has a limit on its {_LIMITS[finding.rule]}, which is unknown"
    return f"has a {_LIMITS[finding.rule]} of {now:.4g}, over {limit:g}"


def chance(p_value: float | None, findings: Iterable[Finding]) -> str:
    if p_value is None:
        return ""
    odds = "less than once in 10,000" if p_value < 1e-4 else f"about once in {1 / p_value:,.0f}"
    proven = any(each.kind == "drop" and each.outcome == "regression" for each in findings)
    doubt = "" if proven else ", too often to call it proven"
    return f"On these same cases, chance alone does this {odds} runs{doubt}."


def drift_label(result: Result) -> str:
    return "Already failing on main" if result.seen_on_main else "Model drift"


def drift_sentence(result: Result) -> str:
    """Ends a sentence that says that the base does as badly."""
    if result.seen_on_main:
        return ", and a run of main has seen that already: this change is not the cause."
    return ": the model drifted, and this change is not the cause."


def compared_of(compared: int, total: int) -> str:
    return f"{compared:,} of {total:,}" if 0 < compared < total else f"{total:,}"
