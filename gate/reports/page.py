"""The HTML report: one file, which needs no network and may use none."""

from base64 import b64encode
from collections import Counter
from hashlib import sha256
from typing import NamedTuple

import msgspec
from markupsafe import Markup

from gate.model.audit import Audit
from gate.model.text import percent, printable
from gate.reports import sentences as say
from gate.reports.audit import audit_view
from gate.reports.causes import cause_blocks
from gate.reports.charts import HEIGHT, WIDTH, Chart, metric_charts, rate_charts, usage_charts
from gate.reports.data import ReportData, verdict_label
from gate.reports.page_cases import case_data, labels_of
from gate.reports.page_tables import category_rows, metric_tables, run_rows, run_series
from gate.reports.standings import COURSES, standings
from gate.reports.templating import TEMPLATES, render
from gate.reports.view import View


class _Heading(NamedTuple):
    verdict: str
    headline: str
    facts: str


class _ChartGroup(NamedTuple):
    heading: str
    # What the list of runs calls these series, if it has them.
    kind: str
    charts: list[Chart]
    left_out: int = 0


def render_page(data: ReportData) -> str:
    result, cases = data.result, standings(data)
    view = View(result) if result else None
    labels = Counter(label for each in cases for label in labels_of(each))
    groups = _chart_groups(data) if len(data.runs) > 1 else []
    script = (TEMPLATES / "page.js").read_text(encoding="utf-8")
    listed = case_data(cases) | {"runs": _run_names(data), "series": run_series(data)}
    return render(
        "page.html",
        product=(result and result.name) or data.name or "gate",
        heading=_heading(data),
        result=result,
        subject=data.up_to_subject[-1] if data.runs else None,
        staleness=data.staleness,
        error_causes=data.error_causes(),
        labels=[(n, labels[n]) for n in (*COURSES, "declining", "fragile") if labels[n]],
        categories=category_rows(data),
        with_cases={each.case.category for each in cases},
        explanations=view.explanations if view else [],
        metric_tables=metric_tables(result) if result else [],
        metric_explanations=view.metric_explanations if view else [],
        causes=cause_blocks(result.explanation) if result and result.explanation else [],
        audit=audit_view(result.audit) if result and result.audit else None,
        notes=[note for note in data.notes if note.text != data.staleness],
        groups=groups,
        has_outage=any(chart.outages for group in groups for chart in group.charts),
        drawn=len(data.drawn),
        runs=run_rows(data),
        width=WIDTH,
        height=HEIGHT,
        say=say,
        # In a script element, only `<` can end the data or open a comment.
        data=Markup(msgspec.json.encode(listed).decode().replace("<", "\\u003c")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def render_audit_page(audit: Audit, product: str) -> str:
    return render("audit.html", product=product or "gate", audit=audit_view(audit))


def _heading(data: ReportData) -> _Heading:
    if result := data.result:
        facts = [f"Run {say.stamp_label(result.stamp)}", say.footer(result)] if result.cases else []
        facts += ["only a part of the suite"] * any(run.partial for run in data.runs)
        verdict = "not_saved" if result.unsaved else result.verdict
        return _Heading(verdict, say.headline(result), " · ".join(facts))
    run = data.runs[-1]
    rate = run.overall.spelled(lambda share: f"{percent(share)} of the cases pass")
    headline = f"The newest recorded run: {verdict_label(run)}; {rate}"
    return _Heading(run.verdict, headline, f"Run {say.stamp_label(run.snapshot.stamp)}")


def _chart_groups(data: ReportData) -> list[_ChartGroup]:
    rates, means = rate_charts(data), metric_charts(data)
    groups = [
        _ChartGroup("Pass rate", "category", rates, len(data.rates) - len(rates)),
        _ChartGroup("Metrics", "metric", means, len(data.means) - len(means)),
        _ChartGroup("Latency and cost", "", usage_charts(data)),
    ]
    return [group for group in groups if group.charts]


def _run_names(data: ReportData) -> list[tuple[str, bool]]:
    """For the marks of a case: each run's name, and whether it is a saved run that is outdated."""
    return [
        (
            f"{say.day(run.snapshot.timestamp)} {printable(run.snapshot.version)}".strip(),
            run.saved and bool(data.newer),
        )
        for run in data.drawn
    ]
