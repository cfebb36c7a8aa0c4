"""The command line's grammar. It imports nothing heavy, so that `--help` is instant."""

from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from typing import Any

from gate.model.release import VERSION
from gate.reports import FORMATS

EXPLAIN_CALLS = 400
MAX_CASES = 1000
FLAGS: dict[str, dict[str, Any]] = {
    "--config": {
        "metavar": "FILE",
        "default": "gate.yml",
        "help": "the config file (default: gate.yml)",
    },
    "--set": {
        "metavar": "KEY=VALUE",
        "action": "append",
        "default": [],
        "help": "override a key of the config, such as target.model=NAME; may be repeated",
    },
    "--out": {
        "metavar": "DIR",
        "default": ".gate/last",
        "help": "the folder of the run's report, result and trials (default: .gate/last)",
    },
    "--category": {
        "metavar": "NAME",
        "action": "append",
        "default": [],
        "help": "only the cases of this category; may be repeated",
    },
    "--case": {
        "metavar": "ID",
        "action": "append",
        "default": [],
        "help": "only this case, or those that fit a glob such as 'refund-*'; may be repeated",
    },
    "--failed": {
        "action": "store_true",
        "help": "only the cases that did not pass in the last run, which is read from --out",
    },
    "--trials": {
        "metavar": "N",
        "type": int,
        "default": 1,
        "help": "run each case at least this many times (default: %(default)s)",
    },
    "--base": {
        "metavar": "REF",
        "help": "judge the change by the history and rules of this git ref, such as origin/main",
    },
    "--history-branch": {
        "metavar": "REF",
        "help": "also read the history on this branch (default: origin/gate-history, if it exists)",
    },
    "--cache": {
        "action": "store_true",
        "help": "reuse earlier replies to the same requests, from .gate/cache",
    },
    "--resume": {
        "action": "store_true",
        "help": "go on with the interrupted run in --out, without paying for its replies again",
    },
    "--diff": {
        "action": "store_true",
        "help": "also ask the old version every case, and show the answers that changed",
    },
    "--verbose": {"action": "store_true", "help": "log what is loaded, chosen, rerun and retried"},
    "--shard": {
        "metavar": "I/N",
        "help": "run one of N parts of the suite, such as 2/4, for `gate merge` to join",
    },
    "--accept": {
        "metavar": "REASON",
        "help": "accept a drop as the new baseline, and keep this reason in the history",
    },
    "--model": {
        "metavar": "NAME",
        "help": "the model to test; with this, a new suite is written even if you already have "
        "tests",
    },
    "--base-url": {
        "metavar": "URL",
        "help": "the address of the model's OpenAI-compatible API (default: OpenAI's own)",
    },
    "--action": {
        "metavar": "OWNER/REPO@REF",
        "help": "the action that the workflows use (default: where this gate was installed from)",
    },
    "--vary": {
        "metavar": "KEY=A,B",
        "action": "append",
        "default": [],
        "help": "try each value of a config key, such as target.model=A,B; if repeated, each "
        "combination",
    },
    "--pairwise": {
        "action": "store_true",
        "help": "also let the judge compare each candidate's replies with those of the first",
    },
    "sources": {
        "metavar": "CONFIG|DIR",
        "nargs": "*",
        "help": "configs to run, or the folders of saved runs (default: --config)",
    },
    "labels": {
        "metavar": "FILE",
        "help": "a filled-in sheet of `gate review export`, or rows of {id, output, label}",
    },
    "candidates": {
        "metavar": "DIR",
        "help": "the folder of collected code, which holds each attempt as CASE/ATTEMPT/",
    },
    "--approve": {
        "metavar": "HASH",
        "action": "append",
        "default": [],
        "help": "the hash of an attempt that you have read and let run, or `all`; may be repeated",
    },
    "--group": {
        "choices": ["basic", "edge", "hidden"],
        "help": "run only this group of tests; passing it does not count as a pass of the task",
    },
    "step": {
        "choices": ["export", "import"],
        "help": "`export` writes a workbook of the run in --out, and `import` reads its scores",
    },
    "workbooks": {
        "metavar": "FILE",
        "nargs": "+",
        "help": "the .xlsx file to write or read; `import` also takes one from each reviewer",
    },
    "--suite": {
        "metavar": "NAME",
        "help": "start from a bundled suite: agent, algorithms, code-safety, contracts, "
        "ecommerce, repo or screen",
    },
    "--calls": {
        "metavar": "N",
        "type": int,
        "default": EXPLAIN_CALLS,
        "help": "the most trials that the search may take (default: %(default)s)",
    },
    "--suggest": {
        "action": "store_true",
        "help": "also have a model draft cases for each sentence that none guards",
    },
    "--from": {
        "metavar": "PATH",
        "dest": "documents",
        "nargs": "+",
        "action": "extend",
        "default": [],
        "help": "the documents, source files or folders to write cases for (default: the target's "
        "prompts and tools)",
    },
    "--cases": {
        "metavar": "N",
        "type": int,
        "default": MAX_CASES,
        "help": "the most cases to add (default: %(default)s)",
    },
    "--format": {
        "choices": list(FORMATS),
        "help": "what to write (default: by the ending of --output, or else html)",
    },
    "--output": {"metavar": "FILE", "help": "the file to write (default: one in --out)"},
    "origin": {
        "metavar": "ID|FILE",
        "help": "the id of a case that failed in the run in --out, or a JSON file of chat messages",
    },
    "--expected": {
        "metavar": "TEXT",
        "help": "the new case's `expected` (default: it keeps the checks of the failed case)",
    },
    "--match": {
        "metavar": "CHECK",
        "help": "the check for --expected (default: the config's `defaults.match`, or else answer)",
    },
    "--id": {"metavar": "ID", "help": "the new case's id (default: made from its input)"},
    "--as": {
        "metavar": "CATEGORY",
        "dest": "new_category",
        "default": "regressions",
        "help": "the new case's category (default: %(default)s)",
    },
    "--to": {
        "metavar": "FILE",
        "help": "the YAML or JSON Lines file to add the case to (default: one in the suite)",
    },
    "source": {
        "choices": ["promptfoo", "traces"],
        "help": "what to import: a config of promptfoo, or traces from production",
    },
    "files": {"metavar": "FILE", "nargs": "+", "help": "promptfoo's config, or exports of traces"},
    "--sample": {
        "metavar": "N|all",
        "help": "of traces, keep this many conversations, chosen for variety (default: 100)",
    },
    "--into": {
        "metavar": "DIR",
        "required": True,
        "help": "the folder to write the cases to, and a config if one is made",
    },
    "subject": {
        "choices": ["config", "suite"],
        "help": "which schema to print: that of gate.yml, or that of a file of cases",
    },
    "folders": {"metavar": "DIR", "nargs": "+", "help": "the --out folder of each shard"},
}
_WHOLE_SUITE = "not allowed, since a baseline needs the whole suite"
# By flag and command, what is different about a flag for that one command.
EXCEPTIONS: dict[tuple[str, str], dict[str, Any]] = {
    ("--base", "audit"): {
        "help": "only the sentences that were added or edited since this git ref"
    },
    ("--base", "generate"): {
        "help": "only the passages that were added or edited since this git ref"
    },
    ("--to", "generate"): {
        "help": "the YAML file to add the cases to (default: generated.yaml beside the suite)"
    },
    ("--base", "explain"): {
        "help": "the git ref from before the change, such as origin/main; required"
    },
    ("--cache", "record"): {"help": "not allowed, since a baseline needs fresh replies"},
    ("--case", "record"): {"help": _WHOLE_SUITE},
    ("--category", "record"): {"help": _WHOLE_SUITE},
    ("--category", "import"): {
        "metavar": "PATH",
        "action": "store",
        "default": "",
        "help": "where a trace names its category, such as metadata.topic",
    },
    # One trial cannot tell a flaky case from a steady one, which leaves a ranking wide open.
    ("--trials", "compare"): {"default": 3},
}
_PROJECT = ["--config", "--set"]
_RUN = [*_PROJECT, "--out", "--category", "--case", "--trials", "--cache", "--resume"]
_BASE = ["--base", "--history-branch"]
# Each command's module, its summary and its flags.
COMMANDS: dict[str, tuple[str, str, list[str]]] = {
    "init": (
        "cli.commands.init",
        "Write a config and workflows for what the folder has",
        ["--model", "--base-url", "--action", "--suite"],
    ),
    "generate": (
        "cli.commands.generate",
        "Have a model write cases, and keep those that are proven",
        ["--from", "--cases", "--base", "--to", *_PROJECT, "--out", "--resume"],
    ),
    "validate": (
        "cli.commands.validate",
        "Check the config and suite with no model call",
        _PROJECT,
    ),
    "run": (
        "cli.commands.check",
        "Run the suite and report, without comparing with the history",
        [*_RUN, "--failed", "--shard"],
    ),
    "check": (
        "cli.commands.check",
        "Run, compare with the history, and fail on a regression",
        [*_RUN, *_BASE, "--diff", "--shard"],
    ),
    "record": (
        "cli.commands.check",
        "Check, then add the run to the history as the baseline",
        [*_RUN, *_BASE, "--accept"],
    ),
    "merge": (
        "cli.commands.check",
        "Join the runs of all shards, and check them",
        ["folders", *_PROJECT, "--out", "--trials", "--resume", *_BASE, "--diff"],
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
        "Show the last run and the history as a page, workbook or image",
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
        ["source", "files", "--into", "--sample", "--category"],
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
        "Measure the judge and the checks against labelled replies",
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
        "Write a workbook for people to grade, or read their scores",
        ["step", "workbooks", "--out"],
    ),
    "action": ("action.main", "Run as a GitHub Action, from INPUT_* and GITHUB_* variables", []),
}
# The headings of `gate --help`, the most needed first.
GROUPS = {
    "Everyday commands": ["init", "generate", "check", "record", "explain", "report"],
    "Work on the suite": ["run", "validate", "add", "import", "audit", "schema"],
    "Compare and review": ["compare", "calibrate", "review"],
    "Read generated code before it runs": ["collect", "score"],
    "In CI": ["merge", "action"],
}
_OPENING = """\
A regression gate for LLM prompts, models and agents.

Start here:
  gate init      # finds your prompt or application
  gate generate  # writes cases for it
  gate record    # once, for a baseline
  gate check     # after each change"""
