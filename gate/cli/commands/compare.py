"""`gate compare`: several prompts, models or saved runs, side by side."""

import itertools
from argparse import Namespace
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gate.checks.judge_answers import task_of
from gate.checks.judged import prefer
from gate.cli import console
from gate.cli.commands import project_of
from gate.lint.validation import check_targets
from gate.model.cases import Suite
from gate.model.check import AskJudge
from gate.model.errors import GateError, Halt, Outage
from gate.model.text import quote
from gate.output import write_text
from gate.pipeline.run import run_locally
from gate.project.config import parse_override
from gate.project.files.paths import shown
from gate.project.files.values import Bare
from gate.project.project import Project, load_project
from gate.project.setup import RunOptions
from gate.project.suite.reader import select
from gate.reports import markdown, terminal
from gate.reports.comparison import render_comparison
from gate.reports.failures import spoken
from gate.session import run_folder
from gate.session.session import judge_each, require_judge
from gate.verdict.comparison import Candidate, Duels, shared_cases, standing

MAX_CANDIDATES = 50


def main(arguments: Namespace) -> int:
    out = Path(arguments.out)
    options = RunOptions(
        "run",
        out,
        arguments.category,
        arguments.case,
        arguments.trials,
        arguments.cache,
        arguments.resume,
    )
    entrants = _entrants(arguments)
    run_folder.claim(out)
    projects = [each for _, each in entrants if isinstance(each, Project)]
    judged = (projects[0] if projects else project_of(arguments)) if arguments.pairwise else None
    if judged:
        require_judge(judged)
    for project in projects:  # so that a fault in the last is found before the first is paid for
        project.scripts(select(project.cases, options.categories, options.cases))
        check_targets(project, excuse_keys=False)
    candidates = [
        _run(name, each, replace(options, out=out / f"candidate-{n}"))
        if isinstance(each, Project)
        else each
        for n, (name, each) in enumerate(entrants, 1)
    ]
    unsure = [each for each in candidates if each.result.verdict == "inconclusive"]
    if not (shared := shared_cases(candidates)):
        if unsure:
            raise Halt(f"{quote(unsure[0].name)} met too many errors to be compared")
        raise GateError(
            "gate compare",
            "the candidates have no case in common",
            "Run them on one suite, with one judge",
        )
    first = candidates[0]
    standings = [
        standing(
            each,
            first,
            shared,
            _duel(judged, each, first, shared) if judged and each is not first else None,
        )
        for each in candidates
    ]
    left_out = len({case.id for each in candidates for case in each.result.cases}) - len(shared)
    tables = partial(render_comparison, standings, len(shared), left_out)
    report = tables(markdown.table, quote)
    write_text(out / "comparison.md", report + "\n")
    content = {"schema": 1, "cases": len(shared), "candidates": standings}
    run_folder.write_record(out / "comparison.json", content)
    console.say(f"\n{tables(terminal.table, str)}")
    console.say(f"Report: {shown(out / 'comparison.md')}")
    for each in unsure:
        console.say(
            f"Inconclusive: {quote(each.name)} met too many errors for its rank to hold",
            exit_code=3,
        )
    unjudged = any(each.by_judge and each.by_judge.errors * 20 > len(shared) for each in standings)
    return 3 if unsure or unjudged else 0


def _entrants(arguments: Namespace) -> list[tuple[str, Project | Candidate]]:
    overrides = dict(map(parse_override, arguments.set))
    sources = arguments.sources or [arguments.config]
    variants = list(
        itertools.islice(itertools.product(*map(_choices, arguments.vary)), MAX_CANDIDATES + 1)
    )
    planned = [
        (Path(s), dict(v)) for s in sources for v in ([()] if Path(s).is_dir() else variants)
    ]
    if not 2 <= len(planned) <= MAX_CANDIDATES:
        remedy = "Name configs or saved runs, or write `--vary target.model=A,B`"
        raise GateError("gate compare", f"needs from 2 to {MAX_CANDIDATES} candidates", remedy)
    entrants: list[tuple[str, Project | Candidate]] = []
    for source, variant in planned:
        name = ", ".join(
            ([shown(source)] if len(sources) > 1 else []) + [*map(_short, variant.values())]
        )
        is_saved = source.is_dir()
        entrant = _saved(name, source) if is_saved else load_project(source, overrides | variant)
        entrants.append((name, entrant))
    return entrants


def _saved(name: str, folder: Path) -> Candidate:
    return Candidate(name, run_folder.read_result(folder), run_folder.trials_by_case(folder))


def _choices(assignment: str) -> list[tuple[str, Any]]:
    key, values = parse_override(assignment)
    return [
        (key, value)
        for value in (values if isinstance(values, list) else map(Bare, str(values).split(",")))
    ]


def _short(value: Any) -> str:
    return str(value).rpartition("../")[2]


def _run(name: str, project: Project, options: RunOptions) -> Candidate:
    console.say(f"Candidate {name}", error=True)
    with console.progress() as progress:
        finished = run_locally(options, project, progress)
    if finished.result.halted:
        raise Halt(f"{finished.result.halted}. `--resume` goes on from here")
    return Candidate(name, finished.result, run_folder.trials_by_case(options.out))


def _duel(project: Project, candidate: Candidate, first: Candidate, shared: Suite) -> Duels:
    ids = list(shared)
    inputs = {case.id: case.turns[0].input for case in project.cases}

    async def duel(position: int, judge: AskJudge) -> str:
        ours, theirs = (each.answered(ids[position])[0].rounds[0] for each in (candidate, first))
        if not (ours.reply and theirs.reply):
            return "error"
        # The case's own input, because the candidates' prompts may wrap it differently.
        given = inputs.get(ids[position]) or theirs.messages
        task = given if isinstance(given, str) else task_of(given)
        try:
            return await prefer(judge, task, spoken(ours.reply), spoken(theirs.reply))
        except Outage:
            return "error"

    results = Counter(judge_each(project, ids, duel))
    return Duels(results["first"], results["tie"], results["second"], results["error"])
