"""`gate generate`: has a model write cases, and keeps those that are proven."""

import textwrap
from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gate.audit.auditor import start_of_change
from gate.audit.variants import plain
from gate.checks.answer import find_answer
from gate.cli import console
from gate.cli.commands import project_of
from gate.explain.fix import apply_command
from gate.generate import summary
from gate.generate.author import author_of
from gate.generate.changes import Stale, answers_patch, stale_cases
from gate.generate.documents import documents_in
from gate.generate.generator import Generated, Generator, answer_of, require_fit
from gate.generate.requests import MESSAGES
from gate.generate.sources import Passage, Sources, texts_at
from gate.generate.suite_file import add_cases, passages_read, rows_of
from gate.model.errors import GateError
from gate.model.text import counted, listing
from gate.output import write_text
from gate.project.checkouts.base import base_target
from gate.project.checkouts.repository import local_repository
from gate.project.files.documents import as_yaml, with_row
from gate.project.files.paths import is_named_by, shown
from gate.project.project import Project, suite_reader
from gate.project.setup import RunOptions, Setup
from gate.project.suite.reader import NoCases
from gate.reports.terminal import wrapped
from gate.session.run_folder import reserved
from gate.session.session import open_session, run_to_end

FILE = "generated.yaml"
# In the run's folder: the replies that `--resume` goes on from, the drafts that the target failed,
# and the new answers on offer.
CALLS, FAILING, PATCH = "generate-calls.jsonl", "failing.yaml", "answers.patch"