_CLOSING = """\
`gate COMMAND --help` lists a command's flags.
Exit codes: 0 pass, 1 regression, 2 bad input, 3 inconclusive."""


def settings_of(flag: str, command: str) -> dict[str, Any]:
    return FLAGS[flag] | EXCEPTIONS.get((flag, command), {})


def build_parser() -> ArgumentParser:
    # argparse cannot group commands, so its own list is hidden and the description has ours.
    parser = ArgumentParser(
        prog="gate",
        usage="gate [-h] [--version] COMMAND ...",
        description="\n\n".join([_OPENING, *map(_listed, GROUPS)]),
        epilog=_CLOSING,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"gate {VERSION}")
    commands = parser.add_subparsers(
        prog="gate", dest="command", metavar="COMMAND", required=True, help=SUPPRESS
    )
    for name, (_, summary, flags) in COMMANDS.items():
        # Abbreviations would break as soon as a later release adds a similar flag.
        command = commands.add_parser(name, description=f"{summary}.", allow_abbrev=False)
        for flag in [*flags, "--verbose"]:
            command.add_argument(flag, **settings_of(flag, name))
    return parser


def _listed(heading: str) -> str:
    lines = (f"  {name:<11}{COMMANDS[name][1]}" for name in GROUPS[heading])
    return "\n".join([f"{heading}:", *lines])
