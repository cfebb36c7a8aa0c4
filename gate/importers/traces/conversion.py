"""One import, from the files of traces to the cases that it adds."""

import heapq
import math
import os
import re
import sqlite3
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from gate.importers.traces.conversations import Conversation, Groups, Log
from gate.importers.traces.personal_data import CONTACT_STAND_IN, Replacer
from gate.importers.traces.reading import spans_in
from gate.importers.traces.suite_file import SuiteFile
from gate.importers.traces.turns import NO_QUESTION, LoggedTurn, PlainModel
from gate.model.errors import GateError
from gate.model.text import as_json, clip, listing, quote
from gate.project.files.paths import shown
from gate.project.suite.checks import MAX_NAME_CHARS

# Numbers are left out, or each order number would look like a new topic.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|\b[^\W\d_\u3040-\u9fff]{2,}\b")
_MOST_WORDS = 24
_TOOL = "tool:"
_TOOL_WEIGHT = 1000

NEEDS_REVIEW = "needs-review"
OWN_DETAILS = "The reply has a stand-in that the user did not give: put yours back if it is public."
_RUBRIC = "It deals with what the user asked, and is not an error message."
_IDENTIFIER = re.compile(r"(?=.*[\d@])\S{3,100}")


class Listed(NamedTuple):
    """What is kept in memory of a conversation. These sort as the file lists them."""

    category: str
    rarity: int
    key: str
    number: int
    traits: tuple[str, ...]


def traits_of(conversation: Conversation) -> tuple[str, ...]:
    """Returns the tools that it used, and the first words that its user said."""
    said = " ".join(turn.question[:1000] for turn in conversation.turns[:_MOST_WORDS]).casefold()
    words = islice(dict.fromkeys(_WORD.findall(said)), _MOST_WORDS)
    tools = {_TOOL + call.name for turn in conversation.turns for call in turn.calls}
    return tuple(map(sys.intern, (*words, *sorted(tools))))


def sample(listed: list[Listed], size: int) -> list[Listed]:
    """Categories take turns, the largest first."""
    categories: defaultdict[str, list[Listed]] = defaultdict(list)
    for entry in sorted(listed):
        categories[entry.category].append(entry)
    queues = [_by_novelty(each) for each in sorted(categories.values(), key=len, reverse=True)]
    return list(islice(filter(None, chain.from_iterable(zip_longest(*queues))), size))


def _by_novelty(listed: list[Listed]) -> Iterator[Listed]:
    """Yields the conversations, the most different first. Each next one adds the most tools, and
    then the most common words, that none has had."""
    uses: Counter[str] = Counter()
    for entry in listed:
        uses.update(dict.fromkeys(entry.traits, -entry.rarity))
    worth = {t: _TOOL_WEIGHT if t.startswith(_TOOL) else math.log1p(n) for t, n in uses.items()}

    def rank(position: int) -> tuple[float, int]:
        traits = listed[position].traits
        # The root keeps long questions from winning by their length alone.
        return -sum(worth.get(trait, 0) for trait in traits) / math.sqrt(len(traits) + 1), position

    heap = sorted(map(rank, range(len(listed))))
    while heap:
        # A rank only ever gets worse, so one that still holds is the best.
        if (now := rank(heap[0][1])) != heap[0]:
            heapq.heapreplace(heap, now)
            continue
        chosen = listed[heapq.heappop(heap)[1]]
        yield chosen
        for trait in chosen.traits:
            worth.pop(trait, None)


@dataclass
class Imported:
    traces: int = 0
    conversations: int = 0
    left_out_of_sample: int = 0
    already_there: int = 0
    added: int = 0
    needing_review: int = 0
    with_own_details: int = 0
    uses_tools: bool = False
    # How often each reason held.
    skipped: Counter[str] = field(default_factory=Counter)
    # The number of distinct values of each kind.
    replaced: dict[str, int] = field(default_factory=dict)
    unread_scores: list[str] = field(default_factory=list)
    # Cases that were there before, and expect a reply which these traces show to be bad.
    doubted: list[str] = field(default_factory=list)
    setup: PlainModel | None = None


