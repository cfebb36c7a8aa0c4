"""The command line's grammar. It imports nothing heavy, so that `--help` is instant."""

from argparse import ArgumentParser
from typing import Any

from gate.model.release import VERSION

EXPLAIN_CALLS = 400
FLAGS: dict[str, dict[str, Any]] = {
    "--config": {
        "metavar": "FILE",
        "default": "gate.yml",
        "help": "the config (default: gate.yml)",
    },
    "--set": {
        "metavar": "KEY=VALUE",
        "action": "append",
        "default": [],
        "help": "override a key of the config, such as target.model=NAME",
    },
    "--out": {
        "metavar": "DIR",
        "default": ".gate/last",
        "help": "the run's folder (default: .gate/last)",
    },
    "--category": {
        "metavar": "NAME",
        "action": "append",
        "default": [],
        "help": "only this category; may be repeated",
    },
    "--case": {
        "metavar": "ID",
        "action": "append",
        "default": [],
        "help": "only this case, or those that fit a glob such as 'refund-*'; may be repeated",
    },
    "--failed": {"action": "store_true", "help": "only the cases that failed in the run in --out"},
    "--trials": {
        "metavar": "N",
        "type": int,
        "default": 1,
        "help": "at least this many trials a case (default: %(default)s)",
    },
    "--base": {"metavar": "REF", "help": "take the history and policy from this git ref"},
    "--history-branch": {
        "metavar": "REF",
        "help": "also read the history on this data-only branch",
    },
    "--cache": {"action": "store_true", "help": "reuse earlier replies to the same requests"},
    "--resume": {"action": "store_true", "help": "go on from the trials in --out"},
    "--verbose": {"action": "store_true", "help": "log what is loaded, chosen, rerun and retried"},
    "--shard": {"metavar": "I/N", "help": "run the Ith of N parts of the suite, for `gate merge`"},
    "--accept": {"metavar": "REASON", "help": "record a drop that is intended"},
    "--model": {
        "metavar": "NAME",
        "help": "the model of a new suite, which it then writes even beside your own tests",
    },
    "--base-url": {"metavar": "URL", "help": "its server, if that is not OpenAI's"},
    "--action": {
        "metavar": "OWNER/REPO@REF",
        "help": "the action for the workflows (default: where this gate was installed from)",
    },
    "--vary": {
        "metavar": "KEY=A,B",
        "action": "append",
        "default": [],
        "help": "a candidate for each value of a key; if repeated, for each combination",
    },
    "--pairwise": {"action": "store_true", "help": "also let the judge compare the replies"},
    "sources": {
        "metavar": "CONFIG|DIR",
        "nargs": "*",
        "help": "configs to run, or the folders of saved runs (default: --config)",
    },
    "labels": {
        "metavar": "FILE",
        "help": "rows of {id, output, label}, where label is pass or fail",
    },
    "candidates": {
        "metavar": "DIR",
        "help": "a folder for each case, with one for each attempt in it",
    },
    "--approve": {
        "metavar": "HASH",
        "action": "append",
        "default": [],
        "help": "the hash of a candidate that you have read, or `all`; may be repeated",
    },
    "--group": {
        "choices": ["basic", "edge", "hidden"],
        "help": "only these tests, which is no full pass",
    },
    "step": {"choices": ["export", "import"], "help": "write the workbook, or read the scores"},
    "workbooks": {"metavar": "FILE", "nargs": "+", "help": "an .xlsx file, or one a reviewer"},
    "--suite": {"metavar": "NAME", "help": "start from a bundled suite, such as screen or repo"},
    "--calls": {
        "metavar": "N",
        "type": int,
        "default": EXPLAIN_CALLS,
        "help": "the most trials that the search may take (default: %(default)s)",
    },
    "--suggest": {"action": "store_true", "help": "draft a case for each unguarded sentence"},
    "--format": {
        "choices": ["html", "xlsx", "junit", "markdown", "svg", "badge"],
        "help": "what to write (default: by the ending of --output, or else html)",
    },
    "--output": {"metavar": "FILE", "help": "where to write it (default: in --out)"},
    "origin": {
        "metavar": "ID|FILE",
        "help": "a case that failed in --out, or a JSON file of chat messages",
    },
    "--expected": {"metavar": "TEXT", "help": "what a right reply has (default: as the case had)"},
    "--match": {"metavar": "CHECK", "help": "the check for --expected (default: contains)"},
    "--id": {"metavar": "ID", "help": "the new case's id (default: made from its input)"},
    "--as": {
        "metavar": "CATEGORY",
        "dest": "new_category",
        "default": "regressions",
        "help": "the new case's category (default: %(default)s)",
    },
    "--to": {"metavar": "FILE", "help": "the YAML or JSON Lines file (default: in the suite)"},
    "source": {"choices": ["promptfoo", "traces"], "help": "what the files are"},
    "files": {"metavar": "FILE", "nargs": "+", "help": "promptfoo's config, or exports of traces"},
    "--sample": {"metavar": "N", "type": int, "help": "keep only this many varied conversations"},
    # A flag that means something else to one command is listed with its value.
    "--category PATH": {
        "metavar": "PATH",
        "default": "",
        "help": "where a trace names its category, such as metadata.topic",
    },
    "--into": {"metavar": "DIR", "required": True, "help": "the folder to write to"},
    "subject": {"choices": ["config", "suite"], "help": "the kind of file"},
    "folders": {"metavar": "DIR", "nargs": "+", "help": "the --out folder of each shard"},
}
_PROJECT = ["--config", "--set"]
_RUN = [*_PROJECT, "--out", "--category", "--case", "--trials", "--cache", "--resume"]
_BASE = ["--base", "--history-branch"]
# Each command's module, its summary and its flags.
COMMANDS: dict[str, tuple[str, str, list[str]]] = {
    "init": (
        "cli.commands.init",
        "Write a config, a prompt, a suite and workflows",
        ["--model", "--base-url", "--action", "--suite"],
    ),
    "validate": (
        "cli.commands.validate",
        "Check the config and suite with no model call",
        _PROJECT,
    ),
    "run": (
        "cli.commands.check",
        "Run the suite and report, with no history",
        [*_RUN, "--failed", "--shard"],
    ),
    "check": (
        "cli.commands.check",
        "Run, compare with the history, and fail on a regression",
        [*_RUN, *_BASE, "--shard"],
    ),
    "record": (
        "cli.commands.check",
        "Check, then add the run to the history as the baseline",
        [*_RUN, *_BASE, "--accept"],
    ),
    "merge": (
        "cli.commands.check",
        "Join the runs of all shards, and check them",
        ["folders", *_PROJECT, "--out", "--trials", "--resume", *_BASE],
    ),
    "explain": (
        "cli.commands.explain",
        "Find which part of a change caused a regression",
        [*_BASE, *_PROJECT, "--out", "--category", "--case", "--calls"],
    ),
    "audit": (
        "cli.commands.audit",
        "Find the sentences of the prompt that no case guards",
        ["--base", "--suggest", *_PROJECT, "--out", "--resume"],
    ),
    "report": (
        "cli.commands.report",
        "Render the saved run and the history as a page, workbook or image",
        ["--format", "--output", *_PROJECT, "--out", "--history-branch"],
    ),
    "add": (
        "cli.commands.add",
        "Turn a saved failure or a logged conversation into a new case",
        ["origin", "--expected", "--match", "--id", "--as", "--to", *_PROJECT, "--out"],
    ),
    "import": (
        "cli.commands.imports",
        "Make cases from production traces, or from promptfoo's config",
        ["source", "files", "--into", "--sample", "--category PATH"],
    ),
    "schema": (
        "cli.commands.schema",
        "Print a JSON Schema, for completion in an editor",
        ["subject"],
    ),
    "compare": (
        "cli.commands.compare",
        "Set prompts, models or saved runs side by side",
        ["sources", "--vary", "--pairwise", *_RUN],
    ),
    "calibrate": (
        "cli.commands.calibrate",
        "Measure the judge against labelled replies",
        ["labels", *_PROJECT],
    ),
    "collect": (
        "cli.commands.collect",
        "Ask for code and keep it in a folder, running none of it",
        ["candidates", *_PROJECT, "--category", "--case", "--trials"],
    ),
    "score": (
        "cli.commands.score",
        "Test the approved code in a folder, with no model call",
        ["candidates", *_PROJECT, "--approve", "--group"],
    ),
    "review": (
        "cli.commands.review",
        "Write a workbook for two reviewers, or read their scores",
        ["step", "workbooks", "--out"],
    ),
    "action": ("action.main", "Run as a GitHub Action, from INPUT_* and GITHUB_* variables", []),
}


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="gate",
        description="A regression gate for LLM prompts, models and agents.",
        epilog="Exit codes: 0 pass, 1 regression, 2 bad input, 3 inconclusive.",
    )
    parser.add_argument("--version", action="version", version=f"gate {VERSION}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (_, summary, flags) in COMMANDS.items():
        # Abbreviations would break as soon as a later release adds a similar flag.
        command = commands.add_parser(
            name, help=summary, description=f"{summary}.", allow_abbrev=False
        )
        for flag in [*flags, "--verbose"]:
            command.add_argument(flag.split()[0], **FLAGS[flag])
    # One trial cannot tell a flaky case from a steady one, which leaves a ranking wide open.
    commands.choices["compare"].set_defaults(trials=3)
    return parser
