"""How the reports word what pass rates and metrics have in common."""

from collections.abc import Iterable

from gate.model.result import Finding, Result

DASH = "–"


def chance(p_value: float | None, findings: Iterable[Finding]) -> str:
    if p_value is None:
        return ""
    odds = "less than once in 10,000" if p_value < 1e-4 else f"about once in {1 / p_value:,.0f}"
    proven = any(each.kind == "drop" and each.outcome == "regression" for each in findings)
    doubt = "" if proven else ", too often to call it proven"
    return f"On these same cases, chance alone does this {odds} runs{doubt}."


def interval(margin: str) -> str:
    """Words half the width of a drop's 95% interval, and what that covers."""
    return f"For these cases the drop is known to ± {margin} (95%); for others it may well differ."


def drift_label(result: Result) -> str:
    return "Already failing on main" if result.seen_on_main else "Model drift"


def drift_sentence(result: Result) -> str:
    """Ends a sentence that says that the base does as badly."""
    if result.seen_on_main:
        return ", and a run of main has seen that already: this change is not the cause."
    return ": the model drifted, and this change is not the cause."


def compared_of(compared: int, total: int) -> str:
    return f"{compared:,} of {total:,}" if 0 < compared < total else f"{total:,}"
