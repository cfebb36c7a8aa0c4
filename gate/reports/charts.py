"""Line charts over runs, as SVG: for the page, and as images that a README can show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import floor

from gate.model.metrics import figure
from gate.model.snapshots import Snapshot, Summary
from gate.model.text import clip, percent
from gate.reports import sentences as say
from gate.reports.data import ReportData
from gate.reports.templating import render
from gate.verdict.trends import Point, Timeline

MAX_CHARTS = 24
WIDTH, HEIGHT = 360, 170
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 350, 42, 146
_BADGE_COLOURS = {"pass": "#1a7f37", "regression": "#cf222e", "no_baseline": "#0969da"}


@dataclass(frozen=True)
class Chart:
    title: str
    latest: str
    # The points of SVG polylines and polygons. A gap in the runs is a gap in the line.
    lines: list[str]
    bands: list[str]
    # Each with its place and its label; a dot also says whether it is a regression.
    dots: list[tuple[float, float, str, bool]]
    marks: list[tuple[float, str]]
    ticks: list[tuple[float, str]]
    days: tuple[str, str]


def rate_charts(timeline: Timeline) -> list[Chart]:
    shown = list(timeline.categories.items())[:MAX_CHARTS]
    return [_chart(timeline, name, points, _scale(shown), percent) for name, points in shown]


def metric_charts(timeline: Timeline) -> list[Chart]:
    shown = list(timeline.metrics.items())[:MAX_CHARTS]
    return [_chart(timeline, name, points, _scale(shown), figure, figure) for name, points in shown]


def _scale(shown: Sequence[tuple[str, list[Point]]]) -> tuple[float, float]:
    lowest = min(
        (p.rate - (p.margin or 0) for _, ps in shown for p in ps if p.rate is not None), default=0
    )
    # One scale for all, so that equal slopes are equal drops.
    return min(0.8, max(0, floor(lowest * 5) / 5)), 1


def usage_charts(timeline: Timeline) -> list[Chart]:
    measures: list[tuple[str, Callable[[Summary], float | None], Callable[[float], str]]] = [
        ("Latency a trial", lambda each: each.avg_latency, say.seconds),
        ("Tokens a trial", lambda each: each.per_trial(each.tokens), "{:,.0f}".format),
        ("Cost a trial", lambda each: each.per_trial(each.cost_usd), say.dollars),
    ]
    charts = []
    for title, measure, spelled in measures:
        points = [Point(mean_of(run, measure)) for run in timeline.runs]
        if highest := max((point.rate or 0 for point in points), default=0):
            charts.append(_chart(timeline, title, points, (0, 1.2 * highest), spelled))
    return charts


def mean_of(run: Snapshot, measure: Callable[[Summary], float | None]) -> float | None:
    """Over a run's categories, by their sizes."""
    known = [(v, s.total or 1) for s in run.results.values() if (v := measure(s)) is not None]
    return sum(v * size for v, size in known) / sum(size for _, size in known) if known else None


def _chart(
    timeline: Timeline,
    title: str,
    points: Sequence[Point],
    scale: tuple[float, float],
    spelled: Callable[[float], str],
    spelled_margin: Callable[[float], str] = lambda margin: f"{margin * 100:.0f}",
) -> Chart:
    (low, high), runs = scale, timeline.runs

    def x(position: float) -> float:
        share = position / (len(runs) - 1) if len(runs) > 1 else 0.5
        return round(_LEFT + share * (_RIGHT - _LEFT), 1)

    def y(value: float) -> float:
        return round(
            _BOTTOM - (min(high, max(low, value)) - low) / (high - low) * (_BOTTOM - _TOP), 1
        )

    lines, bands, dots, latest = [], [], [], say.DASH
    for _, group in groupby(enumerate(points), key=lambda item: item[1].rate is None):
        stretch = [(at, p.rate, p.margin or 0) for at, p in group if p.rate is not None]
        lines.append(" ".join(f"{x(at)},{y(value)}" for at, value, _ in stretch))
        outline = [*((a, v + m) for a, v, m in stretch), *((a, v - m) for a, v, m in stretch[::-1])]
        bands.append(" ".join(f"{x(at)},{y(value)}" for at, value in outline))
        for at, value, margin in stretch:
            stamp, latest = runs[at].stamp, spelled(value)
            reading = latest + (f" ± {spelled_margin(margin)}" if margin else "")
            label = f"{reading} · {say.day(stamp.timestamp)} {stamp.version} {stamp.target}"
            fell = points[at].margin is not None and value + margin < (points[at - 1].rate or 0)
            dots.append((x(at), y(value), clip(label, 200), fell and not runs[at].is_baseline))
    return Chart(
        clip(title, 30),
        latest,
        lines,
        bands,
        dots,
        [(x(at - 0.5), change) for at, change in enumerate(timeline.changes) if change],
        [(y(value), spelled(value)) for value in (low, (low + high) / 2, high)],
        (say.day(runs[0].timestamp), say.day(runs[-1].timestamp)),
    )


def render_trend(data: ReportData) -> bytes:
    charts = rate_charts(data.timeline) + metric_charts(data.timeline)
    return render("trend.svg", charts=charts, width=WIDTH, height=HEIGHT).encode()


def render_badge(data: ReportData) -> bytes:
    result, run = data.result, data.latest
    verdict = result.verdict if result else "pass" if run.is_baseline else "regression"
    rate = result.pass_rate if result else mean_of(run, lambda each: each.pass_rate)
    text = say.rate(rate) if verdict in ("pass", "no_baseline") else verdict
    return render("badge.svg", text=text, colour=_BADGE_COLOURS.get(verdict, "#9a6700")).encode()