def import_traces(
    files: list[Path], folder: Path, size: int | None, category_path: str
) -> Imported:
    """Adds the logs' conversations to the folder's suite: a varied `size` of them, or else all."""
    suite = SuiteFile(folder)
    try:
        # With no name, SQLite makes a file that it unlinks at once.
        with closing(sqlite3.connect("")) as database:
            log = Log(database)
            # The cases are committed, so they do not say where on this machine the files lie.
            top = os.path.commonpath([file.absolute().parent for file in files])
            for file in files:
                for span in spans_in(file, os.path.relpath(file, top), category_path, log.skipped):
                    log.add(span)
            if category_path and not log.has_categories:
                remedy = "Give a path such as `metadata.topic` or `tags`, or an attribute's name"
                raise GateError("--category", f"no trace has {quote(category_path)}", remedy)
            distinct = Groups(database, "merged", Conversation)
            listed = _listed(log, distinct, suite, Replacer(log.people), bool(size))
            if not listed:
                raise _nothing_usable(files, log.skipped)
            chosen = sample(listed, size) if size else listed
            imported = Imported(log.traces, len(listed), len(listed) - len(chosen))
            replacer = Replacer(log.people)
            suite.add(_new_rows(sorted(chosen), distinct, suite, replacer, imported))
    except sqlite3.OperationalError as error:
        remedy = "Free some space, or name another folder in TMPDIR"
        raise GateError("the temporary folder", f"cannot be used: {error}", remedy) from None
    imported.skipped = log.skipped
    imported.replaced = {kind: len(values) for kind, values in replacer.replaced.items()}
    imported.unread_scores = sorted(log.scales.not_understood)
    imported.doubted = sorted({suite.expecting[k] for k in log.rejected & suite.expecting.keys()})
    if (setup := log.setup) and not imported.uses_tools:
        imported.setup = PlainModel(setup.model, Replacer(log.people).text(setup.system_prompt))
    return imported


def _listed(
    log: Log, distinct: Groups[Conversation], suite: SuiteFile, replacer: Replacer, sampled: bool
) -> list[Listed]:
    listed = []
    for each in log.conversations():
        name = NEEDS_REVIEW if each.turns[-1].fault else each.category
        name = name and clip(replacer.data(name, each.details), MAX_NAME_CHARS)
        # A suite may spell a category in only one way, and `general` is that of a case with none.
        name = suite.categories.setdefault(name.casefold(), name)
        name = "" if name.casefold() == "general" else name
        traits = traits_of(each) if sampled else ()
        listed.append(Listed(name, -each.times, each.keys[-1], distinct.add("", each), traits))
    return listed