def main(arguments: Namespace) -> int:
    if arguments.cases < 1:
        raise GateError("--cases", f"{arguments.cases} is out of range", "Choose 1 or more")
    project, out = project_of(arguments, needs_cases=False), Path(arguments.out)
    author, file = author_of(project), Path(arguments.to or _usual_file(project))
    project = _with_cases_of(file, project)
    named = [Path(each) for each in arguments.documents]
    documents = documents_in(named, [*project.own_files, file, out])
    sources = Sources(project, documents)
    if not (
        passages := [p for p in sources.passages if not named or sources.file_of(p) in documents]
    ):
        place, cause = (
            ("--from", "has no sentence")
            if named
            else (shown(project.file), "the target names no prompt with a sentence in it")
        )
        remedy = (
            "Name a prompt in `target.system_prompt`, or documents and source files with --from"
        )
        raise GateError(place, cause, remedy)
    require_fit(project, passages[0])
    stale = stale_cases(project.cases, sources.passages)
    with local_repository(project.file, arguments.base, None) as repository, reserved(out):
        options = RunOptions("check", out, resume=arguments.resume)
        policy = project.config.policy
        setup = Setup(options=options, project=project, repository=repository, policy=policy)
        known = {plain(c.source.text) for c in project.cases if c.source and c.source.text.strip()}
        if start := start_of_change(setup):
            known |= texts_at(start, base_target(start, project, ""), documents)
        read = passages_read(file)
        fresh = [p for p in passages if p.id not in read and plain(p.text) not in known]
        wanted = list(
            {p.id: p for p in (*filter(stale.changed.__contains__, passages), *fresh)}.values()
        )
        for name in (FAILING, PATCH) + (() if options.resume else (CALLS,)):
            (out / name).unlink(missing_ok=True)
        found = Generated()
        if wanted:
            expected = min(len(wanted), -(-arguments.cases // MESSAGES))
            console.say(wrapped(summary.cost_sentence(project, expected)))
            found = run_to_end(_run(setup, sources, wanted, arguments.cases, stale))
        if found.kept:
            add_cases(file, found, project, author.label)
        _show_failing(found, project, out)
        _say(*summary.tally(found, project))
        _offer_answers(found, stale, project, out)
    return _conclude(
        found,
        [each for each in wanted if each not in stale.changed],
        len(wanted),
        file,
        project,
        arguments.cases,
    )


def _usual_file(project: Project) -> Path:
    first = project.config.suite[0]
    is_folder = first.is_dir() or not (first.suffix or first.exists())
    folder = first if is_folder else first.parent
    return next(each for each in (folder, *folder.parents) if "*" not in str(each)) / FILE


def _with_cases_of(file: Path, project: Project) -> Project:
    """Returns the project with the file's cases too, even if its suite does not name the file."""
    if file.suffix.lower() not in (".yaml", ".yml") or file.is_dir():
        raise GateError(shown(file), "is no YAML file", "Give --to a name that ends in .yaml")
    with_row(file, {"input": "-"})  # refuses a file that cannot be added to, before any call
    if file.exists() and not is_named_by(project.config.suite, file):
        with suppress(NoCases):
            cases = suite_reader(project.file, project.config).read([file])
            return replace(project, cases=[*project.cases, *cases])
    return project


async def _run(
    setup: Setup, sources: Sources, passages: list[Passage], most: int, stale: Stale
) -> Generated:
    with console.progress() as progress:
        async with open_session(setup.project, [], progress) as session:
            generator = Generator(setup, sources, session, session.store(setup.options.out / CALLS))
            await generator.run(passages, most, stale.changed)
    return generator.found


def _say(*sentences: str) -> None:
    for sentence in sentences:
        console.say(wrapped(sentence))


def _show_failing(found: Generated, project: Project, out: Path) -> None:
    if failing := [each for each in found.tried if each.worth == "failing"]:
        write_text(out / FAILING, "\n".join(as_yaml([row]) for row in rows_of(failing, project)))
        console.say(f"\nPossible bugs. The target fails {counted(len(failing), 'draft')} today:\n")
        for block in summary.possible_bugs(found):
            console.say(textwrap.indent(block, "  ") + "\n")
        _say(f"They are not in the suite. Move those that are right from {shown(out / FAILING)}.")


def _offer_answers(found: Generated, stale: Stale, project: Project, out: Path) -> None:
    old = {case.id: answer_of(case) for cases in stale.changed.values() for case in cases}
    if found.new_answers:
        changes = ", ".join(summary.answer_changes(found, old))
        _say(
            f"The source has a new answer for {counted(len(found.new_answers), 'case')}: {changes}."
        )
        if patch := answers_patch(project.cases, found.new_answers, project.workspace):
            write_text(out / PATCH, patch)
            command = apply_command(out / PATCH, project.workspace.root.resolve())
            console.say(f"If that is intended, run: {command}")
    lost = [
        case.id
        for passage, cases in stale.changed.items()
        for case in cases
        if old[case.id] and find_answer(passage.text, [old[case.id]]) is None
    ]
    if gone := [i for i in (*lost, *(c.id for c in stale.orphans)) if i not in found.new_answers]:
        _say(
            f"The source no longer has what these cases rest on: {listing(gone)}. "
            "If that is intended, delete them."
        )


def _conclude(
    found: Generated, new: list[Passage], wanted: int, file: Path, project: Project, most: int
) -> int:
    left, added = wanted - len(found.finished), len(found.kept)
    is_stopped = bool(left and added < most)
    if is_stopped:
        _say(
            f"Not finished, with {counted(left, 'passage')} to go: {found.obstacle}. "
            "To go on, run the same command with `--resume`."
        )
    elif left:
        _say(f"`--cases {most}` left {counted(left, 'passage')} unread. Run it again to go on.")
    if added and not is_named_by(project.config.suite, file):
        _say(f"Add {shown(file)} to `suite` in {shown(project.file)}, or it will not be run.")
    if added:
        last = f"Added {counted(added, 'case')} to {shown(file)}"
    elif found.new_answers or not (new or is_stopped):
        last = (
            "No case is missing"
            if project.cases
            else "Nothing is left to read, and the suite has no cases"
        )
    else:
        last = "No usable case was found, so nothing was written"
    is_fine = (added or found.new_answers or (project.cases and not new)) and not is_stopped
    console.say(f"\n{last}", exit_code=(code := 0 if is_fine else 3))
    return code
