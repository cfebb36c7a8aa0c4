"""Line charts over runs, as SVG: for the page, and as images that a README can show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import floor

from gate.model.metrics import figure
from gate.model.snapshots import Summary
from gate.model.text import clip, percent
from gate.reports import sentences as say
from gate.reports.data import ERROR, STOPPED, Reading, ReportData, Series, ShownRun, mean_of
from gate.reports.templating import render

MAX_CHARTS = 24
WIDTH, HEIGHT = 360, 150
_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 350, 22, 126
# The least room between the letters of two marks.
_LETTER_WIDTH = 13
_MAX_TITLE_CHARS = 24
_DOTS: dict[str | None, str] = {"regression": "regressed", "suspect": "suspected"}
_BADGE_COLOURS = {"pass": "#1a7f37", "regression": "#cf222e", "no_baseline": "#0969da"}
_AMBER, _GREY = "#9a6700", "#59636e"


@dataclass(frozen=True)
class Chart:
    title: str
    # Of the newest run: its figure or the reason for having none, and the verdict on it.
    latest: str
    status: str
    # The points of SVG polylines and polygons. A gap in the runs is a gap in the line.
    lines: list[str]
    bands: list[str]
    # Each with its place and its label; a dot also has its class, and a mark its letter.
    dots: list[tuple[float, float, str, str]]
    outages: list[tuple[float, str]]
    marks: list[tuple[float, str, str]]
    ticks: list[tuple[float, str]]
    days: tuple[str, str]
    # Where the saved run is, if newer ones follow it.
    saved_at: float | None

    @property
    def short_title(self) -> str:
        """The title, cut in its middle. Long names tend to differ at their ends."""
        half = _MAX_TITLE_CHARS // 2
        is_long = len(self.title) > _MAX_TITLE_CHARS
        return f"{self.title[: half - 1]}…{self.title[-half:]}" if is_long else self.title


def rate_charts(data: ReportData) -> list[Chart]:
    return _share_charts(data, data.rates, percent, lambda margin: f"{margin * 100:.0f}")


def metric_charts(data: ReportData) -> list[Chart]:
    return _share_charts(data, data.means, figure, figure)


def _share_charts(
    data: ReportData,
    series: Series,
    spelled: Callable[[float], str],
    spelled_margin: Callable[[float], str],
) -> list[Chart]:
    shown = list(series.items())[:MAX_CHARTS]
    lows = (
        r.value - (r.margin or 0) for _, readings in shown for r in readings if r.value is not None
    )
    # One scale for all, so that equal slopes are equal drops.
    scale = min(0.8, max(0, floor(min(lows, default=0) * 5) / 5)), 1
    return [
        _chart(data, name, readings, scale, spelled, spelled_margin) for name, readings in shown
    ]


def usage_charts(data: ReportData) -> list[Chart]:
    measures: list[tuple[str, Callable[[Summary], float | None], Callable[[float], str]]] = [
        ("Latency a trial", lambda each: each.avg_latency, _duration),
        ("Tokens a trial", lambda each: each.per_trial(each.tokens), "{:,.0f}".format),
        ("Cost a trial", lambda each: each.per_trial(each.cost_usd), say.dollars),
    ]
    charts = []
    for title, measure, spelled in measures:
        readings = [
            run.overall if run.overall.gap else Reading(mean_of(run.snapshot, measure), "unknown")
            for run in data.drawn
        ]
        values = [each.value for each in readings if each.value is not None]
        if len(values) > 1 and (highest := max(values)):
            charts.append(_chart(data, title, readings, (0, 1.2 * highest), spelled, spelled))
    return charts


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else say.seconds(seconds)


def _chart(
    data: ReportData,
    title: str,
    readings: Sequence[Reading],
    scale: tuple[float, float],
    spelled: Callable[[float], str],
    spelled_margin: Callable[[float], str],
) -> Chart:
    (low, high), runs = scale, data.drawn

    def x(position: float) -> float:
        share = position / (len(runs) - 1) if len(runs) > 1 else 0.5
        return round(_LEFT + share * (_RIGHT - _LEFT), 1)

    def y(value: float) -> float:
        return round(
            _BOTTOM - (min(high, max(low, value)) - low) / (high - low) * (_BOTTOM - _TOP), 1
        )

    lines, bands, dots = [], [], []
    for _, group in groupby(enumerate(readings), key=lambda item: item[1].value is None):
        stretch = [(at, r.value, r.margin or 0) for at, r in group if r.value is not None]
        if not stretch:
            continue
        lines.append(" ".join(f"{x(at)},{y(value)}" for at, value, _ in stretch))
        # A run on its own gets a narrow band, which would otherwise have no width.
        sides = (0,) if stretch[1:] else (-4, 4)
        edge = [(x(at) + side, value, margin) for at, value, margin in stretch for side in sides]
        outline = [*((a, v + m) for a, v, m in edge), *((a, v - m) for a, v, m in edge[::-1])]
        bands.append(" ".join(f"{across:g},{y(value)}" for across, value in outline))
        for at, value, margin in stretch:
            reading = spelled(value) + (f" ± {spelled_margin(margin)}" if margin else "")
            kind = _DOTS.get(readings[at].status, "dot")
            dots.append((x(at), y(value), _label(reading, runs[at]), kind))
    return Chart(
        title,
        readings[-1].spelled(spelled),
        readings[-1].status or "",
        lines,
        bands,
        dots,
        [
            (x(at), _label(each.gap, runs[at]))
            for at, each in enumerate(readings)
            if each.gap in (ERROR, STOPPED)
        ],
        _marks(data, x),
        [(y(value), spelled(value)) for value in (low, (low + high) / 2, high)],
        (say.day(runs[0].snapshot.timestamp), say.day(runs[-1].snapshot.timestamp)),
        next((x(at) for at, run in enumerate(runs[:-1]) if run.saved), None),
    )


def _label(reading: str, run: ShownRun) -> str:
    stamp = run.snapshot
    return clip(f"{reading} · {say.day(stamp.timestamp)} {stamp.version} {stamp.target}", 200)


def _marks(data: ReportData, x: Callable[[float], float]) -> list[tuple[float, str, str]]:
    """Returns the marks to draw on a chart. Where letters would overlap, an accepted drop keeps its
    own, and then a new model."""
    found = [
        (x(max(0, at - 0.5)), "A", "A drop was accepted")
        if run.snapshot.accepted
        else (x(at - 0.5), run.change[0].upper(), f"The {run.change} changed")
        for at, run in enumerate(data.drawn)
        if run.change or run.snapshot.accepted
    ]
    marks: list[tuple[float, str, str]] = []
    for place, letter, label in sorted(found, key=lambda mark: "AMP".index(mark[1])):
        crowded = any(abs(place - other) < _LETTER_WIDTH for other, taken, _ in marks if taken)
        marks.append((place, "" if crowded else letter, label))
    return marks


def _of_whole_runs(data: ReportData) -> ReportData:
    """Returns the data without the runs of only some cases. An image speaks for the whole product,
    which a run of some cases cannot."""
    return ReportData(None, {}, data.history) if any(run.partial for run in data.runs) else data


def render_trend(data: ReportData) -> str:
    whole = _of_whole_runs(data)
    charts = rate_charts(whole) + metric_charts(whole)
    left_out = len(whole.rates) + len(whole.means) - len(charts)
    size = {"width": WIDTH, "height": HEIGHT}
    return render("trend.svg", charts=charts, left_out=left_out, **size)


def render_badge(data: ReportData) -> str:
    if not (runs := _of_whole_runs(data).runs):
        return render("badge.svg", text="no full run", colour=_GREY)
    verdict, overall = runs[-1].verdict, runs[-1].overall
    if verdict not in ("pass", "no_baseline"):
        text, colour = verdict, _BADGE_COLOURS.get(verdict, _AMBER)
    else:
        text, colour = overall.spelled(percent), _AMBER if overall.gap else _BADGE_COLOURS[verdict]
    return render("badge.svg", text=text, colour=colour)
