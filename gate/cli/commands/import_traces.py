"""`gate import traces`: turns production traces into cases, and says what became of them."""

import shlex
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from gate.cli import console
from gate.git import git_files
from gate.importers.traces.conversion import NEEDS_REVIEW, Imported, import_traces
from gate.importers.traces.suite_file import CASES, CONFIG, starter_files
from gate.model.errors import GateError
from gate.model.text import counted, listing, quote
from gate.output import write_text
from gate.project.files.paths import expand, shown
from gate.reports.terminal import wrapped

USUAL_SAMPLE = "100"
_ENDINGS = (".json", ".jsonl", ".ndjson")


def main(arguments: Namespace) -> int:
    size = _sample_size(arguments.sample or USUAL_SAMPLE)
    try:
        files = expand(map(Path, arguments.files), _ENDINGS)
    except GateError as error:
        remedy = f"Name a file, or a folder with files that end in {', '.join(_ENDINGS)}"
        raise GateError(error.place, error.cause, remedy) from None
    folder = Path(arguments.into)
    is_first = not (folder / CASES).exists()
    imported = import_traces(files, folder, size, arguments.category)
    for line in _summary(imported, shown(folder / CASES)):
        console.say(wrapped(line))
    if exposed := [shown(file) for file in files if _would_be_committed(file)]:
        warning = f"Warning: git does not ignore {listing(exposed)}, in which nothing is replaced."
        console.say(wrapped(f"{warning} Move it out of the repository before you commit."))
    if is_first:
        console.say(f"\n{_set_up(imported, folder)}")
    return 0


def _sample_size(text: str) -> int | None:
    if text.lower() == "all":
        return None
    if not (text.isdecimal() and int(text)):
        raise GateError(
            "--sample", f"cannot be {quote(text)}", "Write a number from 1 up, or `all`"
        )
    return int(text)


def _would_be_committed(file: Path) -> bool:
    return bool(git_files(file.parent, "--others", "--exclude-standard", "--", file.name))


def _summary(imported: Imported, file: str) -> Iterator[str]:
    distinct = counted(imported.conversations, "distinct conversation")
    yield f"Read {counted(imported.traces, 'trace')}, with {distinct}."
    for reason, times in imported.skipped.most_common():
        yield f"- Skipped {times:,}: {reason}."
    if imported.left_out_of_sample:
        left = imported.left_out_of_sample
        yield f"- Left {left:,} out of the sample. `--sample all` keeps every one."
    if imported.already_there:
        yield f"- Left {imported.already_there:,} alone that the file has or once had."
    if imported.unread_scores:
        names = listing(imported.unread_scores)
        yield f"- Could not tell good from bad in these scores, and ignored them: {names}."
    yield f"Added {counted(imported.added, 'case')} to {file}."
    if imported.needing_review:
        yield (
            f"- {imported.needing_review:,} failed or had a bad rating, and no right answer is "
            f"known. See the category `{NEEDS_REVIEW}`."
        )
    if imported.doubted:
        yield f"- Review {listing(imported.doubted)}: the expected reply failed or was rated badly."
    if imported.added:
        kinds = [
            counted(number, kind, f"{kind}es" if kind.endswith("s") else "")
            for kind, number in sorted(imported.replaced.items())
        ]
        yield f"- Replaced {', '.join(kinds) or 'no personal data or key'}."
        if imported.with_own_details:
            yield (
                f"- In {counted(imported.with_own_details, 'case')}, a replaced address or number "
                "is only in the reply, and may be your own. The description says so."
            )
        yield (
            "- Names and postal addresses are found only where the log marks them. "
            "Read the file before you commit it."
        )


def _set_up(imported: Imported, folder: Path) -> str:
    """Writes a config where there is none and the log shows one. Returns what to do next."""
    files = starter_files(imported.setup) if imported.setup else {}
    if not files or Path(CONFIG).exists() or any((folder / name).exists() for name in files):
        return (
            f"Next, see that {CONFIG} has these beside your `target`, and run `gate record`:\n"
            f"  suite: {shown(folder / CASES)}\n"
            "  judge: {type: openai, model: MODEL}"
        )
    for name, text in files.items():
        write_text(folder / name, text)
    config = shown(folder / CONFIG)
    flag = "" if config == CONFIG else f" --config {shlex.quote(config)}"
    written = " and ".join(shown(folder / name) for name in files)
    return (
        f"Wrote {written} from the latest trace. Its model is also the judge.\n"
        f"Next, run `gate record{flag}`, and `gate check{flag}` after each change."
    )
