"""The cases and their transcripts, as the data that the page's script lists."""

import re
from collections.abc import Sequence
from typing import Any

from gate.model.counts import Counts
from gate.model.records import Place
from gate.model.result import CaseResult
from gate.model.text import clip, counted, printable
from gate.reports.failures import graded_part
from gate.reports.standings import CaseStanding
from gate.reports.transcript import transcript

MAX_TEXT_CHARS = 50_000
MAX_IMAGES_MB = 20
# No SVG, which is a document, and no address, which would have to be fetched.
_PICTURE = re.compile(r"data:image/(png|jpeg|gif|webp);base64,[A-Za-z0-9+/]+={0,2}", re.IGNORECASE)
_MAX_ADDRESS_CHARS = 100


class _Texts(dict[str, int]):
    """Numbers each text once, since a system prompt is the same in thousands of trials."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


class _Lines:
    """Stores each text and picture once. Pictures get room in the order in which they come."""

    def __init__(self) -> None:
        self.texts, self.images, self._room = _Texts(), _Texts(), MAX_IMAGES_MB * 10**6

    def line(self, speaker: str, text: str) -> tuple[str, int] | tuple[str, int, int]:
        """The speaker, the number of a text and, for a picture, the number of that."""
        if speaker != "image":
            return printable(speaker), self.texts[text]
        if text not in self.images:
            if not _PICTURE.fullmatch(text):
                return speaker, self.texts[f"Not shown: {clip(text, _MAX_ADDRESS_CHARS)}"]
            if len(text) > self._room:
                why = f"Not shown: the page holds at most {MAX_IMAGES_MB} MB of pictures."
                return speaker, self.texts[why]
            self._room -= len(text)
        return speaker, self.texts[""], self.images[text]


def case_data(cases: Sequence[CaseStanding]) -> dict[str, Any]:
    lines = _Lines()
    return {
        "cases": [_row(each, lines) for each in cases],
        "texts": [printable(clip(text, MAX_TEXT_CHARS)) for text in lines.texts],
        "images": list(lines.images),
    }


def labels_of(each: CaseStanding) -> list[str]:
    """What the filter finds it by. The first is its course."""
    extras = {
        "error": each.case.errors and each.course != "error",
        "declining": each.declining,
        "fragile": each.case.fragile,
    }
    return [each.course, *(label for label, holds in extras.items() if holds)]


def _row(each: CaseStanding, lines: _Lines) -> dict[str, Any]:
    case = each.case
    failed = next((trial for trial in each.trials if trial.status == "fail" and trial.rounds), None)
    facts = {
        "expected": case.expected,
        "graded part": failed and graded_part(failed.rounds[-1]),
        "base's reply": case.base_reply,
        "file": case.file and str(Place(case.file, case.line)),
    }
    return {
        "id": printable(case.id),
        "category": printable(case.category),
        "labels": labels_of(each),
        "runs": "".join(map(_mark, each.series)),
        "tally": _tally(case) + ", declining" * each.declining,
        "facts": [lines.line(label, text) for label, text in facts.items() if text],
        "trials": [
            [trial.status, [lines.line(*said) for said in transcript(trial)]]
            for trial in each.trials
        ],
    }


def _tally(case: CaseResult) -> str:
    parts = [
        f"{case.passes} of {case.trials}" if case.trials else "",
        "fragile" if case.fragile else "",
        counted(case.errors, "error") if case.errors else "",
        f"was {case.baseline_passes} of {case.baseline_trials}"
        if case.change in ("broken", "fixed", "flaky") and case.baseline_trials
        else "",
    ]
    return ", ".join(filter(None, parts))


def _mark(counts: Counts) -> str:
    """Error, not run, mixed, passed or failed."""
    if not counts.trials:
        return "e" if counts.errors else "n"
    return "m" if counts.mixed else "p" if counts.passes else "f"
