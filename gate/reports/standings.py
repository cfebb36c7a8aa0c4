"""Where each case stands, in the same words for the page and the workbook."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from gate.model.counts import Counts
from gate.model.result import CaseResult
from gate.model.trials import Trial
from gate.reports.data import MAX_RUNS, ReportData
from gate.verdict.trends import Course, course_of, is_declining, last_cases, timeline_of

COURSES: tuple[Course, ...] = get_args(Course)


@dataclass(frozen=True)
class CaseStanding:
    case: CaseResult
    course: Course
    declining: bool
    # Its counts in each run that is drawn.
    series: Sequence[Counts]
    trials: Sequence[Trial]


def standings(data: ReportData) -> list[CaseStanding]:
    """Returns where each case stands, the most pressing first."""
    if not data.runs:
        return []
    runs = [run.snapshot for run in data.up_to_subject]
    saved = data.result.cases if data.result else ()
    cases = {case.id: case for case in saved or last_cases(runs, data.policy)}
    until = timeline_of(runs[-MAX_RUNS:], data.suite) if data.newer else data.timeline
    # What fell before an accepted drop, or under other graders, is no worry any more.
    accepted = max(
        (at for at, run in enumerate(until.runs) if run.accepted or run.regraded), default=0
    )
    found = []
    for case_id, entry in data.suite.items():
        case = cases.get(case_id) or CaseResult(case_id, entry.category, 0, 0, 0)
        series = [*until.cases[case_id][:-1], Counts(case.passes, case.trials, case.errors)]
        course = course_of(series, case.change)
        # What broke today is said already, and what passes again has stopped declining.
        declining = course in ("flaky", "failing") and is_declining(series[accepted:])
        trials = data.trials.get(case_id, ()) if case_id in cases else ()
        found.append(CaseStanding(case, course, declining, data.timeline.cases[case_id], trials))
    ranks = {name: rank for rank, name in enumerate(data.rates)}
    return sorted(
        found,
        key=lambda each: (
            COURSES.index(each.course),
            not each.declining,
            ranks.get(each.case.category, len(ranks)),
        ),
    )
