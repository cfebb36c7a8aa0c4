"""One import, from the files of traces to the cases that it adds."""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gate.inputs.files import shown
from gate.inputs.suite import MAX_NAME_CHARS
from gate.inputs.traces.conversations import Conversation, Log
from gate.inputs.traces.groups import Groups
from gate.inputs.traces.personal_data import Replacer
from gate.inputs.traces.reading import spans_in
from gate.inputs.traces.rows import NEEDS_REVIEW, OWN_DETAILS, as_row
from gate.inputs.traces.sampling import Listed, sample, traits_of
from gate.inputs.traces.suite_file import SuiteFile
from gate.inputs.traces.turns import NO_QUESTION, PlainModel
from gate.model.errors import GateError
from gate.model.text import clip, listing, quote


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
