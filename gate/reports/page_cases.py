"""The cases and their transcripts, as the data that the page's script lists."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from gate.model.counts import Counts
from gate.model.messages import (
    Attachment,
    DocumentContent,
    ImageContent,
    Message,
    MessageDict,
    ToolCall,
    attachment_in,
    readable,
)
from gate.model.metrics import figure
from gate.model.records import Place
from gate.model.replies import Reply, Step
from gate.model.result import CaseResult
from gate.model.text import as_text, clip, counted, printable
from gate.model.trials import ENDLESS, Round, Trial
from gate.reports.failures import ENDINGS, graded_part
from gate.reports.standings import CaseStanding

MAX_TEXT_CHARS = 50_000
MAX_IMAGES_MB = 20
# No SVG, which is a document, and no address, which would have to be fetched.
_PICTURE = re.compile(r"data:image/(png|jpeg|gif|webp);base64,[A-Za-z0-9+/]+={0,2}", re.IGNORECASE)
_MAX_ADDRESS_CHARS = 100

# A larger image is only named, since the page holds every one that it shows.
MAX_SHOWN_IMAGE_BYTES = 5 * 2**20
Line = tuple[str, str]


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
        """Returns the speaker, the number of a text and, for a picture, the number of that."""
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
    """Returns what the filter finds it by. The first is its course."""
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
        "old reply": case.base_reply,
        "file": case.file and str(Place(case.file, case.line)),
    }
    return {
        "id": printable(case.id),
        "category": printable(case.category),
        "labels": labels_of(each),
        "runs": "".join(map(_mark, each.series)),
        "tally": _tally(case) + (", declining" if each.declining else ""),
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
    """Returns the mark of a case in one run: error, not run, mixed, passed or failed."""
    if not counts.trials:
        return "e" if counts.errors else "n"
    return "m" if counts.mixed else "p" if counts.passes else "f"


# A trial as a reader follows it: who said what, in order.


def transcript(trial: Trial) -> list[Line]:
    """Pairs of a speaker and a text."""
    lines = [line for each in trial.rounds for line in _lines(each)]
    if trial.ending:
        lines.append(("ended", ENDINGS[trial.ending]))
    if trial.reason and not any(
        c.reason for each in trial.rounds[-1:] for c in each.checks if c.status != "pass"
    ):
        lines.append(("error", trial.reason))
    return lines


def _lines(round_: Round) -> list[Line]:
    speaker = "repair" if round_.repair else "simulated user" if round_.simulated else ""
    lines = [line for message in round_.messages for line in _message(message, speaker)]
    if round_.unfinished:
        lines += _steps(round_.unfinished)
    # A test's report has neither a request nor a reply.
    if (reply := round_.reply) and (round_.messages or reply.text):
        # At the limit of steps, what it said came before its last calls, and is no reply.
        is_endless = any(check.reason.startswith(ENDLESS) for check in round_.checks)
        lines += _steps(reply, reply.text if is_endless else "")
        lines += [
            ("context", f"[{passage.id}] {passage.text}" if passage.id else passage.text)
            for passage in reply.context or ()
        ]
        lines += [] if is_endless else [("reply", reply.text or "(empty)")]
    lines += [("score", f"{name}: {figure(score)}") for name, score in round_.scores]
    return lines + [(check.status, check.reason) for check in round_.checks if check.reason]


def _message(message: MessageDict, speaker: str) -> list[Line]:
    speaker, content = speaker or message["role"], message.get("content")
    calls = [("tool call", _spelled(call)) for call in Message(message).tool_calls]
    if content and isinstance(content, list):
        return [*(_file(part) or (speaker, readable([part])) for part in content), *calls]
    return [(speaker, as_text(content or message)), *calls] if content or not calls else calls


def _file(part: Any) -> Line | None:
    if attachment := attachment_in(part):
        return _attachment(attachment)
    match Message({"role": "user", "content": [part]}).content:
        case [ImageContent(url)] if url.startswith("data:image/"):
            return "image", url
        case [ImageContent(url)]:
            return "document", url
        case [DocumentContent(url, filename)]:
            size = len(url.rpartition(",")[2].rstrip("=")) * 3 // 4
            return "document", _label(filename or "file", size)
    return None


def _attachment(attachment: Attachment) -> Line:
    is_shown = attachment.is_image and attachment.size <= MAX_SHOWN_IMAGE_BYTES
    if is_shown and (url := attachment.data_url()):
        return "image", url
    return "document", _label(attachment.name, attachment.size)


def _label(name: str, size: int) -> str:
    return f"{name} ({size:,} bytes)" if size < 10_000 else f"{name} ({size / 1000:,.0f} kB)"


def _steps(reply: Reply, said_last: str = "") -> list[Line]:
    """Returns all that came before the reply's text."""
    lines, calls = [], iter(reply.tool_calls)
    for step in (*reply.earlier, Step(said_last, reply.thinking, len(reply.tool_calls))):
        lines += [("thinking", step.thinking), ("says", step.text)]
        lines += [("tool call", _spelled(call)) for call in islice(calls, step.calls)]
    return [(speaker, text) for speaker, text in lines if text.strip()]


def _spelled(call: ToolCall) -> str:
    outcome = "" if call.result is None else f"\n→ {call.result}"
    return f"{call.name}({as_text(call.arguments)}){outcome}"
