"""How the reports word what pass rates and metrics have in common."""

from collections.abc import Iterable

from gate.model.result import Finding

DASH = "–"


def chance(p_value: float | None, findings: Iterable[Finding]) -> str:
    if p_value is None:
        return ""
    odds = "less than once in 10,000" if p_value < 1e-4 else f"about once in {1 / p_value:,.0f}"
    proven = any(each.kind == "drop" and each.outcome == "regression" for each in findings)
    doubt = "" if proven else ", too often to call it proven"
    return f"Chance alone does this {odds} runs{doubt}."


def compared_of(compared: int, total: int) -> str:
    return f"{compared:,} of {total:,}" if 0 < compared < total else f"{total:,}"
