"""The HTML report: one file, which needs no network and may use none."""

from base64 import b64encode
from hashlib import sha256
from typing import Any, get_args

import msgspec
from markupsafe import Markup

from gate.model.counts import Counts
from gate.model.result import CaseResult
from gate.model.text import clip, printable
from gate.model.trials import Trial
from gate.reports import sentences as say
from gate.reports.causes import cause_blocks
from gate.reports.charts import HEIGHT, WIDTH, metric_charts, rate_charts, usage_charts
from gate.reports.data import ReportData
from gate.reports.metrics import metric_explanations, metric_grids, with_status
from gate.reports.templating import TEMPLATES, render
from gate.reports.transcript import transcript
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
    return [trial.status, [[speaker, texts[text]] for speaker, text in transcript(trial)]]
