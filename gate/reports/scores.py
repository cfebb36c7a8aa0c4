"""The table of scores and repair results, for a terminal or for markdown."""

from collections.abc import Callable

from gate.model.result import Result
from gate.model.scorecards import band
from gate.reports import sentences as say
from gate.reports.comparison import Table
from gate.reports.figures import DASH

_HEURISTICS = ("efficiency", "style")
MAX_ROWS = 30


def render_scores(result: Result, table: Table, as_name: Callable[[str], str]) -> str:
    """Nothing, for a run with no scorecard and no repair rounds."""
    shown = {
        name: each
        for name, each in list(result.categories.items())[:MAX_ROWS]
        if each.score or each.first_try_pass_rate is not None
    }
    if not shown:
        return ""
    columns = {"Category": [as_name(name) for name in shown]}
    if any(each.first_try_pass_rate is not None for each in shown.values()):
        columns["First try"] = [say.rate(each.first_try_pass_rate) for each in shown.values()]
        columns["After repair"] = [say.rate(each.pass_rate) for each in shown.values()]
    scores = [each.score for each in shown.values()]
    measures = list(dict.fromkeys(name for each in scores if each for name in each.measures))
    if measures:
        columns["Score"] = [f"{s.points:.0f} ({band(s.points)})" if s else DASH for s in scores]
        columns["SD"] = [f"{s.spread:.0f}" if s else DASH for s in scores]
    for name in measures:
        columns[as_name(name)] = [say.rate(s.measures.get(name) if s else None) for s in scores]
    text = table(list(columns), list(zip(*columns.values(), strict=True)), 1)
    guessed = " and ".join(name for name in _HEURISTICS if name in measures)
    return text + (f"\n\nHeuristics, read off the syntax tree: {guessed}." if guessed else "")