def _new_rows(
    chosen: list[Listed],
    distinct: Groups[Conversation],
    suite: SuiteFile,
    replacer: Replacer,
    imported: Imported,
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Counts them in `imported` as they are taken."""
    ids = set()
    for entry in chosen:
        conversation = distinct.get(entry.number)
        imported.uses_tools |= any(turn.calls for turn in conversation.turns)
        if entry.key in suite.keys:
            imported.already_there += 1
            continue
        row = as_row(conversation, entry.category, replacer)
        if row["id"] in suite.ids:
            imported.already_there += 1
            continue
        if row["id"] in ids:
            row["id"] += entry.key[8:]
        ids.add(row["id"])
        imported.added += 1
        imported.needing_review += bool(conversation.turns[-1].fault)
        imported.with_own_details += OWN_DETAILS in row["description"]
        yield entry.key, row


def _nothing_usable(files: list[Path], skipped: Counter[str]) -> GateError:
    place = shown(files[0]) if len(files) == 1 else listing([shown(file) for file in files])
    reasons = "; ".join(f"{reason} ({times:,})" for reason, times in skipped.most_common())
    remedy = (
        "Most tracing leaves the messages out until you switch on its capture of content"
        if NO_QUESTION in skipped
        else "Export traces with their inputs and outputs"
    )
    return GateError(place, f"no trace makes a case: {reasons or 'there are only scores'}", remedy)


# Writes a conversation as a case.


def as_row(conversation: Conversation, category: str, replacer: Replacer) -> dict[str, Any]:
    last = conversation.turns[-1]
    # A bad rating may be meant for any reply of the conversation.
    trusted = [last] if last.fault else conversation.turns
    turns: list[dict[str, Any]] = [
        {"input": turn.question} if last.fault and turn is not last else _turn(turn)
        for turn in conversation.turns
    ]
    asked = "\n".join(turn.question for turn in conversation.turns)
    # A bot may as well ask first and call a turn later, or call at once.
    calls = [check for turn in trusted for check in _tool_checks(turn, asked)]
    calls = list({as_json(check): check for check in calls}.values())
    if len(turns) == 1 and calls:
        turns[0]["checks"], calls = [*calls, *turns[0].get("checks", ())], []
    fault = last.fault.strip().partition("\n")[0]
    faulty = [_tidy(last.reply)] if last.fault and last.reply else []
    texts = [turns, fault, faulty, conversation.source, calls]
    turns, fault, faulty, source, calls = replacer.data(texts, conversation.details)
    # An id goes into the history, which outlives any edit of the case, so it holds no text.
    row: dict[str, Any] = {"id": f"trace-{conversation.keys[-1][:8]}"}
    row |= {"category": category} if category else {}
    row["description"] = _description(conversation, source, fault, _has_own_details(turns))
    row |= {"turns": turns} if len(turns) > 1 else turns[0]
    row |= {"overall": calls} if calls else {}
    return row | ({"faulty": faulty} if faulty else {})


def _tool_checks(turn: LoggedTurn, asked: str) -> list[dict[str, Any]]:
    checks: list[dict[str, Any]] = []
    for name in dict.fromkeys(call.name for call in turn.calls):
        # The last call, since an earlier one may have been a slip that the model put right.
        given = [call.arguments for call in turn.calls if call.name == name][-1]
        copied = {key: value for key, value in given.items() if _is_copied(value, asked)}
        checks.append(
            {"type": "tool_called", "expected": name} | ({"arguments": copied} if copied else {})
        )
    return checks


def _turn(turn: LoggedTurn) -> dict[str, Any]:
    checks = []
    if turn.fault:
        checks.append({"type": "judge", "expected": _RUBRIC})
    elif turn.reply:
        checks.append({"type": "as_good", "expected": _tidy(turn.reply)})
    return {"input": turn.question} | ({"checks": checks} if checks else {})


def _is_copied(value: Any, question: str) -> bool:
    """Whether the value is copied from what was said. An order number has one right spelling. A
    search query or a city has many."""
    if type(value) not in (str, int) or not _IDENTIFIER.fullmatch(text := str(value)):
        return False
    return bool(re.search(rf"(?<![\w-]){re.escape(text)}(?![\w-])", question, re.A))


def _tidy(reply: str) -> str:
    """Returns the text without spaces at its lines' ends. YAML can show a text line by line only if
    none of them ends in a space."""
    return "\n".join(line.rstrip() for line in reply.split("\n"))


def _has_own_details(turns: list[dict[str, Any]]) -> bool:
    asked = " ".join(turn["input"] for turn in turns)
    return any(found not in asked for found in CONTACT_STAND_IN.findall(as_json(turns)))


def _description(conversation: Conversation, source: str, fault: str, own_details: bool) -> str:
    sentences = [f"From {source}."]
    if conversation.times > 1:
        wrong = f", and went wrong in {conversation.faults:,}" if conversation.faults else ""
        sentences.append(f"Asked {conversation.times:,} times{wrong}.")
    if fault:
        sentences.append(f"Needs a right answer: {clip(fault, 200).rstrip('.')}.")
    return " ".join(sentences + ([OWN_DETAILS] if own_details else []))
