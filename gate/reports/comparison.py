"""The tables of `gate compare`, for a terminal or for markdown."""

from collections.abc import Callable, Sequence

from gate.model.text import counted, percent
from gate.reports import sentences as say
from gate.reports.findings import DASH
from gate.verdict.comparison import Duels, Standing

Table = Callable[[Sequence[str], Sequence[Sequence[str]], int], str]


def render_comparison(
    standings: list[Standing],
    cases: int,
    left_out: int,
    table: Table,
    as_name: Callable[[str], str],
) -> str:
    first = standings[0]
    ranked = sorted(standings, key=_merit, reverse=True)
    rows = [
        _row(each, 1 + sum(_merit(other) > _merit(each) for other in ranked), as_name)
        for each in ranked
    ]
    for needed, *columns in (
        (any(each.by_judge for each in ranked), "Judge W/T/L", "Length"),
        (any(each.score is not None for each in ranked), "Score"),
        (any(each.first_try_pass_rate is not None for each in ranked), "First try"),
    ):
        rows = rows if needed else [{k: v for k, v in r.items() if k not in columns} for r in rows]
    by_category = [[as_name(each.name), *map(percent, each.categories.values())] for each in ranked]
    legend = (
        f"On {counted(cases, 'case')}. Difference, in points, and wins/ties/losses, "
        "in cases, are against "
        f"{as_name(first.name)}.\n± is the 95% interval for these same cases. "
        "Latency and cost are for one trial."
    )
    if left_out:
        legend += (
            f"\nLeft out: {counted(left_out, 'case')} that not every candidate has a result for."
        )
    blocks = [
        table(list(rows[0]), [list(row.values()) for row in rows], 2),
        table(["Candidate", *map(as_name, first.categories)], by_category, 1)
        if len(first.categories) > 1
        else "",
        legend,
    ]
    return "\n\n".join(filter(None, blocks))


def _merit(each: Standing) -> tuple[float, float]:
    return each.score or 0, each.pass_rate


def _row(each: Standing, rank: int, as_name: Callable[[str], str]) -> dict[str, str]:
    return {
        "Rank": str(rank),
        "Candidate": as_name(each.name),
        "Score": DASH if each.score is None else f"{each.score:.1f}",
        "First try": say.rate(each.first_try_pass_rate),
        "Pass rate": f"{percent(each.pass_rate)} ± {each.margin * 100:.0f}",
        "Difference": say.change(each.difference, each.difference_margin),
        "W/T/L": _duels(each.by_checks),
        "Judge W/T/L": _duels(each.by_judge),
        "Length": f"{each.reply_chars:,.0f}",
        "Errors": f"{each.errors:,}",
        "Mean": say.seconds(each.avg_latency),
        "p95": say.seconds(each.p95_latency),
        "Cost": say.dollars(each.cost_usd),
    }


def _duels(duels: Duels | None) -> str:
    if duels is None:
        return DASH
    return f"{duels.wins}/{duels.ties}/{duels.losses}" + (
        f" ({duels.errors} unjudged)" if duels.errors else ""
    )
