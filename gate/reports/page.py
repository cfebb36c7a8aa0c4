"""The HTML report: one file, which needs no network and may use none."""

from base64 import b64encode
from hashlib import sha256
from typing import Any, get_args

import msgspec
from markupsafe import Markup

from gate.model.counts import Counts
from gate.model.metrics import figure
from gate.model.result import CaseResult
from gate.model.text import as_text, clip, printable
from gate.model.trials import Round, Trial
from gate.reports import sentences as say
from gate.reports.causes import cause_blocks
from gate.reports.charts import HEIGHT, WIDTH, metric_charts, rate_charts, usage_charts
from gate.reports.data import ReportData
from gate.reports.metrics import metric_explanations, metric_grids, with_status
from gate.reports.templating import TEMPLATES, render
from gate.verdict.trends import Course, course_of

MAX_TEXT_CHARS = 50_000
_COURSES = get_args(Course)


class _Texts(dict[str, int]):
    """Numbers each text once, since a system prompt is the same in thousands of trials."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


def render_page(data: ReportData) -> bytes:
    result, timeline = data.result, data.timeline
    script = (TEMPLATES / "page.js").read_text(encoding="utf-8")
    return render(
        "page.html",
        result=result,
        latest=data.latest,
        runs=len(timeline.runs),
        notes=sorted(data.notes, key=lambda note: not note.warning),
        causes=cause_blocks(result.explanation) if result and result.explanation else [],
        rates=rate_charts(timeline),
        metric_grids=metric_grids(result, with_status, str) if result else [],
        metric_explanations=metric_explanations(result) if result else [],
        metrics=metric_charts(timeline),
        usage=usage_charts(timeline),
        width=WIDTH,
        height=HEIGHT,
        say=say,
        # In a script element, only `<` can end the data or open a comment.
        data=Markup(msgspec.json.encode(_cases(data)).decode().replace("<", "\\u003c")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    ).encode()


def _cases(data: ReportData) -> dict[str, Any]:
    timeline, texts, rows = data.timeline, _Texts(), []
    saved: dict[str, CaseResult] = {c.id: c for c in data.result.cases} if data.result else {}
    for case_id, listed in (data.latest.suite or {}).items():
        series, case = timeline.cases[case_id], saved.get(case_id)
        rows.append(
            {
                "id": printable(case_id),
                "category": printable(listed.category),
                "course": "newly failing"
                if case and case.change == "broken"
                else course_of(series),
                "runs": "".join(map(_mark, series)),
                "tally": f"{series[-1].passes} of {series[-1].trials}"
                + ", fragile" * bool(case and case.fragile),
                "expected": texts[case.expected if case else ""],
                "trials": [_trial(trial, texts) for trial in data.trials.get(case_id, ())],
            }
        )
    rows.sort(key=lambda row: _COURSES.index(row["course"]))
    return {
        "cases": rows,
        "texts": [printable(clip(text, MAX_TEXT_CHARS)) for text in texts],
        "runs": [f"{say.day(r.timestamp)} {printable(r.version)}" for r in timeline.runs],
    }


def _mark(counts: Counts) -> str:
    """Not run, failed, mixed or passed."""
    return "n" if not counts.trials else "m" if counts.mixed else "p" if counts.passes else "f"


def _trial(trial: Trial, texts: _Texts) -> list[Any]:
    lines = [line for each in trial.rounds for line in _lines(each)]
    if trial.reason and not (trial.rounds and trial.rounds[-1].checks):
        lines.append(("error", trial.reason))
    return [trial.status, [[speaker, texts[text]] for speaker, text in lines]]


def _lines(round_: Round) -> list[tuple[str, str]]:
    lines = [
        ("repair" if round_.repair else message["role"], as_text(message.get("content") or message))
        for message in round_.messages
    ]
    if reply := round_.reply:
        lines += [("thinking", reply.thinking)] if reply.thinking else []
        for call in reply.tool_calls:
            outcome = "" if call.result is None else f"\n→ {call.result}"
            lines.append(("tool call", f"{call.name}({as_text(call.arguments)}){outcome}"))
        lines.append(("reply", reply.text or "(empty)"))
    lines += [("score", f"{name}: {figure(score)}") for name, score in round_.scores]
    return lines + [(check.status, check.reason) for check in round_.checks if check.reason]
