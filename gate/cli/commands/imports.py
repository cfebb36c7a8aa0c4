"""`gate import`: converts promptfoo's config, or traces. It overwrites nothing."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from gate import checks
from gate.cli import console
from gate.importers.promptfoo.conversion import convert_config
from gate.importers.promptfoo.sources import KEEP_PROMPTFOO
from gate.model.errors import GateError
from gate.model.text import as_text, counted, listing
from gate.project.files.json_text import parse_json
from gate.project.files.paths import shown
from gate.project.suite.reader import SuiteReader
from gate.reports.terminal import wrapped

NOTES = "IMPORT.md"


def main(arguments: Namespace) -> int:
    if arguments.source == "traces":
        from gate.cli.commands import import_traces

        return import_traces.main(arguments)
    file, *others = arguments.files
    if others or arguments.sample is not None or arguments.category:
        cause = "takes one config, and neither --sample nor --category"
        raise GateError("gate import promptfoo", cause, "Those are for `gate import traces`")
    return _import_promptfoo(file, Path(arguments.into))


def _import_promptfoo(file: str, folder: Path) -> int:
    reader = SuiteReader(folder, checks.CATALOGUE, judge_fingerprint="any")

    def fault_of(check: Any) -> str:
        try:
            [row] = parse_json(as_text({"input": "any", "checks": [check]}), file)
            reader.read_case(row)
        except GateError as error:
            return error.cause.removeprefix("`checks`: ")
        return ""

    files, cases, losses = convert_config(Path(file), folder, fault_of)
    if losses.concerning:
        lines = (f"- {what}: {listing(who, len(who))}." for what, who in losses.concerning.items())
        files[NOTES] = "# What did not carry over as it was\n\n" + "\n".join(lines) + "\n"
    if losses.left_something_out:
        files[NOTES] += f"\n{KEEP_PROMPTFOO}\n"
    if taken := [name for name in files if (folder / name).exists()]:
        raise GateError(shown(folder), f"already has {listing(taken)}", "Name another with --into")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        # A copy of the user's own files. A check that forbids a key must still name it.
        (folder / name).write_text(text, encoding="utf-8")
    for what, subjects in losses.concerning.items():
        console.say(wrapped(f"- {what}: {listing(subjects)}."))
    configs = sum(name.endswith(".yml") for name in files)
    console.say(
        f"\nWrote {counted(cases, 'case')} and {counted(configs, 'config')} to {shown(folder)}."
    )
    if losses.concerning:
        console.say(
            f"{NOTES} there lists all that was left out or changed. Read it before you gate."
        )
    if losses.left_something_out:
        console.say(wrapped(KEEP_PROMPTFOO))
    if configs > 1:
        console.say("Each pair of prompt and provider has a config: `gate compare gate*.yml`.")
    return 0
