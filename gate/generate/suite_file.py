"""The file of generated cases: its rows, their categories, and its record of what was read."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from gate.generate.author import Point
from gate.generate.generator import Generated, category_sizes, row_of
from gate.generate.proof import Tried
from gate.model.text import clip, counted, printable
from gate.output import write_text
from gate.project.files.documents import as_yaml, with_row
from gate.project.files.paths import read_text
from gate.project.project import Project

_HEADER = """\
# Written by a model ({author}). Each case passed steadily when it was written.
# Edit or delete cases as you like. A later run only adds to this file.
"""
_RECORD = """
# These passages are not read again, so a case that you delete stays deleted.
# To have one read again, delete its line.
"""
_READ = re.compile(r"^\s*# read ([0-9a-f]{8})\b", re.M)
_PROOFS = {
    "removed": "It fails without its source.",
    "falsified": "It fails with its source falsified.",
    "unproven": "It is unproven: no version without its source could be run.",
    "failing": "The target failed it.",
}


def passages_read(file: Path) -> set[str]:
    """Returns the ids of the passages that earlier runs have finished."""
    return set(_READ.findall(read_text(file))) if file.exists() else set()


def add_cases(file: Path, found: Generated, project: Project, author: str) -> None:
    """Appends the cases that were kept. All that the file has stays as it is."""
    first, *rows = rows_of(found.kept, project)
    text = "" if file.exists() else _HEADER.format(author=_one_line(author)) + "\n"
    text += with_row(file, first)[0] + "".join(f"\n{as_yaml([row])}" for row in rows) + _RECORD
    counts = Counter(each.draft.point.passage for each in found.kept)
    for passage in found.finished:
        cases = counted(counts[passage], "case")
        text += f"# read {passage.id}, {cases}: {clip(_one_line(passage.text), 70)}\n"
    write_text(file, text, "a")


def rows_of(tried: Sequence[Tried], project: Project) -> list[dict[str, Any]]:
    categories = categories_of(Counter(each.draft.point for each in tried), project)
    rows = []
    for draft, _, worth, _ in tried:
        row, passage = row_of(draft, project), draft.point.passage
        rows.append(
            {"id": row["id"], "category": categories[draft.point]}
            | row
            | {"source": {"file": passage.file, "text": passage.text}}
            | {"description": f"Written by a model. {_PROOFS[worth]}"}
        )
    return rows


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


def categories_of(cases: Counter[Point], project: Project) -> dict[Point, str]:
    """Returns each point's category. Sections are joined until they are large enough, and split
    where a lost point would drown. A few new cases join a generated category that has room."""
    least, most = category_sizes(project.config.threshold)
    sizes = Counter(case.category for case in project.cases)
    generated = dict.fromkeys(case.category for case in project.cases if case.source)
    names: dict[Point, str] = {}
    for run in _joined(cases, least):
        for part in _split(run, cases, least, most):
            size, name = sum(cases[point] for point in part), _name(part)
            roomy = [each for each in generated if sizes[each] + size <= most]
            alike = [each for each in roomy if set(name.split(", ")) & set(each.split(", "))]
            if alike or (roomy and size < least):
                name = min(alike or roomy, key=sizes.__getitem__)
            else:
                numbered = (f"{name} {number}" for number in range(2, len(sizes) + 3))
                name = next(each for each in (name, *numbered) if each not in sizes)
            sizes[name] += size
            names |= dict.fromkeys(part, name)
    return names


def _joined(cases: Counter[Point], least: int) -> list[list[Point]]:
    runs: list[list[Point]] = [[]]
    size = 0
    for _, section in groupby(cases, lambda point: (point.passage.file, point.passage.section)):
        if size >= least:
            runs.append([])
            size = 0
        runs[-1] += (points := list(section))
        size += sum(cases[point] for point in points)
    if size < least and len(runs) > 1:
        runs[-2:] = [runs[-2] + runs[-1]]
    return runs


def _split(run: list[Point], cases: Counter[Point], least: int, most: int) -> list[list[Point]]:
    """Returns the points in parts of about equal size, none of which is over `most`."""
    left = sum(cases[point] for point in run)
    count = max(1, left // least)
    parts: list[list[Point]] = [[]]
    size = 0
    for point in run:
        is_full = count > 1 and size + cases[point] / 2 > left / count
        if size and (is_full or size + cases[point] > most):
            parts.append([])
            left, count, size = left - size, count - 1, 0
        parts[-1].append(point)
        size += cases[point]
    return parts


def _name(part: list[Point]) -> str:
    sections = (clip(_one_line(point.passage.section).lower(), 30) for point in part)
    named = list(dict.fromkeys(filter(None, sections))) or ["generated"]
    return ", ".join(named) if len(named) <= 3 else f"{named[0]}, …, {named[-1]}"
